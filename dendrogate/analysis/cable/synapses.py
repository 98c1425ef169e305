"""Synapse locations and weights from scanned voltage and known presynaptic activity.

The readings are linear in the weights, and the Kalman filter whitens their noise, so the
log-likelihood is quadratic. One pass forward and one back give a column of its Gram matrix, and
the lasso path asks only for columns near those it uses (Pakman, Huggins, Smith and Paninski 2014).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.cable.kalman import TOLERANCE, Filter, Step
from dendrogate.analysis.cable.lasso import Knot, lasso_path
from dendrogate.analysis.cable.model import Cable
from dendrogate.analysis.cable.scans import Scan
from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError

MAX_GAIN_BYTES = 2**33
_PATIENCE = 12
"""The path ends this many synapses past the best so far."""


@dataclass(frozen=True)
class SynapseMap:
    """``weights_pa`` is inputs by compartments: the current while an input's activity is 1."""

    weights_pa: np.ndarray
    sd_pa: np.ndarray
    """Error bars of the weights in use, given that the others are zero."""
    rest_mv: float
    surprise: float
    """Errors of prediction over their expected size: near 1 if the model and noise are right."""
    path_penalty: np.ndarray
    path_cp: np.ndarray
    """Mallows' Cp at each knot of the path; the weights in use at its minimum are refitted."""


def synaptic_activity(spikes: ArrayLike, tau_ms: float, step_ms: float) -> np.ndarray:
    """Spike counts (steps by inputs) as currents that jump by 1 and decay with ``tau_ms``."""
    activity = np.array(real_array("the spikes", spikes, "steps by inputs", (1, 2)), float)
    decay = np.exp(-step_ms / tau_ms) if positive("tau_ms", tau_ms, or_zero=True) else 0.0
    for t in range(1, len(activity)):
        activity[t] += decay * activity[t - 1]
    return activity


class _Design:
    """The whitened design matrix X, with one column for each input and compartment."""

    def __init__(self, kalman: Filter, activity: np.ndarray) -> None:
        self.kalman, self.activity = kalman, activity
        nothing = np.empty(0)
        self.steps = [Step(nothing, step.whitener, step.gain) for step in kalman.steps()]

    def whitened(self, columns: np.ndarray | None) -> np.ndarray:
        """These columns of X, or else the whitened readings: steps by channels by columns."""
        kalman, cable = self.kalman, self.kalman.cable
        width = 2 if columns is None else len(columns)
        unseen = np.zeros((len(cable), width))
        result = np.empty((*kalman.scan.v_mv.shape, width))
        for t, step in enumerate(self.steps):
            if columns is not None:
                source, site = np.divmod(columns, len(cable))
                unseen[site, np.arange(width)] += (
                    self.activity[t, source] * cable.state_per_pa[site]
                )
            signal = kalman.viewer.see(t, cable.step.solve(unseen, in_place=True))
            result[t] = step.whitener @ (signal + kalman.readings(t) if columns is None else signal)
            unseen -= step.gain @ result[t]
        return result

    def transposed_times(self, whitened: np.ndarray) -> np.ndarray:
        """X' times each column of ``whitened``, as rows."""
        cable = self.kalman.cable
        later = np.zeros((len(cable), whitened.shape[2]))
        total = np.zeros((self.activity.shape[1], *later.shape))
        for t in range(len(self.steps) - 1, -1, -1):
            self.kalman.pull_back(t, self.steps[t], whitened[t], later)
            cable.step.solve(later, in_place=True)
            for source in np.flatnonzero(self.activity[t]):
                total[source] += self.activity[t, source] * later
        return (total * cable.state_per_pa[:, None]).reshape(-1, later.shape[1]).T


def _best_knot(path: list[Knot]) -> int:
    return int(np.argmin([2 * len(knot.active) - knot.explained for knot in path]))


def _refit(gram: np.ndarray, correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Non-negative weights free of the lasso's shrinkage, and the error bars of those above 0."""
    from scipy.optimize import nnls

    if not len(gram):
        return correlation, correlation
    root = np.linalg.cholesky((gram + gram.T) / 2)
    weights, sd = nnls(root.T, np.linalg.solve(root, correlation))[0], np.zeros(len(gram))
    kept = np.flatnonzero(weights)
    sd[kept] = np.sqrt(np.diag(np.linalg.inv(gram[np.ix_(kept, kept)])))
    return weights, sd


def find_synapses(
    cable: Cable,
    scan: Scan,
    activity: ArrayLike,
    *,
    rest_mv: float | None = None,
    tolerance: float = TOLERANCE,
) -> SynapseMap:
    """Where each input (a column of ``activity``, steps by inputs) makes synapses, and how strong.

    All the synapses of one input have the same sign.
    """
    activity = real_array("the activity", activity, "steps by inputs", (1, 2))
    if len(activity) != scan.steps:
        raise InputError(f"the activity has {len(activity):,} steps, and the scan {scan.steps:,}")
    if (size := 8 * scan.v_mv.size * len(cable)) > MAX_GAIN_BYTES:
        raise InputError(
            f"{scan.v_mv.size:,} readings of {len(cable):,} compartments need {size / 2**30:.0f} "
            f"GiB, past the limit of {MAX_GAIN_BYTES // 2**30}; use fewer compartments or steps"
        )
    design = _Design(Filter(cable, scan, tolerance), activity.reshape(scan.steps, -1))
    both = design.whitened(None)
    read, uniform = both.reshape(-1, 2).T
    with_read, with_uniform = design.transposed_times(both)
    # An unknown resting level is one more regressor, free of the penalty: project it out.
    doubt = 1 / (uniform @ uniform) if rest_mv is None else 0.0
    level = doubt * (read @ uniform) if rest_mv is None else rest_mv
    correlation, count = with_read - level * with_uniform, len(with_read)

    # Each weight is two variables, one for each sign; the first to enter fixes its input's sign.
    def gram_rows(variables: np.ndarray) -> np.ndarray:
        negative, columns = np.divmod(variables, count)
        rows = design.transposed_times(design.whitened(columns))
        rows -= doubt * np.outer(with_uniform[columns], with_uniform)
        return np.hstack([rows, -rows]) * (1 - 2 * negative[:, None])

    def other_sign(variable: int) -> slice:
        first = (variable + count) % (2 * count) // len(cable) * len(cable)
        return slice(first, first + len(cable))

    path: list[Knot] = []
    for knot in lasso_path(np.append(correlation, -correlation), gram_rows, other_sign):
        path.append(knot)
        if len(knot.active) >= len(path[_best_knot(path)].active) + _PATIENCE:
            break
    best = path[_best_knot(path)]
    weights, sd = np.zeros((2, correlation.size))
    negative, used = np.divmod(best.active, count)
    sign = 1 - 2 * negative
    sizes, sd[used] = _refit(best.gram, sign * correlation[used])
    weights[used] = sign * sizes
    misfit = np.sum((read - level * uniform) ** 2)
    return SynapseMap(
        weights.reshape(-1, len(cable)),
        sd.reshape(-1, len(cable)),
        float(level - doubt * (with_uniform @ weights)),
        float(np.sqrt((misfit - weights @ correlation) / np.count_nonzero(~np.isnan(scan.v_mv)))),
        np.array([knot.penalty for knot in path]),
        np.array([misfit - knot.explained + 2 * len(knot.active) for knot in path]),
    )
