"""The path of a non-negative lasso whose Gram matrix is too dear to compute whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

_BATCH = 48


@dataclass(frozen=True)
class Knot:
    """A corner of the path: the variables in use, their weights, and the misfit removed."""

    penalty: float
    active: np.ndarray
    weights: np.ndarray
    explained: float
    gram: np.ndarray


def _likely_next(waits: np.ndarray, known: dict[int, np.ndarray]) -> np.ndarray:
    """The unknown variables that will enter soonest, if nothing else changes."""
    waits = waits.copy()
    waits[list(known)] = np.inf
    order = np.argsort(waits, kind="stable")[:_BATCH]
    return order[np.isfinite(waits[order])]


def lasso_path(
    correlation: np.ndarray,
    gram_rows: Callable[[np.ndarray], np.ndarray],
    rivals: Callable[[int], slice] = lambda _: slice(0),
) -> Iterator[Knot]:
    """Knots of ``min w'Gw / 2 - correlation'w + penalty * sum(w)`` over w >= 0, as it falls to 0.

    ``gram_rows`` returns the rows of G for some variables, and is asked for many at a time.
    Once a variable has entered, its ``rivals`` never do.
    """
    known: dict[int, np.ndarray] = {}
    active: list[int] = []
    weights, left, penalty = np.empty(0), correlation.copy(), max(float(correlation.max()), 0.0)
    barred = np.zeros(len(left), bool)
    smallest, dropped = 1e-9 * penalty, -1
    while True:
        rows = np.array([known[j] for j in active]).reshape(len(active), len(left))
        gram = rows[:, active]
        explained = float(weights @ (correlation + left)[active])
        yield Knot(penalty, np.array(active, np.int64), weights, explained, gram)
        if penalty <= smallest:
            return
        direction = np.linalg.solve(gram, np.ones(len(active)))
        slope = direction @ rows
        with np.errstate(divide="ignore", invalid="ignore"):
            enters = np.where(slope < 1 - 1e-9, (penalty - left).clip(0) / (1 - slope), np.inf)
            leaves = np.where(direction < 0, -weights / direction, np.inf)
        enters[active] = enters[barred] = np.inf
        if dropped >= 0 and enters[dropped] < smallest:
            enters[dropped] = np.inf
        fall = min(enters.min(), leaves.min(initial=np.inf), penalty)
        weights, left, penalty = weights + fall * direction, left - fall * slope, penalty - fall
        dropped = -1
        if fall == leaves.min(initial=np.inf):
            dropped, weights = active.pop(leaves.argmin()), np.delete(weights, leaves.argmin())
        elif fall == enters.min():
            barred[rivals(new := int(enters.argmin()))] = True
            enters[barred] = np.inf
            if new not in known:
                batch = _likely_next(enters, known)
                known.update(zip(batch.tolist(), gram_rows(batch), strict=True))
            active, weights = [*active, new], np.append(weights, 0.0)
