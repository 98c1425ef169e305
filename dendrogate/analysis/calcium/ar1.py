"""Exact non-negative deconvolution for an indicator that rises at once, in one pass.

Between two spikes calcium decays freely, so a run of frames (a pool) has one unknown: its first
value. Pools that would need a negative spike are merged (Friedrich, Zhou and Paninski 2017).
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def solve_ar1(
    y: np.ndarray,
    baseline: float,
    decay: float,
    penalty: float,
    calcium: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Minimise ``|y - baseline - calcium|^2 / 2 + penalty * sum(spikes)``; NaN has no say."""
    frames = len(y)
    # A pool's best first value is total / norm; fall is the decay over its length.
    total, norm, fall = np.empty(frames + 1), np.empty(frames + 1), np.empty(frames + 1)
    start = np.empty(frames + 2, np.int64)
    pools = 0
    top_total, top_norm, top_fall, top_start = 0.0, 1.0, 0.0, 0  # no calcium before frame 0
    for t in range(frames):
        seen = y[t] == y[t]
        new_total = (y[t] - baseline if seen else 0.0) - penalty * (
            1 - decay if t < frames - 1 else 1.0
        )
        new_norm, new_fall, new_start = 1.0 if seen else 0.0, decay, t
        while new_total * top_norm <= top_fall * top_total * new_norm:
            new_total = top_total + top_fall * new_total
            new_norm = top_norm + top_fall * top_fall * new_norm
            new_fall = top_fall * new_fall if top_fall > 1e-100 else 0.0
            new_start = top_start
            if pools == 0:
                break
            pools -= 1
            top_total, top_norm = total[pools], norm[pools]
            top_fall, top_start = fall[pools], start[pools]
        else:
            total[pools], norm[pools] = top_total, top_norm
            fall[pools], start[pools] = top_fall, top_start
            pools += 1
        top_total, top_norm, top_fall, top_start = new_total, new_norm, new_fall, new_start
    total[pools], norm[pools], fall[pools], start[pools] = top_total, top_norm, top_fall, top_start

    spikes[:] = 0.0
    left = 0.0
    for pool in range(1, pools + 1):
        first = total[pool] / norm[pool]
        spikes[start[pool]] = max(first - left, 0.0)
        left = first * fall[pool]
    level = 0.0
    for t in range(frames):
        level = decay * level + (spikes[t] + 1e-200)  # the offset keeps clear of slow subnormals
        calcium[t] = level
