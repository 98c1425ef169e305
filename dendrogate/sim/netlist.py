"""A design as Yosys synthesises it, with models of the chip's cells, for the same bench."""

import logging
from dataclasses import replace
from pathlib import Path

from dendrogate.fpga.boards import load_board
from dendrogate.fpga.choose import takes_multipliers
from dendrogate.fpga.synthesis import Netlist, synthesise
from dendrogate.sim.designs import Subject

log = logging.getLogger(__name__)


def _pins(name: str, count: int) -> str:
    """A bus that the cell has as single pins, highest first."""
    return ", ".join(f"{name}{i}" for i in reversed(range(count)))


def _ecp5_hard_cells() -> str:
    """Yosys has no behaviour for these two. They have only the options that Yosys sets."""
    rows = [f"INITVAL_{row:02X}" for row in reversed(range(64))]
    ports = "".join(
        f"""
    input {_pins(f"DI{p}", 18)}, {_pins(f"AD{p}", 14)}, {_pins(f"CS{p}", 3)},
    input CLK{p}, CE{p}, OCE{p}, WE{p}, RST{p},"""
        for p in "AB"
    )
    data_in, data_out, address = (
        f"{{{_pins(f'{bus}B', count)}, {_pins(f'{bus}A', count)}}}"
        for bus, count in (("DI", 18), ("DO", 18), ("AD", 14))
    )
    return f"""
module DP16KD ({ports}
    output {_pins("DOA", 18)}, {_pins("DOB", 18)});
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  parameter REGMODE_A = "NOREG", REGMODE_B = "NOREG", RESETMODE = "SYNC", GSR = "AUTO";
  parameter ASYNC_RESET_RELEASE = "SYNC", CSDECODE_A = "0b000", CSDECODE_B = "0b000";
  parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB";
  parameter [319:0] {" = 0, ".join(rows)} = 0;
  always @(posedge CLKA or posedge CLKB)
    if (REGMODE_A != "NOREG" || REGMODE_B != "NOREG" || (RESETMODE != "SYNC" && (RSTA || RSTB))
        || CLKAMUX != "CLKA" || CLKBMUX != "CLKB")
      $fatal(1, "%m: this mode of DP16KD has no model");
  dendrogate_ecp5_ram #(DATA_WIDTH_A, DATA_WIDTH_B, WRITEMODE_A, WRITEMODE_B, {{{", ".join(rows)}}})
    ram (CLKA | CLKB, {{CEB, CEA}}, {{WEB, WEA}}, {{RSTB, RSTA}}, {address}, {data_in}, {data_out});
endmodule

module MULT18X18D (
    input {_pins("A", 18)}, {_pins("B", 18)}, {_pins("C", 18)}, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
    output {_pins("P", 36)});
  wire [35:0] a = {{{{18{{SIGNEDA & A17}}}}, {_pins("A", 18)}}};
  wire [35:0] b = {{{{18{{SIGNEDB & B17}}}}, {_pins("B", 18)}}};
  assign {{{_pins("P", 36)}}} = a * b;
endmodule
""" + Path(__file__).with_name("ecp5_ram.v").read_text()


def with_models(netlist: Netlist) -> str:
    """The netlist and the models of its family's cells, as one text."""
    design, models = netlist.verilog()
    if netlist.family == "ice40":
        parts = ["`define NO_ICE40_DEFAULT_ASSIGNMENTS", models.read_text()]
    else:
        logic = [models.with_name(name).read_text() for name in ("common_sim.vh", "ccu2c_sim.vh")]
        parts = ["`define NO_INCLUDES", *logic, _ecp5_hard_cells()]
    return "\n".join([*parts, design.read_text()])


def synthesised(subject: Subject, board: str | Path) -> tuple[Subject, Netlist]:
    """The design after the synthesis that ``build`` runs, but with its probes and no host link."""
    found = load_board(board)
    log.info("Synthesising for %s", found.name)
    dsp = takes_multipliers(subject.mapped, subject.arch)
    netlist = synthesise(subject.verilog, found, top=subject.top, dsp=dsp)
    return replace(subject, verilog=with_models(netlist)), netlist
