"""Waveforms as tables that the hardware steps through."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.mapping.numbers import Codes
from dendrogate.network import Array, Bell, Periodic, Table, Waveform, limits

_ROWS = 1024
_TOLERANCE = 1 / 256
_DENOMINATOR = 1 << 24


@dataclass(frozen=True)
class Wave:
    """Tick t reads row ``(max(t - start, 0) * pace + phase) // period`` of ``codes``.

    Past the last row, it wraps round with ``repeat`` and stays there without. ``codes`` has one
    column, or one for each neuron.
    """

    codes: NDArray[np.int64]
    start: int
    pace: int
    phase: int
    period: int
    repeat: bool

    def rows(self, ticks: NDArray[np.int64]) -> NDArray[np.int64]:
        row = (np.maximum(ticks - self.start, 0) * self.pace + self.phase) // self.period
        return row % len(self.codes) if self.repeat else np.minimum(row, len(self.codes) - 1)


def tabulate(waveform: Waveform, tick_ms: float, encode: Callable[[Any], Codes]) -> Wave:
    """A table that follows ``waveform`` to about 1/256 of its swing."""
    start, repeat = 0, getattr(waveform, "repeat", True)
    if isinstance(waveform, Array):
        samples, row_ms = np.asarray(waveform.values), waveform.step_ms
        if not repeat:
            samples = np.concatenate([samples, np.zeros_like(samples[:1])])
    elif isinstance(waveform, Periodic):
        row_ms = waveform.period_ms / _ROWS
        samples = waveform((np.arange(_ROWS) + 0.5) * row_ms)
    else:
        if isinstance(waveform, Bell):
            repeat, reach_ms = False, 5 * waveform.width_ms
            first_ms, last_ms = waveform.centre_ms - reach_ms, waveform.centre_ms + reach_ms
        else:
            assert isinstance(waveform, Table)
            first_ms, last_ms = np.asarray(waveform.times_ms, float)[[0, -1]]
        start = 0 if repeat else max(0, math.floor(first_ms / tick_ms) - 1)
        samples, row_ms = _sample(waveform, start * tick_ms, last_ms, tick_ms, repeat)
    rows_per_tick = Fraction(tick_ms / row_ms).limit_denominator(_DENOMINATOR)
    if not 1 / _DENOMINATOR <= rows_per_tick <= (len(samples) / 2 if repeat else _ROWS):
        slow = rows_per_tick < 1
        raise InputError(
            f"the waveform changes too {'slowly' if slow else 'fast'} for a tick of {tick_ms:g} "
            f"ms; use a {'longer' if slow else 'shorter'} tick"
        )
    pace, period = rows_per_tick.as_integer_ratio()
    return Wave(encode(samples).reshape(len(samples), -1), start, pace, pace // 2, period, repeat)


def _sample(
    waveform: Waveform, first_ms: float, last_ms: float, tick_ms: float, repeat: bool
) -> tuple[NDArray[np.float64], float]:
    """Samples from ``first_ms`` to ``last_ms``, as far apart as will do, and their spacing."""
    span = max(1, math.ceil((last_ms - first_ms) / tick_ms - 1e-9))
    if span > limits.WAVEFORM_VALUES:
        raise InputError(
            f"the waveform lasts {span:,} ticks, past the limit of {limits.WAVEFORM_VALUES:,}; "
            'use shape = "array" with a longer step_ms'
        )
    fine_ms = last_ms / span if repeat else tick_ms
    fine = waveform(first_ms + (np.arange(span) + 0.5) * fine_ms)
    allowed = _TOLERANCE * float(np.ptp(waveform.bounds))
    holds = {m * 10**e for m in (1, 2, 5) for e in range(7)} | {2**e for e in range(20)}
    rows, hold = fine, 1
    for hold in sorted((h for h in holds if h == 1 or span / h >= _ROWS / 8), reverse=True):
        if repeat and span % hold:
            continue
        blocks = np.pad(fine, (0, -span % hold), mode="edge").reshape(-1, hold)
        rows = blocks.mean(axis=1)
        if np.abs(blocks - rows[:, None]).max() <= allowed:
            break
    if not repeat:
        rows = np.append(rows, waveform(math.inf))
    return rows, hold * fine_ms
