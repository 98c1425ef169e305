"""Changing the clock of a routed `ChipTop`, without moving a wire.

Only the PLL's dividers and the tables of the constant LUTs change, so the layout's Fmax stands.
"""

import re
from pathlib import Path
from typing import Any

from dendrogate.errors import ToolError
from dendrogate.fpga.route import Layout
from dendrogate.fpga.synthesis import top_module, whole_json
from dendrogate.fpga.top import CONSTANT_CELL, Clocking

# From Project IceStorm's database: the UP5K's PLL has nine bits in each IO tile from (10, 31) on.
_PLL_BITS = [(0, 2), (0, 3), (3, 3), (2, 2), (2, 3), (5, 3), (4, 2), (4, 3), (7, 3)]
_PLL_FIELDS = {
    "DIVR": range(4),
    "DIVF": range(4, 11),
    "DIVQ": range(11, 14),
    "FILTER_RANGE": range(14, 17),
    "PLLOUT_SELECT": range(23, 25),
}
_LUT_COLUMN = 36
"""A logic cell's table is eight bits from here in each of its two rows."""


def write_config(layout: Layout, clocking: Clocking, target: Path) -> None:
    """Write the text that the family's packer takes."""
    cells = top_module(whole_json(layout.folder / "routed.json"))["cells"]
    edit = _edit_ice40 if clocking.board.chip.family == "ice40" else _edit_ecp5
    try:
        target.write_text(edit((layout.folder / "config").read_text(), cells, clocking))
    except KeyError as error:
        raise ToolError(
            f"this nextpnr's output lacks {error}, so the clock cannot be set; see {layout.log}"
        ) from None


def _edit_ice40(config: str, cells: dict[str, Any], clocking: Clocking) -> str:
    lines = [line for line in config.splitlines() if not line.startswith(".sym ")]
    first_row = {line: number + 1 for number, line in enumerate(lines) if "_tile " in line}

    def put(tile: str, row: int, column: int, bits: str) -> None:
        row += first_row[tile]
        lines[row] = lines[row][:column] + bits + lines[row][column + len(bits) :]

    for name, value in clocking.pll.parameters(clocking.board).items():
        code = value if isinstance(value, int) else int(value == "GENCLK_HALF")
        for bit, place in enumerate(_PLL_FIELDS[name]):
            tile, within = divmod(place, len(_PLL_BITS))
            put(f".io_tile {10 + tile} 31", *_PLL_BITS[within], str(code >> bit & 1))
    for index, value in enumerate(clocking.constants):
        x, y, cell = cells[f"{CONSTANT_CELL}{index}_LC"]["attributes"]["NEXTPNR_BEL"].split("/")
        for row in (2 * int(cell[-1]), 2 * int(cell[-1]) + 1):
            put(f".logic_tile {x[1:]} {y[1:]}", row, _LUT_COLUMN, str(int(value)) * 8)
    return "\n".join(lines) + "\n"


def _edit_ecp5(config: str, cells: dict[str, Any], clocking: Clocking) -> str:
    for name, value in clocking.pll.parameters(clocking.board).items():
        config = _set_word(config, "", name, f"{int(value) - name.endswith('_DIV'):07b}")
    for index, value in enumerate(clocking.constants):
        place = cells[f"{CONSTANT_CELL}{index}"]["attributes"]["NEXTPNR_BEL"]
        column, row, lut = place.split("/")
        tile = f".tile R{row[1:]}C{column[1:]}:PLC2\n"
        config = _set_word(config, tile, f"{lut}.INIT", str(int(value)) * 16)
    return config


def _set_word(config: str, tile: str, name: str, bits: str) -> str:
    """Set the word ``name`` in the section that starts with ``tile``, or in any without one."""
    within = r"(?:.+\n)*?" if tile else ""
    found = re.search(rf"{re.escape(tile)}{within}word: {re.escape(name)} ([01]+)", config)
    if not found or len(found[1]) != len(bits):
        raise KeyError(name)
    return config[: found.start(1)] + bits + config[found.end(1) :]
