"""Höpfner's kernel estimates of drift and diffusion, which assume no model."""

import math
from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.fit.trace import Trace
from dendrogate.errors import InputError
from dendrogate.models.cir import Floats

TRUSTED_VISITS = 300
_MOST_LEVELS = 100_000
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class KernelEstimates:
    """One value for each level that was visited. Measurement noise is in them, as in the paper."""

    level_mv: Floats
    drift_mv_per_s: Floats
    diffusion_mv2_per_s: Floats
    visits: Floats
    lag_ms: float
    bandwidth_mv: float

    @property
    def trusted(self) -> np.ndarray:
        return self.visits >= TRUSTED_VISITS


def kernel_estimates(trace: Trace, lag: int, bandwidth_mv: float) -> KernelEstimates:
    """The means of increment / time and increment² / time over ``lag`` samples (the paper's M),
    under a triangular kernel that reaches ``bandwidth_mv`` to either side of each level."""
    finest = np.ptp(trace.v_mv) / _MOST_LEVELS
    if not finest < bandwidth_mv < math.inf:
        raise InputError(f"--bandwidth-mv must be above {finest:.2g}, not {bandwidth_mv:g}")
    first = math.floor(trace.v_mv.min() / bandwidth_mv)
    size = math.floor(trace.v_mv.max() / bandwidth_mv) - first + 3
    visits, increments, squares = totals = np.zeros((3, size))
    for start in range(0, len(trace.kept), _CHUNK):
        before, after = trace.windows(lag, part=slice(start, start + _CHUNK))
        position, increment = before / bandwidth_mv - first, after - before
        below = position.astype(np.intp)
        share = position - below
        for total, values in zip(totals, (1.0, increment, increment**2), strict=True):
            upper = share * values
            total += np.bincount(below, values - upper, size) + np.bincount(below + 1, upper, size)
    lag_ms = lag * trace.step_ms
    seen = visits > 1e-6
    seconds = visits[seen] * lag_ms / 1000
    return KernelEstimates(
        level_mv=(first + np.flatnonzero(seen)) * bandwidth_mv,
        drift_mv_per_s=increments[seen] / seconds,
        diffusion_mv2_per_s=squares[seen] / seconds,
        visits=visits[seen],
        lag_ms=lag_ms,
        bandwidth_mv=bandwidth_mv,
    )
