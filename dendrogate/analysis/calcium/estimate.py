"""Noise, time constants and baseline from one fluorescence trace.

The autocovariance gives time constants that are right for Poisson firing and too long for bursts.
The sparsest good fit gives a decay that is right for a linear indicator and too short for a real
one. So the first bounds the search for the second, which leans towards the usual decay.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numba import njit

from dendrogate.analysis.calcium.ar1 import solve_ar1

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})

LONGEST_DECAY_S = 3.0
USUAL_DECAY_S = 0.9
DRIFT_WINDOW_S = 30.0
_SPIKE_COST = 4.0
"""A spike must explain this many noise variances to earn its place."""
_MODEL_ERROR = 0.06
"""The share of a large transient that a linear model of an indicator is expected to miss."""
_SEARCH_BINS = 3000
_SLACK = 1.25
"""Short of the usual decay, a longer one is taken while it costs less than this much more."""


@_kernel
def survey(y: np.ndarray) -> tuple[int, int, float]:
    """The first frame seen, the number missing, and the mean distance from that first value."""
    first = missing = 0
    while first < len(y) - 1 and y[first] != y[first]:
        first += 1
    total, start = 0.0, y[first]
    for t in range(len(y)):
        total += abs(y[t] - start) if y[t] == y[t] else 0.0
        missing += y[t] != y[t]
    return first, missing, total / len(y)


@_kernel
def noise_level(y: np.ndarray) -> float:
    """The deviation of white noise, from second differences, to which transients add little."""
    total, count = 0.0, 0
    for t in range(len(y) - 2):
        bend = abs(y[t] - 2 * y[t + 1] + y[t + 2])
        total += bend if bend == bend else 0.0
        count += bend == bend
    return total / count * math.sqrt(math.pi / 12) if count else 0.0


@_kernel
def binned(y: np.ndarray, width: int) -> np.ndarray:
    """Means of ``width`` frames at a time; NaN where all are missing."""
    means = np.empty(len(y) // width)
    for k in range(len(means)):
        total, count = 0.0, 0
        for value in y[k * width : (k + 1) * width]:
            total += value if value == value else 0.0
            count += value == value
        means[k] = total / count
    return means


@lru_cache(maxsize=8)
def _candidates(rate_hz: float, frames: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lags, pairs of (decay, rise) in frames, and the autocovariance that each pair would give."""
    longest = min(max(6, int(0.3 * rate_hz)), frames - 1)
    lags = np.unique(np.geomspace(1, longest, 24).round().astype(int))
    decays = np.geomspace(0.7, max(LONGEST_DECAY_S * rate_hz, 3), 80)
    taus = np.array([(d, d * share) for d in decays for share in (0.01, 0.03, 0.05, 0.07, 0.1)])
    decay, rise = np.exp(-1 / taus).T[:, :, None]
    shapes = decay ** (lags + 1) / (1 - decay**2) - rise ** (lags + 1) / (1 - rise**2)
    return lags, taus, shapes / np.linalg.norm(shapes, axis=1, keepdims=True)


def autocovariance_taus(y: np.ndarray, rate_hz: float) -> tuple[float, float]:
    """The decay and rise, in frames, that Poisson firing would need to give this trace."""
    lags, taus, shapes = _candidates(rate_hz, len(y))
    seen = ~np.isnan(y)
    centred = np.where(seen, y - y[seen].mean(), 0.0)
    whole = seen.all()
    covariance = [
        centred[lag:]
        @ centred[:-lag]
        / (len(y) - lag if whole else max(np.count_nonzero(seen[lag:] & seen[:-lag]), 1))
        for lag in lags
    ]
    match = shapes @ covariance
    if match.max() < 3.5 * (centred @ centred) / seen.sum() ** 1.5:  # white noise could do as much
        return max(USUAL_DECAY_S * rate_hz, 1.0), 0.0
    decay, rise = taus[match.argmax()]
    return decay, rise


@_kernel
def _cost(y: np.ndarray, weight: np.ndarray, decay: float, threshold: float) -> tuple[float, float]:
    """Misfit plus the cost of the spikes, and the mean residual, for calcium above a threshold."""
    calcium, spikes = np.empty(len(y)), np.empty(len(y))
    solve_ar1(y, threshold, decay, 0.0, calcium, spikes)
    weights = total = squares = 0.0
    count = 0
    for t in range(len(y)):
        residual = y[t] - threshold - calcium[t] if y[t] == y[t] else 0.0
        weights += weight[t]
        total += weight[t] * residual
        squares += weight[t] * residual * residual
        count += spikes[t] > 0
    return squares - total * total / weights + _SPIKE_COST * count, total / weights


def _descend(cost: Callable[[int], float], start: int, count: int) -> int:
    """A local minimum of ``cost`` over ``range(count)``, going downhill from ``start``."""
    for step in (1, -1):
        while 0 <= start + step < count and cost(start + step) < cost(start):
            start += step
    return start


@dataclass(frozen=True)
class SparseFit:
    """Calcium is what rises above ``threshold``; ``baseline`` is the level with no calcium."""

    cost: float
    threshold: float
    baseline: float


class Coarse:
    """A trace in bins long enough to hide the rise, on which trial fits are cheap."""

    def __init__(self, y: np.ndarray, noise: float, decay_frames: float, rate_hz: float) -> None:
        self.width = max(1, int(min(decay_frames / 6, 0.1 * rate_hz, len(y) / 8)))
        self.y = binned(y, self.width)
        smooth = binned(y, max(1, int(min(0.3 * rate_hz, decay_frames, len(y) / 8))))
        smooth = smooth[~np.isnan(smooth)]
        floor, middle = np.sort(smooth)[[len(smooth) // 10, len(smooth) // 2]]
        variance = noise**2 / self.width + (_MODEL_ERROR * (self.y - floor)) ** 2
        self.weight = np.where(np.isnan(self.y), 0.0, 1 / variance)
        # A busy cell never comes down to its baseline, which then lies well below the floor.
        below = (floor - middle) * np.array([3, 2, 1.4, 1, 0.7, 0.45, 0.2])
        near = noise * np.array([-0.5, -0.25, 0, 0.15, 0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.6, 2])
        offsets = np.concatenate([below[below < 1.4 * near[0]], near])
        self._thresholds, self._start = floor + offsets, int(np.searchsorted(offsets, 0))
        rests_on_floor = smooth.std() > 2 * (middle - floor)
        self._lowest = floor + near[0] if rests_on_floor else -math.inf

    def _fit(self, decay_frames: float, part: slice) -> SparseFit:
        """The best threshold for this decay."""
        y, weight, decay = self.y[part], self.weight[part], math.exp(-self.width / decay_frames)
        trial = cache(lambda k: _cost(y, weight, decay, self._thresholds[k]))
        self._start = _descend(lambda k: trial(k)[0], self._start, len(self._thresholds))
        (cost, residual), threshold = trial(self._start), self._thresholds[self._start]
        return SparseFit(cost, threshold, threshold + residual)

    def levels(self, decay_frames: float) -> SparseFit:
        """The fit to the whole trace, with no firing at rest in a cell that plainly rests."""
        too_low = int(np.count_nonzero(self._thresholds < self._lowest))
        self._thresholds, self._start = self._thresholds[too_low:], max(self._start - too_low, 0)
        return self._fit(decay_frames, slice(None))

    def sparsest_decay(self, longest_frames: float, usual_frames: float) -> float:
        """The decay up to ``longest_frames`` that explains the liveliest stretch most cheaply."""
        steps = np.cumsum(np.nan_to_num(np.diff(self.y, prepend=np.nan)) ** 2)
        lively = steps[_SEARCH_BINS:] - steps[:-_SEARCH_BINS]
        first = int(lively.argmax()) + 1 if len(lively) else 0
        part, decays = slice(first, first + _SEARCH_BINS), longest_frames * 0.8 ** np.arange(16)
        doubt = 1 + 0.1 * np.log(np.maximum(decays / usual_frames, 1)) ** 2
        cost = cache(lambda k: self._fit(float(decays[k]), part).cost * doubt.item(k))
        chosen = best = _descend(cost, 0, len(decays))
        while chosen and decays[chosen] < usual_frames and cost(chosen - 1) < _SLACK * cost(best):
            chosen -= 1
        return decays[chosen]


def time_constants(y: np.ndarray, noise: float, rate_hz: float) -> tuple[float, float]:
    """The decay and the rise, in frames."""
    longest, rise = autocovariance_taus(y, rate_hz)
    decay = Coarse(y, noise, longest, rate_hz).sparsest_decay(longest, USUAL_DECAY_S * rate_hz)
    # Undoing a slow kernel amplifies noise, so a faint trace is held to a faster one.
    clarity = math.sqrt(max(np.nanvar(y) / noise**2 - 1, 0.1))
    decay = min(decay, max(1.2 * math.sqrt(clarity) * rate_hz, 3))
    rise = 0.6 * rise + 0.04 * decay  # noisy, so drawn towards the usual tenth of the decay
    return decay, min(rise, 0.1 * decay, min(0.04 * clarity, 0.12) * rate_hz)


def drift(y: np.ndarray, noise: float, rate_hz: float) -> np.ndarray | None:
    """The slow wander of the baseline, or None where there is none to be told from activity.

    It is what is left when all peaks shorter than the window are cut off. That is the baseline
    only if the cell keeps coming back to it, so a cell that seldom does keeps a constant one.
    """
    width, half = max(1, round(rate_hz / 2)), int(DRIFT_WINDOW_S)
    level = binned(y, width)
    known = np.flatnonzero(~np.isnan(level))
    if len(known) < 4 * half:
        return None
    floor = level = level[known]
    for reduce in (np.min, np.max, np.mean):
        padded = np.concatenate([floor[:1].repeat(half), floor, floor[-1:].repeat(half)])
        floor = reduce(np.lib.stride_tricks.sliding_window_view(padded, 2 * half + 1).T, axis=0)
    usual_height = np.partition(level - floor, len(level) // 3)[len(level) // 3]
    if floor.std() < max(2 * usual_height, 0.25 * noise):
        return None
    return np.interp(np.arange(len(y)), (known + 0.5) * width, floor)
