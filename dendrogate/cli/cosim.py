"""``dendrogate cosim``."""

import argparse
from pathlib import Path

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number


def _ticks(text: str) -> list[int]:
    return [whole_number(1)(word.strip()) for word in text.split(",")]


def add_stimulus(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    parser.add_argument(
        "--ticks", type=whole_number(1), metavar="N", help="default: as long as the stimulus needs"
    )
    common.add_spike_input(parser)
    common.add_seed(parser)
    common.add_target(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stimulus(parser)
    parser.add_argument(
        "--sim", choices=["icarus", "verilator"], help="default: the quicker one for this run"
    )
    parser.add_argument(
        "--verilog", type=Path, metavar="FILE", help="check your edited copy of the Verilog"
    )
    parser.add_argument(
        "--netlist",
        action="store_true",
        help="check the netlist that is synthesised for --board (default: icebreaker)",
    )
    parser.add_argument(
        "--reset-at", type=_ticks, default=[], metavar="T,T", help="reset before these ticks"
    )
    parser.add_argument(
        "--back-pressure",
        action="store_true",
        help="pause the input and stall the output, as is always done without --input",
    )
    parser.add_argument("--profile", metavar="HEX", help="the shared core that regress names")
    common.add_out(parser, "cosim")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.cosim import cosim

    result = cosim(
        args.network,
        args.ticks,
        inputs=args.input,
        merge=args.merge,
        seed=args.seed,
        simulator=args.sim,
        arch=args.arch,
        board=args.board,
        verilog=args.verilog,
        netlist=args.netlist,
        profile=args.profile,
        reset_at=args.reset_at,
        back_pressure=args.back_pressure,
        out=args.out,
    )
    return Outcome(result.facts, result.summary, result.passed)
