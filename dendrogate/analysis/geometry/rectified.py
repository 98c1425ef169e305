"""The rectified low-rank model, ``max(0, B x + b)``: how few dimensions do, given thresholds."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.geometry import matrices
from dendrogate.analysis.geometry.signal import signal_sum
from dendrogate.errors import InputError

log = logging.getLogger(__name__)

_ROUNDS, _MOMENTUM, _STEP = 60, 0.85, 0.9
_BLOCK = 512
"""Neurons at a time, so that the prediction stays in the cache."""


@dataclass(frozen=True)
class RectifiedModel:
    """The share of the signal variance explained at each rank tried, and the last model."""

    ranks: np.ndarray
    explained: np.ndarray
    dimensions: int | None
    """That explain 95%, interpolated between the ranks; None if the last rank falls short."""
    loadings: np.ndarray
    """B with b as its first column: neurons by (1 + rank)."""
    factors: np.ndarray
    """x below a row of ones: (1 + rank) by stimuli."""


def _scaled(gram: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    gram = gram.astype(float)
    inverse = np.linalg.inv(gram + 1e-7 * np.diag(np.diag(gram)) + 1e-30 * np.eye(len(gram)))
    return _STEP * inverse.astype(np.float32) @ gradient


def _refine(target: np.ndarray, loadings: np.ndarray, factors: np.ndarray) -> None:
    """Lower the squared error by preconditioned descent with momentum, in place."""
    loading_speed, factor_speed = np.zeros_like(loadings), np.zeros_like(factors[1:])
    history: list[float] = []
    for _ in range(_ROUNDS):
        by_loading, by_factor, misfit = np.empty_like(loadings), np.zeros_like(factors[1:]), 0.0
        for first in range(0, len(target), _BLOCK):
            rows = slice(first, first + _BLOCK)
            error = loadings[rows] @ factors
            firing = error > 0
            np.subtract(target[rows], np.maximum(error, 0, out=error), out=error)
            misfit += matrices.inner(error, error)
            error *= firing
            by_loading[rows] = error @ factors.T
            by_factor += loadings[rows, 1:].T @ error
        history.append(misfit)
        if len(history) > 12 and np.ptp(history[-6:]) < 0.003 * misfit:
            return
        loading_step = _scaled(factors @ factors.T, by_loading.T).T
        factor_step = _scaled(loadings[:, 1:].T @ loadings[:, 1:], by_factor)
        for value, speed, step in (
            (loadings, loading_speed, loading_step),
            (factors[1:], factor_speed, factor_step),
        ):
            speed *= _MOMENTUM
            speed += step
            value += (_MOMENTUM * speed + step) / 2


def _crossing(ranks: list[int], explained: list[float]) -> int | None:
    if explained[-1] < matrices.ENOUGH:
        return None
    return int(np.ceil(np.interp(matrices.ENOUGH, explained[-2:], ranks[-2:]) - 1e-9))


def zero_is_silence(responses: np.ndarray) -> bool:
    """False for responses that were centred or z-scored."""
    known = np.nan_to_num(responses[:: 1 + len(responses) // 500])
    return bool(known.mean() > 0.02 * known.std())


def rectified_model(first: ArrayLike, second: ArrayLike, *, max_rank: int = 512) -> RectifiedModel:
    """Fit ranks 1, 2, 4, ... to the first repeat until one explains 95% of the second's signal.

    Zero must mean silence, as it does for spike counts and deconvolved activity.
    """
    one, two = matrices.two_repeats(first, second)
    if max_rank < 1:
        raise InputError(f"max_rank must be 1 or more, not {max_rank}")
    target, varying, other = one.astype(np.float32), matrices.centred(one), matrices.centred(two)
    signal, means = signal_sum(varying, other), target.mean(axis=1, keepdims=True)
    if not zero_is_silence(target):
        raise InputError(
            "the responses have a mean of zero or less, but in a rectified model zero is silence; "
            "give them without subtracting the mean"
        )
    directions, _ = matrices.components(varying, min(max_rank, *varying.shape))
    ranks: list[int] = []
    explained: list[float] = []
    while True:
        rank = min(2 ** len(ranks), directions.shape[1])
        loadings = np.hstack([means, directions[:, :rank]])
        factors = np.vstack([np.ones_like(target[:1]), directions[:, :rank].T @ varying])
        _refine(target, loadings, factors)
        fitted = matrices.centred(np.maximum(loadings @ factors, 0))
        # Scaled to be a projection of repeat 1, as the linear model is, and scored like it.
        scale = matrices.inner(fitted, varying) / max(matrices.inner(fitted, fitted), 1e-30)
        ranks.append(rank)
        explained.append(scale * matrices.inner(fitted, other) / signal)
        log.info("Rectified model of rank %d: %.1f%% of the signal.", rank, 100 * explained[-1])
        if explained[-1] >= matrices.ENOUGH or rank == directions.shape[1]:
            dimensions = _crossing(ranks, explained)
            return RectifiedModel(
                np.array(ranks), np.array(explained), dimensions, loadings, factors
            )
