"""Signal variance and dimensionality from two repeats of the same stimuli.

Noise differs between the repeats, so a product of the two counts only what the stimuli cause.
Directions are fitted on the first repeat and scored on the second (cross-validated PCA).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.geometry import matrices
from dendrogate.errors import InputError


@dataclass(frozen=True)
class SignalSpectrum:
    variances: np.ndarray
    """Of the signal along each principal component, summed over neurons."""
    explained: np.ndarray
    """The share of the signal variance that the linear model of rank 1, 2, ... explains."""
    signal_variance: float
    signal_share: float
    """Of one repeat's variance."""
    dimensions: int
    """That explain 95%. Noise hides weak directions, which makes this an upper bound."""
    participation_ratio: float
    """(Sum of the signal's eigenvalues)^2 / sum of their squares, which noise does not bias."""
    exponent: float
    """Of a power law through variances 11 to 500, at most half of them; NaN if too few."""


def signal_sum(one: np.ndarray, two: np.ndarray) -> float:
    """The signal's sum of squares in two centred repeats, which must be more than chance."""
    by_stimulus = np.einsum("ns,ns->s", one, two).astype(float)
    if by_stimulus.mean() <= 2 * by_stimulus.std() / np.sqrt(len(by_stimulus)):
        raise InputError(
            "the two repeats agree no more than chance, so there is no signal to measure; check "
            "that both are neurons by stimuli, with the stimuli in the same order"
        )
    return float(by_stimulus.sum())


def _participation_ratio(cross: np.ndarray, by_stimulus: np.ndarray) -> float:
    """The sum of squared eigenvalues comes from pairs of different stimuli only."""
    squares = matrices.inner(cross, np.ascontiguousarray(cross.T)) - by_stimulus @ by_stimulus
    pairs = 1 - 1 / len(by_stimulus)
    return float(by_stimulus.sum() ** 2 * pairs / squares) if squares > 0 else np.nan


def _exponent(variances: np.ndarray) -> float:
    rank = np.arange(11, min(500, len(variances) // 2) + 1)
    values = variances[rank - 1]
    if len(rank) < 10 or np.mean(good := values > 0) < 0.9:
        return np.nan
    return -float(np.polyfit(np.log(rank[good]), np.log(values[good]), 1, w=rank[good] ** -0.5)[0])


def signal_spectrum(first: ArrayLike, second: ArrayLike) -> SignalSpectrum:
    """From two repeats, each neurons by stimuli."""
    one, two = map(matrices.centred, matrices.two_repeats(first, second))
    signal, stimuli = signal_sum(one, two), one.shape[1]
    if len(one) < stimuli:
        directions, _ = matrices.components(one, len(one))
        cross = one @ two.T
    else:  # the same numbers, from the smaller side
        directions, _ = matrices.components(one.T, stimuli)
        cross = one.T @ two
    sums = np.einsum("ik,ik->k", directions, cross @ directions).astype(float)
    explained = np.cumsum(sums) / signal
    return SignalSpectrum(
        sums / (stimuli - 1),
        explained,
        signal / (stimuli - 1),
        2 * signal / (matrices.inner(one, one) + matrices.inner(two, two)),
        matrices.dimensions_for(explained),
        _participation_ratio(cross, np.einsum("ns,ns->s", one, two).astype(float)),
        _exponent(sums),
    )
