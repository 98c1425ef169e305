"""The law of a membrane under a stimulus and jumps, and of the spikes pooled from many (Höpfner).

Nothing is simulated: probabilities come from the Laplace transform, summed against the Fourier
series of the step at the threshold. Row i of every result belongs to the end of step i, as row i
of a recorded voltage does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import signal

from dendrogate.errors import InputError
from dendrogate.models.cir import Cir, Floats, Membrane, Ou
from dendrogate.network import Soma, Waveform

_FORGOTTEN_TAUS = 10
_TERMS_PER_SD = 6
_MOST_TERMS = 8192
_BATCH = 2**16
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A membrane and what it is given; each value holds for one step of ``step_ms``."""

    membrane: Membrane
    step_ms: float
    stimulus_mv: Floats
    """f(t), added to the mean. Its length is the length of the trial."""
    jump_rate_hz: Floats | float = 0.0
    jump_mv: float = 0.0
    exponential_jumps: bool = False
    """Sizes are exponential with the mean ``jump_mv``, not all equal to it."""
    initial_mv: float | None = None
    """By default V starts from the stationary law that it has without stimulus or jumps."""

    def __post_init__(self) -> None:
        if np.ndim(self.stimulus_mv) != 1 or not self.steps or not self.step_ms > 0:
            raise InputError("give a step_ms above 0, and one value of stimulus_mv for each step")
        if np.shape(self.jump_rate_hz) not in ((), (self.steps,)):
            raise InputError(f"jump_rate_hz needs one value, or one for each of {self.steps} steps")
        if self.jump_mv < 0 or np.min(self.jump_rate_hz) < 0:
            raise InputError("jump_mv and jump_rate_hz cannot be negative")
        if isinstance(self.membrane, Cir):
            start = math.inf if self.initial_mv is None else self.initial_mv
            if min(self.level_mv.min(), start) < self.membrane.floor_mv:
                raise InputError("neither the stimulus nor initial_mv may take V below floor_mv")

    @classmethod
    def of(cls, soma: Soma, tick_ms: float, ticks: int) -> "Trial":
        """The run of an unconnected, noisy soma, which has one value for each setting."""
        if soma.noise is None or soma.firing in ("pulse", "reset") or soma.drive_mv is not None:
            raise InputError(
                'the theory is for noise, firing = "poisson" or "none", and no drive_mv'
            )
        if soma.noise == "ou" and soma.floor_mv is not None:
            raise InputError("the theory is for an OU membrane without floor_mv")
        middle_ms = (np.arange(ticks) + 0.5) * tick_ms

        def one(key: str) -> float:
            if np.ptp(soma.bounds(key)) > 0:
                raise InputError(f"{key} differs between neurons; the theory takes one at a time")
            return soma.bounds(key)[0]

        def course(key: str) -> Floats:
            given = getattr(soma, key)
            return given(middle_ms) if isinstance(given, Waveform) else np.full(ticks, one(key))

        keys = {key: one(key) for key in ("tau_ms", "sigma2")}
        keys["mean_mv"] = one("rest_mv") + one("bias_mv")
        return cls(
            membrane=Cir(floor_mv=one("floor_mv"), **keys) if soma.noise == "cir" else Ou(**keys),
            step_ms=tick_ms,
            stimulus_mv=course("stimulus_mv"),
            jump_rate_hz=course("jump_rate_hz"),
            jump_mv=one("jump_mv"),
            exponential_jumps=soma.jump_sizes == "exponential",
            initial_mv=one("initial_mv"),
        )

    def first(self, steps: int) -> "Trial":
        """The trial, cut short."""
        rate_hz = np.broadcast_to(self.jump_rate_hz, self.steps)[:steps]
        return replace(self, stimulus_mv=self.stimulus_mv[:steps], jump_rate_hz=rate_hz)

    @property
    def steps(self) -> int:
        return len(self.stimulus_mv)

    @property
    def time_ms(self) -> Floats:
        """The end of each step."""
        return self.step_ms * np.arange(1.0, self.steps + 1)

    @property
    def level_mv(self) -> Floats:
        """What V relaxes towards in each step."""
        return self.membrane.mean_mv + np.asarray(self.stimulus_mv, float)

    @property
    def jumps_per_ms(self) -> Floats:
        return np.broadcast_to(self.jump_rate_hz, self.steps) / 1000


def moments(trial: Trial) -> tuple[Floats, Floats]:
    """The mean (mV) and the variance (mV²) of V."""
    membrane, step = trial.membrane, trial.step_ms
    decay = float(membrane.decay(step))
    if trial.initial_mv is None:
        start, start_variance = membrane.mean_mv, membrane.variance_mv2
    else:
        start, start_variance = trial.initial_mv, 0.0
    lift_mv = trial.jumps_per_ms * membrane.tau_ms * trial.jump_mv
    level = trial.level_mv + lift_mv
    mean = _relax(start, decay, level * (1 - decay))
    added = membrane.step_variance(np.r_[start, mean[:-1]], level, step)
    added = added + lift_mv * trial.jump_mv * (1 + trial.exponential_jumps) * (1 - decay**2) / 2
    return mean, _relax(start_variance, decay**2, added)


def laplace_transform(trial: Trial, per_mv: ArrayLike) -> NDArray:
    """E[exp(-L (V - floor))] as steps x values of L; for OU, V is taken from its mean."""
    membrane, s = trial.membrane, np.atleast_1d(per_mv)
    time = trial.time_ms[:, None]
    log = membrane.spread(s, time) + _log_start(trial, membrane.memory(s, time))
    for given, kernel in _sources(trial, s, trial.steps):
        log = log - signal.fftconvolve(given[:, None], kernel, axes=0)[: trial.steps]
    return np.exp(log)


def probability_above(trial: Trial, threshold_mv: float) -> Floats:
    """P(V >= KE). Times ``rate_hz``, it is what a histogram of pooled spikes estimates."""
    s, weights = _step_series(trial, threshold_mv)
    total, done = np.full(trial.steps, 0.5), 0
    while done < len(s):
        batch = slice(done, done + max(8, _BATCH // trial.steps))
        transform, done = laplace_transform(trial, s[batch]), batch.stop
        total[: trial.steps] += np.imag(transform @ weights[batch])
        # High harmonics matter only while the law is narrow, as it is just after a known start.
        felt = np.flatnonzero(np.abs(transform[:, -8:]).max(axis=1) > _NEGLIGIBLE)
        if not len(felt):
            break
        trial = trial.first(int(felt[-1]) + 1)
    return np.clip(total, 0, 1)


def phi_s(trial: Trial, threshold_mv: float) -> Floats:
    """Phi(t), the expected time spent at or above the threshold so far, in seconds."""
    return np.cumsum(probability_above(trial, threshold_mv)) * trial.step_ms / 1000


def event_covariance(trial: Trial, threshold_mv: float) -> Floats:
    """C(t1, t2), the covariance of the events V >= KE, as steps x steps.

    Time and memory grow as the square of the steps; a step of tau / 20 is fine enough.
    """
    membrane, steps = trial.membrane, trial.steps
    above = probability_above(trial, threshold_mv)
    s, weights = _step_series(trial, threshold_mv)
    x, mass = _mass_above(trial, threshold_mv)
    lags = min(steps - 1, math.ceil(_FORGOTTEN_TAUS * membrane.tau_ms / trial.step_ms))
    sources = list(_sources(trial, s, max(lags, 1)))
    covariance = np.diag(above * (1 - above))
    gathered = np.ones((steps, len(s)), complex)
    for lag in range(1, lags + 1):
        early, late, lag_ms = np.arange(steps - lag), np.arange(lag, steps), lag * trial.step_ms
        for given, kernel in sources:
            values, which = np.unique(given[early + 1], return_inverse=True)
            gathered[lag:] *= np.exp(-np.outer(values, kernel[lag - 1]))[which]
        start = mass[early] @ np.exp(-np.outer(x, membrane.memory(s, lag_ms)))
        series = (start * gathered[lag:]) @ (weights * np.exp(membrane.spread(s, lag_ms)))
        value = series.imag + mass[early].sum(axis=1) * (0.5 - above[late])
        covariance[early, late] = covariance[late, early] = value
    return covariance


def pooled_covariance(
    trial: Trial, threshold_mv: float, rate_hz: float, tick_ms: float = 0.0
) -> Floats:
    """K(t1, t2): the covariance of sqrt(N) (spikes of N neurons so far / N - rate Phi).

    With ``tick_ms``, a neuron fires at most once a tick, which makes the first term smaller.
    """
    phi = phi_s(trial, threshold_mv)
    counting = rate_hz * (1 - rate_hz * tick_ms / 1000) * np.minimum.outer(phi, phi)
    shared = event_covariance(trial, threshold_mv).cumsum(axis=0).cumsum(axis=1)
    return counting + (rate_hz * trial.step_ms / 1000) ** 2 * shared


def _relax(start: float, decay: float, added: Floats) -> Floats:
    return np.asarray(signal.lfilter([1], [1, -decay], added, zi=[decay * start])[0])


def _log_start(trial: Trial, s: NDArray) -> NDArray:
    membrane = trial.membrane
    if trial.initial_mv is not None:
        return -s * (trial.initial_mv - membrane.origin_mv)
    height = membrane.mean_mv - membrane.origin_mv
    return membrane.spread(s, math.inf) - height * membrane.pull(s, math.inf)


def _sources(trial: Trial, s: NDArray, lags: int) -> Iterator[tuple[Floats, NDArray]]:
    """What is given in each step, and how much a unit of it takes from the log of the transform
    at each lag."""
    membrane = trial.membrane
    edges = trial.step_ms * np.arange(lags + 1)[:, None]
    yield trial.level_mv - membrane.origin_mv, np.diff(membrane.pull(s, edges), axis=0)
    if trial.jump_mv and trial.jumps_per_ms.any():
        order = min(64, 2 + math.ceil(40 * trial.step_ms / membrane.tau_ms))
        kernel = np.zeros(())
        for lag, weight in zip(*_quadrature(0, trial.step_ms, order), strict=True):
            z = trial.jump_mv * membrane.memory(s, edges[:-1] + lag)
            kernel = kernel + weight * (z / (1 + z) if trial.exponential_jumps else -np.expm1(-z))
        yield trial.jumps_per_ms, kernel


def _quadrature(low: float, high: float, order: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return low + (nodes + 1) * (high - low) / 2, weights * (high - low) / 2


def _support(trial: Trial) -> tuple[float, float, float]:
    """Voltages that V all but never passes, and the finest detail of its law: its narrowest
    standard deviation, or less where the density piles up against the floor."""
    mean, variance = moments(trial)
    sd = np.sqrt(variance)
    finest = sd.min()
    low, tail = (mean - 7 * sd).min(), trial.jump_mv * (16 if trial.exponential_jumps else 4)
    if isinstance(trial.membrane, Cir):
        low, tail = max(low, trial.membrane.floor_mv), tail + 5 * trial.membrane.sigma2
        finest *= min(1, trial.membrane.shape / 2) ** 2
    return low, (mean + 7 * sd).max() + tail, finest


def _harmonics(period_mv: float, sd_mv: float) -> tuple[Floats, Floats]:
    """Odd harmonics (per mV) that resolve ``sd_mv``, and a taper that stops them ringing."""
    terms = int(np.clip(_TERMS_PER_SD * period_mv / 2 / max(sd_mv, 1e-9), 256, _MOST_TERMS))
    odd = 2 * np.arange(terms) + 1.0
    return np.asarray(2 * np.pi * odd / period_mv, np.float64), np.exp(-30 * (odd / odd[-1]) ** 10)


def _step_series(trial: Trial, threshold_mv: float) -> tuple[NDArray, NDArray]:
    """L and w such that [V >= KE] = 1/2 + Im sum(w exp(-L X)) wherever V can be."""
    low, high, sd = _support(trial)
    level = float(np.clip(threshold_mv, low - sd, high))
    period = 2 * max(high - level, level - low + 2 * sd)
    u, taper = _harmonics(period, sd)
    return -1j * u, 4 * taper / (period * u) * np.exp(-1j * u * (level - trial.membrane.origin_mv))


def _mass_above(trial: Trial, threshold_mv: float) -> tuple[Floats, Floats]:
    """Quadrature nodes in X above the threshold, and the probability of each in each step."""
    low, high, sd = _support(trial)
    level, period = float(np.clip(threshold_mv, low, high)), 2 * (high - low + sd)
    order = int(np.clip(3 * (high - level) / max(sd, 1e-9), 64, 512))
    v, widths = _quadrature(level, high, order)
    x = np.asarray(v - trial.membrane.origin_mv, np.float64)
    u, taper = _harmonics(period, sd)
    density = (laplace_transform(trial, -1j * u) * taper) @ np.exp(-1j * np.outer(u, x))
    return x, 4 / period * density.real * widths
