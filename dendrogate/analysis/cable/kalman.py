"""The Kalman filter and smoother on a tree, at a cost linear in compartments (Paninski 2010).

Readings lower the variance in only a few directions before the cable forgets them. So each
covariance is kept as the resting one minus ``known @ known.T``, with few columns in ``known``.
Dropping a weak column only forgets something, so the error bars err on the wide side.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.cable.model import Cable
from dendrogate.analysis.cable.scans import Scan, Viewer
from dendrogate.analysis.checks import positive

TOLERANCE = 1e-3
_KEPT_BYTES = 2**29
"""Past this, the smoother computes steps again rather than keep them."""


@dataclass(frozen=True)
class Step:
    """The part of one step that does not depend on the values read."""

    known: np.ndarray
    """Before this step's readings."""
    whitener: np.ndarray
    """Turns errors of prediction into independent ones of unit variance; 0 for missing readings."""
    gain: np.ndarray
    """Turns those into a change of the state, and is also what they add to ``known``."""


def _strongest(gram: np.ndarray, least: float) -> np.ndarray:
    """The combinations of some columns that have at least this much power in their ``gram``."""
    power, directions = np.linalg.eigh(gram)
    return np.ascontiguousarray(directions[:, power > least])


class Filter:
    """The steps of the filter for one cable and one scan."""

    def __init__(self, cable: Cable, scan: Scan, tolerance: float = TOLERANCE) -> None:
        self.cable, self.scan, self.viewer = cable, scan, Viewer(scan, cable.mv_per_state)
        self.tolerance = positive("tolerance", tolerance)
        self._seen = ~np.isnan(scan.v_mv)
        # What is forgotten must be small beside what one step's readings leave uncertain.
        sharpest = 1 / (1 / cable.drive_variance + self._seen.shape[1] / scan.noise_mv**2)
        self._least = tolerance * sharpest

    def covariance_times(self, known: np.ndarray, columns: np.ndarray) -> np.ndarray:
        product = self.cable.resting_covariance_times(columns)
        product -= known @ (known.T @ columns)
        return product

    def _step(self, t: int, known: np.ndarray) -> Step:
        seen, channels = self._seen[t], np.eye(self._seen.shape[1])
        looks = self.viewer.add_back(t, channels, np.zeros((len(self.cable), len(channels))))
        cross = self.cable.resting_covariance_times(looks)
        cross -= known @ self.viewer.see(t, known).T
        spread = self.viewer.see(t, cross) * np.outer(seen, seen) + self.scan.noise_mv**2 * channels
        whitener = np.linalg.inv(np.linalg.cholesky(spread)) * seen
        return Step(known, whitener, cross @ whitener.T)

    def steps(self, start: int = 0, known: np.ndarray | None = None) -> Iterator[Step]:
        """From the first step, or from a later one whose ``known`` was kept."""
        known = np.zeros((len(self.cable), 0)) if known is None else known
        for t in range(start, self.scan.steps):
            yield (step := self._step(t, known))
            known = self.cable.step.solve(np.hstack([known, step.gain]), in_place=True)
            known = known @ _strongest(known.T @ known, self._least)

    def readings(self, t: int) -> np.ndarray:
        """Two columns: what was read, and what 1 mV everywhere would read."""
        uniform = self.viewer.see(t, 1 / self.cable.mv_per_state[:, None])
        return np.column_stack([np.nan_to_num(self.scan.v_mv[t]), uniform])

    def pull_back(self, t: int, step: Step, errors: np.ndarray, later: np.ndarray) -> None:
        """Add step t's whitened ``errors`` to what ``later`` steps say of its state."""
        self.viewer.add_back(t, step.whitener.T @ (errors - step.gain.T @ later), later)


@dataclass(frozen=True)
class Voltage:
    """The estimate and its error bar (one deviation), as steps by compartments."""

    v_mv: np.ndarray
    sd_mv: np.ndarray
    rest_mv: float
    surprise: float
    """Errors of prediction over their expected size: near 1 if the model and noise are right."""
    rank: int
    """The most columns that the covariance needed."""


class _Estimate:
    """Means for both columns of `Filter.readings`, so that the resting level can be fitted last."""

    def __init__(self, kalman: Filter) -> None:
        self.kalman, shape = kalman, (kalman.scan.steps, len(kalman.cable))
        self.mean, self.variance = np.empty((*shape, 2)), np.empty(shape)
        self.errors = np.empty((*kalman.scan.v_mv.shape, 2))
        self.rank = 0

    def forward(self) -> Iterator[Step]:
        kalman, mean = self.kalman, np.zeros(self.mean.shape[1:])
        resting = kalman.cable.resting_variance
        for t, step in enumerate(kalman.steps()):
            self.errors[t] = step.whitener @ (kalman.readings(t) - kalman.viewer.see(t, mean))
            self.mean[t] = mean + step.gain @ self.errors[t]
            self.variance[t] = resting - np.vecdot(step.known, step.known)
            self.variance[t] -= np.vecdot(step.gain, step.gain)
            mean = kalman.cable.step.solve(self.mean[t])
            self.rank = max(self.rank, step.known.shape[1])
            yield step

    def voltage(self, rest_mv: float | None) -> Voltage:
        read, uniform = self.errors.reshape(-1, 2).T
        scale = self.kalman.cable.mv_per_state
        unexplained = 1 - self.mean[..., 1] * scale
        variance = self.variance.clip(0) * scale**2
        if rest_mv is None:
            rest_mv = float(read @ uniform / (uniform @ uniform))
            variance += unexplained**2 / (uniform @ uniform)
        count = np.count_nonzero(~np.isnan(self.kalman.scan.v_mv))
        surprise = math.sqrt(np.sum((read - rest_mv * uniform) ** 2) / count)
        v_mv = self.mean[..., 0] * scale + rest_mv * unexplained
        return Voltage(v_mv, np.sqrt(variance), rest_mv, surprise, self.rank)


def filter_voltage(
    cable: Cable, scan: Scan, *, rest_mv: float | None = None, tolerance: float = TOLERANCE
) -> Voltage:
    """The voltage everywhere, from the readings up to each step. ``rest_mv`` is fitted if None."""
    estimate = _Estimate(Filter(cable, scan, tolerance))
    for _ in estimate.forward():
        pass
    return estimate.voltage(rest_mv)


def _in_reverse(kalman: Filter, forward: Iterator[Step]) -> Iterator[Step]:
    """The steps from last to first; the early ones again from checkpoints, if they are many."""
    stretches, kept, size = [], [], 0
    for t, step in enumerate(forward):
        if size > _KEPT_BYTES:
            stretches.append((t - len(kept), len(kept), kept[0].known))
            kept, size = [], 0
        kept.append(step)
        size += step.known.nbytes + step.gain.nbytes
    while kept:
        yield kept.pop()
        if not kept and stretches:
            start, length, known = stretches.pop()
            kept = [
                step for _, step in zip(range(length), kalman.steps(start, known), strict=False)
            ]


def smooth_voltage(
    cable: Cable, scan: Scan, *, rest_mv: float | None = None, tolerance: float = TOLERANCE
) -> Voltage:
    """The voltage everywhere, from all the readings. ``rest_mv`` is fitted if None."""
    kalman = Filter(cable, scan, tolerance)
    estimate = _Estimate(kalman)
    channels = np.eye(scan.v_mv.shape[1])
    # What later steps say of this one: two columns for the means, then a factor of their precision.
    later = np.zeros((len(cable), 2))
    times = range(scan.steps - 1, -1, -1)
    for t, step in zip(times, _in_reverse(kalman, estimate.forward()), strict=True):
        change = kalman.covariance_times(step.known, later)
        change -= step.gain @ (step.gain.T @ later)
        estimate.mean[t] += change[:, :2]
        estimate.variance[t] -= np.vecdot(change[:, 2:], change[:, 2:])
        keep = _strongest(later[:, 2:].T @ change[:, 2:], tolerance)
        blank = np.zeros((len(cable), len(channels)))
        later = np.hstack([later[:, :2], later[:, 2:] @ keep, blank])
        errors = np.hstack([estimate.errors[t], np.zeros((len(channels), keep.shape[1])), channels])
        kalman.pull_back(t, step, errors, later)
        cable.step.solve(later, in_place=True)
    return estimate.voltage(rest_mv)
