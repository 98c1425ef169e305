"""``dendrogate verilog``."""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    common.add_target(parser)
    common.add_seed(parser)
    common.add_out(parser, "verilog")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.verilog import verilog

    files = verilog(args.network, args.out, arch=args.arch, board=args.board, seed=args.seed)
    return Outcome(files.facts, files.summary)
