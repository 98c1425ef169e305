"""Boards: the bundled ones in ``constraints/``, and a user's own file of the same form."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dendrogate.errors import InputError, located, suggestion
from dendrogate.hdl.chip import CHIPS, Chip
from dendrogate.network.reader import read_toml

BUNDLED = Path(__file__).resolve().parents[1] / "constraints"
PORTS = ("oscillator", "uart_rx", "uart_tx")
BAUDS = (3_000_000, 2_000_000, 1_500_000, 1_000_000, 115_200)
"""The rates that a bitstream may use, and that the driver tries."""

_PACKAGES = {
    "ice40": ["sg48", "uwg30"],
    "ecp5": ["CABGA256", "CSFBGA285", "CABGA381", "CABGA554", "CABGA756", "TQFP144"],
}
_REQUIRED = ("chip", "package", "constraints", "oscillator_mhz")
_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    "chip": ((str,), "text in quotes"),
    "package": ((str,), "text in quotes"),
    "constraints": ((str,), "a file name in quotes"),
    "oscillator_mhz": ((int, float), "a number"),
    "oscillator_on_pll_pad": ((bool,), "true or false"),
    "speed": ((int,), "a whole number"),
    "max_baud": ((int,), "a whole number"),
    "held_high": ((list,), "a list of port names"),
    "loader_board": ((str,), "text in quotes"),
    "loader_cable": ((str,), "text in quotes"),
}


@dataclass(frozen=True)
class Board:
    """An FPGA with an oscillator and a UART."""

    name: str
    source: str
    """What `load_board` takes to find it again, from any folder."""
    chip: Chip
    package: str
    constraints: Path
    """A ``.pcf`` (iCE40) or ``.lpf`` (ECP5) file that places `PORTS` and `held_high`."""
    oscillator_mhz: float
    oscillator_on_pll_pad: bool = False
    """iCE40: the oscillator comes in on the PLL's own pin (35 in the SG48 package)."""
    speed: int = 6
    """ECP5: the speed grade."""
    max_baud: int = BAUDS[0]
    held_high: tuple[str, ...] = ()
    """Further output ports, driven with a constant 1."""
    loader_board: str | None = None
    loader_cable: str | None = None
    """openFPGALoader's ``--board`` and ``--cable``."""

    def constraints_text(self) -> str:
        return self.constraints.read_text(encoding="utf-8-sig", errors="replace")


def board_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_board(board: "Board | str | Path") -> Board:
    """A bundled board by its name, or the board that a TOML file describes."""
    if isinstance(board, Board):
        return board
    path = BUNDLED / f"{board}.toml" if board in board_names() else Path(board)
    if not path.is_file():
        raise InputError(
            f"{str(board)!r} is neither a bundled board nor a board file; "
            + suggestion(board, board_names())
        )
    with located(path):
        table = read_toml(path)
        _check_keys(table)
        loaded = Board(
            **table
            | {
                "name": path.stem,
                "source": path.stem if path.parent == BUNDLED else str(path.absolute()),
                "chip": CHIPS[table["chip"]],
                "constraints": path.parent / table["constraints"],
                "held_high": tuple(table.get("held_high", ())),
            }
        )
        _check_values(loaded)
        _check_constraints(loaded)
    return loaded


def _check_keys(table: dict[str, Any]) -> None:
    for key, value in table.items():
        if key not in _KEYS:
            raise InputError(f"unknown key {key!r}; {suggestion(key, _KEYS)}")
        types, wanted = _KEYS[key]
        if type(value) not in types:
            raise InputError(f"{key} must be {wanted}, not {value!r}")
    if missing := [key for key in _REQUIRED if key not in table]:
        raise InputError(f"add {', '.join(missing)}; {BUNDLED / 'icebreaker.toml'} is an example")
    if table["chip"] not in CHIPS:
        raise InputError(f"unknown chip {table['chip']!r}; {suggestion(table['chip'], CHIPS)}")
    foreign = "speed" if CHIPS[table["chip"]].family == "ice40" else "oscillator_on_pll_pad"
    if foreign in table:
        raise InputError(f"{foreign} has no effect on a {table['chip']}; remove it")


def _check_values(board: Board) -> None:
    packages = _PACKAGES[board.chip.family]
    if board.package not in packages:
        raise InputError(
            f"unknown package {board.package!r}; {suggestion(board.package, packages)}"
        )
    if not 10 <= board.oscillator_mhz <= 133:
        raise InputError(f"oscillator_mhz is {board.oscillator_mhz}; the PLL needs 10 to 133")
    if board.speed not in (6, 7, 8):
        raise InputError(f"speed is {board.speed}; an ECP5's grade is 6, 7 or 8")
    if board.max_baud < BAUDS[-1]:
        raise InputError(f"max_baud is {board.max_baud}; the link needs {BAUDS[-1]} or more")
    taken = [*PORTS, "clk", "rst", "signature", "metadata", "elaborate"]
    for port in board.held_high:
        if not (isinstance(port, str) and re.fullmatch(r"[A-Za-z]\w*", port, re.ASCII)):
            raise InputError(f"held_high: {port!r} is no port name; use letters, digits and _")
        if port in taken:
            raise InputError(f"held_high: the name {port!r} is taken; choose another")
        taken.append(port)


def _check_constraints(board: Board) -> None:
    suffix, keyword = (".pcf", "set_io") if board.chip.family == "ice40" else (".lpf", "LOCATE")
    if board.constraints.suffix.lower() != suffix or not board.constraints.is_file():
        raise InputError(
            f"constraints: {board.constraints} is not a {suffix} file; "
            "give the path of one, from the board file's folder"
        )
    text = re.sub(r"#.*", "", board.constraints_text())
    for port in (*PORTS, *board.held_high):
        if not re.search(rf'{keyword}\b.*[\s"]{port}[\s"]', text):
            raise InputError(f"{board.constraints} has no pin for {port!r}; add a {keyword} line")
