"""From fluorescence to spikes: the parameters that are not given, then the exact optimum."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.calcium import estimate
from dendrogate.analysis.calcium.ar1 import solve_ar1
from dendrogate.analysis.calcium.ar2 import solve_ar2
from dendrogate.analysis.calcium.indicator import per_frame
from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError

FLAGS = {
    "missing": "every frame is missing",
    "constant": "the trace is constant",
    "short": "the frames are too few for firm time constants",
}
_FEW_FRAMES = 50


@dataclass(frozen=True)
class Deconvolution:
    """The fit ``trace = baseline + calcium + noise``, in the units of the traces.

    ``spikes`` and ``denoised`` (baseline plus calcium) are shaped like the traces; the other
    fields have one value per cell. Calcium in the first frame predates the recording, so that
    frame has no spike. Missing frames have none either, and ``denoised`` runs through them.
    """

    spikes: np.ndarray
    denoised: np.ndarray
    rate_hz: float
    decay_ms: np.ndarray
    rise_ms: np.ndarray
    baseline: np.ndarray
    """Its mean, where it drifts."""
    noise: np.ndarray
    penalty: np.ndarray
    missing_frames: np.ndarray
    flags: tuple[str, ...]
    """For each cell a key of `FLAGS`, or an empty string."""


@dataclass(frozen=True)
class _Given:
    rate_hz: float
    decay_ms: float | None
    rise_ms: float | None
    baseline: float | None
    penalty: float | None


def _kernel_for(y: np.ndarray, noise: float, given: _Given) -> tuple[float, float]:
    """The decay and the rise in ms."""
    if given.decay_ms is not None and given.rise_ms is not None:
        return given.decay_ms, given.rise_ms
    decay, rise = np.multiply(
        estimate.time_constants(y, noise, given.rate_hz), 1000 / given.rate_hz
    )
    if given.decay_ms is not None:
        return given.decay_ms, min(rise, 0.1 * given.decay_ms)
    return (decay, rise) if given.rise_ms is None else (max(decay, given.rise_ms), given.rise_ms)


class _Model:
    """The time constants, baseline and penalty for one trace: those given, and the rest fitted."""

    def __init__(self, y: np.ndarray, noise: float, given: _Given) -> None:
        self.decay_ms, self.rise_ms = _kernel_for(y, noise, given)
        self.decay = decay = per_frame(self.decay_ms, given.rate_hz)
        self.rise = rise = per_frame(self.rise_ms, given.rate_hz)
        if given.baseline is not None and given.penalty is not None:
            self.baseline, self.penalty = given.baseline, given.penalty
            return
        frames = self.decay_ms * given.rate_hz / 1000
        fit = estimate.Coarse(y, noise, frames, given.rate_hz).levels(frames)
        # A penalty acts as a raised baseline, but also stops wild spikes in the last frames.
        area = 1 / ((1 - decay) * (1 - rise))
        energy = area * (1 + decay * rise) / ((1 + decay) * (1 + rise) * (1 - decay * rise))
        penalty = max((fit.threshold - fit.baseline) * area, 0.5 * noise * math.sqrt(energy))
        self.penalty = penalty if given.penalty is None else given.penalty
        self.baseline = fit.threshold - penalty / area if given.baseline is None else given.baseline


def _fit_cell(y: np.ndarray, given: _Given, spikes: np.ndarray, denoised: np.ndarray) -> tuple:
    """Fill in one cell's rows; return its decay, rise, baseline, noise, penalty, gaps and flag."""
    y = np.require(y, float, ["C", "W"])
    first, missing, spread = estimate.survey(y)
    if spread == 0:
        denoised[:] = y[first]
        flag = "missing" if missing == len(y) else "constant"
        return np.nan, np.nan, y[first], 0.0, 0.0, missing, flag
    measured = estimate.noise_level(y)
    noise = max(measured, 1e-3 * spread)
    drift = estimate.drift(y, noise, given.rate_hz) if given.baseline is None else None
    y = y if drift is None else y - drift
    model = _Model(y, noise, given)
    wide = spikes.dtype == y.dtype
    calcium, found = (denoised, spikes) if wide else (np.empty(len(y)), np.zeros(len(y)))
    if model.rise:
        solve_ar2(y - model.baseline, model.decay, model.rise, model.penalty, calcium, found)
    else:
        solve_ar1(y, model.baseline, model.decay, model.penalty, calcium, found)
    found[first] = 0.0
    calcium += model.baseline if drift is None else model.baseline + drift
    if not wide:
        denoised[:], spikes[:] = calcium, found
    baseline = model.baseline if drift is None else model.baseline + drift.mean()
    flag = "short" if given.decay_ms is None and len(y) - missing < _FEW_FRAMES else ""
    return model.decay_ms, model.rise_ms, baseline, measured, model.penalty, missing, flag


def deconvolve(
    traces: ArrayLike,
    rate_hz: float,
    *,
    decay_ms: float | None = None,
    rise_ms: float | None = None,
    baseline: float | None = None,
    penalty: float | None = None,
    threads: int | None = None,
) -> Deconvolution:
    """Infer spikes from one trace, or from cells by frames; NaN marks a missing frame.

    Minimises ``|trace - baseline - calcium|^2 / 2 + penalty * sum(spikes)`` over spikes >= 0.
    ``rise_ms=0`` is the AR(1) model, any other rise AR(2). What is left out is estimated for
    each cell, and an estimated baseline follows slow drift.
    """
    traces = real_array("the traces", traces, "one trace or cells by frames", (1, 2), gaps=True)
    given = _Given(
        positive("rate_hz", rate_hz),
        None if decay_ms is None else positive("decay_ms", decay_ms),
        None if rise_ms is None else positive("rise_ms", rise_ms, or_zero=True),
        None if baseline is None else float(baseline),
        None if penalty is None else positive("penalty", penalty, or_zero=True),
    )
    if baseline is not None and not math.isfinite(baseline):
        raise InputError(f"baseline must be a number, not {baseline}")
    if decay_ms is not None and not 0.01 < per_frame(decay_ms, rate_hz) < 1 - 1e-6:
        raise InputError(
            f"decay_ms = {decay_ms:g} cannot be seen in frames of {1000 / rate_hz:.3g} ms; "
            "check that it is in milliseconds, and the rate in frames a second"
        )
    if rise_ms is not None and rise_ms > (decay_ms or 1000 * estimate.LONGEST_DECAY_S):
        raise InputError(f"rise_ms = {rise_ms:g} is longer than the decay; swap or shorten it")
    cells = np.atleast_2d(traces)
    spikes, denoised = np.zeros(cells.shape, cells.dtype), np.empty(cells.shape, cells.dtype)

    def fit(cell: int) -> tuple:
        return _fit_cell(cells[cell], given, spikes[cell], denoised[cell])

    # Short traces spend their time in Python, where threads only get in each other's way.
    threads = min(threads or (os.cpu_count() or 1 if cells.shape[1] > 4000 else 1), len(cells))
    if threads == 1:
        rows = list(map(fit, range(len(cells))))
    else:
        with ThreadPoolExecutor(threads) as pool:
            rows = list(pool.map(fit, range(len(cells))))
    *columns, flags = zip(*rows, strict=True)
    decays, rises, baselines, noises, penalties, gaps = map(np.array, columns)
    return Deconvolution(
        spikes.reshape(traces.shape),
        denoised.reshape(traces.shape),
        given.rate_hz,
        decays,
        rises,
        baselines,
        noises,
        penalties,
        gaps,
        flags,
    )
