"""Exact non-negative deconvolution for an indicator that rises at once, in linear time.

Between two spikes calcium decays freely, so a run of frames (a pool) has one unknown: its first
value. Pools that would need a negative spike are merged (Friedrich, Zhou and Paninski 2017), in any
order. In noise each such choice is a coin toss that a processor cannot predict, so most are made in
sweeps without a branch, each of which halves the pools. A stack then settles the few that are left.
"""

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
TOTAL, NORM, FALL, LENGTH = range(4)
"""A pool's best first value is its total over its norm; its fall is the decay over its length."""
_TINY = 1e-100  # keeps clear of slow subnormal numbers


@_kernel
def _joined(left: tuple, right: tuple, joins: float) -> tuple:
    """The two pools as one if ``joins`` is 1, or the right one alone if it is 0."""
    lead = joins * left[FALL] + (1 - joins)
    return (
        joins * left[TOTAL] + lead * right[TOTAL],
        joins * left[NORM] + lead * lead * right[NORM],
        (joins * right[FALL]) * left[FALL] + ((1 - joins) * right[FALL] + _TINY),
        joins * left[LENGTH] + right[LENGTH],
    )


@_kernel
def _needs_negative_spike(left: tuple, right: tuple) -> bool:
    return right[TOTAL] * left[NORM] <= left[FALL] * left[TOTAL] * right[NORM]


@_kernel
def _get(pools: np.ndarray, k: int) -> tuple:
    at = np.uint64(k)  # an unsigned index needs no test for wrapping
    return pools[at, 0], pools[at, 1], pools[at, 2], pools[at, 3]


@_kernel
def _put(pools: np.ndarray, k: int, pool: tuple) -> None:
    at = np.uint64(k)
    pools[at, 0], pools[at, 1], pools[at, 2], pools[at, 3] = pool


@_kernel
def _first_sweep(
    y: np.ndarray, baseline: float, decay: float, penalty: float, pools: np.ndarray
) -> int:
    """Pool frames that fall faster than calcium can, or are missing; the first must be seen."""
    cost, joins = penalty * (1 - decay), np.zeros(len(y), np.uint8)
    for t in range(1, len(y)):  # apart from the next loop, or the compiler branches on it
        falls = y[t] - baseline - cost <= decay * (y[t - 1] - baseline - cost)
        joins[t] = falls | (y[t] != y[t])
    count, pool = 0, (0.0, 0.0, 0.0, 0.0)
    for t in range(len(y)):
        value, norm = (y[t] - baseline, 1.0) if y[t] == y[t] else (0.0, 0.0)
        value -= cost if t < len(y) - 1 else penalty
        pool, count = _joined(pool, (value, norm, decay, 1.0), 1.0 * joins[t]), count + 1 - joins[t]
        _put(pools, count - 1, pool)
    return count


@_kernel
def _sweep(pools: np.ndarray) -> int:
    """Merge the neighbours that conflict as they stand, in place; return how many are left."""
    count = 1
    pool = before = _get(pools, 0)
    for k in range(1, len(pools)):
        own = _get(pools, k)
        joins = _needs_negative_spike(before, own)
        pool, before, count = _joined(pool, own, 1.0 * joins), own, count + 1 - joins
        _put(pools, count - 1, pool)
    return count


@_kernel
def _settle(pools: np.ndarray) -> int:
    """Merge until no conflict is left, in place; return how many are left."""
    count = 0
    for k in range(len(pools)):
        pool = _get(pools, k)
        while count and _needs_negative_spike(_get(pools, count - 1), pool):
            count -= 1
            pool = _joined(_get(pools, count), pool, 1.0)
        _put(pools, count, pool)
        count += 1
    return count


@_kernel
def solve_ar1(
    y: np.ndarray,
    baseline: float,
    decay: float,
    penalty: float,
    calcium: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Minimise ``|y - baseline - calcium|^2 / 2 + penalty * sum(spikes)``; NaN has no say."""
    start = 0
    while start < len(y) and y[start] != y[start]:
        start += 1
    pools = np.empty((len(y), 4))
    count, before = _first_sweep(y[start:], baseline, decay, penalty, pools), len(y)
    while 0 < count < 0.6 * before:
        count, before = _sweep(pools[:count]), count
    spikes[:], left = 0.0, 0.0
    for pool in pools[: _settle(pools[:count])]:
        first = max(pool[TOTAL] / pool[NORM], 0.0)
        spikes[start] = max(first - left, 0.0)
        left, start = first * pool[FALL], start + int(pool[LENGTH])
    level = 0.0
    for t in range(len(y)):
        level = decay * level + (spikes[t] + _TINY)
        calcium[t] = level
