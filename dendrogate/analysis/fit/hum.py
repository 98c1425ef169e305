"""Finds and subtracts mains hum, of which a few tenths of a millivolt would shorten tau."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dendrogate.analysis.fit.trace import Trace
from dendrogate.models.cir import Floats

_LINES_HZ = (50, 60, 100, 120, 150, 180)
_NEIGHBOURS = np.array([-3, -2, 2, 3])
_BLOCK_MS, _SHORTEST_MS = 1000.0, 100.0
_ENOUGH_BLOCKS = 256


def without_hum(trace: Trace) -> Trace:
    """Each line that stands above the spectrum beside it is brought down to that level.

    Amplitude and phase are fitted anew for each second of each sweep, as the mains wander.
    """
    ends = np.r_[trace.sweep_starts[1:], len(trace.kept)]
    size = min(trace.samples(_BLOCK_MS), int(np.median(ends - trace.sweep_starts)) - 1)
    blocks = [
        slice(first, min(first + size, end))
        for start, end in zip(trace.sweep_starts, ends, strict=True)
        for first in range(start, end, max(size, 1))
        if trace.kept[first : min(first + size, end)].sum() * trace.step_ms >= _SHORTEST_MS
    ]
    surveyed = blocks[:: 1 + len(blocks) // _ENOUGH_BLOCKS]
    lines = np.array([hz for hz in _LINES_HZ if hz * trace.step_ms < 450])
    if not len(lines) or not blocks:
        return trace
    beside = lines[:, None] + np.r_[0, _NEIGHBOURS] * 1000 / (size * trace.step_ms)
    power = np.array(
        [
            np.mean([np.abs(_amplitudes(trace, block, waves)) ** 2 for block in surveyed], axis=0)
            for waves in (_waves(hz, size, trace.step_ms) for hz in beside)
        ]
    )
    line, floor = power[:, 0], power[:, 1:].mean(axis=1)
    heard = line > floor * (1.5 + 12 / np.sqrt(len(surveyed))) + 1e-12
    if not heard.any():
        return trace
    waves, share = _waves(lines[heard], size, trace.step_ms), 1 - np.sqrt(floor / line)[heard]
    v = trace.recorded_mv.copy()
    for block in blocks:
        v[block] -= (waves[: len(v[block])] @ (share * _amplitudes(trace, block, waves))).real
    found = zip(lines[heard].tolist(), np.sqrt((line - floor)[heard]).tolist(), strict=True)
    return replace(trace, recorded_mv=v, hum_mv=dict(found))


def _waves(hz: Floats, size: int, step_ms: float) -> NDArray[np.complex128]:
    return np.exp(2j * np.pi * np.outer(np.arange(size) * step_ms / 1000, hz))


def _amplitudes(trace: Trace, block: slice, waves: NDArray[np.complex128]) -> NDArray:
    v, kept = trace.recorded_mv[block], trace.kept[block]
    centred = np.where(kept, v - v[kept].mean(), 0)
    return 2 * (centred @ waves[: len(v)].view(float)).view(complex).conj() / kept.sum()
