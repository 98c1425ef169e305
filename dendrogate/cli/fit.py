"""``dendrogate fit``."""

import argparse
from pathlib import Path

from dendrogate.cli.common import Outcome, add_out, add_seed, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, metavar="RECORDING", help="ABF, NWB, CSV, text, .npy or .npz")
    add("--channel", help="the voltage's name or number from 0, where there are several")
    add("--rate-hz", type=float, help="the sampling rate, for samples without times")
    add("--unit", help="mV, V, uV, or the mV in one stored unit, in place of the file's label")
    add("--sweep", type=whole_number(0), help="fit this sweep alone (default: all)")
    add("--start-s", type=float, default=0.0, help="fit from this time in each sweep")
    add("--stop-s", type=float, help="fit up to this time in each sweep")
    add(
        "--spike-mv",
        type=float,
        help="a level that spikes cross (default: find them by their rise)",
    )
    add("--cut-ms", type=float, default=20.0, help="time cut after each spike (default: 20)")
    add("--kernel-lag", type=whole_number(1), metavar="M", help="samples in a kernel increment")
    add("--bandwidth-mv", type=float, metavar="H", help="half the width of the kernel")
    add_seed(parser)
    add_out(parser, "fit")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.fit import fit

    options = {k: v for k, v in vars(args).items() if k not in ("command", "json")}
    result = fit(**options)
    return Outcome(result.facts, result.summary)
