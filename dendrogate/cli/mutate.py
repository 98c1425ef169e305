"""``dendrogate mutate``."""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number
from dendrogate.cli.cosim import add_stimulus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stimulus(parser)
    parser.add_argument(
        "--faults",
        type=whole_number(1),
        default=400,
        metavar="N",
        help="of more possible faults, draw this many with --seed (default: %(default)s)",
    )
    parser.add_argument(
        "--every-bit",
        action="store_true",
        help="let each bit of a value be stuck, in place of one at 0 and one at 1",
    )
    parser.add_argument(
        "--require",
        type=float,
        default=0.95,
        metavar="SHARE",
        help="exit 1 if less than this is caught (default: %(default)s)",
    )
    parser.add_argument("--workers", type=whole_number(1), metavar="N", help="simulators at once")
    common.add_out(parser, "mutate")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.mutate import mutate

    result = mutate(
        args.network,
        args.ticks,
        inputs=args.input,
        merge=args.merge,
        seed=args.seed,
        arch=args.arch,
        board=args.board,
        faults=args.faults,
        every_bit=args.every_bit,
        require=args.require,
        workers=args.workers,
        out=args.out,
    )
    return Outcome(result.facts, result.summary, result.passed)
