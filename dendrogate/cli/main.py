"""The ``dendrogate`` command.

A command is a module of this package with ``add_arguments(parser)`` and ``run(args) -> Outcome``.
Only the chosen command's module is imported, and it imports the API inside ``run``, so that
``--help`` answers at once.
"""

import argparse
import errno
import importlib
import json
import keyword
import logging
import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any, NoReturn

from dendrogate.cli.common import Outcome, add_json
from dendrogate.errors import DendrogateError, InputError, ToolError
from dendrogate.version import VERSION

COMMANDS = {
    "demo": "run the whole chain on a bundled cell and write one HTML report",
    "check": "validate a network; show its cells, sizes and rounding",
    "run": "simulate a network",
    "verilog": "write a network as one Verilog file",
    "cosim": "check the Verilog against the integer model under cocotb",
    "regress": "co-simulate many random networks, or a folder of yours",
    "mutate": "measure how many planted faults co-simulation catches",
    "prove": "prove properties of the components with Yosys",
    "build": "make a bitstream for a board",
    "flash": "load a bitstream onto a board",
    "spice": "compare the transistor level with the digital behaviour",
    "import": "turn an SWC morphology or a NIR graph into a network file",
    "export": "write a network as NIR, or a run as NWB",
    "fit": "fit a membrane model to a voltage recording",
    "evolve": "design dendrites for a task",
    "rewire": "move a network's idle synapses, guided by its activity",
    "analyze": "infer spikes, wiring, voltages or geometry from activity",
    "doctor": "show the external tools, and install the missing",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _module(command: str) -> ModuleType:
    name = command + "_" if keyword.iskeyword(command) else command
    return importlib.import_module(f"dendrogate.cli.{name}")


def _execute(argv: Sequence[str]) -> Outcome:
    parser = _Parser(prog="dendrogate", description="Neuromorphic hardware with real dendrites.")
    parser.add_argument("--version", action="version", version=f"dendrogate {VERSION}")
    add_json(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = next((word for word in argv if not word.startswith("-")), None)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            _module(name).add_arguments(command)
            add_json(command)
    args = parser.parse_args(argv)
    with redirect_stdout(sys.stderr):
        try:
            return _module(args.command).run(args)
        except OSError as error:
            machine = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}"
            raise (ToolError if machine else InputError)(message) from None
        except MemoryError as error:
            raise ToolError(f"this machine ran out of memory: {error}") from None


def _plain(value: Any) -> Any:
    """``value`` in the types that strict JSON has."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    log = logging.getLogger("dendrogate")
    progress = logging.StreamHandler(sys.stderr)
    log.addHandler(progress)
    log.setLevel(logging.INFO)
    try:
        outcome = _execute(argv)
        data, status = outcome.data, 0 if outcome.passed else 1
        if "--json" not in argv:
            print(outcome.text)
    except DendrogateError as error:
        data, status = {"passed": False, "error": str(error)}, error.exit_status
        print(f"dendrogate: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        data, status = {"passed": False, "error": "interrupted"}, 130
        print("dendrogate: interrupted", file=sys.stderr)
    finally:
        log.removeHandler(progress)
    if "--json" in argv:
        print(json.dumps(_plain(data), default=str))
    return status
