"""Users' arrays of fluorescence, responses and images: NumPy, MATLAB, NWB and tables.

``file.mat:name``, and likewise for ``.npz`` and ``.nwb``, picks one of several variables.
"""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.errors import InputError, located, optional_module, suggestion
from dendrogate.formats.nwb import read_nwb_traces
from dendrogate.formats.trace_tables import Traces, from_table, timed_traces
from dendrogate.network.arrays import read_array
from dendrogate.tables import read_table

log = logging.getLogger(__name__)

_BUNDLES = (".mat", ".npz")
_TRACE_NAMES = ("F", "dF_traces", "fluo_mean", "dff", "dFF", "traces")
"""What Suite2p, CASCADE and others call their traces."""


def _split(source: str | Path) -> tuple[Path, str | None]:
    file, colon, variable = str(source).rpartition(":")
    named = colon and file.lower().endswith((*_BUNDLES, ".nwb"))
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


def _read(source: str | Path, *, timed: bool) -> Traces:
    path, wanted = _split(source)
    if path.suffix.lower() == ".npy":
        return Traces(read_array(path))
    if path.suffix.lower() == ".nwb":
        return read_nwb_traces(path, wanted)
    if path.suffix.lower() not in _BUNDLES:
        return from_table(read_table(path), timed=timed)
    arrays = read_variables(path)
    name = _choose(path, arrays, wanted, _TRACE_NAMES if timed else ())
    if len(arrays) > 1 and wanted is None:
        log.info("%s: reading the variable %s.", path, name)
    times = arrays.get(name.replace("fluo_mean", "fluo_time")) if "fluo_mean" in name else None
    traces = Traces(arrays[name])
    if times is None or times.shape != traces.values.shape or times.ndim > 1:
        return traces
    if not np.isfinite(times).all():  # the collection pads some recordings with NaN
        return replace(traces, rate_hz=float(1 / np.nanmedian(np.diff(times))))
    with located(path):
        return timed_traces(traces, times, 1.0)


def holds_traces(source: str | Path) -> bool:
    """Whether a file's name shows that it holds an array, and no list of spikes."""
    path, variable = _split(source)
    return variable is not None or path.suffix.lower() in (".npy", *_BUNDLES)


def read_numbers(source: str | Path) -> np.ndarray:
    """The array in a file, as it is laid out there."""
    return _read(source, timed=False).values


def read_responses(source: str | Path) -> tuple[np.ndarray, int]:
    """The array, and its axis of stimuli: 1, unless a table has a ``stimulus`` column."""
    path = _split(source)[0]
    if path.suffix.lower() in (".npy", *_BUNDLES):
        return read_numbers(source), 1
    table = read_table(path)
    return from_table(table, timed=False).values, int(table.find("stimulus") is None)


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
