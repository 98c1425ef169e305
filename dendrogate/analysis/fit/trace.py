"""A recording with its spikes cut out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.formats.recordings import Recording
from dendrogate.models.cir import Floats

CUT_MS = 20.0
_RISE_MS, _RISE_MV, _HEIGHT_MV = 2.0, 10.0, 20.0
_FOOT_MS, _FOOT_MV = 0.25, 1.5
_ENOUGH = 200_000
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Trace:
    """The sweeps end to end, each followed by one missing sample."""

    recorded_mv: Floats
    step_ms: float
    kept: NDArray[np.bool_]
    onsets: NDArray[np.intp]
    """For each spike, the last sample before its upstroke."""
    sweep_starts: NDArray[np.intp]
    hum_mv: dict[int, float] = field(default_factory=dict)
    """By frequency in Hz, the amplitude of the mains hum that has been subtracted."""

    @cached_property
    def v_mv(self) -> Floats:
        """The samples between spikes."""
        return self.recorded_mv[self.kept]

    @cached_property
    def breaks(self) -> NDArray[np.int32]:
        """How many samples have been cut so far: constant along an unbroken stretch."""
        return np.cumsum(~self.kept, dtype=np.int32)

    @property
    def kept_s(self) -> float:
        return len(self.v_mv) * self.step_ms / 1000

    @cached_property
    def recorded_s(self) -> float:
        return int(np.count_nonzero(np.isfinite(self.recorded_mv))) * self.step_ms / 1000

    @property
    def cut_share(self) -> float:
        return 1 - self.kept_s / self.recorded_s

    @property
    def firing_hz(self) -> float:
        """The mean rate of spikes."""
        return len(self.onsets) / self.recorded_s

    def samples(self, duration_ms: float) -> int:
        """A duration as a whole number of samples, at least 1."""
        return max(1, round(duration_ms / self.step_ms))

    @cached_property
    def _centred(self) -> Floats:
        centred = self.recorded_mv - self.v_mv.mean()
        centred[~self.kept] = 0
        return centred

    def autocovariance(self, lag: int) -> float:
        """Over all pairs of kept samples, whatever lies between them."""
        stride = 1 + len(self.kept) // 1_000_000
        early, late = slice(None, -lag, stride), slice(lag, None, stride)
        pairs = np.count_nonzero(self.kept[early] & self.kept[late])
        return float(self._centred[early] @ self._centred[late]) / max(int(pairs), 1)

    def windows(self, *offsets: int, stride: int = 1, part: slice = _ALL) -> list[Floats]:
        """The voltages at t and at t plus each rising offset, wherever no cut falls among them."""
        first, last, _ = part.indices(max(0, len(self.kept) - offsets[-1]))
        views = [slice(offset + first, offset + last, stride) for offset in (0, *offsets)]
        whole = self.kept[views[0]] & (self.breaks[views[0]] == self.breaks[views[-1]])
        return [self.recorded_mv[view][whole] for view in views]


def cut_spikes(
    recording: Recording, *, spike_mv: float | None = None, cut_ms: float = CUT_MS
) -> Trace:
    """Cut from the foot of each spike to ``cut_ms`` after it.

    A spike crosses ``spike_mv``. By default it is a rise of 10 mV within 2 ms, far beyond the
    trace's usual rises, that ends 20 mV or more above the median.
    """
    if not 0 <= cut_ms < np.inf:
        raise InputError(f"--cut-ms must be 0 or more, not {cut_ms:g}")
    v = np.concatenate([part for sweep in recording.sweeps_mv for part in (sweep, [np.nan])])
    v[np.isinf(v)] = np.nan
    firsts = np.cumsum([0, *(len(sweep) + 1 for sweep in recording.sweeps_mv[:-1])])
    whole = Trace(v, 1000 / recording.rate_hz, np.isfinite(v), np.empty(0, np.intp), firsts)
    reach = max(2, whole.samples(_RISE_MS))
    if spike_mv is None:
        inside = v > np.median(whole.v_mv[:: 1 + len(whole.v_mv) // _ENOUGH]) + _HEIGHT_MV
        high = np.flatnonzero(inside)
        inside[high] = _rise(v, high, reach) > max(_RISE_MV, 8 * _usual_rise(v, reach))
    else:
        inside = v >= spike_mv
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    if not len(starts):
        return whole
    apart = starts[1:] - ends[:-1] > reach // 2
    starts, ends = starts[np.r_[True, apart]], ends[np.r_[apart, True]]
    onsets = _feet(v, starts, whole.samples(_FOOT_MS), reach)
    kept = whole.kept.copy()
    for first, last in zip(onsets + 1, ends + whole.samples(cut_ms), strict=True):
        kept[first:last] = False
    if not kept.any() or (spike_mv is not None and inside.mean() > 0.5):
        raise InputError("the spikes would take up the trace; raise --spike-mv or lower --cut-ms")
    return replace(whole, kept=kept, onsets=onsets[onsets >= 0])


def _feet(v: Floats, starts: NDArray[np.intp], lag: int, reach: int) -> NDArray[np.intp]:
    """Walk back from each spike while V rises steeply."""
    steep, feet = max(_FOOT_MV, 4 * _usual_rise(v, lag)), starts - 1
    for _ in range(2 * reach):
        feet = feet - ((_rise(v, feet, lag) > steep) & (feet > 0))
    return np.maximum(feet - (lag - 1), -1)


def _rise(v: Floats, at: NDArray[np.intp], lag: int) -> Floats:
    return v[at] - v[np.maximum(at - lag, 0)]


def _usual_rise(v: Floats, lag: int) -> float:
    """A standard deviation that spikes do not inflate."""
    rises = _rise(v, np.arange(0, len(v), 1 + len(v) // _ENOUGH), lag)
    return 1.4826 * float(np.median(np.nan_to_num(np.abs(rises))))
