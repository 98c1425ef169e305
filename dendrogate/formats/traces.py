"""Users' arrays of fluorescence, responses and images: NumPy, MATLAB and table files.

``file.mat:name`` and ``file.npz:name`` pick one of several variables.
"""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.errors import InputError, optional_module, suggestion
from dendrogate.network.arrays import read_array
from dendrogate.tables import Table, read_table
from dendrogate.tables.numbers import is_number

log = logging.getLogger(__name__)

_BUNDLES = (".mat", ".npz")
_TRACE_NAMES = ("F", "dF_traces", "fluo_mean", "dff", "dFF", "traces")
"""What Suite2p, CASCADE and others call their traces."""
_SECONDS = {"time_s": 1.0, "time_sec": 1.0, "time_seconds": 1.0, "seconds": 1.0, "time_ms": 0.001}
_COUNTERS = ("time", "t", "timestamp", "frame", "frames", "index", "slice", "stimulus")
_CELL_COUNTERS = ("neuron", "cell", "roi", "cell_id", "neuron_id", "roi_id")


@dataclass(frozen=True)
class Traces:
    values: np.ndarray
    """Shaped as in the file, less any column of times or names."""
    time_axis: int = -1
    names: tuple[str, ...] = ()
    rate_hz: float | None = None
    """If the file has times with a unit."""

    @property
    def cells(self) -> np.ndarray:
        """Cells by frames."""
        return np.atleast_2d(self.values.T if self.time_axis == 0 else self.values)

    def like_values(self, cells: np.ndarray) -> np.ndarray:
        """An array of cells by frames, shaped as the file's."""
        return (cells.T if self.time_axis == 0 else cells).reshape(self.values.shape)


def _split(source: str | Path) -> tuple[Path, str | None]:
    file, colon, variable = str(source).rpartition(":")
    named = colon and file.lower().endswith(_BUNDLES)
    return (Path(file), variable) if named else (Path(source), None)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of numbers in nested structures and cells, with dotted names."""
    if hasattr(value, "_fieldnames"):
        value = {field: getattr(value, field) for field in value._fieldnames}
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        value = {str(k): item for k, item in enumerate(np.ravel(np.asarray(value, object)), 1)}
    if hasattr(value, "items"):
        for field, item in value.items():
            if not field.startswith(("__", "#")):
                yield from _leaves(f"{name}.{field}" if name else field, item)
    elif getattr(value, "size", 0) > 1 and hasattr(value, "dtype") and value.dtype.kind in "biuf":
        yield name, np.asarray(value) if hasattr(value, "__array__") else value.toarray()


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """Every array of numbers in a ``.mat`` or ``.npz`` file."""
    from scipy.io.matlab import MatReadError, loadmat, matfile_version

    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        if path.suffix.lower() == ".npz":
            with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as bundle:
                return dict(_leaves("", bundle))
        if matfile_version(str(path))[0] < 2:
            return dict(_leaves("", loadmat(str(path), simplify_cells=True)))
        with optional_module("h5py", "nwb").File(path) as file:  # MATLAB's -v7.3, stored transposed
            return {name: np.squeeze(array.T) for name, array in _leaves("", file)}
    except (
        MatReadError,
        ValueError,
        TypeError,
        LookupError,
        OSError,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{path} is not a whole {path.suffix} file of numbers ({error}); save it again"
        ) from None


def _choose(path: Path, arrays: dict[str, np.ndarray], wanted: str | None, usual: tuple) -> str:
    def called(*names: str) -> list[str]:
        return [name for name in arrays if name in names or name.rpartition(".")[2] in names]

    if not arrays:
        raise InputError(f"{path} holds no array of numbers; save the array itself in it")
    found = (called(*usual) or list(arrays)) if wanted is None else called(wanted)
    if wanted in arrays or len(found) == 1:
        return wanted if wanted in arrays else found[0]
    if not found:
        raise InputError(f"{path} has no variable {wanted!r}; {suggestion(wanted, arrays)}")
    listed = ", ".join(f"{name} {arrays[name].shape}" for name in found[:12])
    raise InputError(f"{path} holds {listed}; name one, as in {path}:{found[0]}")


def _rate(place: object, seconds: np.ndarray) -> float | None:
    steps = np.diff(seconds)
    if not len(steps):
        return None
    if (uneven := ~(np.abs(steps - np.median(steps)) < 0.5 * np.median(steps))).any():
        raise InputError(
            f"{place}: the times jump from {seconds[uneven.argmax()]:g} to "
            f"{seconds[uneven.argmax() + 1]:g}; keep the frames evenly spaced and in order, "
            "with NaN for each one that was dropped"
        )
    return float(1 / steps.mean())


def _is_ramp(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return len(steps) >= 7 and steps.min() > 0 and np.ptp(steps) < 0.2 * steps.mean()


def _refuse_blank_frames(table: Table) -> None:
    """Without times, a blank row may be a missing frame or mere layout."""
    if re.search(rb'\n[ \t\r,;"]*\n', table.path.read_bytes().rstrip()):
        steps = np.diff([table.line(row) for row in range(len(table))])
        if len(steps) and steps.max() > steps.min():
            raise table.error(
                int(steps.argmax()) + 1,
                None,
                "the row above has no numbers; write NaN if it is a missing frame, or delete it",
            )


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
    """The columns that count the rows, each with its unit in seconds if it has one."""
    units = _SECONDS | dict.fromkeys(_COUNTERS)
    clocks = {at: unit for name, unit in units.items() if (at := table.find(name)) is not None}
    if table.width > 1 and 0 not in clocks and table.holds_numbers(0):
        untitled = bool(table.names) and not table.names[0].strip()
        if untitled or _is_ramp(table.numbers(0, gaps=True)):
            clocks[0] = None
    return {at: unit for at, unit in clocks.items() if unit or table.holds_numbers(at)}


def _from_table(table: Table, *, timed: bool) -> Traces:
    """With ``time_axis`` -1 where the table does not show it."""
    if not len(table):
        raise InputError(f"{table.path}: the table has no rows of numbers; export it again")
    if names := _row_names(table):
        return Traces(table.matrix(1, gaps=True), 1, names)
    clocks, kept, rate_hz = _clocks(table), [], None
    for at in range(table.width):
        if at in clocks:
            log.info("%s: column %d counts the rows, and is no cell.", table.path, at + 1)
            if timed and (rate := _rate(table.path, table.numbers(at))) and (unit := clocks[at]):
                rate_hz = rate / unit
        elif table.holds_numbers(at):
            kept.append(at)
        else:
            log.warning("%s: column %d holds text, and is left out.", table.path, at + 1)
    if not kept:
        raise InputError(f"{table.path}: the table has no column of data; add the cells")
    if timed and not clocks:
        _refuse_blank_frames(table)
    values = np.array([table.numbers(at, gaps=True) for at in kept]).T
    names = tuple(table.names[at] for at in kept) if table.names else ()
    axis = 0 if names or clocks else -1
    if rate_hz is None and len(kept) > 1 and names and all(map(is_number, names)):
        axis, names = -1, ()  # numbers head both frames and cells
    return Traces(values[:, 0] if len(kept) == 1 else values, axis, names, rate_hz)


def _read(source: str | Path, *, timed: bool) -> Traces:
    path, wanted = _split(source)
    if path.suffix.lower() == ".npy":
        return Traces(read_array(path))
    if path.suffix.lower() not in _BUNDLES:
        return _from_table(read_table(path), timed=timed)
    arrays = read_variables(path)
    name = _choose(path, arrays, wanted, _TRACE_NAMES if timed else ())
    if len(arrays) > 1 and wanted is None:
        log.info("%s: reading the variable %s.", path, name)
    times = arrays.get(name.replace("fluo_mean", "fluo_time")) if "fluo_mean" in name else None
    rate_hz = None if times is None else _rate(path, times[np.isfinite(times)])
    return Traces(arrays[name], rate_hz=rate_hz)


def read_numbers(source: str | Path) -> np.ndarray:
    """The array in a file, as it is laid out there."""
    return _read(source, timed=False).values


def read_responses(source: str | Path) -> tuple[np.ndarray, int]:
    """The array, and its axis of stimuli: 1, unless a table has a ``stimulus`` column."""
    path = _split(source)[0]
    if path.suffix.lower() in (".npy", *_BUNDLES):
        return read_numbers(source), 1
    table = read_table(path)
    return _from_table(table, timed=False).values, int(table.find("stimulus") is None)


def _smoothness(corner: np.ndarray) -> float:
    """The correlation of neighbours along the rows."""
    return float(np.sum(corner[:, 1:] * corner[:, :-1]) / max(np.sum(corner**2), 1e-300))


def _time_axis(values: np.ndarray) -> int:
    """1, as is usual, unless the array is plainly smooth, or only long enough, the other way."""
    rows, columns = values.shape
    if min(rows, columns) < 4:
        return int(columns >= rows)
    corner = np.array(values[:1000, :1000], float)
    known = np.isfinite(corner)
    corner[~known] = 0
    for axis in (0, 1) * (1 if known.all() else 3):
        corner -= known * corner.sum(axis, keepdims=True) / known.sum(axis, keepdims=True).clip(1)
    along, down = _smoothness(corner), _smoothness(corner.T)
    return int(down < max(0.2, along + 0.2))


def read_traces(source: str | Path, time_axis: int | None = None) -> Traces:
    """One trace or many. Time runs along ``time_axis`` (0 is down the rows), or where it shows."""
    traces = _read(source, timed=True)
    values = traces.values
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"{source} holds {values.dtype} of shape {values.shape}; give real numbers, as one "
            "trace or as cells by frames"
        )
    if values.ndim == 1 or time_axis == traces.time_axis:
        return traces
    if time_axis is not None:
        return Traces(values, time_axis)
    if traces.time_axis < 0:
        traces = replace(traces, time_axis=_time_axis(values))
    log.info("%s: %d cells of %d frames (see --time-axis).", source, *traces.cells.shape)
    return traces
