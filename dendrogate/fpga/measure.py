"""The size and speed of a bare component: its ports are registered, and use no pins."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dendrogate.fpga.boards import Board, load_board
from dendrogate.fpga.route import Layout, place_and_route, refuse_oversized
from dendrogate.fpga.synthesis import Netlist, Source, synthesise, top_module

_PREFIX = "port_register$"


@dataclass(frozen=True)
class Measurement:
    """The registers added to the ports count in `fmax_mhz`, and not in the sizes."""

    luts: int
    flip_flops: int
    cells: int
    fmax_mhz: float
    netlist: Netlist
    layout: Layout


def measure(
    source: Source,
    board: Board | str | Path,
    *,
    top: str | None = None,
    dsp: bool = True,
    seed: int = 1,
) -> Measurement:
    """Synthesise, place and route ``source`` alone. Its clock, if any, is the port ``clk``."""
    board = load_board(board)
    netlist = synthesise(source, board, top=top, dsp=dsp)
    refuse_oversized(netlist, board)
    design = json.loads(netlist.json.read_bytes())
    _register_ports(top_module(design), board.chip.family)
    layout = place_and_route(json.dumps(design).encode(), board, seed=seed)
    # On an iCE40, a port's register takes a whole cell unless it shares one with a LUT.
    routed = top_module(json.loads((layout.folder / "routed.json").read_bytes()))["cells"]
    ours = sum(name.startswith(_PREFIX) and name.endswith("_DFFLC") for name in routed)
    return Measurement(
        netlist.luts, netlist.flip_flops, layout.cells - ours, layout.fmax_mhz, netlist, layout
    )


def _register_ports(module: dict[str, Any], family: str) -> None:
    """Feed the inputs from a shift register and end the outputs in registers.

    This is done after synthesis, so that nothing is optimised away or merged with them.
    """
    used = [bit for net in module["netnames"].values() for bit in net["bits"] if type(bit) is int]
    fresh = itertools.count(max(used, default=1) + 1)
    ports = module["ports"]
    clock = ports.pop("clk")["bits"][0] if "clk" in ports else next(fresh)
    serial = previous = next(fresh)
    registers = []
    for port in ports.values():
        for bit in port["bits"]:
            if port["direction"] == "input":
                registers.append((previous, bit))
                previous = bit
            elif type(bit) is int:
                registers.append((bit, next(fresh)))
    for index, (d, q) in enumerate(registers):
        module["cells"][f"{_PREFIX}{index}"] = _flip_flop(family, clock, d, q)
    for name in ports:
        module["netnames"][f"{name}_port"] = module["netnames"].pop(name)
    module["ports"] = {
        "clk": {"direction": "input", "bits": [clock]},
        "port_registers_in": {"direction": "input", "bits": [serial]},
    }


def _flip_flop(family: str, clock: int, d: int, q: int) -> dict[str, Any]:
    kind, pins = ("SB_DFF", "C D Q") if family == "ice40" else ("TRELLIS_FF", "CLK DI Q")
    return {
        "type": kind,
        "parameters": {},
        "attributes": {},
        "port_directions": dict(zip(pins.split(), ["input", "input", "output"], strict=True)),
        "connections": dict(zip(pins.split(), [[clock], [d], [q]], strict=True)),
    }
