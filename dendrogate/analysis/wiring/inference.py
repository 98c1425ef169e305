"""Who is connected to whom, from spikes or from calcium."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.calcium import deconvolve
from dendrogate.analysis.checks import positive, real_array
from dendrogate.analysis.wiring import regression
from dendrogate.analysis.wiring.prior import connection_odds
from dendrogate.errors import InputError
from dendrogate.network import Spikes

log = logging.getLogger(__name__)

MAX_NEURONS = 2000
MAX_LISTED = 10_000
"""With the silent ones."""
MAX_BYTES = 2**33
_LEAST_SPIKES = 5
_SHORTEST_DELAY_MS = 2.0
"""In bins longer than this, cause and effect can share a bin."""


@dataclass(frozen=True)
class Wiring:
    """Arrays of sources by targets."""

    log_odds: np.ndarray
    """That the source acts on the target; minus infinity on the diagonal and for silent neurons."""
    effect: np.ndarray
    """The target's extra activity for each unit of the source's: spikes per spike, from spikes."""
    silent: np.ndarray
    """For each neuron, whether it did too little for anything to be said of it."""

    @property
    def probability(self) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -self.log_odds))

    @property
    def weights(self) -> np.ndarray:
        """The effect where a connection is more likely than not, and 0 elsewhere."""
        return np.where(self.log_odds > 0, self.effect, 0.0)


def check_neurons(neurons: int) -> None:
    """Refuse a recording whose pairs would not fit in memory, even if most neurons are silent."""
    if neurons > MAX_LISTED:
        raise InputError(f"{neurons:,} neurons are past the limit of {MAX_LISTED:,}; take some")


def _edges(active: np.ndarray, bins: int, bin_ms: float, window_ms: float) -> np.ndarray:
    """The windows to use, if the recording can bear them."""
    edges = regression.window_edges(max(4, round(positive("window_ms", window_ms) / bin_ms)))
    neurons = int(active.sum())
    if neurons < 2:
        raise InputError(f"only {neurons} of the {len(active)} neurons are active; it takes two")
    if neurons > MAX_NEURONS or 12.0 * edges[-1] * neurons**2 > MAX_BYTES:
        raise InputError(
            f"{neurons:,} neurons over {edges[-1] - 1:,} lags are past the limit ({MAX_NEURONS:,} "
            "neurons, 8 GiB); take some of the neurons, longer bins or a shorter window"
        )
    if bins < 10 * edges[-1]:
        raise InputError(f"{bins:,} time bins are too few; record at least {10 * edges[-1]:,}")
    return edges


def _effect(fit: regression.Regression, edges: np.ndarray, same_bin_is_causal: bool) -> np.ndarray:
    """The coefficients summed over lags, each window trusted as far as it shows effects at all."""
    apart = ~np.eye(len(fit.same_bin), dtype=bool)
    power = (np.mean(fit.z[:, apart] ** 2, axis=1) - 1).clip(0) / 0.1
    effect = np.tensordot(np.diff(edges) * (power + 1e-9) / (power + 1), fit.coefficients, 1)
    return effect + same_bin_is_causal * fit.same_bin_coefficients


def _infer(
    covariances: np.ndarray,
    edges: np.ndarray,
    bins: int,
    events: np.ndarray,
    active: np.ndarray,
    *,
    same_bin_is_causal: bool,
) -> Wiring:
    """From the covariances and event counts of the ``active`` neurons."""
    if bins < 5 * len(events) * len(edges):
        log.warning("%d time bins are few for %d neurons: trust little.", bins, len(events))
    fit, expected = regression.regress(covariances, edges, bins), np.outer(events, events / bins)
    size, among = len(active), np.ix_(active, active)
    wiring = Wiring(np.full((size, size), -np.inf), np.zeros((size, size)), ~active)
    wiring.log_odds[among] = connection_odds(
        regression.poisson_z(fit.z, np.diff(edges)[:, None, None] * expected),
        regression.poisson_z(fit.same_bin, expected),
        same_bin_is_causal=same_bin_is_causal,
    )
    wiring.effect[among] = _effect(fit, edges, same_bin_is_causal)
    np.fill_diagonal(wiring.effect, 0)
    return wiring


def wiring_from_spikes(
    spikes: Spikes, tick_ms: float, *, bin_ms: float = 1.0, window_ms: float = 64.0
) -> Wiring:
    """Infer the connections among the lines of ``spikes``, from effects within ``window_ms``."""
    ticks_per_bin = max(1, round(positive("bin_ms", bin_ms) / positive("tick_ms", tick_ms)))
    bin_ms = ticks_per_bin * tick_ms
    totals = np.bincount(spikes.line, minlength=sum(spikes.sizes.values()))
    active = totals >= _LEAST_SPIKES
    kept = active[spikes.line]
    time, neuron = spikes.tick[kept] // ticks_per_bin, (np.cumsum(active) - 1)[spikes.line[kept]]
    bins = int(np.ptp(time)) + 1 if len(time) else 0
    edges, totals = _edges(active, bins, bin_ms, window_ms), totals[active]
    covariances = regression.event_covariances(time, neuron, len(totals), bins, edges[-1])
    causal = bin_ms > _SHORTEST_DELAY_MS
    return _infer(covariances, edges, bins, totals, active, same_bin_is_causal=causal)


def wiring_from_calcium(traces: ArrayLike, rate_hz: float, *, window_ms: float = 64.0) -> Wiring:
    """Deconvolve cells by frames, and infer the connections among them. NaN is a missing frame."""
    return wiring_from_frames(deconvolved(traces, rate_hz, window_ms), rate_hz, window_ms=window_ms)


def deconvolved(traces: ArrayLike, rate_hz: float, window_ms: float) -> np.ndarray:
    """The spikes in each frame, for `wiring_from_frames`; refuses first what that would refuse."""
    traces = real_array("the traces", traces, "cells by frames", (2,), gaps=True)
    bin_ms = 1000 / positive("rate_hz", rate_hz)
    _edges(np.ones(len(traces), bool), traces.shape[1], bin_ms, window_ms)
    activity = deconvolve(traces, rate_hz).spikes.astype(float)
    # A gap that all cells share, and the catching up after it, would look like synchrony.
    missing = np.isnan(traces)
    activity[missing] = activity[:, 1:][missing[:, :-1]] = np.nan
    return activity


def wiring_from_frames(activity: np.ndarray, rate_hz: float, *, window_ms: float = 64.0) -> Wiring:
    """From cells by frames of spikes that were inferred or counted, with NaN where unknown."""
    bin_ms, frames = 1000 / positive("rate_hz", rate_hz), activity.shape[1]
    unknown = np.isnan(activity)
    activity = np.where(unknown, 0.0, activity)
    active = np.count_nonzero(activity, axis=1) >= _LEAST_SPIKES
    edges, activity, unknown = (
        _edges(active, frames, bin_ms, window_ms),
        activity[active],
        unknown[active],
    )
    activity += unknown * (activity.sum(axis=1) / (~unknown).sum(axis=1))[:, None]
    events = activity.sum(axis=1) ** 2 / np.vecdot(activity, activity)  # as if of one size
    covariances = regression.frame_covariances(activity, edges[-1])
    return _infer(covariances, edges, frames, events, active, same_bin_is_causal=True)
