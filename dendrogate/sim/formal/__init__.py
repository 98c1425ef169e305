"""Proofs about the generated Verilog, by Yosys and the ABC that comes with it."""
