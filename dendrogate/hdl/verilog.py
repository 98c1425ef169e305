"""Verilog text of a component."""

from amaranth.back import verilog
from amaranth.lib import wiring


def to_verilog(component: wiring.Component, name: str) -> str:
    """One self-contained text whose top module is ``name``."""
    return verilog.convert(component, name=name, emit_src=False)
