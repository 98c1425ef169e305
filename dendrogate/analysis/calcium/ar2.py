"""Exact non-negative deconvolution for an indicator with a rise and a decay.

A spike enters two stages in series: ``bound <- rise * bound + spike``, then
``calcium <- decay * calcium + bound``. The solver is an active-set method that adds and drops
spikes all along the trace at once. Because the state is two numbers, the least-squares amplitudes
of K spikes cost O(K), and about ten rounds reach the optimum whatever the length of the trace.
"""

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
_TINY = 1e-100  # added to decaying sums, to keep clear of slow subnormal numbers


@_kernel
def _match(
    y: np.ndarray, calcium: np.ndarray, decay: float, rise: float, penalty: float, gain: np.ndarray
) -> None:
    """How fast the objective falls as a spike grows in each frame."""
    slow = both = 0.0
    for t in range(len(y) - 1, -1, -1):
        slow = decay * slow + (y[t] - calcium[t] + _TINY if y[t] == y[t] else _TINY)
        both = rise * both + slow
        gain[t] = both - penalty


@_kernel
def convolve(spikes: np.ndarray, decay: float, rise: float, calcium: np.ndarray) -> None:
    """The calcium that follows from ``spikes``."""
    bound = level = 0.0
    for t in range(len(spikes)):
        bound = rise * bound + (spikes[t] + _TINY)
        level = decay * level + bound
        calcium[t] = level


@_kernel
def _overlaps(y: np.ndarray, decay: float, rise: float) -> np.ndarray:
    """Inner products, over the frames seen, of a spike at t with unit bound and unit calcium."""
    overlap = np.empty((len(y), 2))
    bb = bc = cc = 0.0
    for t in range(len(y) - 1, -1, -1):
        bb = rise * rise * (bb + 2 * bc + cc)
        bc = rise * decay * (bc + cc)
        cc = decay * decay * cc + (1.0 if y[t] == y[t] else _TINY)
        overlap[t, 0], overlap[t, 1] = bb + bc, bc + cc
    return overlap


@_kernel
def _transitions(frames: int, decay: float, rise: float) -> np.ndarray:
    """What a gap of each length does: bound to bound, bound to calcium, calcium to calcium."""
    longest = min(frames, int(60 / (1 - max(decay, rise))))
    table = np.zeros((longest + 2, 3))
    bb, bc, cc = 1.0, 0.0, 1.0
    for gap in range(longest + 1):
        table[gap, 0], table[gap, 1], table[gap, 2] = bb, bc, cc
        bb = bb * rise if bb > 1e-30 else 0.0
        bc, cc = decay * bc + bb, decay * cc
    return table


@_kernel
def _amplitudes(
    times: np.ndarray, target: np.ndarray, overlap: np.ndarray, transitions: np.ndarray
) -> np.ndarray:
    """The best amplitudes, of either sign, for spikes at ``times``: a rank-two LDL' solve."""
    size, factor = np.empty(len(times)), np.empty((len(times), 2))
    sum_bb = sum_bc = sum_cc = bound = level = 0.0
    last, longest = 0, len(transitions) - 1
    for k, t in enumerate(times):
        gap, last = min(t - last, longest), t
        bb, bc, cc = transitions[gap, 0], transitions[gap, 1], transitions[gap, 2]
        sum_cc = bc * bc * sum_bb + 2 * bc * cc * sum_bc + cc * cc * sum_cc
        sum_bc = bb * bc * sum_bb + bb * cc * sum_bc
        sum_bb = bb * bb * sum_bb
        bound, level = bb * bound, bc * bound + cc * level
        with_b, with_c = overlap[t, 0], overlap[t, 1]
        new_b, new_c = 1 - sum_bb * with_b - sum_bc * with_c, 1 - sum_bc * with_b - sum_cc * with_c
        pivot = with_b * new_b + with_c * new_c
        # Missing frames can leave a spike nothing of its own to explain: it then gets size 0.
        inverse = 1 / pivot if pivot > 1e-13 * (with_b + with_c) else 0.0
        size[k] = (target[t] - with_b * bound - with_c * level) * inverse
        factor[k, 0], factor[k, 1] = new_b * inverse, new_c * inverse
        sum_bb += new_b * factor[k, 0]
        sum_bc += new_b * factor[k, 1]
        sum_cc += new_c * factor[k, 1]
        bound, level = bound + new_b * size[k], level + new_c * size[k]
    bound = level = 0.0
    for k in range(len(times) - 1, -1, -1):
        gap, last = min(last - times[k], longest), times[k]
        bound = transitions[gap, 0] * bound + transitions[gap, 1] * level
        level = transitions[gap, 2] * level
        size[k] -= factor[k, 0] * bound + factor[k, 1] * level
        bound, level = bound + overlap[last, 0] * size[k], level + overlap[last, 1] * size[k]
    return size


@_kernel
def _drop_negative(times: np.ndarray, size: np.ndarray, spikes: np.ndarray) -> int:
    """Keep the spikes of positive size at the front of ``times``; return how many."""
    kept = 0
    for k, t in enumerate(times):
        spikes[t] = max(size[k], 0.0)
        times[kept] = t
        kept += size[k] > 0
    return kept


@_kernel
def _drop_first_to_vanish(times: np.ndarray, size: np.ndarray, spikes: np.ndarray) -> int:
    """Lawson and Hanson's step, which cannot cycle: go towards ``size`` until a spike is 0."""
    reach = np.full(len(times), 2.0)
    for k, t in enumerate(times):
        if size[k] <= 0:
            reach[k] = spikes[t] / (spikes[t] - size[k] + _TINY)
    step, kept = min(reach.min(), 1.0), 0
    for k, t in enumerate(times):
        stays = reach[k] > step
        spikes[t] = spikes[t] + step * (size[k] - spikes[t]) if stays else 0.0
        times[kept] = t
        kept += stays
    return kept


@_kernel
def solve_ar2(
    y: np.ndarray,
    decay: float,
    rise: float,
    penalty: float,
    calcium: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Minimise ``|y - calcium|^2 / 2 + penalty * sum(spikes)``, starting from ``spikes``.

    NaN frames have no say, and get no spikes: what happened in a gap is put just after it.
    """
    frames = len(y)
    overlap, transitions = _overlaps(y, decay, rise), _transitions(frames, decay, rise)
    target, gain = np.empty(frames), np.full(frames + 2, -np.inf)
    calcium[:] = 0.0
    _match(y, calcium, decay, rise, penalty, target)
    tolerance = 1e-11 * np.abs(target + penalty).max()
    times = np.empty(frames + 1, np.int64)
    careful, best, settled = False, -np.inf, -1
    while True:
        convolve(spikes, decay, rise, calcium)
        _match(y, calcium, decay, rise, penalty, gain[1:])
        for t in range(frames):
            gain[t + 1] = gain[t + 1] if y[t] == y[t] else -np.inf
        count = 0
        for t in range(frames):
            peak = (
                (gain[t + 1] > tolerance) & (gain[t + 1] >= gain[t]) & (gain[t + 1] > gain[t + 2])
            )
            times[count] = t
            count += (spikes[t] > 0) | peak
        if count == settled:
            return
        settled = count
        while count:
            size = _amplitudes(times[:count], target, overlap, transitions)
            if careful:
                settled = _drop_first_to_vanish(times[:count], size, spikes)
            else:
                settled = _drop_negative(times[:count], size, spikes)
            if settled == count:
                break
            count = settled
        explained = 0.0
        for t in times[:settled]:
            explained += spikes[t] * target[t]
        if explained <= best and careful:  # nothing is left but rounding error
            convolve(spikes, decay, rise, calcium)
            return
        careful, best = careful or explained <= best, explained
