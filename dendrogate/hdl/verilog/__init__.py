"""Amaranth components as Verilog-2005 for people to read.

Amaranth's own back end goes through a netlist: it loses the expressions, repeats every module for
each instance, and leaves widths to Verilog's rules, which Verilator's lint rejects. This one prints
the elaborated statements as they were written. The tests hold it to Amaranth's simulator.
"""

from dendrogate.hdl.verilog.modules import to_verilog

__all__ = ["to_verilog"]
