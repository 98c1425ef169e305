"""Each neuron's rate as a linear function of everyone's recent activity (a Hawkes process).

Least squares for such a model needs only the cross-correlograms, so the data are read once.
The past is cut into windows that double in length, with one coefficient for each.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg import get_lapack_funcs


def window_edges(longest_lag: int) -> np.ndarray:
    """Window b holds the lags from ``edges[b]`` up to, but not in, ``edges[b + 1]``."""
    return np.append(1, 2 ** np.arange(int(np.ceil(np.log2(longest_lag))) + 1) + 1)


@njit(cache=True)
def _count_pairs(time: np.ndarray, neuron: np.ndarray, counts: np.ndarray) -> None:
    for first in range(len(time)):
        row = counts[neuron[first]]
        for second in range(first + 1, len(time)):
            lag = time[second] - time[first]
            if lag >= len(row):
                break
            row[lag, neuron[second]] += 1


def event_covariances(
    time: np.ndarray, neuron: np.ndarray, neurons: int, bins: int, lags: int
) -> np.ndarray:
    """Covariance of neuron i now with neuron j later, as [lag, i, j], from events in order."""
    counts = np.zeros((neurons, lags, neurons), np.int32)
    _count_pairs(time, neuron, counts)
    totals = np.bincount(neuron, minlength=neurons)
    products = counts.transpose(1, 0, 2).astype(float, order="C")
    products[0] += products[0].T + np.diag(totals)
    products -= np.outer(totals, totals / bins)
    products /= bins
    return products


def frame_covariances(activity: np.ndarray, lags: int) -> np.ndarray:
    """The same from neurons by frames."""
    centred, frames = activity - activity.mean(axis=1, keepdims=True), activity.shape[1]
    products = [centred[:, : frames - lag] @ centred[:, lag:].T for lag in range(lags)]
    return np.array(products, float) / frames


@dataclass(frozen=True)
class Regression:
    """Arrays of windows by sources by targets."""

    coefficients: np.ndarray
    """What one unit of the source adds to each bin of the target that lies in the window."""
    z: np.ndarray
    """The same in standard errors."""
    same_bin: np.ndarray
    """Partial correlation of what the past leaves unexplained, in standard errors; symmetric."""
    same_bin_coefficients: np.ndarray


def _gram(covariances: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Covariances of the activity summed over each window."""
    windows, neurons = len(edges) - 1, covariances.shape[1]
    gram = np.empty((windows, neurons, windows, neurons))
    lags = [np.arange(edges[b], edges[b + 1]) for b in range(windows)]
    for far in range(windows):
        for near in range(far + 1):
            gaps = np.subtract.outer(lags[far], lags[near]).ravel()
            times = np.bincount(gaps[gaps >= 0]).astype(float)
            first = int(np.flatnonzero(times)[0])
            block = np.tensordot(times[first:], covariances[first : len(times)], 1)
            if near == far:
                block += block.T - times[0] * covariances[0]
            gram[far, :, near], gram[near, :, far] = block, block.T
    return gram.reshape(windows * neurons, -1)


def _inverse(matrix: np.ndarray, bins: int) -> np.ndarray:
    """With a ridge that matters only when there are few bins for each unknown."""
    matrix[np.diag_indices(len(matrix))] *= 1 + 1e-6 + len(matrix) / bins
    cholesky, invert = get_lapack_funcs(("potrf", "potri"), (matrix,))
    root, failed = cholesky(matrix.T)
    if failed:  # the ends of a short recording can leave the correlograms slightly inconsistent
        return np.linalg.inv(matrix)
    upper = invert(root, overwrite_c=True)[0]
    upper += np.triu(upper, 1).T
    return upper


def regress(covariances: np.ndarray, edges: np.ndarray, bins: int) -> Regression:
    """Every neuron must vary."""
    neurons = covariances.shape[1]
    cross = np.add.reduceat(covariances[: edges[-1]], edges[:-1]).reshape(-1, neurons)
    inverse = _inverse(_gram(covariances, edges), bins)
    coefficients = inverse @ cross
    left = covariances[0] - cross.T @ coefficients
    np.fill_diagonal(left, np.maximum(np.diag(left), 1e-3 * np.diag(covariances[0])))
    z = coefficients / np.sqrt(np.abs(np.outer(np.diag(inverse), np.diag(left))) / bins)
    precision = _inverse(left, bins)
    own = np.abs(np.diag(precision))
    shape = (-1, neurons, neurons)
    same_bin = -precision * np.sqrt(bins / np.outer(own, own))
    return Regression(coefficients.reshape(shape), z.reshape(shape), same_bin, -precision / own)


def poisson_z(z: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The signed root of the Poisson deviance, for a count ``z`` deviations from ``expected``.

    Rare coincidences are far from Gaussian: without this, quiet neurons would seem connected.
    """
    ratio = (1 + z / np.sqrt(expected)).clip(1e-12)
    return np.sign(z) * np.sqrt((2 * expected * (ratio * np.log(ratio) - ratio + 1)).clip(0))
