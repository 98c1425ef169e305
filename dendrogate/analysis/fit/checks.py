"""Whether a fitted membrane really describes the trace.

A check fails when a departure is both large enough to matter and beyond chance: its limit is a
tolerance plus about four standard errors. So a long recording is not failed for a trifle, and a
short one not for its scatter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.analysis.fit.estimate import standard_error
from dendrogate.analysis.fit.lagged import Lagged
from dendrogate.analysis.fit.trace import Trace
from dendrogate.models.cir import Cir, Floats, Membrane

FEWEST_TAUS = 50
_GROUPS = 8
_SIMULATED = 100_000
_NEVER = 1e-7


@dataclass(frozen=True)
class Check:
    """It passes if ``value`` is at most ``limit``; ``problem`` says what a failure means."""

    name: str
    value: float
    limit: float
    problem: str

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)


def _worst(name: str, values: Floats, limits: Floats, problem: str) -> Check:
    at = np.argmax(np.nan_to_num(values / limits, nan=np.inf))
    return Check(name, float(values[at]), float(limits[at]), problem)


def length(trace: Trace, tau_ms: float) -> Check:
    needed_s = FEWEST_TAUS * tau_ms / 1000
    means = [part.mean() for part in np.array_split(trace.v_mv, _GROUPS)]
    problem = (
        f"too short, or drifting: V changes over about {tau_ms / 1000:.3g} s, which takes "
        f"{math.ceil(needed_s):,} s between spikes to measure, and there are {trace.kept_s:,.4g} "
        f"s; the mean moves between {min(means):.1f} and {max(means):.1f} mV. Record for longer, "
        "or fit a steady stretch with --start-s and --stop-s"
    )
    return Check("length", needed_s, trace.kept_s, problem)


def sampling(trace: Trace, tau_ms: float) -> Check:
    problem = f"V changes within {tau_ms:.2g} ms, too fast for the sampling rate; sample faster"
    return Check("sampling", trace.step_ms, tau_ms / 2, problem)


def precision(main: Lagged) -> Check:
    error = max(standard_error(x) / abs(x[0]) for x in (main.tau_ms, main.variance_mv2))
    problem = (
        f"tau or the variance is uncertain by {error:.0%}: too little data, too much noise, or a "
        "few large events"
    )
    return Check("precision", error, 0.25, problem)


def across_lags(trace: Trace, main: Lagged, others: Sequence[Lagged]) -> Check:
    """One time constant must serve at every lag. Cut spikes bias the long ones a little."""
    rate = 1 / main.tau_ms
    others = [fit for fit in others if fit.lag >= main.lag // 2]
    excess = np.array([1 / fit.tau_ms - rate for fit in others]) / abs(rate[0])
    errors = np.nan_to_num([standard_error(row) for row in excess], nan=np.inf)
    # Past tau, a correlation can be too small to have a logarithm; that alone is no misfit.
    lost = np.isnan(excess[:, 0]) & [fit.lag_ms > main.tau_ms[0] for fit in others]
    taus = sorted((fit.tau_ms[0], fit.lag_ms) for fit in others if fit.tau_ms[0] > 0)
    ends = dict.fromkeys(taus[:1] + taus[-1:])
    found = ", ".join(f"{tau:,.1f} ms at a lag of {lag:,.4g} ms" for tau, lag in ends)
    problem = f"no single time constant: tau changes with the lag ({found or 'none is found'})"
    tolerance = 0.15 + min(0.15, 2 * len(trace.onsets) / (abs(rate[0]) * trace.kept_s * 1000))
    return _worst("lags", np.where(lost, 0, np.abs(excess[:, 0])), tolerance + 4 * errors, problem)


def correlation(trace: Trace, membrane: Membrane, noise_mv: float) -> Check:
    """The autocorrelation must follow the model's from tau to 10 tau, across spikes too."""
    variance = max(trace.v_mv.var() - noise_mv**2, membrane.variance_mv2 / 2)
    lags = np.unique([trace.samples(lag) for lag in membrane.tau_ms * np.geomspace(1, 10, 16)])
    found = np.array([trace.autocovariance(lag) for lag in lags]) / variance
    expected = membrane.decay(lags * trace.step_ms)
    at = np.abs(found - expected).argmax()
    taus = trace.kept_s * 1000 / membrane.tau_ms
    problem = (
        f"a rhythm or a slow process: the autocorrelation at {lags[at] * trace.step_ms:.4g} ms is "
        f"{found[at]:.2f}, where the model has {expected[at]:.2f}"
    )
    limit = 0.03 + 4 / math.sqrt(taus) + 2 * len(trace.onsets) / taus
    return Check("correlation", float(abs(found[at] - expected[at])), limit, problem)


def fast_process(trace: Trace, main: Lagged) -> Check:
    """What is put down to measurement noise must be over within a millisecond."""
    lag = min(trace.samples(1.0), main.lag)
    before, after = trace.windows(lag, stride=lag)
    own = main.variance_mv2[0] * -math.expm1(-lag * trace.step_ms / main.tau_ms[0])
    share = (main.noise_mv2 - (np.mean((after - before) ** 2) / 2 - own)) / main.variance_mv2[0]
    problem = (
        f"a second, faster process (or hum) has {share[0]:.0%} of the variance of the slow one"
        if share[0] > 0
        else "V is smoother than a diffusion, as after filtering or with slow synapses"
    )
    return Check("noise", abs(share[0]), 0.15 + 4 * standard_error(share), problem)


def law_distance(v_mv: Floats, membrane: Membrane, noise_mv: float) -> float:
    """The Kolmogorov distance from the stationary law as it would be measured."""
    v = np.sort(v_mv[:: 1 + len(v_mv) // 500_000])
    levels = v[np.linspace(0, len(v) - 1, 400).astype(int)]
    # Halfway up each step, so that a converter's coarse levels are not counted against the law.
    observed = (np.searchsorted(v, levels) + np.searchsorted(v, levels, "right")) / (2 * len(v))
    return float(np.abs(observed - measured_cdf(levels, membrane, noise_mv)).max())


def measured_cdf(v_mv: Floats, membrane: Membrane, noise_mv: float) -> Floats:
    """The stationary distribution function of V plus normal measurement noise."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(32)
    return membrane.cdf(v_mv[:, None] - noise_mv * nodes) @ weights / weights.sum()


def law(trace: Trace, membrane: Membrane, noise_mv: float) -> Check:
    """Spikes take samples away and may reset V, so they widen the limit."""
    taus = trace.kept_s * 1000 / membrane.tau_ms
    limit = 0.02 + 1.5 / math.sqrt(taus) + trace.cut_share + len(trace.onsets) / taus
    distance = law_distance(trace.v_mv, membrane, noise_mv)
    problem = f"the voltages do not follow its stationary law (Kolmogorov distance {distance:.2f})"
    return Check("law", distance, limit, problem)


def excursions(trace: Trace, membrane: Membrane, noise_mv: float) -> Check:
    """One burst or plateau can set every estimate, yet take too little time to show in the law."""
    v = trace.v_mv[:: 1 + len(trace.v_mv) // 500_000]
    levels = np.linspace(v.min(), v.max(), 400)
    below = measured_cdf(levels, membrane, noise_mv)
    possible = levels[(below > _NEVER) & (below < 1 - _NEVER)]
    slack = 2 * (levels[1] - levels[0])
    low, high = possible.min(initial=np.inf) - slack, possible.max(initial=-np.inf) + slack
    if isinstance(membrane, Cir):
        low = min(low, membrane.floor_mv - math.sqrt(membrane.variance_mv2))
    share = float(np.mean((v < low) | (v > high)))
    problem = (
        f"V spends {share:.1%} of the time where the model never goes, as in a burst, a plateau or "
        "an after-potential; fit a stretch without them, or lengthen --cut-ms"
    )
    return Check("excursions", share, 0.003, problem)


def residuals(trace: Trace, main: Lagged, membrane: Membrane, noise_mv: float) -> list[Check]:
    """What the membrane fails to predict must not depend on the time or the voltage, and must be
    distributed as in a simulation of it."""
    earlier, now, later = main.windows(trace)
    decay, mean = float(membrane.decay(main.lag_ms)), membrane.mean_mv
    sd, centre = math.sqrt(membrane.variance_mv2), now.mean()
    noise_slope = main.noise_slope_mv[0] if isinstance(membrane, Cir) else 0.0
    error = later - mean - decay * (now - mean)
    edges = np.quantile(earlier[:: 1 + len(now) // 100_000], np.arange(1, _GROUPS) / _GROUPS)
    level = np.searchsorted(edges, earlier)
    period = np.arange(len(now)) * _GROUPS // len(now)
    overlap = max(1, main.lag / main.stride)

    def departures(group: NDArray[np.intp]) -> tuple[Floats, Floats, Floats, Floats]:
        """For each group: the shift of the mean in standard deviations and the relative excess of
        the squared error, each with its standard error."""
        count = np.bincount(group)
        used = count > 20 * overlap
        used[count.argmax()] = True
        v, bias, square = (
            np.bincount(group, x)[used] / count[used] for x in (now, error, error**2)
        )
        own = np.maximum(membrane.step_variance(v, mean, main.lag_ms), ((1 - decay) * sd) ** 2 / 4)
        noise = main.noise_mv2[0] + noise_slope * (v - centre)
        blur = np.maximum(noise * (1 + decay**2), -own / 2)
        scale, independent = (1 - decay) * sd, count[used] / overlap
        chance = np.sqrt((own + np.maximum(blur, 0) / overlap) / independent) / scale
        return bias / scale, chance, square / (own + blur) - 1, np.sqrt(3 / independent)

    shift, shift_error, power, power_error = departures(period)
    bend, bend_error, spread, spread_error = departures(level)
    return [
        _worst(
            "steady mean",
            np.abs(shift),
            0.25 + 3.5 * shift_error,
            f"the mean drifts, from {mean + sd * shift.min():.1f} to {mean + sd * shift.max():.1f}"
            " mV in different parts; fit a steady stretch with --start-s and --stop-s",
        ),
        _worst(
            "steady noise",
            np.abs(power),
            0.2 + 4 * power_error,
            f"the fluctuations change in power, from {1 + power.min():.2f} to "
            f"{1 + power.max():.2f} times the model's; fit a steady stretch with --start-s and "
            "--stop-s",
        ),
        _worst("drift", np.abs(bend), 0.3 + 4 * bend_error, "the drift is no straight line in V"),
        _worst(
            "diffusion",
            np.abs(spread),
            0.15 + 4 * spread_error,
            "the diffusion is neither constant nor a line that rises with V",
        ),
        _increments(error, len(now) / overlap, main, membrane, noise_mv),
    ]


def _increments(
    error: Floats, independent: float, main: Lagged, membrane: Membrane, noise_mv: float
) -> Check:
    """Jumps show as heavy tails: a mean size that is small beside the root mean square."""
    rng = np.random.default_rng(0)
    start = membrane.sample(rng, _SIMULATED)
    ends = np.array([start, membrane.step(rng, start, main.lag_ms)]) - membrane.mean_mv
    ends += noise_mv * rng.standard_normal(ends.shape)
    simulated = ends[1] - membrane.decay(main.lag_ms) * ends[0]
    found, expected = (np.abs(e).mean() / math.sqrt(np.mean(e**2)) for e in (error, simulated))
    problem = (
        "V moves in jumps (synaptic events, small spikes or artefacts), not as a diffusion"
        if found < expected
        else "the steps of V are more regular than a diffusion's, as in an oscillation"
    )
    return Check("increments", abs(found - expected), 0.04 + 1.2 / math.sqrt(independent), problem)
