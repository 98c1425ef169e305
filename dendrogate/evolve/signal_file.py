"""The user's recordings: tables, EDF and BDF, and NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located, optional_module, suggestion
from dendrogate.formats.trace_tables import from_table
from dendrogate.network import values
from dendrogate.network.arrays import read_array
from dendrogate.tables import read_table

Channels = Sequence[str | int] | None


@dataclass(frozen=True)
class Signal:
    """``samples`` is samples by channels. The names and the rate are there if the file has them."""

    samples: NDArray[np.float64]
    names: tuple[str, ...] = ()
    rate_hz: float | None = None


def read_signal(path: Path, channels: Channels = None) -> Signal:
    """``channels`` are names, or numbers from 0; a column of times is not one. By default, all."""
    if path.suffix.lower() in (".edf", ".bdf"):
        with located(path):
            return _from_edf(path, channels)
    whole = _from_array(path) if path.suffix.lower() == ".npy" else _from_table(path)
    with located(path):
        chosen = _positions(channels, whole.names, whole.samples.shape[1])
        samples = whole.samples[:, chosen]
        if len(gaps := np.argwhere(~np.isfinite(samples))):
            raise InputError(
                f"sample {gaps[0, 0] + 1:,} of channel {chosen[gaps[0, 1]]} is missing; fill it "
                "in, or split the file there"
            )
    return Signal(samples, whole.names and tuple(whole.names[at] for at in chosen), whole.rate_hz)


def _positions(channels: Channels, names: Sequence[str], count: int) -> list[int]:
    def position(channel: str | int) -> int:
        if not isinstance(channel, str):
            return values.integer("channels", channel, least=0, most=count - 1)
        if (wanted := _plain(channel)) in (known := [_plain(name) for name in names]):
            return known.index(wanted)
        advice = suggestion(channel, names) if names else "they have no names, so give numbers"
        raise InputError(f"there is no channel {channel!r}; {advice}")

    return [position(channel) for channel in channels] if channels else list(range(count))


def _plain(name: str) -> str:
    """EDF files pad their labels with spaces or dots."""
    return name.strip(". ").casefold()


def _from_array(path: Path) -> Signal:
    stored = read_array(path)
    with located(path):
        samples = np.asarray(values.array("the signal", stored, dimensions=(1, 2)), float)
        if samples.ndim == 2 and samples.shape[1] > len(samples):
            raise InputError(f"its shape is {samples.shape}; save it as samples by channels")
    return Signal(samples.reshape(len(samples), -1))


def _from_table(path: Path) -> Signal:
    traces = from_table(read_table(path), timed=True)
    samples = traces.values.T if traces.time_axis == 1 else traces.values
    return Signal(samples.reshape(len(samples), -1), traces.names, traces.rate_hz)


def _from_edf(path: Path, channels: Channels) -> Signal:
    try:
        file = optional_module("pyedflib", "edf").EdfReader(str(path))
    except OSError as error:
        raise InputError(f"this is no whole EDF file ({error}); copy it again") from None
    with file:
        names = [label.strip(". ") for label in file.getSignalLabels()]
        chosen = _positions(channels, names, len(names))
        rates = {file.getSampleFrequency(at) for at in chosen}
        if len(rates) != 1:
            raise InputError("the channels differ in rate; list some with one rate in channels")
        samples = np.column_stack([file.readSignal(at) for at in chosen])
    return Signal(samples, tuple(names[at] for at in chosen), float(rates.pop()))
