"""The test bench in the simulator: Verilog that plays blocks of rows, and what builds and runs it."""
