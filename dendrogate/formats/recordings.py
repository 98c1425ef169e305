"""Membrane voltage from ABF and NWB files, tables and NumPy arrays."""

import logging
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import DendrogateError, InputError, located, optional_module, suggestion
from dendrogate.tables import read_table

log = logging.getLogger(__name__)

_MV_IN = {"mv": 1.0, "millivolts": 1.0, "v": 1e3, "volts": 1e3, "uv": 1e-3, "μv": 1e-3}
_MS_IN = {"ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3, "seconds": 1e3, "us": 1e-3, "μs": 1e-3}
_CURRENTS = ("pa", "na", "ua", "μa", "amperes")
_LARGEST_MV = 300
_TIME_FIX = "name the column time_ms or time_s"


@dataclass(frozen=True, eq=False)
class Recording:
    """Sweeps of evenly sampled voltage, in mV; NaN is a missing sample."""

    sweeps_mv: tuple[NDArray[np.floating], ...]
    rate_hz: float
    channel: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.rate_hz < math.inf:
            raise InputError(f"the sampling rate must be above 0, not {self.rate_hz:g} Hz")
        if not any(np.isfinite(sweep).any() for sweep in self.sweeps_mv):
            raise InputError("there are no samples of voltage")

    @property
    def duration_s(self) -> float:
        return sum(map(len, self.sweeps_mv)) / self.rate_hz

    def part(
        self, start_s: float = 0.0, stop_s: float | None = None, sweep: int | None = None
    ) -> "Recording":
        """The same stretch of every sweep, or of one; times count from a sweep's start."""
        sweeps = self.sweeps_mv
        if sweep is not None:
            if not 0 <= sweep < len(sweeps):
                raise InputError(f"there is no sweep {sweep}; choose from 0 to {len(sweeps) - 1}")
            sweeps = sweeps[sweep : sweep + 1]
        longest_s = max(map(len, sweeps)) / self.rate_hz
        stop_s = longest_s if stop_s is None else min(stop_s, longest_s)
        if not 0 <= start_s < stop_s:
            raise InputError(f"--start-s must be below --stop-s, and within 0 to {longest_s:g} s")
        window = slice(round(start_s * self.rate_hz), round(stop_s * self.rate_hz))
        return Recording(tuple(v[window] for v in sweeps), self.rate_hz, self.channel)


def read_recording(
    source: str | Path | ArrayLike,
    *,
    channel: str | int | None = None,
    rate_hz: float | None = None,
    unit: str | float | None = None,
) -> Recording:
    """Read a file, or take an array.

    ``channel`` is a name or a number from 0, needed only among several voltages. ``rate_hz`` is for
    samples without times. ``unit`` (mV, V, uV, or the mV in one stored unit) overrides the label.
    """
    channel = None if channel is None else str(channel)
    if not isinstance(source, str | Path):
        return _from_array(source, channel, rate_hz, unit)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    suffix = path.suffix.lower()
    if suffix not in (".abf", ".nwb", ".npy", ".npz"):
        return _from_table(path, channel, rate_hz, unit)
    with located(path):
        if rate_hz is not None and suffix in (".abf", ".nwb"):
            raise InputError("this file states its own sampling rate; leave out --rate-hz")
        try:
            if suffix == ".npy":
                return _from_array(np.load(path), channel, rate_hz, unit)
            if suffix == ".npz":
                return _from_archive(path, channel, rate_hz, unit)
            return (_from_abf if suffix == ".abf" else _from_nwb)(path, channel, unit)
        except (DendrogateError, MemoryError):
            raise
        except Exception as error:  # The readers raise whatever a damaged file trips over.
            kind = suffix[1:].upper()
            raise InputError(f"this is no whole {kind} file ({error}); copy it again") from None


def _choose(names: Sequence[str], units: Sequence[str], channel: str | None, unit: Any) -> int:
    """The position of the channel asked for, or else of the only one that can be a voltage."""
    if channel is not None:
        if channel in names:
            return names.index(channel)
        if channel.isdecimal() and int(channel) < len(names):
            return int(channel)
        raise InputError(f"there is no channel {channel!r}; {suggestion(channel, names)}")
    found = [i for i, label in enumerate(units) if label.casefold() in _MV_IN]
    if not found and (unit is not None or len(names) == 1):
        found = list(range(len(names)))
    if len(found) == 1:
        return found[0]
    listed = ", ".join(f"{i}: {n!r} ({units[i] or 'no unit'})" for i, n in enumerate(names[:12]))
    if not names:
        raise InputError("there is no channel of voltage")
    problem = "several channels could be the voltage" if found else "no channel is a voltage"
    raise InputError(f"{problem} ({listed}); pick one with --channel")


def _recording(
    sweeps: Iterable[NDArray], rate_hz: float, name: str, label: str, unit: str | float | None
) -> Recording:
    """Scale to mV, refusing a unit that is not a voltage's and values that no membrane has."""
    if unit is None and label.casefold() not in _MV_IN:
        claim = f"is in {label}, not a voltage" if label else "has no unit"
        raise InputError(
            f"channel {name!r} {claim}; if it holds a voltage, give --unit mV, V or uV, or the "
            "number of mV in one stored unit"
        )
    word = str(label if unit is None else unit).casefold()
    try:
        scale = _MV_IN.get(word) or float(word)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise InputError(f"--unit is mV, V, uV or a number above 0, not {unit!r}")
    recording = Recording(tuple(np.multiply(v, scale, dtype=float) for v in sweeps), rate_hz, name)
    sizes = np.abs(np.concatenate([v[:: 1 + len(v) // 100_000] for v in recording.sweeps_mv]))
    sizes = sizes[np.isfinite(sizes)]
    if len(sizes) and (typical := np.median(sizes)) > _LARGEST_MV:
        raise InputError(
            f"channel {name!r} lies about {typical:.4g} mV from 0, which no membrane does; give "
            "its true unit with --unit (mV, V, uV, or the number of mV in one stored unit)"
        )
    if unit is None and 0 < sizes.max(initial=0) < 0.2 and scale == 1:
        raise InputError(f"channel {name!r} stays within 0.2 mV of 0; give --unit V or --unit mV")
    return recording


def _from_abf(path: Path, channel: str | None, unit: str | float | None) -> Recording:
    import pyabf

    abf = pyabf.ABF(path)
    at = _choose(abf.adcNames, abf.adcUnits, channel, unit)
    sweeps = []
    for sweep in abf.sweepList:
        abf.setSweep(sweep, at)
        sweeps.append(abf.sweepY)
    return _recording(sweeps, float(abf.dataRate), abf.adcNames[at], abf.adcUnits[at], unit)


def _from_nwb(path: Path, channel: str | None, unit: str | float | None) -> Recording:
    """A channel is a time series, or a column of one; an electrode's voltages are its sweeps."""
    pynwb = optional_module("pynwb", "nwb")
    with pynwb.NWBHDF5IO(path, "r") as io:
        channels: dict[str, list[tuple[Any, int]]] = {}
        for _, series in sorted(io.read().acquisition.items(), key=_sweep_order):
            if not isinstance(series, pynwb.TimeSeries):
                continue
            if isinstance(series, pynwb.icephys.CurrentClampSeries) and channel != series.name:
                channels.setdefault(series.electrode.name, []).append((series, 0))
                continue
            columns = int(np.prod(series.data.shape[1:]))
            for column in range(columns):
                name = series.name if columns == 1 else f"{series.name}[{column}]"
                channels[name] = [(series, column)]
        names, units = list(channels), [parts[0][0].unit for parts in channels.values()]
        at = _choose(names, units, channel, unit)
        sweeps, rates = [], []
        for series, column in channels[names[at]]:
            stored = series.data[:] if series.data.ndim == 1 else series.data[:, column]
            v = np.asarray(stored, float) * series.conversion + series.offset
            parts, rate = (
                ([v], series.rate) if series.rate else _evenly(series.timestamps[:] * 1e3, v)
            )
            sweeps += parts
            rates.append(float(rate))
    if not np.allclose(rates, rates[0], rtol=1e-4):
        raise InputError("the sweeps differ in sampling rate; name one series with --channel")
    return _recording(sweeps, rates[0], names[at], units[at], unit)


def _sweep_order(item: tuple[str, Any]) -> tuple[int, str]:
    return int(getattr(item[1], "sweep_number", None) or 0), item[0]


def _from_array(
    given: ArrayLike, channel: str | None, rate_hz: float | None, unit: str | float | None
) -> Recording:
    array = np.asarray(given)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2) or not array.size:
        raise InputError("give an array of numbers: samples, or samples by channels")
    array = array.reshape(len(array), -1)
    columns = list(array if array.shape[1] > len(array) else array.T)
    return _from_bare(columns, channel, rate_hz, unit)


def _from_archive(
    path: Path, channel: str | None, rate_hz: float | None, unit: str | float | None
) -> Recording:
    """The ``traces.npz`` of a run, where each neuron is a channel."""
    if rate_hz is None:
        raise InputError("there are no times; give --rate-hz, which for a run is 1000 / tick_ms")
    with np.load(path) as archive:
        columns = {
            f"{key.removesuffix('.v')}[{i}]": v_mv
            for key in archive.files
            if key.endswith(".v")
            for i, v_mv in enumerate(archive[key].T)
        }
    if not columns:
        raise InputError("it holds no run's voltages; run with --record v, or save one .npy array")
    names = list(columns)
    name = names[_choose(names, ["mV"] * len(names), channel, unit)]
    return _recording([columns[name]], rate_hz, name, "mV", unit)


def _from_bare(
    columns: list[NDArray], channel: str | None, rate_hz: float | None, unit: str | float | None
) -> Recording:
    """Columns without names are time in ms and voltage in mV, or with a rate voltages alone."""
    time = None
    if rate_hz is None:
        if len(columns) == 1:
            raise InputError("there are no times; give the sampling rate with --rate-hz")
        time, *columns = columns
    names = [str(i) for i in range(len(columns))]
    at = _choose(names, ["mV"] * len(names), channel, unit)
    sweeps, rate = ([columns[at]], rate_hz or 0.0) if time is None else _evenly(time, columns[at])
    if time is not None and rate > 50_001:
        raise InputError(
            f"read as ms, the times give {rate / 1000:g} kHz, so they may be seconds; "
            f"{_TIME_FIX} in a table, or give the voltage alone with --rate-hz"
        )
    log.info(
        "no header: taking %svoltage in %s", "" if time is None else "time in ms and ", unit or "mV"
    )
    return _recording(sweeps, rate, names[at], "mV", unit)


def _from_table(
    path: Path, channel: str | None, rate_hz: float | None, unit: str | float | None
) -> Recording:
    table = read_table(path)
    if not len(table):
        raise InputError(f"{path}: there are no rows below the header")
    if not table.names:
        columns = list(table.matrix(gaps=True).T)
        with located(path):
            return _from_bare(columns, channel, rate_hz, unit)
    labels = [_unit_of(name) for name in table.names]
    clocks = [i for i, label in enumerate(labels) if label.casefold() in _MS_IN]
    rest = [i for i in range(table.width) if i not in clocks]
    with located(path):
        if clocks and rate_hz is not None:
            raise InputError("this table has a column of times; leave out --rate-hz")
        if not clocks and rate_hz is None:
            raise InputError(f"no column is a time with its unit; {_TIME_FIX}, or give --rate-hz")
        at = rest[_choose([table.names[i] for i in rest], [labels[i] for i in rest], channel, unit)]
    v = table.numbers(at, gaps=True)
    time = table.numbers(clocks[0]) * _MS_IN[labels[clocks[0]].casefold()] if clocks else None
    with located(path):
        sweeps, rate = ([v], rate_hz or 0.0) if time is None else _evenly(time, v)
        return _recording(sweeps, rate, table.names[at], labels[at], unit)


def _unit_of(name: str) -> str:
    """The unit that ends a column's name. Alone, V names the quantity and not its unit."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=Ms$|Mv$|mV$)", " ", name))
    known = words and words[-1].casefold() in (*_MV_IN, *_MS_IN, *_CURRENTS)
    return words[-1] if known and name.strip().casefold() != "v" else ""


def _evenly(time_ms: NDArray, v: NDArray) -> tuple[list[NDArray], float]:
    """Sweeps and their rate. Time that starts again begins a sweep; skipped samples become NaN."""
    steps = np.diff(np.asarray(time_ms, float))
    usual = np.median(steps) if len(steps) else 0.0
    single = np.abs(steps - usual) < 0.6 * usual
    if not usual > 0 or not np.isfinite(steps).all() or not steps.all():
        raise InputError("the times must rise from row to row; save them with more digits")
    step_ms = float(steps[single].mean()) if single.any() else float(usual)
    starts = np.flatnonzero(steps < 0) + 1
    sweeps = []
    for first, time, values in zip(
        np.r_[0, starts], np.split(time_ms, starts), np.split(v, starts), strict=True
    ):
        exact = (time - time[0]) / step_ms
        place = np.r_[0, np.cumsum(np.rint(np.diff(exact)))]
        uneven = (np.abs(exact - place) > 0.5) | (np.diff(place, prepend=-1) < 1)
        uneven |= place > 20 * len(v)
        if uneven.any() or (len(starts) and len(time) < 10):
            at = first + uneven.argmax()
            raise InputError(
                f"the times are uneven or out of order near {time_ms[at]:g} ms (sample {at + 1}); "
                "sort them, and resample to one rate"
            )
        sweeps.append(np.full(int(place[-1]) + 1, np.nan))
        sweeps[-1][place.astype(int)] = values
    return sweeps, float(f"{1000 / step_ms:.9g}")
