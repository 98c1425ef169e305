"""Is a visual code just filtered images? Each neuron's best Gabor filter, and their dimensions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.checks import real_array
from dendrogate.analysis.geometry import matrices
from dendrogate.analysis.geometry.signal import signal_sum
from dendrogate.errors import InputError

LONGEST_SIDE = 64
"""Larger images are averaged down to at most this many pixels a side."""
_ORIENTATIONS, _FEATURES, _CHUNK = 8, 5, 256


@dataclass(frozen=True)
class GaborModel:
    filters: np.ndarray
    """For each neuron: row, column and wavelength in the images' pixels, and angle in degrees."""
    signal_explained: float
    """The share of the signal variance that the filters predict, on stimuli left out of the fit."""
    explained: np.ndarray
    """The share of the filters' own variance in their first 1, 2, ... components."""
    dimensions: int


def gabor_bank(height: int, width: int) -> np.ndarray:
    """Rows of (row, column, wavelength, angle): octaves from 4 pixels up, tiling the image."""
    bank = []
    for wavelength in 4.0 * 2 ** np.arange(max(1, int(np.log2(min(height, width) / 2)))):
        step = max(wavelength / 2, max(height, width) / 16)
        rows, columns = (np.arange(step / 2, side, step) - 0.5 for side in (height, width))
        grid = np.meshgrid(rows, columns, wavelength, np.arange(0, 180, 180 / _ORIENTATIONS))
        bank.append(np.reshape(grid, (4, -1)).T)
    return np.vstack(bank)


def _features(images: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """Filters by features by stimuli: four rectified phases (simple cells) and their energy."""
    row, column, wavelength, angle = bank.T[:, :, None].astype(np.float32)
    y, x = np.indices(images.shape[1:], np.float32).reshape(2, -1)
    y, x, angle = y - row, x - column, np.radians(angle)
    envelope = np.exp(-np.minimum((x * x + y * y) / (2 * (0.45 * wavelength) ** 2), 30))
    phase = 2 * np.pi / wavelength * (x * np.cos(angle) + y * np.sin(angle))
    responses = []
    for wave in (np.cos(phase), np.sin(phase)):
        wave -= (np.vecdot(wave, envelope) / envelope.sum(axis=1))[:, None]  # blind to brightness
        responses.append(wave * envelope @ images.reshape(len(images), -1).T)
    even, odd = responses
    return np.stack([even, -even, odd, -odd, np.hypot(even, odd)], axis=1).clip(0)


def _shrunk(images: np.ndarray) -> tuple[np.ndarray, int]:
    factor = -(-max(images.shape[1:]) // LONGEST_SIDE)
    height, width = (side // factor for side in images.shape[1:])
    if min(height, width) < 4:
        raise InputError(f"images of {images.shape[1:]} pixels are too narrow for a Gabor filter")
    blocks = images[:, : height * factor, : width * factor]
    return blocks.reshape(-1, height, factor, width, factor).mean((2, 4), np.float32), factor


def gabor_model(first: ArrayLike, second: ArrayLike, images: ArrayLike) -> GaborModel:
    """Fit on three stimuli in four, score on the rest. ``images``: stimuli by rows by columns."""
    one, two = map(matrices.centred, matrices.two_repeats(first, second))
    images = real_array("the images", images, "stimuli by rows by columns", (3,))
    if len(images) != one.shape[1]:
        raise InputError(f"there are {len(images):,} images for {one.shape[1]:,} stimuli")
    images, factor = _shrunk(images)
    bank, held_out = gabor_bank(*images.shape[1:]), np.arange(len(images)) % 4 == 3
    target = matrices.centred((one + two)[:, ~held_out] / 2)
    best, chosen = np.full(len(one), -1.0), np.zeros(len(one), np.int64)
    predicted = np.zeros_like(one)
    for start in range(0, len(bank), _CHUNK):
        features = _features(images, bank[start : start + _CHUNK])
        features -= features[..., ~held_out].mean(axis=2, keepdims=True)
        fitted = features[..., ~held_out]
        gram = (fitted @ fitted.mT).astype(float)
        gram += (1e-5 * np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-20) * np.eye(_FEATURES)
        features = np.linalg.inv(np.linalg.cholesky(gram)).astype(np.float32) @ features
        weights = features[..., ~held_out].reshape(-1, target.shape[1]) @ target.T
        weights = weights.reshape(len(features), _FEATURES, -1)
        gain = np.einsum("gfn,gfn->gn", weights, weights)
        winner, better = gain.argmax(axis=0), gain.max(axis=0) > best
        for own in np.unique(winner[better]):
            neurons = np.flatnonzero(better & (winner == own))
            predicted[neurons] = weights[own][:, neurons].T @ features[own]
            best[neurons], chosen[neurons] = gain[own, neurons], start + own
    a, b, guess = (matrices.centred(matrix[:, held_out]) for matrix in (one, two, predicted))
    signal_explained = 1 - matrices.inner(a - guess, b - guess) / signal_sum(a, b)
    predicted = matrices.centred(predicted)
    power = matrices.components(min(predicted, predicted.T, key=len), min(predicted.shape))[1]
    explained = np.cumsum(power) / power.sum()
    filters = bank[chosen] * [factor, factor, factor, 1] + np.array([1, 1, 0, 0]) * (factor - 1) / 2
    return GaborModel(filters, signal_explained, explained, matrices.dimensions_for(explained))
