"""The whole fit: choose the lag, estimate, choose between CIR and OU, and check."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dendrogate.analysis.fit import checks
from dendrogate.analysis.fit.checks import Check
from dendrogate.analysis.fit.estimate import Estimate, jackknife, standard_error
from dendrogate.analysis.fit.firing import Firing, fit_firing
from dendrogate.analysis.fit.hum import without_hum
from dendrogate.analysis.fit.kernel import KernelEstimates, kernel_estimates
from dendrogate.analysis.fit.lagged import Lagged, fit_lag, time_scale_ms
from dendrogate.analysis.fit.trace import Trace
from dendrogate.models.cir import Cir, Membrane, Ou

CIR_EVIDENCE = 3.5
"""CIR is chosen when the diffusion rises with V by this many standard errors."""
_LAGS_PER_TAU = 10
_FEWEST_SAMPLES = 500
_HARMLESS_SPIKES_PER_LAG = 0.2
_CLEARANCE_SDS, _MOST_AVOIDED = 2.7, 0.7


@dataclass(frozen=True)
class Comparison:
    """CIR against OU. The distances are Kolmogorov's, from each one's stationary law."""

    slope_standard_errors: float
    cir_distance: float | None
    ou_distance: float


@dataclass(frozen=True, kw_only=True, eq=False)
class MembraneFit:
    """Parameters are given only if the model passed every check."""

    trace: Trace
    kernel: KernelEstimates
    checks: tuple[Check, ...] = ()
    tau_by_lag_ms: tuple[tuple[float, Estimate], ...] = ()
    comparison: Comparison | None = None
    membrane: Membrane | None = None
    tau_ms: Estimate | None = None
    mean_mv: Estimate | None = None
    floor_mv: Estimate | None = None
    sigma2: Estimate | None = None
    noise_mv: Estimate | None = None
    """The standard deviation of the measurement noise."""
    firing: Firing | None = None

    @property
    def model(self) -> Literal["cir", "ou", "none"]:
        if self.membrane is None:
            return "none"
        return "cir" if isinstance(self.membrane, Cir) else "ou"

    @property
    def reasons(self) -> list[str]:
        """Why the model is ``"none"``."""
        return [check.problem for check in self.checks if not check.passed]


def fit_membrane(
    trace: Trace, *, kernel_lag: int | None = None, bandwidth_mv: float | None = None
) -> MembraneFit:
    """Fit the trace. The two options shape only the kernel estimates, not the parameters."""
    trace = without_hum(trace)
    varied = len(trace.v_mv) >= _FEWEST_SAMPLES and np.ptp(trace.v_mv) > 0
    scale_ms = time_scale_ms(trace) if varied else None
    lag = trace.samples((scale_ms or 0) / _LAGS_PER_TAU)
    lag = max(2, min(lag, _longest_lag(trace)))
    kernel = kernel_estimates(
        trace,
        min(lag, trace.samples(20.0)) if kernel_lag is None else kernel_lag,
        _bandwidth_mv(trace) if bandwidth_mv is None else bandwidth_mv,
    )
    main = fit_lag(trace, lag, lag) if scale_ms else None
    if scale_ms is None or main is None:
        return MembraneFit(trace=trace, kernel=kernel, checks=(_unusable(trace, scale_ms),))
    fits = _ladder(trace, main, scale_ms)
    found = MembraneFit(
        trace=trace,
        kernel=kernel,
        tau_by_lag_ms=tuple(
            (fit.lag_ms, jackknife(fit.tau_ms, positive=True)) for fit in fits if fit.tau_ms[0] > 0
        ),
        firing=fit_firing(trace, _noise_mv(fits[0])),
    )
    enough = checks.length(trace, scale_ms)
    if not enough.passed:
        relaxing = [fit for fit in fits if fit.tau_ms[0] > 0] or fits
        steadiest = min(relaxing, key=lambda fit: standard_error(fit.tau_ms) / fit.tau_ms[0])
        return replace(found, checks=(enough, checks.across_lags(trace, steadiest, relaxing)))
    lags = checks.across_lags(trace, main, fits)
    main = _clear_of_threshold(trace, main, found.firing)
    tau_ms, variance = float(main.tau_ms[0]), float(main.variance_mv2[0])
    if not (0 < tau_ms < math.inf and variance > 0):
        problem = "V does not relax to a mean as a diffusion does: it oscillates, ramps or steps"
        return replace(found, checks=(enough, Check("relaxation", 1, 0, problem)))
    membrane, comparison = _choose(trace, main)
    verdicts = (
        checks.length(trace, max(tau_ms, scale_ms)),
        checks.sampling(trace, tau_ms),
        lags,
        *checks.residuals(trace, main, membrane, _noise_mv(main)),
        checks.correlation(trace, membrane, _noise_mv(main)),
        checks.fast_process(trace, main),
        checks.law(trace, membrane, _noise_mv(main)),
        checks.excursions(trace, membrane, _noise_mv(main)),
        checks.precision(main),
    )
    found = replace(found, checks=verdicts, comparison=comparison)
    return found if found.reasons else _with_parameters(found, membrane, main, fits[0])


def _unusable(trace: Trace, scale_ms: float | None) -> Check:
    if len(trace.v_mv) < _FEWEST_SAMPLES or scale_ms:
        problem = f"too short: only {len(trace.v_mv):,} samples lie between spikes and gaps"
    elif np.ptp(trace.v_mv) == 0:
        problem = "the voltage is constant"
    else:
        problem = (
            "neighbouring samples are not correlated: this is white noise, or a membrane too fast "
            "for the sampling rate"
        )
    return Check("signal", 1, 0, problem)


def _longest_lag(trace: Trace) -> int:
    """A quarter of the unbroken stretch that a typical sample lies in."""
    stretches = np.diff(np.flatnonzero(~trace.kept), prepend=-1) - 1.0
    return max(1, int(stretches @ stretches / stretches.sum() / 4))


def _bandwidth_mv(trace: Trace) -> float:
    """A tenth of the spread, but no finer than the converter's step."""
    levels = np.unique(trace.v_mv[:: 1 + len(trace.v_mv) // 100_000])
    if len(levels) == 1:
        return 0.01
    finest = max(np.diff(levels).min(), np.ptp(trace.v_mv) / 10_000)
    return float(f"{max(trace.v_mv.std() / 10, finest):.4g}")


def _ladder(trace: Trace, main: Lagged, scale_ms: float) -> list[Lagged]:
    """Fits at doubling lags, from a millisecond up to about 2 tau."""
    fits = [main]
    while (lag := fits[0].lag // 2) >= max(2, trace.samples(1.0)):
        if not (fit := fit_lag(trace, lag, lag)):
            break
        fits.insert(0, fit)
    while fits[-1].lag_ms <= scale_ms and (fit := fit_lag(trace, 2 * fits[-1].lag, main.gap)):
        fits.append(fit)
    return fits


def _clear_of_threshold(trace: Trace, main: Lagged, firing: Firing | None) -> Lagged:
    """Where firing is prompt, the paths that rise past KE are the ones that get cut, and the rest
    seem to fall back too fast. So fit only the windows that begin well away from it."""
    if firing is None or firing.rate_hz.value * main.lag_ms / 1000 < _HARMLESS_SPIKES_PER_LAG:
        return main
    if not (main.tau_ms[0] > 0 and main.variance_mv2[0] > 0):
        return main
    level, decay = firing.threshold_mv.value, math.exp(-2 * main.lag_ms / main.tau_ms[0])
    rise = max(0, main.sigma2[0] * (level - main.mean_mv[0]))
    wander_mv = math.sqrt((1 - decay) * (main.variance_mv2[0] * (1 + decay) + rise * decay))
    distances = np.abs(trace.v_mv[:: 1 + len(trace.v_mv) // 100_000] - level)
    reach = min(_CLEARANCE_SDS * wander_mv, float(np.quantile(distances, _MOST_AVOIDED)))
    return fit_lag(trace, main.lag, main.gap, (level - reach, level + reach)) or main


def _noise_mv(fit: Lagged) -> float:
    return math.sqrt(fit.noise_mv2[0]) if fit.noise_mv2[0] > 0 else 0.0


def _choose(trace: Trace, main: Lagged) -> tuple[Membrane, Comparison]:
    mean, tau, sigma2 = (float(x[0]) for x in (main.mean_mv, main.tau_ms, main.sigma2))
    ou = Ou(mean_mv=mean, tau_ms=tau, sigma2=2 * float(main.variance_mv2[0]))
    evidence, noise_mv = float(main.rise_mv[0]) / standard_error(main.rise_mv), _noise_mv(main)
    comparison = Comparison(evidence, None, checks.law_distance(trace.v_mv, ou, noise_mv))
    if not sigma2 > 0:
        return ou, comparison
    cir = Cir(floor_mv=float(main.floor_mv[0]), mean_mv=mean, tau_ms=tau, sigma2=sigma2)
    comparison = replace(comparison, cir_distance=checks.law_distance(trace.v_mv, cir, noise_mv))
    return cir if evidence >= CIR_EVIDENCE else ou, comparison


def _with_parameters(
    found: MembraneFit, membrane: Membrane, main: Lagged, shortest: Lagged
) -> MembraneFit:
    cir, noise = isinstance(membrane, Cir), jackknife(shortest.noise_mv2)
    return replace(
        found,
        membrane=membrane,
        tau_ms=jackknife(main.tau_ms, positive=True),
        mean_mv=jackknife(main.mean_mv),
        floor_mv=_floor_mv(main) if cir else None,
        sigma2=jackknife(main.sigma2 if cir else 2 * main.variance_mv2, positive=True),
        noise_mv=Estimate(*(math.sqrt(max(x, 0)) for x in (noise.value, noise.low, noise.high))),
    )


def _floor_mv(main: Lagged) -> Estimate:
    """The floor's distance is a ratio with sigma2 below, so its interval leans downwards."""
    floor, top = main.floor_mv, main.mean_mv[0]
    depth = jackknife(top - floor, positive=True)
    return Estimate(float(floor[0]), float(top - depth.high), float(top - depth.low))
