"""Yosys: from an Amaranth component or Verilog to a netlist of one FPGA family's cells."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.lib import wiring

from dendrogate import tools
from dendrogate.errors import InputError, ToolError
from dendrogate.fpga.boards import Board, load_board
from dendrogate.hdl.chip import CHIPS

Source = wiring.Component | Path | str
"""A component, a Verilog file, or Verilog text."""

_SYNTH = {
    ("ice40", True): "synth_ice40 -device u -dsp -spram",
    ("ice40", False): "synth_ice40 -device u -spram",
    ("ecp5", True): "synth_ecp5 -nowidelut",
    ("ecp5", False): "synth_ecp5 -nowidelut -nodsp",
}
# Amaranth gives every memory initial contents, which an SPRAM cannot have.
_NO_SPRAM_INIT = ["proc", "memory_collect", "setparam -set INIT 1'bx t:$mem_v2 a:ram_style=huge %i"]
# Yosys 0.71 shuffles an iCE40 RAM's contents with XOR, by which the undefined bits of an unused
# column spoil their neighbours. So the RAMs are picked here, and those bits cleared before that.
_ICE40_RAM = [
    "memory_libmap -lib +/ice40/brams.txt -lib +/ice40/spram.txt",
    "setundef -zero -params t:$__ICE40_RAM4K_",
]
# Yosys 0.71's ice40_dsp can move one register into both the multiplier before it and the one after,
# which leaves the second with undefined inputs. So this is synth_ice40's coarse step, with that
# pass run on one multiplier at a time.
_PACK_ONE_MULTIPLIER = [
    "select -set one t:SB_MAC16 a:packed %d %R1",
    "ice40_dsp t:SB_MAC16 %n @one %u",
    "setattr -set packed 1 @one",
    "opt_clean",
]
_ICE40_COARSE = [
    *("opt_expr", "check", "opt_clean", "opt -nodffe -nosdff", "fsm", "opt", "wreduce", "peepopt"),
    *("opt_clean", "share", "techmap -map +/cmp2lut.v -D LUT_WIDTH=4", "opt_expr", "opt_clean"),
    *("memory_dff", "alumacc -macc-only", "maccmap -unmap", "opt_clean", "wreduce t:$mul"),
    "techmap -map +/mul2dsp.v -map +/ice40/dsp_map.v -D DSP_A_MAXWIDTH=16 -D DSP_B_MAXWIDTH=16 "
    "-D DSP_A_MINWIDTH=2 -D DSP_B_MINWIDTH=2 -D DSP_Y_MINWIDTH=11 -D DSP_NAME=$__MUL16X16",
    *("select a:mul2dsp", "setattr -unset mul2dsp", "opt_expr -fine", "wreduce", "select -clear"),
    *_PACK_ONE_MULTIPLIER * CHIPS["up5k"].dsps,
    *("chtype -set $mul t:$__soft_mul", "alumacc", "opt", "memory -nomap", "opt_clean"),
]
# Yosys's own script, but for a limit on &mfs, which otherwise spends minutes on one multiplier.
_ABC = 'scratchpad -set abc9.script "+&scorr; &sweep; &dc2; &dch -f -r; &if {W} {D} {R}; &mfs -C 5"'
# A routed wire's delay. Yosys's own figures are far lower, and leave logic many levels deep.
_WIRE_PS = {"ice40": 2500, "ecp5": 900}
CONSTANT_COMPARISONS = Path(__file__).with_name("constant_comparisons.v")
_MODELS = {
    "ice40": ["cells_sim.v"],
    "ecp5": ["cells_sim.v", "cells_ff.vh", "cells_io.vh", "ccu2c_sim.vh", "common_sim.vh"],
}


@dataclass(frozen=True)
class Netlist:
    """A synthesised design, in the build cache."""

    family: str
    folder: Path

    @property
    def json(self) -> Path:
        return self.folder / "netlist.json"

    @property
    def log(self) -> Path:
        return self.folder / "yosys.log"

    @property
    def cell_counts(self) -> Counter[str]:
        """How many of each of the family's primitives it has."""
        return Counter(json.loads((self.folder / "cells.json").read_bytes()))

    @property
    def luts(self) -> int:
        """Look-up tables, counting an ECP5 carry cell's two."""
        cells = self.cell_counts
        return cells["SB_LUT4"] + cells["LUT4"] + 2 * cells["CCU2C"]

    @property
    def flip_flops(self) -> int:
        return sum(
            n for cell, n in self.cell_counts.items() if cell.startswith(("SB_DFF", "TRELLIS_FF"))
        )

    def verilog(self) -> tuple[Path, Path]:
        """The netlist as Verilog, and Yosys's simulation models of the cells, in one folder.

        Compile the iCE40 models with ``NO_ICE40_DEFAULT_ASSIGNMENTS`` defined. Yosys has no
        behaviour for the ECP5's block RAM and multipliers.
        """

        def write(folder: Path) -> None:
            (folder / "netlist.json").write_bytes(self.json.read_bytes())
            copies = [f"write_file {name} +/{self.family}/{name}" for name in _MODELS[self.family]]
            steps = ["read_json netlist.json", "splitnets", "opt_clean -purge"]
            _yosys(folder, [*steps, "write_verilog -noattr netlist.v", *copies])

        folder = tools.cached("netlist", [self.folder.name], write)
        return folder / "netlist.v", folder / "cells_sim.v"


def synthesise(
    source: Source, board: Board | str | Path, *, top: str | None = None, dsp: bool = True
) -> Netlist:
    """Synthesise for the board's family. ``top`` names the top module, where that is needed.

    Without ``dsp``, products are made of logic cells and not of the chip's multipliers.
    """
    family = load_board(board).chip.family
    if top is not None and not re.fullmatch(r"[A-Za-z_]\w*", top, re.ASCII):
        raise InputError(f"{top!r} is not a plain Verilog module name")
    if isinstance(source, wiring.Component):
        top = top or "top"
        design = rtlil.convert(source, name=top, emit_src=False)
        # Amaranth names an array's element `x[3]`, which Yosys's ABC9 takes for bit 3 of `x`.
        name, text = "design.il", re.sub(r"(?<=\S)\[(\d+)\]", r".\1", design).encode()
    else:
        name, text = (
            "design.sv",
            source.read_bytes() if isinstance(source, Path) else source.encode(),
        )
    read = "read_rtlil" if name.endswith(".il") else "read_verilog -sv"
    synth = _SYNTH[family, dsp] + (f" -top {top}" if top else "")
    comparisons = CONSTANT_COMPARISONS.read_bytes()
    script = [
        f"{read} {name}",
        "setattr -unset init a:no_init %a",  # See `hdl.core.clocking.fetched`.
        _ABC,
        f"scratchpad -set abc9.W {_WIRE_PS[family]}",
        *(_NO_SPRAM_INIT if b'"huge"' in text else []),
        f"{synth} -run :coarse",
        *("proc", "flatten", "opt_expr", "opt_clean", "techmap -map comparisons.v"),
        *(_ICE40_COARSE if family == "ice40" and dsp else [f"{synth} -run coarse:map_ram"]),
        *(_ICE40_RAM if family == "ice40" else []),
        f"{synth} -run map_ram:map_gates",
        "techmap t:$alu r:Y_WIDTH<=4 %i",  # A carry chain does not pay for so few bits.
        f"{synth} -run map_gates:check",
        # In place of `autoname`, whose names are long, and point to the wrong part of the design.
        "rename -wire t:SB_DFF* t:TRELLIS_FF",
        *("hierarchy -check", "stat", "blackbox =A:whitebox", "write_json netlist.json"),
    ]

    def make(folder: Path) -> None:
        (folder / name).write_bytes(text)
        (folder / "comparisons.v").write_bytes(comparisons)
        _yosys(folder, script)
        cells = top_module(whole_json(folder / "netlist.json"))["cells"]
        _refuse_undefined_multipliers(cells)
        counts = Counter(cell["type"] for cell in cells.values())
        (folder / "cells.json").write_text(json.dumps(counts))

    key = [text, script, comparisons, tools.versions("yosys")]
    return Netlist(family, tools.cached("synthesis", key, make))


def _refuse_undefined_multipliers(cells: dict[str, Any]) -> None:
    for name, cell in cells.items():
        inputs = (cell["connections"].get(port, ()) for port in "ABCD")
        if cell["type"] == "SB_MAC16" and any("x" in bits for bits in inputs):
            raise ToolError(f"Yosys left the multiplier {name} with undefined inputs")


def whole_json(path: Path) -> dict[str, Any]:
    """What Yosys or nextpnr wrote. Neither notices a write that fails."""
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise ToolError(f"{path} was cut short; is its disk full?") from None


def top_module(netlist: dict[str, Any]) -> dict[str, Any]:
    """The design itself, among the cell libraries of a Yosys or nextpnr JSON file."""
    return next(module for module in netlist["modules"].values() if "top" in module["attributes"])


def _yosys(folder: Path, script: list[str]) -> None:
    (folder / "script.ys").write_text("\n".join(script) + "\n")
    tools.find("yosys").run("-q", "-l", "yosys.log", "script.ys", cwd=folder)
