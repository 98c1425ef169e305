"""Where a new synapse is likely to help, judged from the activity of the training trials.

Blind mutation seldom hits the one line and delay that complete a pattern. So mutation also grows
synapses toward what coincides with a present one more often when the neuron should fire than when
it should not. Selection still decides whether they stay.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MOST_EVENTS = 2000
_MOST_CELLS = 1 << 24
"""Of events by shifts by lines."""


class Hint(NamedTuple):
    """``line`` tends to be high, or with a ``sign`` of -1 low, ``later`` ticks after another."""

    line: int
    later: int
    sign: int


class Hints:
    """From trials by ticks by lines. With no ``classes``, the targets are times in ticks."""

    def __init__(
        self, rasters: NDArray[np.bool_], targets: NDArray[Any], classes: int, reach_ticks: int
    ) -> None:
        self.classes = classes
        self._rasters, self._targets, self._reach = rasters, targets, reach_ticks
        self._evidence = lru_cache(1024)(self._measure)

    def draw(self, rng: np.random.Generator, label: int, beside: int | None) -> Hint:
        """For a neuron that answers ``label``, and has a synapse on the line ``beside``, if any."""
        signs, odds = self._evidence(label, beside)
        at = np.searchsorted(odds, rng.random() * odds[-1])
        shift, line = np.unravel_index(at, signs.shape)
        return Hint(int(line), int(shift) - len(signs) // 2, int(signs[shift, line]))

    def _measure(self, label: int, beside: int | None) -> tuple[NDArray[np.int8], NDArray[Any]]:
        """By shift and line: which way the evidence points, and the cumulative odds of a draw."""
        trials, ticks, lines = self._rasters.shape
        if self.classes:
            wanted = (self._targets == label)[:, None]
        else:
            wanted = np.abs(np.arange(ticks) - self._targets[:, None]) <= 1 + self._reach / 4
        anchors = np.ones((trials, ticks), bool) if beside is None else self._rasters[:, :, beside]
        reach = 0 if beside is None else min(self._reach, ticks - 1)
        shifts = np.arange(-reach, reach + 1)
        most = min(_MOST_EVENTS, 1 + _MOST_CELLS // (len(shifts) * lines))
        shares = []
        for side in (wanted, ~wanted):
            events = np.flatnonzero(anchors & side)
            trial, tick = np.divmod(events[:: 1 + len(events) // most, None], ticks)
            inside = (tick + shifts >= 0) & (tick + shifts < ticks)
            high = self._rasters[trial, (tick + shifts) % ticks] & inside[:, :, None]
            shares.append((high.sum(axis=0) + 1) / (inside.sum(axis=0)[:, None] + 2))
        # The arcsine gives rare and common lines the same variance.
        effect = np.arcsin(np.sqrt(shares[0])) - np.arcsin(np.sqrt(shares[1]))
        return np.where(effect < 0, -1, 1).astype(np.int8), np.cumsum(effect**4 + 1e-12)
