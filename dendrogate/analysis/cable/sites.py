"""Where to look: the fixed sites that most lower the smoother's error (Huggins and Paninski 2012).

With fixed sites and a long recording, each temporal frequency is a separate Gaussian field on
the tree, with covariance ``noise / ((M - cos w)^2 + sin^2 w)``. That is the imaginary part of a
tree solve, so the gain of every candidate is known exactly at a cost linear in compartments.
"""

from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.cable.model import Cable
from dendrogate.analysis.checks import positive
from dendrogate.errors import InputError

MAX_SITES = 2000
_FREQUENCIES = 24


@dataclass(frozen=True)
class Sites:
    """Compartments in the order chosen, and the error left by the first 0, 1, 2, ... of them."""

    compartments: np.ndarray
    error_mv: np.ndarray
    """Root mean square over the membrane."""


class _Field:
    """One frequency: each node's variance, and its squared covariance summed over all nodes."""

    def __init__(self, cable: Cable, frequency: float, sites: int) -> None:
        cos, sin, noise = np.cos(frequency), np.sin(frequency), cable.drive_variance

        def variance(height: float) -> np.ndarray:
            return np.imag(cable.step.plus(complex(-cos, -height)).inverse_diagonal()) / height

        self._matrix, self._scale = cable.step.plus(complex(-cos, -sin)), noise / sin
        self.variance = noise * variance(sin)
        nudge = 1e-4 * (sin**2 + (1 - cos + _slowest_decay(cable)) ** 2)
        # The square of 1 / (a + h^2) is minus its derivative with respect to h^2.
        wider = [variance(np.sqrt(sin**2 + k * nudge)) for k in (1, 2)]
        self.reach = noise**2 * (3 * variance(sin) - 4 * wider[0] + wider[1]) / (2 * nudge)
        self._known, self._count = np.empty((sites, len(cable))), 0

    def _covariance_times(self, vector: np.ndarray) -> np.ndarray:
        known = self._known[: self._count]
        return self._scale * np.imag(self._matrix.solve(vector)) - (known @ vector) @ known

    def observe(self, site: int, noise: float) -> None:
        unit = np.zeros(len(self.variance))
        unit[site] = 1 / np.sqrt(self.variance[site] + noise)
        learnt = self._covariance_times(unit)
        self.reach += learnt * (learnt * (learnt @ learnt) - 2 * self._covariance_times(learnt))
        self.variance -= learnt**2
        self._known[self._count] = learnt
        self._count += 1


def _slowest_decay(cable: Cable) -> float:
    """A lower bound on what any mode loses in one step."""
    return cable.step_ms * float((cable.leak_ns / cable.capacitance_pf).min())


def choose_sites(
    cable: Cable, count: int, noise_mv: float, *, given: np.ndarray | None = None
) -> Sites:
    """Pick ``count`` sites greedily, after any that are ``given``, whose error it also measures."""
    first = [] if given is None else [int(site) for site in given]
    if not max(1, len(first)) <= count <= (most := min(len(cable), MAX_SITES)):
        raise InputError(f"the number of sites must be from {max(1, len(first))} to {most:,}")
    if not all(0 <= site < len(cable) for site in first):
        raise InputError(f"the given sites must be compartments from 0 to {len(cable) - 1}")
    noise = (positive("noise_mv", noise_mv) / cable.mv_per_state) ** 2
    # Gauss's rule, on an axis that is even below the slowest mode's corner and logarithmic above.
    nodes, weights = np.polynomial.legendre.leggauss(_FREQUENCIES)
    corner = _slowest_decay(cable)
    half = np.arcsinh(np.pi / corner) / 2
    weights = weights * half * corner * np.cosh(half * (nodes + 1)) / np.pi
    fields = [_Field(cable, w, count) for w in corner * np.sinh(half * (nodes + 1))]
    chosen, variance = [], [cable.fluctuation_mv**2]
    for k in range(count):
        gain = weights @ [field.reach / (field.variance + noise) for field in fields]
        if k >= len(first):
            gain[chosen] = -np.inf
        chosen.append(site := first[k] if k < len(first) else int(gain.argmax()))
        for field in fields:
            field.observe(site, noise[site])
        variance.append(weights @ [field.variance.sum() for field in fields])
    return Sites(np.array(chosen), np.sqrt(variance))
