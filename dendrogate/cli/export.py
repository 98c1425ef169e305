"""dendrogate export"""

import argparse
from pathlib import Path

from dendrogate.cli.common import Outcome, add_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="NET|RUN",
        help="a network file, to write as NIR, or the output folder of a run, to write as NWB",
    )
    parser.add_argument(
        "--onsets", action="store_true", help="for a run: count a pulse of several ticks once"
    )
    add_out(parser, "export")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.export import export

    done = export(args.source, args.out, onsets=args.onsets)
    return Outcome(
        {done.format: done.path, "notes": done.notes},
        "\n".join([*done.notes, f"{done.format.upper()}: {done.path}"]),
    )
