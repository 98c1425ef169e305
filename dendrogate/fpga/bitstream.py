"""From a design to a bitstream whose clock it meets."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dendrogate import tools
from dendrogate.errors import CheckFailed, ToolError
from dendrogate.executor import cores
from dendrogate.fpga.boards import Board
from dendrogate.fpga.clock import fastest_pll, slowest_mhz
from dendrogate.fpga.retune import write_config
from dendrogate.fpga.route import Layout, place_and_route, refuse_oversized
from dendrogate.fpga.synthesis import Netlist, synthesise
from dendrogate.fpga.top import ChipTop, Clocking
from dendrogate.hdl.link.interface import Design

log = logging.getLogger(__name__)

PACKERS = {"ice40": "icepack", "ecp5": "ecppack"}
SUFFIXES = {"ice40": ".bin", "ecp5": ".bit"}
_ENDINGS = {"ice40": bytes.fromhex("010600"), "ecp5": bytes.fromhex("5e000000ffffffff")}
"""Each family's last command: wake up, or programming done."""
_NOMINAL_MHZ = {"ice40": 48.0, "ecp5": 100.0}
"""What nextpnr is told. Its layout is the same for any target."""


@dataclass(frozen=True)
class Bitstream:
    """A bitstream in the build cache."""

    path: Path
    clock_mhz: float
    baud: int
    netlist: Netlist
    layout: Layout


class MissesTiming(CheckFailed):
    """The layout is slower than the clock that was asked for, or than any the PLL can make."""


def make_bitstream(
    design: Design,
    board: Board,
    *,
    clock_mhz: float | None = None,
    dsp: bool = True,
    tries: int = 1,
) -> Bitstream:
    """Build ``design`` with its host link, keeping the fastest of ``tries`` layouts.

    The clock is the PLL's nearest at or below ``clock_mhz``, or else below the layout's Fmax.
    """
    family = board.chip.family
    nominal = fastest_pll(board, _NOMINAL_MHZ[family])
    assert nominal
    log.info("Synthesising for %s", board.name)
    netlist = synthesise(ChipTop(design, Clocking(nominal, board)), board, dsp=dsp)
    refuse_oversized(netlist, board)
    log.info("Placing and routing %s LUTs", f"{netlist.luts:,}")
    pins = board.constraints_text()
    with ThreadPoolExecutor(cores()) as pool:
        layouts = pool.map(
            lambda seed: place_and_route(netlist, board, constraints=pins, seed=seed),
            range(1, tries + 1),
        )
        layout = max(layouts, key=lambda layout: layout.fmax_mhz)
    pll = fastest_pll(board, clock_mhz or layout.fmax_mhz)
    if not pll or pll.mhz > layout.fmax_mhz:
        wanted = f"{pll.mhz:.2f} MHz" if pll else f"{slowest_mhz(board):.2f} MHz, the PLL's slowest"
        raise MissesTiming(
            f"the design misses timing on {board.name}: it meets {layout.fmax_mhz:.2f} MHz, "
            f"not {wanted}; {_limit(layout)}"
        )
    clocking = Clocking(pll, board)
    return Bitstream(_pack(layout, clocking), pll.mhz, clocking.baud, netlist, layout)


def is_whole(bitstream: bytes, family: str) -> bool:
    return bitstream.endswith(_ENDINGS[family])


def _limit(layout: Layout) -> str:
    if layout.capped_by:
        return f"that is the data sheet's limit for the chip's {layout.capped_by}"
    path = layout.critical_path
    return f"its slowest path has {len(path) - 1} nets and starts at {path[0].net}"


def _pack(layout: Layout, clocking: Clocking) -> Path:
    family = clocking.board.chip.family
    packer, name = tools.find(PACKERS[family]), "design" + SUFFIXES[family]

    def make(folder: Path) -> None:
        write_config(layout, clocking, folder / "config")
        packer.run(*(["--compress"] if family == "ecp5" else []), "config", name, cwd=folder)
        if not is_whole((folder / name).read_bytes(), family):
            raise ToolError(f"{folder / name} was cut short; is its disk full?")
        (folder / "config").unlink()

    key = [
        layout.folder.name,
        clocking.pll.parameters(clocking.board),
        clocking.constants,
        packer.version,
    ]
    return tools.cached("bitstream", key, make) / name
