"""Sums over a tree held as an array of parents, with -1 for the root.

Each doubles its reach at every pass, so a chain of a million points takes twenty array passes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _leaps(parent: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """Each point's ancestor 1, 2, 4, ... steps up; one more point stands for "past the root"."""
    beyond = len(parent)
    ancestor = np.append(np.where(parent < 0, beyond, parent), beyond)
    while ancestor.min() < beyond:
        yield ancestor
        ancestor = ancestor.take(ancestor)


def path_sums(parent: NDArray[np.int64], values: ArrayLike) -> NDArray[np.float64]:
    """For each point, the sum of ``values`` over it and its ancestors."""
    sums = np.append(values, 0.0)
    for ancestor in _leaps(parent):
        sums += sums.take(ancestor)
    return sums[:-1]


def subtree_sums(parent: NDArray[np.int64], values: ArrayLike) -> NDArray[np.float64]:
    """For each point, the sum of ``values`` over it and its descendants."""
    sums = np.append(values, 0.0)
    for ancestor in _leaps(parent):
        sums[:-1] += np.bincount(ancestor[:-1], sums[:-1], len(sums))[:-1]
    return sums[:-1]


def depth_first(parent: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each point's rank in a depth-first walk, and the size of its subtree."""
    size = subtree_sums(parent, np.ones(len(parent)))
    siblings = np.argsort(parent, kind="stable")
    before = np.cumsum(size[siblings]) - size[siblings]
    eldest = np.searchsorted(parent[siblings], parent[siblings])
    step = np.empty(len(parent))
    step[siblings] = 1 + before - before[eldest]
    return path_sums(parent, step).astype(np.int64) - 1, size.astype(np.int64)
