"""What the commands share: their result, and the options that mean the same everywhere."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Outcome:
    """``data`` is printed with ``--json``, ``text`` without; not ``passed`` is exit 1."""

    data: dict[str, Any]
    text: str
    passed: bool = True


def whole_number(least: int) -> Callable[[str], int]:
    """An argument type for whole numbers from ``least`` up."""

    def parse(text: str) -> int:
        if not text.removeprefix("-").isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return parse


def add_network(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", type=Path, metavar="NET", help="the network file (TOML)")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json",
        action="store_true",
        default=argparse.SUPPRESS,
        help="print one JSON object on stdout",
    )


def add_out(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build", name),
        metavar="DIR",
        help="output folder (default: %(default)s)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=whole_number(0), default=0, help="seed of the random draws (default: 0)"
    )


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--arch", choices=["unrolled", "core"], help="architecture (default: the one that fits)"
    )
    parser.add_argument("--board", help="a board's name, or your own board file")


def add_spike_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--input", type=Path, metavar="CSV", help="spike file for the inputs")
    parser.add_argument(
        "--merge", action="store_true", help="let two events of one line in one tick count as one"
    )
