"""Make a bitstream for a board."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dendrogate import tools
from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.errors import CheckFailed, located
from dendrogate.fpga.bitstream import PACKERS, SUFFIXES, MissesTiming, make_bitstream
from dendrogate.fpga.boards import Board, load_board
from dendrogate.fpga.choose import Arch, choose, takes_multipliers
from dendrogate.fpga.clock import FASTEST_MHZ, slowest_mhz
from dendrogate.fpga.estimate import estimate_unrolled
from dendrogate.fpga.route import DoesNotFit, PathStep, Usage
from dendrogate.mapping import MappedNetwork
from dendrogate.network import Network, values
from dendrogate.output import output_folder

REPORT = "build.json"
_HOPELESS = 10
"""Small or equal weights can make the estimate several times the truth."""

_SMALLER = {
    "unrolled": {
        "logic cells": "use fewer neurons, synapses or Poisson inputs, or a lower v_bits",
        "multipliers": "use fewer neurons with noise, waveforms or plasticity",
        "block RAMs": "use fewer neurons with CIR noise or jumps, or shorter waveforms",
    },
    "core": {
        "logic cells": "set fewer lanes or somas in [hardware]",
        "multipliers": "set fewer somas in [hardware]",
        "block RAMs": "use fewer synapses or neurons, or a lower weight_bits",
    },
}
_FASTER = {
    "unrolled": "use --arch core, whose clock does not depend on the network",
    "core": "set fewer lanes in [hardware], or raise --tries",
}


@dataclass(frozen=True, kw_only=True)
class Build:
    """A bitstream that runs at ``clock_mhz``, and could run at up to ``fmax_mhz``."""

    bitstream: Path
    board: str
    arch: Arch
    cells: int
    fmax_mhz: float
    clock_mhz: float
    baud: int
    utilisation: tuple[Usage, ...]
    critical_path: tuple[PathStep, ...]
    capped_by: str | None
    """The hard blocks whose data-sheet limit sets ``fmax_mhz``, if any do."""

    @property
    def facts(self) -> dict[str, Any]:
        return {"passed": True, **asdict(self), "bitstream": str(self.bitstream)}

    @property
    def summary(self) -> str:
        cap = f", the limit of the chip's {self.capped_by}" if self.capped_by else ""
        return "\n".join(
            [
                f"Built the {self.arch} design for {self.board}: {self.bitstream}",
                f"Clock {self.clock_mhz:.2f} MHz (Fmax {self.fmax_mhz:.2f} MHz{cap}); "
                f"UART at {self.baud:,} baud",
                *(f"  {u} ({u.used / u.available:.0%})" for u in self.utilisation if u.used),
            ]
        )


def build(
    network: NetworkSource,
    board: Board | str | Path,
    *,
    arch: Arch | None = None,
    seed: int = 0,
    clock_mhz: float | None = None,
    tries: int = 1,
    out: str | Path = "build/bitstream",
) -> Build:
    """Synthesise, place and route ``network`` and its host link; write the bitstream to ``out``.

    The clock is the fastest that the best of ``tries`` layouts meets, or the nearest at or below
    ``clock_mhz``. An unrolled design has ``seed`` built in; a core gets its seed with each load.
    Raises `CheckFailed`, naming what to reduce, if the design does not fit or misses timing.
    """
    board = load_board(board)
    seed, tries = values.seed("seed", seed), values.integer("tries", tries, least=1)
    if clock_mhz is not None:
        values.number("clock_mhz", clock_mhz, least=slowest_mhz(board), most=FASTEST_MHZ)
    source = None if isinstance(network, Network) else network
    mapped = mapped_network(network)
    with located(source or "network"):
        choice = choose(mapped, arch, board, seed=seed)
    family = board.chip.family
    name = "design" + SUFFIXES[family]
    record = {"network": source, "board": board.name, "arch": choice.arch, "seed": seed}
    with output_folder(out, "build", names=[name, REPORT], **record) as output:
        dsp = takes_multipliers(mapped, choice.arch)
        try:
            if choice.arch == "unrolled":
                _refuse_hopeless(mapped, board)
            made = make_bitstream(choice.design, board, clock_mhz=clock_mhz, dsp=dsp, tries=tries)
        except DoesNotFit as error:
            raise CheckFailed(f"{error}; {_smaller(choice.arch, error.resource)}") from None
        except MissesTiming as error:
            fix = "leave out --clock-mhz, or " * (clock_mhz is not None) + _FASTER[choice.arch]
            raise CheckFailed(f"{error}; {fix}") from None
        layout = made.layout
        result = Build(
            bitstream=output.folder / name,
            board=board.name,
            arch=choice.arch,
            cells=layout.cells,
            fmax_mhz=layout.fmax_mhz,
            clock_mhz=made.clock_mhz,
            baud=made.baud,
            utilisation=layout.utilisation,
            critical_path=layout.critical_path,
            capped_by=layout.capped_by,
        )
        for path in (made.path, made.netlist.log, layout.log):
            shutil.copyfile(path, output.staging / path.name)
        report = {**result.facts, "bitstream": name, "board_file": board.source}
        (output.staging / REPORT).write_text(json.dumps(report, indent=2) + "\n")
        output.record["tools"] = tools.versions("yosys", f"nextpnr-{family}", PACKERS[family])
    return result


def _refuse_hopeless(mapped: MappedNetwork, board: Board) -> None:
    """Synthesis would take minutes to say the same."""
    cells, offered = estimate_unrolled(mapped, board.chip.family).cells, board.chip.cells
    if cells > _HOPELESS * offered:
        raise DoesNotFit(
            f"the design does not fit {board.name}: it needs about {round(cells, -2):,} logic "
            f"cells (the chip has {offered:,})",
            "logic cells",
        )


def _smaller(arch: Arch, resource: str) -> str:
    fixes = _SMALLER[arch]
    otherwise = "--arch core or a larger board" if arch == "unrolled" else "a larger board"
    kind = "block RAMs" if resource == "SPRAMs" else resource
    return f"{fixes.get(kind, fixes['logic cells'])}; or use {otherwise}"
