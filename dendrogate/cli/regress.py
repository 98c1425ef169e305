"""``dendrogate regress``."""

import argparse
from pathlib import Path

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, help="check your network files in place of random ones"
    )
    parser.add_argument(
        "--networks", type=whole_number(1), metavar="N", help="random networks (default: 40)"
    )
    parser.add_argument("--ticks", type=whole_number(1), metavar="N", help="ticks of each case")
    common.add_seed(parser)
    parser.add_argument("--arch", choices=["unrolled", "core"], help="default: both")
    parser.add_argument("--sim", choices=["icarus", "verilator"], help="default: both")
    parser.add_argument(
        "--shrink",
        type=whole_number(0),
        default=3,
        metavar="N",
        help="how many failures to shrink (default: 3)",
    )
    parser.add_argument("--workers", type=whole_number(1), metavar="N", help="processes to use")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, in their place")
    common.add_out(parser, "regress")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.regress import regress

    result = regress(
        args.folder,
        networks=args.networks,
        seed=args.seed,
        ticks=args.ticks,
        arch=args.arch,
        simulator=args.sim,
        shrink=args.shrink,
        workers=args.workers,
        cluster=args.cluster,
        out=args.out,
    )
    return Outcome(result.facts, result.summary, result.passed)
