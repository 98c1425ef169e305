"""The test bench: Verilog that plays blocks of rows, and what builds and runs it."""
