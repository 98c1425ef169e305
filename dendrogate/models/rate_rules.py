"""Rate-based plasticity (Intrator and Cooper): BCM, Hebb and Oja, in single neurons and networks.

A neuron with weights m answers the input d with c = s(m . d). Each presentation then adds

    BCM    eta c (c - theta) d,  where theta follows c^2 / target
    Hebb   eta c d,              then m is clipped to its bounds or scaled to its first length
    Oja    eta (c d - c^2 m)
"""

import math
from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError, suggestion

Floats = NDArray[np.float64]
_RULES = ("bcm", "hebb", "oja")


@dataclass(frozen=True, kw_only=True)
class RateRule:
    """A rule, and the neuron that it acts in. Time is counted in presentations."""

    rule: Literal["bcm", "hebb", "oja"]
    eta: float
    theta_steps: float = 100.0
    """How many presentations BCM's threshold averages over."""
    target: float = 1.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """Each weight saturates here."""
    normalise: bool = False
    """Keep each neuron's weight vector at the length it started with."""
    output_range: tuple[float, float] | None = None
    """s is linear by default; with a range around 0 it is a sigmoid of slope 1 at 0."""

    def __post_init__(self) -> None:
        if self.rule not in _RULES:
            raise InputError(f"unknown rule {self.rule!r}; {suggestion(self.rule, _RULES)}")
        if not (self.eta >= 0 and self.theta_steps >= 1 and self.target > 0):
            raise InputError("eta must be 0 or more, theta_steps 1 or more, and target above 0")
        if not self.bounds[0] < self.bounds[1]:
            raise InputError(f"bounds must rise, unlike {self.bounds}")
        if self.output_range and not self.output_range[0] <= 0 < self.output_range[1]:
            raise InputError(
                f"output_range must reach from 0 or less to above 0: {self.output_range}"
            )
        if self.rule == "hebb" and not self.normalise and math.isinf(self.bounds[1]):
            raise InputError("plain Hebb grows without limit; give bounds, or normalise = True")


@dataclass(frozen=True, eq=False)
class RateNeurons:
    """Neurons that see the same inputs: their weights (neurons x inputs) and BCM thresholds."""

    weights: Floats
    theta: Floats | float = 0.0
    lateral: Floats | None = None
    """Fixed weights, targets x sources: c = s(u + lateral s(u)), with u = m . d."""

    def __post_init__(self) -> None:
        neurons = len(self.weights)
        if np.ndim(self.weights) != 2 or np.shape(self.theta) not in ((), (neurons,)):
            raise InputError("weights must be neurons x inputs, and theta one value or one each")
        if self.lateral is not None and np.shape(self.lateral) != (neurons, neurons):
            raise InputError(f"lateral must be {neurons} x {neurons}, not {np.shape(self.lateral)}")


def train(
    neurons: RateNeurons, rule: RateRule, patterns: ArrayLike, order: ArrayLike | None = None
) -> RateNeurons:
    """The neurons after seeing the rows of ``patterns``, once each or in the given ``order``."""
    rows = _rows(neurons, patterns)
    shown = np.arange(len(rows)) if order is None else np.ravel(order)
    if len(shown) and (shown.dtype.kind not in "iu" or shown.min() < 0 or shown.max() >= len(rows)):
        raise InputError(f"order must hold row numbers from 0 to {len(rows) - 1}")
    weights = np.array(neurons.weights, float, order="C")
    theta = np.array(np.broadcast_to(neurons.theta, len(weights)), float)
    _train(
        weights,
        theta,
        *_circuit(neurons, rule),
        rows,
        shown.astype(np.int64),
        _RULES.index(rule.rule),
        (float(rule.eta), 1 / rule.theta_steps, float(rule.target), *map(float, rule.bounds)),
        rule.normalise,
    )
    if not np.isfinite(weights).all():
        raise InputError("the weights diverged; lower eta or, for BCM, theta_steps")
    return RateNeurons(weights, theta, neurons.lateral)


def responses(neurons: RateNeurons, rule: RateRule, patterns: ArrayLike) -> Floats:
    """The output of each neuron to each pattern, as patterns x neurons."""
    drive, circuit = _rows(neurons, patterns) @ neurons.weights.T, _circuit(neurons, rule)
    for row in drive:
        _settle(row, np.empty_like(row), *circuit)
    return drive


def selectivity(answers: ArrayLike) -> Floats:
    """1 - mean / max along the first axis: 0 for equal answers or none, 1 - 1/K for one of K."""
    given = np.asarray(answers, float)
    mean, best = given.mean(axis=0), given.max(axis=0)
    return 1 - np.divide(mean, best, out=np.ones_like(mean), where=best > 0)


def mexican_hat(
    positions: ArrayLike, *, excitation: float, inhibition: float, near: float, far: float
) -> Floats:
    """Lateral weights that depend on distance alone: a narrow Gaussian less a wide one.

    ``positions`` has a row for each neuron. Each Gaussian sums to its strength over the others.
    """
    places = np.asarray(positions, float).reshape(len(np.asarray(positions)), -1)
    squares = ((places[:, None] - places) ** 2).sum(axis=2)
    np.fill_diagonal(squares, np.inf)
    narrow, wide = (np.exp(-squares / (2 * width**2)) for width in (near, far))
    narrow, wide = (g / np.maximum(g.sum(axis=1, keepdims=True), 1e-300) for g in (narrow, wide))
    return excitation * narrow - inhibition * wide


def _rows(neurons: RateNeurons, patterns: ArrayLike) -> Floats:
    rows, inputs = np.ascontiguousarray(patterns, float), neurons.weights.shape[1]
    if rows.ndim != 2 or rows.shape[1] != inputs or not np.isfinite(rows).all():
        raise InputError(f"patterns must be rows of {inputs} finite numbers, not {rows.shape}")
    return rows


def _circuit(neurons: RateNeurons, rule: RateRule) -> tuple[Floats, float, float]:
    lateral = np.empty((0, 0)) if neurons.lateral is None else neurons.lateral
    low, high = rule.output_range or (-math.inf, math.inf)
    return np.ascontiguousarray(lateral, float), float(low), float(high)


@numba.njit(cache=True, inline="always")
def _sigmoid(u: float, low: float, high: float) -> float:
    limit = high if u > 0 else low
    if math.isinf(limit):
        return u
    return limit * math.tanh(u / limit) if limit else 0.0


@numba.njit(cache=True, fastmath={"reassoc"}, inline="always")
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@numba.njit(cache=True, fastmath={"reassoc"})
def _settle(drive: Floats, alone: Floats, lateral: Floats, low: float, high: float) -> None:
    """Turn each neuron's drive into its output."""
    for n in range(len(drive)):
        alone[n] = _sigmoid(drive[n], low, high)
    for n in range(len(drive)):
        if len(lateral):
            drive[n] = _sigmoid(drive[n] + _dot(lateral[n], alone), low, high)
        else:
            drive[n] = alone[n]


@numba.njit(cache=True, fastmath={"reassoc"})
def _train(
    weights: Floats,
    theta: Floats,
    lateral: Floats,
    low: float,
    high: float,
    patterns: Floats,
    order: NDArray[np.int64],
    rule: int,
    constants: tuple[float, ...],
    normalise: bool,
) -> None:
    eta, follow, target, least, most = constants
    output, alone, length = np.empty(len(theta)), np.empty(len(theta)), np.empty(len(theta))
    for n in range(len(theta)):
        length[n] = math.sqrt(_dot(weights[n], weights[n]))
    for shown in order:
        d = patterns[shown]
        for n in range(len(theta)):
            output[n] = _dot(weights[n], d)
        _settle(output, alone, lateral, low, high)
        for n in range(len(theta)):
            c, m = output[n], weights[n]
            gain = eta * c * (c - theta[n]) if rule == 0 else eta * c
            keep = 1 - eta * c * c if rule == 2 else 1.0
            for i in range(len(m)):
                m[i] = min(max(keep * m[i] + gain * d[i], least), most)
            if normalise and length[n]:
                scale = length[n] / math.sqrt(_dot(m, m))
                for i in range(len(m)):
                    m[i] *= scale
            theta[n] += (c * c / target - theta[n]) * follow
