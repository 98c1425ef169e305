"""Spontaneous activity: its components, its clusters, and the dimensions of its correlations."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.geometry import matrices
from dendrogate.analysis.geometry.signal import signal_sum
from dendrogate.errors import InputError

MOST_DIMENSIONS = 256
_STRETCHES = 10


def _standardised(activity: np.ndarray) -> np.ndarray:
    scores = matrices.centred(activity)
    scores *= matrices.inverse_deviation(scores)
    if np.count_nonzero(scores.any(axis=1)) < 2:
        raise InputError(
            "fewer than two neurons vary; check that the activity is neurons by frames"
        )
    return scores


@dataclass(frozen=True)
class Components:
    """``loadings`` (neurons by components) times ``courses`` (components by frames)."""

    loadings: np.ndarray
    courses: np.ndarray
    explained: float
    """The share of the variance, with each neuron scaled to a variance of 1."""

    @property
    def order(self) -> np.ndarray:
        """The neurons by strongest component, and within it by loading."""
        return np.lexsort((-self.loadings.max(axis=1), self.loadings.argmax(axis=1)))


def _check_count(count: int, activity: np.ndarray) -> None:
    if not 1 <= count <= min(activity.shape):
        raise InputError(f"components must be from 1 to {min(activity.shape):,}, not {count:,}")


def principal_components(activity: ArrayLike, count: int = 10, *, seed: int = 0) -> Components:
    """PCA of neurons by frames. Each component's sign makes most of its loading positive."""
    scores = _standardised(matrices.usable("the activity", activity, "frames"))
    _check_count(count, scores)
    loadings, power = matrices.components(scores, count, seed)
    loadings = np.where(loadings.sum(axis=0) < 0, -loadings, loadings)
    return Components(loadings, loadings.T @ scores, power.sum() / matrices.inner(scores, scores))


def nonnegative_components(activity: ArrayLike, count: int = 10, *, seed: int = 0) -> Components:
    """NMF of what each neuron does above its tenth percentile, which is much like clustering."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    scores = _standardised(matrices.usable("the activity", activity, "frames"))
    _check_count(count, scores)
    scores -= np.percentile(scores[:, :: 1 + scores.shape[1] // 2000], 10, axis=1, keepdims=True)
    np.maximum(scores, 0, out=scores)
    state = matrices.random_state(seed)
    model = NMF(count, init="nndsvda", tol=1e-3, max_iter=100, random_state=state)  # pyright: ignore[reportArgumentType]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        loadings = model.fit_transform(scores)
    size = np.linalg.norm(model.components_, axis=1).clip(1e-30)
    variance = matrices.inner(scores, scores) - scores.shape[1] * np.sum(scores.mean(axis=1) ** 2)
    explained = 1 - model.reconstruction_err_**2 / variance
    return Components(loadings * size, model.components_ / size[:, None], float(explained))


@dataclass(frozen=True)
class CorrelationSpectrum:
    explained: np.ndarray
    """The share of the reliable correlations that rank 1, 2, ... predicts in held-out time."""
    dimensions: int
    """That reach 95% of the best share; 0 if no correlation is reliable."""
    similarity: float
    """Of the two halves' correlation matrices, off the diagonal: their cosine."""


def _matrix_products(one: np.ndarray, two: np.ndarray) -> tuple[float, float, float]:
    """<C1, C1>, <C1, C2> and <C2, C2> for C = rows times their transpose, on the smaller side."""
    if len(one) > one.shape[1]:
        grams = (a.T @ b for a, b in ((one, one), (one, two), (two, two)))
        own, shared, other = (matrices.inner(gram, gram) for gram in grams)
        return own, shared, other
    first, second = one @ one.T, two @ two.T
    inner = matrices.inner
    return inner(first, first), inner(first, second), inner(second, second)


def correlation_spectrum(activity: ArrayLike, *, seed: int = 0) -> CorrelationSpectrum:
    """Fit a low-rank correlation matrix on alternate tenths of the time, and score on the rest."""
    activity = matrices.usable("the activity", activity, "frames")
    frames = activity.shape[1]
    odd = np.arange(frames) * min(_STRETCHES, frames // 4 * 2) // frames % 2 == 1
    one, two = (_standardised(activity[:, half]) for half in (~odd, odd))
    for half in (one, two):
        half /= np.sqrt(half.shape[1], dtype=np.float32)
    varies, varies_later = one.any(axis=1), two.any(axis=1)
    diagonals = varies.sum(), (varies & varies_later).sum(), varies_later.sum()
    own, reliable, other = np.subtract(_matrix_products(one, two), diagonals)
    similarity = float(reliable / np.sqrt(own * other)) if min(own, other) > 0 else 0.0
    directions, power = matrices.components(one, min(MOST_DIMENSIONS, *one.shape), seed)
    later = directions.T @ two
    diagonal = np.cumsum(directions.astype(float) ** 2 * power, axis=1)
    agreement = np.cumsum(power * np.vecdot(later, later)) - varies_later @ diagonal
    # Each model may shrink by one factor, since a short recording overstates its correlations.
    size = np.cumsum(power**2) - np.vecdot(diagonal.T, diagonal.T)
    gain = agreement.clip(0) ** 2 / size.clip(1e-12)
    chance = np.sqrt(2) / diagonals[1].clip(1)
    if similarity <= min(4 * chance, 0.9) or gain.max() <= 0:
        return CorrelationSpectrum(np.zeros(len(gain)), 0, similarity)
    return CorrelationSpectrum(
        gain / reliable, matrices.dimensions_for(gain / gain.max()), similarity
    )


@dataclass(frozen=True)
class Overlap:
    cosines: np.ndarray
    """Of the principal angles between the leading stimulus and spontaneous subspaces."""
    chance_cosine: float
    """The largest to be expected of two unrelated subspaces of these sizes."""
    shared_dimensions: int
    """The cosines that get a quarter of the way from chance to 1."""
    signal_in_spontaneous: float
    """The share of the stimulus signal variance that lies in the spontaneous subspace."""
    chance_share: float


def subspace_overlap(
    first: ArrayLike,
    second: ArrayLike,
    spontaneous: ArrayLike,
    dimensions: int | None = None,
    *,
    seed: int = 0,
) -> Overlap:
    """Compare so many dimensions of each; by default those of the spontaneous correlations."""
    one, two = map(matrices.centred, matrices.two_repeats(first, second))
    activity = matrices.usable("the spontaneous activity", spontaneous, "frames")
    if len(activity) != len(one):
        raise InputError(
            f"the spontaneous activity has {len(activity):,} neurons and the responses "
            f"{len(one):,}; give the same neurons in the same order"
        )
    if dimensions is None:
        dimensions = max(1, correlation_spectrum(activity, seed=seed).dimensions)
    scores = matrices.centred(activity)
    # One scale for both, so that a few bright neurons do not make any two subspaces alike.
    scale = matrices.inverse_deviation(scores)
    for matrix in (scores, one, two):
        matrix *= scale
    neurons = np.count_nonzero(scale)
    if not 1 <= dimensions <= (most := min(neurons // 2, one.shape[1] - 1, scores.shape[1] - 1)):
        raise InputError(
            f"dimensions must be from 1 to {most:,} for these data, not {dimensions:,}"
        )
    ongoing = matrices.components(scores, dimensions, seed)[0]
    evoked = matrices.components(one + two, dimensions, seed)[0]
    cosines = np.linalg.svd(ongoing.T @ evoked, compute_uv=False).clip(0, 1)
    share = dimensions / neurons
    chance = 2 * float(np.sqrt(share * (1 - share)))
    inside = matrices.inner(ongoing.T @ one, ongoing.T @ two) / signal_sum(one, two)
    return Overlap(cosines, chance, int(np.sum(cosines > chance + (1 - chance) / 4)), inside, share)
