"""Signals to input lines: each line is a comparator, high while its measure is past its level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError
from dendrogate.network import values

MEASURES = ("level", "slope")


@dataclass(frozen=True, kw_only=True, eq=False)
class Encoder(values.Description):
    """One sample is one tick. A measure is the sample itself, or its step from the one before.

    For each of ``shares``, a measure of a channel gets two lines: one that is high in that share
    of the training samples at the top of its range, and one at the bottom. With ``band_hz``, the
    signal first goes through a causal band-pass filter (Butterworth, second order).
    """

    rate_hz: float
    measures: Sequence[Literal["level", "slope"]] = MEASURES
    shares: ArrayLike = (0.3, 0.1, 0.03)
    band_hz: ArrayLike | None = None

    def __post_init__(self) -> None:
        self._check("rate_hz", values.number, above=0)
        self._check("shares", values.array, dimensions=(1,), above=0, most=0.5)
        self._check("band_hz", values.array, dimensions=(1,), above=0)
        if (
            not isinstance(self.measures, list | tuple)
            or not self.measures
            or not np.size(self.shares)
        ):
            raise InputError("measures and shares must each be a list of one or more")
        self._store(
            "measures", tuple(values.choice("measures", m, MEASURES) for m in self.measures)
        )
        if self.band_hz is not None:
            band = np.asarray(self.band_hz)
            if len(band) != 2 or not band[0] < band[1] < self.rate_hz / 2:
                raise InputError(f"band_hz must be [low, high], below {self.rate_hz / 2:g} Hz")

    def measure(self, signals: NDArray[np.float64]) -> NDArray[np.float64]:
        """From trials by samples by channels, with measures as a further axis."""
        if self.band_hz is not None:
            from scipy import signal

            sections = signal.butter(2, self.band_hz, "bandpass", fs=self.rate_hz, output="sos")
            signals = np.asarray(signal.sosfilt(sections, signals - signals[:, :1], axis=1))
        found = {"level": signals, "slope": np.diff(signals, axis=1, prepend=signals[:, :1])}
        return np.stack([found[name] for name in self.measures], axis=-1)

    def fit(self, signals: ArrayLike) -> "Comparators":
        """Set the levels from training signals."""
        measured, shares = self.measure(as_trials(signals)), np.asarray(self.shares)
        levels = np.quantile(measured, [1 - shares, shares], axis=(0, 1))
        return Comparators(self, levels.transpose(2, 3, 0, 1))


@dataclass(frozen=True, eq=False)
class Comparators:
    """``levels`` and lines go by channel, measure, side (above, below) and share."""

    encoder: Encoder
    levels: NDArray[np.float64]

    def encode(self, signals: ArrayLike) -> NDArray[np.bool_]:
        """Trials by ticks by lines."""
        trials = as_trials(signals)
        if trials.shape[2] != len(self.levels):
            raise InputError(f"the signals have {trials.shape[2]} channels, not {len(self.levels)}")
        measured = self.encoder.measure(trials)[..., None]
        sides = (measured > self.levels[:, :, 0], measured < self.levels[:, :, 1])
        return np.stack(sides, axis=-2).reshape(*trials.shape[:2], -1)

    def rows(self) -> list[tuple[int, int, str, str, float]]:
        """Each line's number, channel, measure, side and level."""
        return [
            (line, channel, self.encoder.measures[measure], ("above", "below")[side], float(level))
            for line, ((channel, measure, side, _), level) in enumerate(np.ndenumerate(self.levels))
        ]


def as_trials(signals: ArrayLike) -> NDArray[np.float64]:
    trials = np.asarray(signals, float)
    if trials.ndim not in (2, 3) or not trials.size or not np.isfinite(trials).all():
        raise InputError("signals must be finite numbers: trials by samples, or by channels too")
    return trials if trials.ndim == 3 else trials[:, :, None]
