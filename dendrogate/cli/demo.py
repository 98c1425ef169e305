"""``dendrogate demo``."""

import argparse
from pathlib import Path

from dendrogate.cli import common
from dendrogate.cli.common import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--swc", type=Path, metavar="FILE", help="use your own morphology")
    common.add_seed(parser)
    common.add_out(parser, "demo")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.demo import demo

    result = demo(args.out, swc=args.swc, seed=args.seed)
    return Outcome(result.facts, result.summary, result.passed)
