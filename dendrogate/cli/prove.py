"""``dendrogate prove``."""

import argparse
from pathlib import Path

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "network",
        nargs="?",
        type=Path,
        metavar="NET",
        help="prove this network's compartments and somas in place of the components",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="PROOF",
        help="counters, compartments, theta, membrane or link; may be repeated",
    )
    parser.add_argument(
        "--synapses", type=whole_number(1), metavar="N", help="largest compartment (default: 32)"
    )
    parser.add_argument(
        "--every-threshold",
        action="store_true",
        help="also prove each size of compartment with each fixed threshold",
    )
    common.add_target(parser)
    parser.add_argument(
        "--workers", type=whole_number(1), metavar="N", help="runs of Yosys at once"
    )
    common.add_out(parser, "prove")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.prove import prove

    result = prove(
        args.network,
        only=args.only,
        synapses=args.synapses,
        every_threshold=args.every_threshold,
        arch=args.arch,
        board=args.board,
        workers=args.workers,
        out=args.out,
    )
    return Outcome(result.facts, result.summary, result.passed)
