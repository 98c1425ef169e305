"""``dendrogate rewire``."""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    parser.add_argument(
        "--ticks", type=whole_number(1), required=True, metavar="N", help="the length of a round"
    )
    common.add_spike_input(parser)
    parser.add_argument("--rounds", type=whole_number(1), default=10, help="(default: %(default)s)")
    parser.add_argument(
        "--idle",
        type=float,
        default=0.5,
        help="the share of the best synapse's coincidences below which one is idle (default: 0.5)",
    )
    common.add_seed(parser)
    common.add_out(parser, "rewire")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.rewire import NETWORK_FILE, rewire

    keys = ("merge", "rounds", "idle", "seed", "out")
    found = rewire(args.network, args.ticks, inputs=args.input, **{k: vars(args)[k] for k in keys})
    path = args.out / NETWORK_FILE
    text = f"Synapses moved in each round: {', '.join(map(str, found.moved))}\nNetwork: {path}"
    return Outcome({"network": path, "moved": found.moved}, text)
