"""Load a bitstream onto a board, with openFPGALoader."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from dendrogate import tools
from dendrogate.errors import InputError, ToolError, located
from dendrogate.fpga.bitstream import is_whole
from dendrogate.fpga.boards import Board, load_board

log = logging.getLogger(__name__)

_HEADER_BYTES = 1024
_ICE40_SYNC = bytes.fromhex("7eaa997e")
_TIMEOUT_S = 600


@dataclass(frozen=True)
class Flashed:
    """``persistent`` says that the bitstream is in the flash memory, and so outlasts the power."""

    bitstream: Path
    board: str
    persistent: bool
    command: tuple[str, ...]

    @property
    def summary(self) -> str:
        lasting = "in its flash memory" if self.persistent else "until its power is cut"
        return f"{self.board} holds {self.bitstream} {lasting}."


def flash(
    bitstream: str | Path = "build/bitstream",
    board: Board | str | Path | None = None,
    *,
    persistent: bool = False,
    serial: str | None = None,
) -> Flashed:
    """Load a bitstream, or the one in a folder that ``build`` wrote, which also names its board.

    An ECP5 is loaded directly unless ``persistent``. The iCE40 boards can only be loaded through
    their flash memory. ``serial`` picks one of several FTDI adapters by its serial number.
    """
    path, built_for = _locate(Path(bitstream))
    if board is None and built_for is None:
        raise InputError(f"{path} has no build.json beside it to name its board; give --board")
    target = load_board(built_for or "" if board is None else board)
    _check_chip(path, target)
    if not (target.loader_board or target.loader_cable):
        raise InputError(
            f"{target.name}'s board file does not say how to load it; add loader_board or "
            "loader_cable, from 'openFPGALoader --list-boards' or '--list-cables'"
        )
    persistent = persistent or target.chip.family == "ice40"
    options = {"board": target.loader_board, "cable": target.loader_cable, "ftdi-serial": serial}
    arguments = [f"--{name}={value}" for name, value in options.items() if value]
    arguments += ["--write-flash", "--verify"] if persistent else ["--write-sram"]
    arguments.append(str(path.absolute()))
    loader = tools.find("openFPGALoader")
    log.info("Loading %s onto %s", path, target.name)
    try:
        loader.run(*arguments, timeout_s=_TIMEOUT_S)
    except ToolError as error:
        raise ToolError(
            f"{error}\nCheck that the board is plugged in, that nothing has its serial port open, "
            "and that openFPGALoader's udev rules are installed"
        ) from None
    return Flashed(path, target.name, persistent, (loader.name, *arguments))


def _locate(path: Path) -> tuple[Path, str | None]:
    """The bitstream, and the board that the report beside it names."""
    report = (path if path.is_dir() else path.parent) / "build.json"
    built = board = None
    if report.is_file():
        try:
            facts = json.loads(report.read_bytes())
            built, board = report.parent / facts["bitstream"], str(facts["board_file"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{report} is not a report of 'dendrogate build'; build again"
            ) from None
    path = built if built and path.is_dir() else path
    if not path.is_file():
        raise InputError(f"there is no bitstream at {path}; make one with 'dendrogate build'")
    return path, board if path == built else None


def _check_chip(path: Path, board: Board) -> None:
    content = path.read_bytes()
    ice40 = board.chip.family == "ice40"
    with located(path):
        mark = _ICE40_SYNC if ice40 else f"Part: {board.chip.name.upper()}".encode()
        if mark not in content[:_HEADER_BYTES]:
            raise InputError(
                f"this is no bitstream for {board.name}'s {board.chip.name}; "
                f"build one with --board {board.name}"
            )
        if not is_whole(content, board.chip.family):
            raise InputError("this bitstream is cut short; copy it again, or build it again")
