"""``dendrogate evolve``."""

import argparse
from pathlib import Path

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number

_NUMBERS = {
    "generations": (1, 60, "how long to search"),
    "population": (4, 48, "designs in each generation"),
    "max_delay_ticks": (0, 16, "the longest delay of a synapse"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", type=Path, metavar="TASK", help="the task file (TOML)")
    for key, (least, default, meaning) in _NUMBERS.items():
        parser.add_argument(
            "--" + key.replace("_", "-"),
            type=whole_number(least),
            default=default,
            metavar="N",
            help=f"{meaning} (default: {default})",
        )
    parser.add_argument(
        "--max-cells",
        type=whole_number(1),
        metavar="N",
        help="the most iCE40 logic cells of a design (default: 1,000 a neuron, 1 a line)",
    )
    parser.add_argument("--point", action="store_true", help="evolve point neurons, as a baseline")
    parser.add_argument(
        "--synthesise",
        action="store_true",
        help="measure each design's cells with Yosys and nextpnr",
    )
    parser.add_argument(
        "--resume", action="store_true", help="fail unless the search can go on from its checkpoint"
    )
    parser.add_argument("--workers", type=whole_number(1), metavar="N", help="local processes")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run on")
    common.add_seed(parser)
    common.add_out(parser, "evolve")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.evolve import evolve_dendrites

    keys = (*_NUMBERS, "max_cells", "seed", "synthesise", "resume", "workers", "cluster", "out")
    evolved = evolve_dendrites(
        args.task, dendrites=not args.point, **{key: vars(args)[key] for key in keys}
    )
    return Outcome(evolved.facts, evolved.summary)
