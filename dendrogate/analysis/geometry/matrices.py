"""Matrices of neurons by stimuli or frames: their gaps, and their principal components."""

import logging

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.checks import real_array
from dendrogate.errors import InputError
from dendrogate.network import values

log = logging.getLogger(__name__)

ENOUGH = 0.95
"""A dimensionality is the number of dimensions that explain this share."""


def usable(name: str, given: ArrayLike, columns: str) -> np.ndarray:
    """Neurons by ``columns``, with each missing value set to its neuron's mean, or else to 0."""
    matrix = real_array(name, given, f"neurons by {columns}", (2,), gaps=True)
    if len(matrix) < 2 or matrix.shape[1] < 8:
        raise InputError(f"{name} must be 2 or more neurons by 8 or more {columns}: {matrix.shape}")
    if (missing := np.isnan(matrix)).any():
        seen = matrix.shape[1] - missing.sum(axis=1)
        if empty := np.count_nonzero(seen == 0):
            log.warning("%d neurons have no values in %s, and count for nothing.", empty, name)
        if gaps := missing[seen > 0].sum():
            log.warning("%d missing values in %s were set to their neuron's mean.", gaps, name)
        means = np.nansum(matrix, axis=1, dtype=float) / seen.clip(1)
        matrix = np.where(missing, means[:, None].astype(matrix.dtype), matrix)
    return matrix


def two_repeats(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    one, two = usable("repeat 1", first, "stimuli"), usable("repeat 2", second, "stimuli")
    if one.shape != two.shape:
        raise InputError(
            f"the repeats have shapes {one.shape} and {two.shape}; give the same neurons and "
            "stimuli, in the same order"
        )
    return one, two


def centred(matrix: np.ndarray) -> np.ndarray:
    """Each row minus its mean, in single precision."""
    result = np.empty(matrix.shape, np.float32)
    np.subtract(matrix, matrix.mean(axis=1, keepdims=True, dtype=float), out=result)
    result[np.ptp(matrix, axis=1) == 0] = 0
    return result


def inverse_deviation(rows: np.ndarray) -> np.ndarray:
    """The column of factors that give centred rows unit variance; 0 for a constant row."""
    deviation = np.sqrt(np.vecdot(rows, rows) / rows.shape[1])[:, None]
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of the products of all elements, added up in double precision."""
    return float(np.vecdot(a, b).sum(dtype=float))


def random_state(seed: int) -> np.random.RandomState:
    """For scikit-learn, whose own seeds end at 2^32."""
    return np.random.RandomState(np.random.MT19937(values.seed("seed", seed)))


def components(matrix: np.ndarray, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The leading directions among the neurons, as columns, and the sum of squares along each."""
    if min(matrix.shape) > 1000 and 4 * count < min(matrix.shape):
        from sklearn.utils.extmath import randomized_svd

        directions, sizes, _ = randomized_svd(matrix, count, random_state=random_state(seed))
        return directions, sizes.astype(float) ** 2
    tall = matrix.shape[0] > matrix.shape[1]
    power, directions = np.linalg.eigh(matrix.T @ matrix if tall else matrix @ matrix.T)
    kept = np.flatnonzero(power > 1e-7 * power[-1])[::-1][:count]
    power, directions = power[kept], np.ascontiguousarray(directions[:, kept])
    return matrix @ (directions / np.sqrt(power)) if tall else directions, power.astype(float)


def dimensions_for(explained: np.ndarray, share: float = ENOUGH) -> int:
    """How many of the leading dimensions it takes for the cumulative ``explained`` to reach it."""
    reached = np.flatnonzero(explained >= share)
    return int(reached[0]) + 1 if len(reached) else len(explained)
