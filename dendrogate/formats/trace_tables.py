"""Traces from a table: which columns are cells, which count the frames, and in what order."""

import logging
import re
from dataclasses import dataclass, replace

import numpy as np

from dendrogate.errors import InputError, located
from dendrogate.tables import Table
from dendrogate.tables.numbers import is_number
from dendrogate.text import counted

log = logging.getLogger(__name__)

_SECONDS = {"time_s": 1.0, "time_ms": 1e-3, "time_us": 1e-6, "time_min": 60.0}
_COUNTERS = ("time", "frame", "frames", "index", "slice", "stimulus")
_CELL_COUNTERS = ("neuron", "cell", "roi", "cell_id", "neuron_id", "roi_id")
_BLANK_ROW = re.compile(r'[ \t,;"]*')


@dataclass(frozen=True)
class Traces:
    values: np.ndarray
    """Shaped as in the file, less any column of times or names, and with every frame in order."""
    time_axis: int = -1
    names: tuple[str, ...] = ()
    rate_hz: float | None = None
    """If the file has times with a unit."""
    listed: np.ndarray | None = None
    """The frames that the file has, if it skips some. The others are NaN in ``values``."""

    @property
    def cells(self) -> np.ndarray:
        """Cells by frames."""
        return np.atleast_2d(self.values.T if self.time_axis == 0 else self.values)

    def like_values(self, cells: np.ndarray) -> np.ndarray:
        """An array of cells by frames, shaped as the file's."""
        shaped = (cells.T if self.time_axis == 0 else cells).reshape(self.values.shape)
        return shaped if self.listed is None else shaped[self.listed]


def timed_traces(traces: Traces, times: np.ndarray, unit_s: float | None) -> Traces:
    """Rows at these ``times``, put in order, with NaN for the frames that the times skip."""
    if len(times) < 2:
        return traces
    order = np.argsort(times, kind="stable")
    times, values = times[order], traces.values[order]
    steps = np.diff(times)
    if not steps.all():
        raise InputError(f"two rows have the time {times[steps.argmin()]:g}; keep one for a frame")
    # Rounded times have steps of two sizes, so the usual step is a mean, not the median.
    usual = steps[steps < 2.1 * np.median(steps)].mean()
    if (single := np.rint(steps / usual) == 1).any():
        usual = steps[single].mean()
    frames = np.append(0, np.cumsum(np.rint(steps / usual)))
    if (uneven := np.diff(frames) == 0).any() or frames[-1] >= 2 * len(times):
        at = uneven.argmax() if uneven.any() else steps.argmax()
        raise InputError(
            f"the times jump from {times[at]:g} to {times[at + 1]:g}, where a frame takes "
            f"{usual:.3g}; give one recording, with evenly spaced frames"
        )
    rate_hz = unit_s and float(frames[-1] / (times[-1] - times[0]) / unit_s)
    if not (skipped := int(frames[-1]) + 1 - len(times)):
        return replace(traces, values=values, rate_hz=rate_hz)
    log.info("The times skip %s, taken as missing.", counted(skipped, "frame"))
    listed, filled = frames.astype(int), np.full((len(times) + skipped, *values.shape[1:]), np.nan)
    filled[listed] = values
    return replace(traces, values=filled, rate_hz=rate_hz, listed=listed)


def _is_ramp(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return len(steps) >= 7 and steps.min() > 0 and np.ptp(steps) < 0.2 * steps.mean()


def _refuse_blank_frames(table: Table) -> None:
    """Without times, a row of empty cells may be a missing frame or mere layout."""
    lines = table.path.read_text(encoding="utf-8", errors="replace").rstrip().split("\n")
    blank = [
        number
        for number, line in enumerate(lines, 1)
        if _BLANK_ROW.fullmatch(line) and (table.width == 1 or line.strip(" "))
    ]
    if not blank:
        return
    rows = np.array([table.line(row) for row in range(len(table))])
    blank = np.setdiff1d(blank, rows)
    inside = blank[(blank > rows[0]) & (blank < rows[-1])]
    if len(inside) and np.ptp(np.diff(rows)):
        problem = "a row above has no numbers; write NaN if it is a missing frame, or delete it"
        raise table.error(int(np.searchsorted(rows, inside[0])), None, problem)
    if rows[0] - 1 in blank and table.names and table.width > 1:
        log.warning("%s: frames are counted from row %d, past empty rows.", table.path, rows[0])


def _refuse_split_numbers(table: Table, values: np.ndarray) -> None:
    pairs = table.width == 2 and table.separator == "," and not table.names
    if pairs and not (values % 1).any() and values[:, 1].min() >= 0:
        problem = "this is two whole numbers, or one with a decimal comma; add a header row"
        raise table.error(0, None, problem)


def _row_names(table: Table) -> tuple[str, ...] | None:
    """The cells' names, if the first column shows that each row is a cell."""
    if table.width < 2 or table.find(*_SECONDS, *_COUNTERS) is not None:
        return None
    if not table.holds_numbers(0):
        codes, labels = table.labels(0)
        return tuple(labels[code] for code in codes)
    if table.width > 2 and table.find(*_CELL_COUNTERS) == 0:
        return tuple(f"{number:.15g}" for number in table.numbers(0))
    return None


def _clocks(table: Table) -> dict[int, float | None]:
    """The columns that count the rows, the best first, each with its unit in seconds if known."""
    units = _SECONDS | dict.fromkeys(_COUNTERS)
    clocks = {at: unit for name, unit in units.items() if (at := table.find(name)) is not None}
    if table.width > 1 and 0 not in clocks and table.holds_numbers(0):
        untitled = bool(table.names) and not table.names[0].strip()
        if untitled or _is_ramp(table.numbers(0, gaps=True)):
            log.info("%s: column 1 counts the rows, and is no cell.", table.path)
            clocks[0] = None
    return {at: unit for at, unit in clocks.items() if unit or table.holds_numbers(at)}


def _from_long_form(table: Table, clock: int, cell: int, value: int) -> tuple[Traces, np.ndarray]:
    """The traces and their times, from one row for each cell in each frame."""
    times, frame = np.unique(table.numbers(clock), return_inverse=True)
    codes, names = table.labels(cell)
    if len(times) * len(names) > 4 * len(table):
        raise InputError(f"{table.path}: the cells have different times; give them common frames")
    place = frame * len(names) + codes
    if (counts := np.bincount(place)).max() > 1:
        row = int(np.flatnonzero(place == counts.argmax())[1])
        raise table.error(row, None, "this cell has a value at this time already; keep one")
    values = np.full((len(times), len(names)), np.nan)
    values[frame, codes] = table.numbers(value, gaps=True)
    return Traces(values, 0, tuple(names)), times


def _from_columns(table: Table, columns: list[int], *, counted_rows: bool) -> Traces:
    kept = [at for at in columns if table.holds_numbers(at)]
    for at in sorted({*columns} - {*kept}):
        log.warning("%s: column %d holds text, and is left out.", table.path, at + 1)
    if not kept:
        raise InputError(f"{table.path}: the table has no column of data; add the cells")
    values = np.array([table.numbers(at, gaps=True) for at in kept]).T
    names = tuple(table.names[at] for at in kept) if table.names else ()
    axis = 0 if names or counted_rows else -1
    return Traces(values[:, 0] if len(kept) == 1 else values, axis, names)


def from_table(table: Table, *, timed: bool) -> Traces:
    """With ``time_axis`` -1 where the table does not show it. Only ``timed`` rows are sorted."""
    if not len(table):
        raise InputError(f"{table.path}: the table has no rows of numbers; export it again")
    if names := _row_names(table):
        return Traces(table.matrix(1, gaps=True), 1, names)
    clocks = _clocks(table)
    columns = [at for at in range(table.width) if at not in clocks]
    clock, cell = next(iter(clocks), None), table.find(*_CELL_COUNTERS)
    times = None if clock is None or not timed else table.numbers(clock)
    repeated = times is not None and len(np.unique(times)) < len(times)
    if repeated and clock is not None and cell is not None and len(columns) == 2:
        traces, times = _from_long_form(table, clock, cell, sum(columns) - cell)
    else:
        traces = _from_columns(table, columns, counted_rows=bool(clocks))
    if clock is not None and times is not None:
        with located(table.path):
            traces = timed_traces(traces, times, clocks[clock])
    elif timed:
        _refuse_blank_frames(table)
        _refuse_split_numbers(table, traces.values)
    numbered = len(traces.names) > 1 and all(map(is_number, traces.names))
    if numbered and traces.rate_hz is None and traces.listed is None and not repeated:
        return replace(traces, time_axis=-1, names=())  # numbers head both frames and cells
    return traces
