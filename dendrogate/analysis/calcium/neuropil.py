"""Removing the glow of the surrounding tissue from a cell's fluorescence."""

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.calcium.estimate import binned, noise_level
from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError

USUAL_COEFFICIENT = 0.7
"""Stands in where the neuropil is too steady to measure its share (Chen et al. 2013)."""


def _coefficient(cell: np.ndarray, neuropil: np.ndarray, rate_hz: float) -> float:
    """The slope of the cell against its neuropil, over the times at which the cell is quiet."""
    width = max(1, min(round(0.3 * rate_hz), len(cell) // 20))
    y, x = binned(cell.astype(float), width), binned(neuropil.astype(float), width)
    seen = ~np.isnan(x + y)
    y, x = y[seen], x[seen]
    if len(x) < 10:
        return USUAL_COEFFICIENT
    # Changes, not levels: the two drift apart slowly, and a busy cell has no lower edge.
    dy, dx = np.diff(y), np.diff(x)
    noise = noise_level(neuropil.astype(float)) ** 2 * 2 / width
    slope = USUAL_COEFFICIENT
    for _ in range(8):
        rest = y - slope * x
        height = np.maximum(rest[1:], rest[:-1])
        quiet = height <= np.partition(height, len(height) // 2)[len(height) // 2]
        power = np.mean(dx[quiet] ** 2) - noise
        if power <= noise:
            return USUAL_COEFFICIENT
        slope = np.mean(dx[quiet] * dy[quiet]) / power
    return float(np.clip(slope, 0.0, 1.5))


def subtract_neuropil(
    traces: ArrayLike, neuropil: ArrayLike, rate_hz: float, coefficient: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """``traces - coefficient * neuropil``, and each cell's coefficient, fitted unless given."""
    layout = "one trace or cells by frames"
    traces = real_array("the traces", traces, layout, (1, 2), gaps=True)
    neuropil = real_array("the neuropil", neuropil, layout, (1, 2), gaps=True)
    cells, surrounds = np.atleast_2d(traces, neuropil)
    if surrounds.shape not in (cells.shape, (1, cells.shape[1])):
        raise InputError(
            f"the neuropil has shape {neuropil.shape} and the traces {traces.shape}; "
            "give one neuropil trace for each cell, or one for all"
        )
    surrounds = np.broadcast_to(surrounds, cells.shape)
    if coefficient is None:
        positive("rate_hz", rate_hz)
        pairs = zip(cells, surrounds, strict=True)
        shares = np.array([_coefficient(cell, around, rate_hz) for cell, around in pairs])
    else:
        shares = np.full(len(cells), positive("the coefficient", coefficient, or_zero=True))
    corrected = cells - shares[:, None].astype(cells.dtype) * surrounds
    return corrected.reshape(traces.shape), shares
