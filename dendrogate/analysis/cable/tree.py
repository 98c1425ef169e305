"""Symmetric matrices shaped like a tree, which are solved in time linear in their size."""

from functools import cached_property

import numpy as np
from numba import njit


@njit(cache=True, error_model="numpy")
def _eliminate(parent: np.ndarray, diagonal: np.ndarray, coupling: np.ndarray) -> tuple:
    pivot = diagonal.copy()
    for node in range(len(parent) - 1, 0, -1):
        pivot[parent[node]] -= coupling[node] ** 2 / pivot[node]
    return 1 / pivot, coupling / pivot


@njit(cache=True, nogil=True, fastmath=True)
def _solve(parent: np.ndarray, inverse: np.ndarray, share: np.ndarray, x: np.ndarray) -> None:
    for node in range(len(parent) - 1, 0, -1):
        own, above, part = x[node], x[parent[node]], share[node]
        for k in range(len(own)):
            above[k] += part * own[k]
    x[0] *= inverse[0]
    for node in range(1, len(parent)):
        own, above, part, scale = x[node], x[parent[node]], share[node], inverse[node]
        for k in range(len(own)):
            own[k] = scale * own[k] + part * above[k]


@njit(cache=True)
def _inverse_diagonal(parent: np.ndarray, inverse: np.ndarray, share: np.ndarray) -> np.ndarray:
    diagonal = inverse.copy()
    for node in range(1, len(parent)):
        diagonal[node] += share[node] ** 2 * diagonal[parent[node]]
    return diagonal


class TreeMatrix:
    """``diagonal``, with ``-coupling[i]`` between node i and its parent, which comes before it."""

    def __init__(self, parent: np.ndarray, diagonal: np.ndarray, coupling: np.ndarray) -> None:
        self.parent, self.diagonal, self.coupling = parent, diagonal, coupling

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        return _eliminate(self.parent, self.diagonal, self.coupling)

    def plus(self, shift: complex) -> "TreeMatrix":
        """This matrix with ``shift`` added to its diagonal."""
        return TreeMatrix(self.parent, self.diagonal + shift, self.coupling)

    def solve(self, right: np.ndarray, *, in_place: bool = False) -> np.ndarray:
        """The inverse times a vector, or times the columns of a C-ordered matrix."""
        x = right if in_place else np.array(right, self.diagonal.dtype, order="C")
        _solve(self.parent, *self._factors, x.reshape(len(x), -1))
        return x

    def inverse_diagonal(self) -> np.ndarray:
        return _inverse_diagonal(self.parent, *self._factors)
