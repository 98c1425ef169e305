"""How far the hardware's noise step misses the law of the diffusion, to first order in tick / tau.

The step has the right mean and keeps the stationary variance, but its uniform draw has no skew
and too little kurtosis. In units where a CIR membrane is Gamma(k, 1), with h = tick / tau, its
second to fourth cumulants are off by h^2 (x - k), -6 h^2 x and -4.8 h^2 x^2. With these in the
Kramers-Moyal expansion, no flux means that the density p becomes p (1 + h e), where

    x p e' = -(x p)'' / 2 + (x^2 p)''' / 5.

OU is the limit of large k.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

OU_SHAPE = 1e5
_LEVELS = 4000


@lru_cache(maxsize=256)
def tails(shape: float) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """For levels in standard deviations from the mean: the levels, the probability of being above
    each, and the step's error in that probability for each unit of tick / tau."""
    k, sd = shape, math.sqrt(shape)
    edges = np.linspace(math.sqrt(max(0, k - 8 * sd)), math.sqrt(k + 9 * sd + 25), _LEVELS) ** 2
    x = (edges[:-1] + edges[1:]) / 2
    mass = np.exp((k - 1) * np.log(x / k) - (x - k)) * np.diff(edges)
    mass /= mass.sum()
    excess = (
        -k * (k - 1) * (0.2 * k - 0.3) / x
        + k * (0.4 - 0.6 * k) * np.log(x / k)
        + (0.6 * k + 0.1) * x
        - 0.1 * x**2
    )
    excess -= mass @ excess
    above, error = (np.cumsum(part[::-1])[::-1] for part in (mass, mass * excess))
    return (edges[:-1] - k) / sd, above, error
