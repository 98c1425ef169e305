"""Functions of time, for stimuli and jump rates. The key that holds one gives its unit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError
from dendrogate.network import limits, values


class Waveform(values.Description, ABC):
    """A value that changes with time. Each tick takes the value at its middle."""

    shape: ClassVar[str]

    @abstractmethod
    def __call__(self, time_ms: ArrayLike) -> NDArray[np.float64]:
        """The value at each time; an `Array` with a column for each neuron gives rows."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Bell(Waveform):
    """``base + peak * exp(-((t - centre) / width)**2 / 2)``."""

    shape = "bell"
    peak: float
    centre_ms: float
    width_ms: float
    base: float = 0.0

    def __post_init__(self) -> None:
        for key in ("peak", "centre_ms", "base"):
            self._check(key, values.number)
        self._check("width_ms", values.number, above=0)

    def __call__(self, time_ms: ArrayLike) -> NDArray[np.float64]:
        offset = (np.asarray(time_ms, float) - self.centre_ms) / self.width_ms
        return self.base + self.peak * np.exp(-0.5 * offset**2)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.base + min(self.peak, 0), self.base + max(self.peak, 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Periodic(Waveform):
    """``base + amplitude * sin(2 pi t / period + phase)``."""

    shape = "periodic"
    amplitude: float
    period_ms: float
    phase_deg: float = 0.0
    base: float = 0.0

    def __post_init__(self) -> None:
        for key in ("amplitude", "phase_deg", "base"):
            self._check(key, values.number)
        self._check("period_ms", values.number, above=0)

    def __call__(self, time_ms: ArrayLike) -> NDArray[np.float64]:
        turns = np.asarray(time_ms, float) / self.period_ms + self.phase_deg / 360
        return self.base + self.amplitude * np.sin(2 * np.pi * turns)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.base - abs(self.amplitude), self.base + abs(self.amplitude)


@dataclass(frozen=True, kw_only=True, eq=False)
class Table(Waveform):
    """Straight lines through points; a time given twice is a step.

    The first and last values hold outside the table. With ``repeat`` it starts again from time 0
    at its last time.
    """

    shape = "table"
    times_ms: ArrayLike
    values: ArrayLike
    repeat: bool = False

    def __post_init__(self) -> None:
        self._check("times_ms", values.array, dimensions=(1,), least=0)
        self._check("values", values.array, dimensions=(1,))
        self._check("repeat", values.flag)
        times = np.asarray(self.times_ms)
        if len(times) < 2 or np.any(np.diff(times) < 0) or times[-1] == 0:
            raise InputError("times_ms must hold two or more times, in rising order")
        values.one_each("values", self.values, len(times), "times")

    def __call__(self, time_ms: ArrayLike) -> NDArray[np.float64]:
        times, at = np.asarray(self.times_ms, float), np.asarray(time_ms, float)
        levels = np.asarray(self.values, float)
        return np.asarray(np.interp(at % times[-1] if self.repeat else at, times, levels))

    @property
    def bounds(self) -> tuple[float, float]:
        return float(np.min(self.values)), float(np.max(self.values))


@dataclass(frozen=True, kw_only=True, eq=False)
class Array(Waveform):
    """Samples that each hold for ``step_ms``; afterwards 0, or with ``repeat`` the same again.

    With one column for each neuron, this is how real-valued signals enter a network.
    """

    shape = "array"
    values: ArrayLike
    step_ms: float
    repeat: bool = False

    def __post_init__(self) -> None:
        self._check("values", values.array, dimensions=(1, 2))
        self._check("step_ms", values.number, above=0)
        self._check("repeat", values.flag)
        if not 0 < np.size(self.values) <= limits.WAVEFORM_VALUES:
            raise InputError(f"values must hold 1 to {limits.WAVEFORM_VALUES:,} numbers")

    def __call__(self, time_ms: ArrayLike) -> NDArray[np.float64]:
        samples = np.asarray(self.values, float)
        row = np.floor(np.asarray(time_ms, float) / self.step_ms + 1e-9).astype(int)
        inside = self.repeat | ((row >= 0) & (row < len(samples)))
        return samples[row % len(samples)] * (inside[..., None] if samples.ndim == 2 else inside)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = float(np.min(self.values)), float(np.max(self.values))
        return (low, high) if self.repeat else (min(low, 0), max(high, 0))


SHAPES: dict[str, type[Waveform]] = {kind.shape: kind for kind in (Bell, Periodic, Table, Array)}
