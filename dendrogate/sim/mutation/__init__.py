"""Mutation testing: how many single faults in the Verilog co-simulation catches."""
