"""nextpnr: placing and routing a netlist, and what that says of its size and speed."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dendrogate import tools
from dendrogate.errors import CheckFailed, InputError
from dendrogate.fpga.boards import Board
from dendrogate.fpga.synthesis import Netlist, whole_json

RESOURCES = {
    "ICESTORM_LC": "logic cells",
    "TRELLIS_COMB": "logic cells",
    "TRELLIS_FF": "flip-flops",
    "ICESTORM_RAM": "block RAMs",
    "DP16KD": "block RAMs",
    "TRELLIS_RAMW": "LUT RAMs",
    "ICESTORM_SPRAM": "SPRAMs",
    "ICESTORM_DSP": "multipliers",
    "MULT18X18D": "multipliers",
    "SB_IO": "pins",
    "TRELLIS_IO": "pins",
}
# nextpnr does not time the inside of these. The limits are from the iCE40 UltraPlus data sheet.
_UNTIMED_MHZ = {"ICESTORM_DSP": 50.0, "ICESTORM_SPRAM": 70.0}
_TIMEOUT_S = 3600


@dataclass(frozen=True)
class Usage:
    """How much of one resource a design takes."""

    resource: str
    used: int
    available: int

    def __str__(self) -> str:
        return f"{self.used:,} of {self.available:,} {self.resource}"


@dataclass(frozen=True)
class PathStep:
    """One net of the critical path: the delay of its driver, and then of its wire."""

    net: str
    logic_ns: float
    routing_ns: float


@dataclass(frozen=True)
class Layout:
    """A placed and routed design, in the build cache."""

    folder: Path
    utilisation: tuple[Usage, ...]
    fmax_mhz: float
    """The fastest clock it meets; infinite if no path runs from one register to another."""
    capped_by: str | None
    """The hard block whose data-sheet limit is below what nextpnr reported."""
    critical_path: tuple[PathStep, ...]

    @property
    def log(self) -> Path:
        return self.folder / "nextpnr.log"

    def used(self, resource: str) -> int:
        return sum(usage.used for usage in self.utilisation if usage.resource == resource)

    @property
    def cells(self) -> int:
        return self.used("logic cells")

    def path_text(self) -> str:
        """The critical path, one net a line."""
        rows = [f"{s.logic_ns:6.2f} {s.routing_ns:6.2f}  {s.net[:100]}" for s in self.critical_path]
        return "\n".join([" logic   wire  (ns)", *rows])


class DoesNotFit(CheckFailed):
    """The design needs more of ``resource`` than the chip has, or than can be placed."""

    def __init__(self, message: str, resource: str) -> None:
        super().__init__(message)
        self.resource = resource


def place_and_route(
    netlist: Netlist | bytes, board: Board, *, constraints: str = "", seed: int = 1
) -> Layout:
    """Lay out a netlist (or the text of one) on the board's chip; missed timing is no error.

    ``constraints`` is the text of a PCF or LPF file; without it the pins are placed freely.
    """
    if isinstance(netlist, Netlist):
        refuse_oversized(netlist, board)
        netlist = netlist.json.read_bytes()
    tool = tools.find(f"nextpnr-{board.chip.family}")
    kind, output = ("pcf", "--asc") if board.chip.family == "ice40" else ("lpf", "--textcfg")
    options = [*_device_options(board), "--seed", str(seed), "--timing-allow-fail"]
    options += [f"--{kind}", "pins", output, "config"] if constraints else []

    def make(folder: Path) -> None:
        (folder / "netlist.json").write_bytes(netlist)
        (folder / "pins").write_text(constraints, encoding="utf-8")
        files = ["--json", "netlist.json", "--write", "routed.json", "--report", "report.json"]
        log = folder / "nextpnr.log"
        result = tool.run(*options, *files, cwd=folder, log=log, check=False, timeout_s=_TIMEOUT_S)
        if result.returncode:
            raise _diagnose(result.stdout, log, board)
        for name in ("routed.json", "report.json"):  # Both are written after the configuration.
            whole_json(folder / name)
        (folder / "netlist.json").unlink()

    return _read_report(tools.cached("layout", [netlist, constraints, options, tool.version], make))


def _device_options(board: Board) -> list[str]:
    if board.chip.family == "ice40":
        return [f"--{board.chip.name}", "--package", board.package]
    size = board.chip.name.removeprefix("lfe5u-").replace("f", "k")
    return [f"--{size}", "--package", board.package, "--speed", str(board.speed)]


def refuse_oversized(netlist: Netlist, board: Board) -> None:
    """Raise `DoesNotFit` if the counts of synthesis already exceed the chip."""
    chip, cells = board.chip, netlist.cell_counts
    rams = sum(
        n for cell, n in cells.items() if cell.startswith(("SB_RAM40", "DP16KD", "PDPW16KD"))
    )
    least = [
        Usage("block RAMs", rams, chip.block_rams),
        Usage("SPRAMs", cells["SB_SPRAM256KA"], chip.sprams),
        Usage("multipliers", cells["SB_MAC16"] + cells["MULT18X18D"], chip.dsps),
        Usage("logic cells", max(netlist.luts, netlist.flip_flops), chip.cells),
    ]
    if over := [usage for usage in least if usage.used > usage.available]:
        raise _too_large(over, board)


def _too_large(over: list[Usage], board: Board) -> DoesNotFit:
    needs = " and ".join(
        f"{usage.used:,} {usage.resource} (the chip has {usage.available:,})" for usage in over
    )
    return DoesNotFit(f"the design does not fit {board.name}: it needs {needs}", over[0].resource)


def _diagnose(output: str, log: Path, board: Board) -> Exception:
    usages = [
        Usage(RESOURCES[cell], int(used), int(available))
        for cell, used, available in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", output)
        if cell in RESOURCES
    ]
    if over := [usage for usage in usages if usage.used > usage.available]:
        return _too_large(over, board)
    error = "\n".join(re.findall(r"^ERROR: (.*)", output, re.MULTILINE))
    if re.search(r"\bpin\b|\bPCF\b|\bLPF\b|PACKAGEPIN|\bline \d+|constrained", error):
        return InputError(f"{board.constraints}: {error}; correct it, or the board file")
    if usages and re.search(r"[Uu]nable to (place|find legal)|[Ff]ailed to (route|expand)", error):
        fullest = max(usages, key=lambda usage: usage.used / usage.available)
        message = f"the design does not fit {board.name}: with {fullest} it is too dense to lay out"
        return DoesNotFit(message, fullest.resource)
    return tools.failure("nextpnr failed", output, log)


def _read_report(folder: Path) -> Layout:
    report = json.loads((folder / "report.json").read_bytes())
    counts = {cell: n for cell, n in report["utilization"].items() if n["available"]}
    utilisation = tuple(
        Usage(name, counts[cell]["used"], counts[cell]["available"])
        for cell, name in RESOURCES.items()
        if cell in counts
    )
    limits: list[tuple[float, str | None]] = [(float("inf"), None)]
    limits += [(clock["achieved"], None) for clock in report["fmax"].values()]
    limits += [
        (mhz, RESOURCES[cell])
        for cell, mhz in _UNTIMED_MHZ.items()
        if cell in counts and counts[cell]["used"]
    ]
    fmax_mhz, capped_by = min(limits, key=lambda limit: limit[0])
    clocked = [p["path"] for p in report["critical_paths"] if "<async>" not in (p["from"], p["to"])]
    slowest = max(clocked, key=lambda path: sum(part["delay"] for part in path), default=[])
    return Layout(folder, utilisation, fmax_mhz, capped_by, _steps(slowest))


def _steps(path: list[dict[str, Any]]) -> tuple[PathStep, ...]:
    steps, logic_ns = [], 0.0
    for part in path:
        if part["type"] == "routing":
            steps.append(PathStep(part["net"], logic_ns, part["delay"]))
            logic_ns = 0.0
        else:
            logic_ns += part["delay"]
    return (*steps, PathStep(f"setup of {path[-1]['to']['cell']}", logic_ns, 0.0)) if path else ()
