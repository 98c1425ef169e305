"""dendrogate flash"""

import argparse
from dataclasses import asdict
from pathlib import Path

from dendrogate.cli.common import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bitstream",
        type=Path,
        nargs="?",
        default=Path("build", "bitstream"),
        metavar="BITSTREAM",
        help="a bitstream, or the folder that 'build' wrote (default: %(default)s)",
    )
    parser.add_argument(
        "--board", help="a board's name or file (default: the one it was built for)"
    )
    parser.add_argument(
        "--persistent",
        action="store_true",
        help="write an ECP5 board's flash memory, not just the FPGA",
    )
    parser.add_argument("--serial", help="the serial number of the board's FTDI adapter")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.flash import flash

    flashed = flash(args.bitstream, args.board, persistent=args.persistent, serial=args.serial)
    return Outcome(asdict(flashed), flashed.summary)
