"""The two noisy membranes in continuous time (Höpfner), in the Itô sense. With r = 1 / tau:

    CIR   dV = (mean + f(t) - V) r dt + sqrt(r sigma2 (V - floor)) dW
    OU    dV = (mean + f(t) - V) r dt + sqrt(r sigma2) dW

Both are affine. With X = V - `origin_mv`, a constant level a = mean + f - origin, and any L with
a real part of 0 or more,

    log E[exp(-L X(t)) | X(0) = x] = -x memory(L, t) - a pull(L, t) + spread(L, t),

which is all that `dendrogate.models.response` needs to know of them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from dendrogate.errors import InputError
from dendrogate.network import Soma

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class _Membrane:
    mean_mv: float
    """``rest_mv + bias_mv``: the paper's KR + f."""
    tau_ms: float
    sigma2: float

    def __post_init__(self) -> None:
        for name in ("tau_ms", "sigma2"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} must be above 0 and finite, not {getattr(self, name)}")

    def decay(self, lag_ms: ArrayLike) -> Floats:
        """The autocorrelation at a lag, and the share of a departure from the mean that is left."""
        return np.exp(-np.asarray(lag_ms) / self.tau_ms)


@dataclass(frozen=True, kw_only=True)
class Cir(_Membrane):
    """The Cox-Ingersoll-Ross membrane; ``sigma2`` is in mV. Its stationary law is Gamma."""

    floor_mv: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.floor_mv < self.mean_mv:
            raise InputError(f"floor_mv ({self.floor_mv}) must be below mean_mv ({self.mean_mv})")

    @property
    def origin_mv(self) -> float:
        return self.floor_mv

    @property
    def shape(self) -> float:
        """Of the Gamma law. Below 1 the membrane touches its floor."""
        return 2 * (self.mean_mv - self.floor_mv) / self.sigma2

    @property
    def variance_mv2(self) -> float:
        return (self.mean_mv - self.floor_mv) * self.sigma2 / 2

    def _scaled(self, v_mv: ArrayLike) -> Floats:
        return np.maximum(np.asarray(v_mv) - self.floor_mv, 0) * 2 / self.sigma2

    def cdf(self, v_mv: ArrayLike) -> Floats:
        """P(V <= v) under the stationary law."""
        return special.gammainc(self.shape, self._scaled(v_mv))

    def density(self, v_mv: ArrayLike) -> Floats:
        """The stationary density, per mV."""
        x = self._scaled(v_mv)
        log = special.xlogy(self.shape - 1, x) - x - special.gammaln(self.shape)
        return np.where(x > 0, np.exp(log) * 2 / self.sigma2, 0.0)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        """Independent voltages from the stationary law."""
        return self.floor_mv + rng.gamma(self.shape, self.sigma2 / 2, size)

    def step(self, rng: np.random.Generator, v_mv: ArrayLike, lag_ms: float) -> Floats:
        """Draw the voltages ``lag_ms`` later from the exact, non-central chi-square transition."""
        decay = self.decay(lag_ms)
        centre = 2 * self._scaled(v_mv) * decay / (1 - decay)
        draws = rng.noncentral_chisquare(2 * self.shape, centre)
        return self.floor_mv + self.sigma2 * (1 - decay) / 4 * draws

    def step_variance(self, v_mv: ArrayLike, level_mv: ArrayLike, lag_ms: float) -> Floats:
        """The variance after ``lag_ms`` from ``v_mv``, while V relaxes towards ``level_mv``."""
        decay = self.decay(lag_ms)
        x, a = np.asarray(v_mv) - self.floor_mv, np.asarray(level_mv) - self.floor_mv
        return self.sigma2 * (1 - decay) * (x * decay + a * (1 - decay) / 2)

    def memory(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        decay = self.decay(lag_ms)
        return s * decay / (1 + s * self.sigma2 / 2 * (1 - decay))

    def pull(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        return 2 / self.sigma2 * np.log1p(s * self.sigma2 / 2 * (1 - self.decay(lag_ms)))

    def spread(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        return np.zeros(())


@dataclass(frozen=True, kw_only=True)
class Ou(_Membrane):
    """The Ornstein-Uhlenbeck membrane; ``sigma2`` is in mV². Its stationary law is normal."""

    @property
    def origin_mv(self) -> float:
        return self.mean_mv

    @property
    def variance_mv2(self) -> float:
        return self.sigma2 / 2

    def cdf(self, v_mv: ArrayLike) -> Floats:
        """P(V <= v) under the stationary law."""
        return special.ndtr((np.asarray(v_mv) - self.mean_mv) / math.sqrt(self.variance_mv2))

    def density(self, v_mv: ArrayLike) -> Floats:
        """The stationary density, per mV."""
        exponent = (np.asarray(v_mv) - self.mean_mv) ** 2 / self.sigma2
        return np.exp(-exponent) / math.sqrt(math.pi * self.sigma2)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        """Independent voltages from the stationary law."""
        return rng.normal(self.mean_mv, math.sqrt(self.variance_mv2), size)

    def step(self, rng: np.random.Generator, v_mv: ArrayLike, lag_ms: float) -> Floats:
        """Draw the voltages ``lag_ms`` later from the exact, normal transition."""
        centre = self.mean_mv + (np.asarray(v_mv) - self.mean_mv) * self.decay(lag_ms)
        return rng.normal(centre, np.sqrt(self.step_variance(v_mv, self.mean_mv, lag_ms)))

    def step_variance(self, v_mv: ArrayLike, level_mv: ArrayLike, lag_ms: float) -> Floats:
        """The variance after ``lag_ms``, which depends on neither the start nor the level."""
        return np.full(np.shape(v_mv), self.variance_mv2 * (1 - self.decay(lag_ms) ** 2))

    def memory(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        return s * self.decay(lag_ms)

    def pull(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        return s * (1 - self.decay(lag_ms))

    def spread(self, s: NDArray, lag_ms: ArrayLike) -> NDArray:
        return s**2 * self.variance_mv2 / 2 * (1 - self.decay(lag_ms) ** 2)


Membrane = Cir | Ou

LEVEL_10 = Cir(floor_mv=-40.0, mean_mv=-37.5, tau_ms=200.0, sigma2=0.4)
"""The pyramidal neuron that the paper calls level 10: Gamma(12.5, 5) above its floor."""


def soma_of(membrane: Membrane, threshold_mv: float | None = None, rate_hz: float = 0.0) -> Soma:
    """The soma with this membrane, and with a threshold, Poisson firing above it."""
    soma = Soma(
        rest_mv=membrane.mean_mv,
        tau_ms=membrane.tau_ms,
        floor_mv=membrane.floor_mv if isinstance(membrane, Cir) else None,
        noise="cir" if isinstance(membrane, Cir) else "ou",
        sigma2=membrane.sigma2,
        firing="none",
    )
    if threshold_mv is None:
        return soma
    return replace(soma, firing="poisson", threshold_mv=threshold_mv, rate_hz=rate_hz)
