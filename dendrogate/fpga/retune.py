"""Changing the clock of a routed `ChipTop`, without moving a wire.

Only the PLL's dividers and the tables of the constant LUTs change, so the layout's Fmax stands.
"""

import json
import re
from pathlib import Path
from typing import Any

from dendrogate import tools
from dendrogate.errors import ToolError
from dendrogate.fpga.route import Layout, device_options
from dendrogate.fpga.synthesis import top_module
from dendrogate.fpga.top import CONSTANT_CELL, PLL_CELL, Clocking


def write_config(layout: Layout, clocking: Clocking, target: Path) -> None:
    """Write the text that the family's packer takes."""
    routed = json.loads((layout.folder / "routed.json").read_bytes())
    try:
        if clocking.board.chip.family == "ice40":
            _write_ice40(routed, clocking, target)
        else:
            config = (layout.folder / "config").read_text()
            target.write_text(_edit_ecp5(config, top_module(routed)["cells"], clocking))
    except KeyError as error:
        raise ToolError(
            f"this nextpnr's output lacks {error}, so the clock cannot be set; see {layout.log}"
        ) from None


def _write_ice40(routed: dict[str, Any], clocking: Clocking, target: Path) -> None:
    cells = top_module(routed)["cells"]
    pll = cells[f"{PLL_CELL}_PLL"]["parameters"]
    for name, value in clocking.pll.parameters(clocking.board).items():
        if isinstance(value, int):
            pll[name] = f"{value:032b}"
        else:
            pll["PLLOUT_SELECT_A"] = "01" if value == "GENCLK_HALF" else "00"
    for index, value in enumerate(clocking.constants):
        cells[f"{CONSTANT_CELL}{index}_LC"]["parameters"]["LUT_INIT"] = str(int(value)) * 16
    edited = target.with_suffix(".json")
    edited.write_text(json.dumps(routed))
    tools.find("nextpnr-ice40").run(
        *device_options(clocking.board),
        *("--no-pack", "--no-place", "--no-route", "--json", edited.name, "--asc", target.name),
        cwd=target.parent,
    )
    edited.unlink()


def _edit_ecp5(config: str, cells: dict[str, Any], clocking: Clocking) -> str:
    # nextpnr-ecp5 loses the multipliers' tie-offs when it reads its own output back.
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
