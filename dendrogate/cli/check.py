"""``dendrogate check``."""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    common.add_target(parser)


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.check import check

    result = check(args.network, arch=args.arch, board=args.board)
    return Outcome(result.facts, result.summary, result.passed)
