"""dendrogate build"""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number
from dendrogate.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    common.add_target(parser)
    common.add_seed(parser)
    parser.add_argument(
        "--clock-mhz",
        type=float,
        metavar="F",
        help="the clock to meet (default: the fastest that the layout allows)",
    )
    parser.add_argument(
        "--tries",
        type=whole_number(1),
        default=1,
        metavar="N",
        help="place and route N times, and keep the fastest (default: 1)",
    )
    common.add_out(parser, "bitstream")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.build import build
    from dendrogate.fpga.boards import board_names

    if args.board is None:
        raise InputError(f"give --board: {', '.join(board_names())}, or your own board file")
    built = build(
        args.network,
        args.board,
        arch=args.arch,
        seed=args.seed,
        clock_mhz=args.clock_mhz,
        tries=args.tries,
        out=args.out,
    )
    return Outcome(built.facts, built.summary)
