"""Other people's NWB files, read as HDF5 so that their movies stay on the disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.errors import InputError, located, optional_module
from dendrogate.formats.trace_tables import Traces, timed_traces


@contextmanager
def open_nwb(path: Path) -> Iterator[Any]:
    """The open file; whatever goes wrong with it inside the block names it."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    with located(path):
        try:
            with optional_module("h5py", "nwb").File(path, "r") as file:
                yield file
        except (OSError, KeyError) as error:
            raise InputError(f"this is not a whole NWB file ({error}); save it again") from None


def _choose_series(file: Any, wanted: str | None) -> str:
    series: list[str] = []

    def visit(name: str, item: Any) -> None:
        if item.attrs.get("neurodata_type") in ("RoiResponseSeries", b"RoiResponseSeries"):
            series.append(name)

    file.visititems(visit)
    if not series:
        raise InputError("it has no fluorescence of cells (RoiResponseSeries)")
    found = [name for name in series if wanted is None or f"/{name}".endswith(f"/{wanted}")]
    if len(found) != 1:
        short = ["/".join(name.split("/")[-2:]) for name in series]
        raise InputError(f"it holds {', '.join(short[:12])}; name one, as in FILE:{short[0]}")
    return found[0]


def read_nwb_traces(path: Path, wanted: str | None) -> Traces:
    """A ``RoiResponseSeries``: the only one, or the one whose path ends in ``wanted``."""
    with open_nwb(path) as file:
        series = file[_choose_series(file, wanted)]
        data = series["data"]
        scale, offset = float(data.attrs.get("conversion", 1)), float(data.attrs.get("offset", 0))
        values = np.asarray(data) * scale + offset
        if "timestamps" not in series:
            return Traces(values, 0, rate_hz=float(series["starting_time"].attrs["rate"]))
        times = np.asarray(series["timestamps"])
        if len(times) != len(values) or not np.isfinite(times).all():
            raise InputError(f"{series.name} lacks a time for each of its {len(values):,} rows")
        return timed_traces(Traces(values, 0), times, 1.0)
