"""KE and lambda: the most likely threshold, and rate of Poisson firing above it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from dendrogate.analysis.fit.estimate import Estimate
from dendrogate.analysis.fit.trace import Trace

FEWEST_SPIKES = 5
_LEVELS = 800
_STRAY = 1e-3
"""The share of spikes that may come at any voltage, so that one artefact does not set KE."""


@dataclass(frozen=True)
class Firing:
    threshold_mv: Estimate
    rate_hz: Estimate
    spikes: int
    """Those that began between cuts, which leaves out the later spikes of a burst."""


def fit_firing(trace: Trace, noise_mv: float) -> Firing | None:
    """None with too few spikes. The intervals are from the profile likelihood.

    Whether V was above KE is known only through a noisy sample, so the step at KE is blurred.
    """
    at_spikes = trace.recorded_mv[trace.onsets[trace.kept[trace.onsets]]]
    v, spikes = trace.v_mv, len(at_spikes)
    if spikes < FEWEST_SPIKES or not np.ptp(v):
        return None
    samples, edges = np.histogram(v, _LEVELS)
    fired = np.histogram(at_spikes, edges)[0]
    seconds = samples * trace.step_ms / 1000
    trust = max(0.05, 1 - noise_mv**2 / v.var())
    true_mv = v.mean() + trust * ((edges[:-1] + edges[1:]) / 2 - v.mean())
    blur = max(noise_mv * math.sqrt(trust), (edges[1] - edges[0]) / 2)
    thresholds = true_mv
    above = special.ndtr((true_mv - thresholds[:, None]) / blur)
    exposure_s = above @ seconds
    density = (1 - _STRAY) * above / exposure_s[:, None] + _STRAY / seconds.sum()
    likelihood = np.log(density) @ fired
    best, plausible = likelihood.argmax(), likelihood > likelihood.max() - 1.92
    rates = spikes / exposure_s
    counting = np.exp(np.sqrt(2 * (1.92 + likelihood - likelihood.max())[plausible] / spikes))
    slack = blur / math.sqrt(spikes) + true_mv[1] - true_mv[0]
    low, high = thresholds[plausible].min() - slack, thresholds[plausible].max() + slack
    return Firing(
        Estimate(float(thresholds[best]), float(low), float(high)),
        Estimate(
            float(rates[best]),
            float((rates[plausible] / counting).min()),
            float((rates[plausible] * counting).max()),
        ),
        spikes,
    )
