"""Membrane and firing. Each step is one pass over a tile of neurons, which compiles to vectors.

A name that ends in ``_m`` or ``_s`` is the mantissa or the shift of a factor.
"""

from typing import NamedTuple

import numpy as np

from dendrogate.models.fixed.arithmetic import bits, clamp, part
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.sources import xorshift
from dendrogate.models.machine.structs import Bytes, Int32s, Int64s, Words, after, count

FIRINGS = ("none", "poisson", "reset", "pulse")
_POISSON, _RESET, _PULSE = 1, 2, 3


class Wave(NamedTuple):
    codes: Int64s
    by_tick: int
    by_neuron: int


class Current(NamedTuple):
    current: Int32s
    synapse_m: Int32s
    synapse_s: Int32s


class Noise(NamedTuple):
    cir: bool
    gain_m: Int32s
    gain_s: Int32s


class Jumps(NamedTuple):
    stream: Words
    chance: list[Wave]
    size_m: Int32s
    size_s: Int32s
    units: Int64s


class Soma(NamedTuple):
    """A tile of neurons. ``drive`` gathers the tick's input, starting from ``steady``."""

    size: int
    v_bits: int
    firing: int
    subtract: bool
    has_floor: bool
    v: Int32s
    busy: Int32s
    high: Bytes
    drive: Int32s
    stream: Words
    steady: Int32s
    level: Int32s
    rest: Int32s
    floor: Int32s
    threshold: Int32s
    release: Int32s
    reset: Int32s
    refractory: Int32s
    chance: Int64s
    leak_m: Int32s
    leak_s: Int32s
    fall_m: Int32s
    fall_s: Int32s
    stimulus: list[Wave]
    current: list[Current]
    noise: list[Noise]
    jumps: list[Jumps]


@kernel
def _filter(c: Current, drive: Int32s, size: int) -> None:
    for i in range(size):
        c.current[i] += drive[i] - part(c.current[i], c.synapse_m[i], c.synapse_s[i])
        drive[i] = c.current[i]


@kernel
def _leak(s: Soma, step: int, total: Int64s) -> None:
    if count(s.stimulus):
        wave = s.stimulus[0]
        stimulus = after(wave.codes, step * wave.by_tick)
        for i in range(s.size):
            gap = s.level[i] + stimulus[i * wave.by_neuron] - s.v[i]
            total[i] = s.v[i] + part(gap, s.leak_m[i], s.leak_s[i]) + s.drive[i]
            s.drive[i] = s.steady[i]
    else:
        for i in range(s.size):
            total[i] = s.v[i] + part(s.level[i] - s.v[i], s.leak_m[i], s.leak_s[i]) + s.drive[i]
            s.drive[i] = s.steady[i]


@kernel
def _roots(s: Soma, roots: Int32s) -> None:
    """In single precision, which fills a vector with twice the lanes of the integer form.

    It is exact: a position has 17 bits, and the root of none of the 1,024 bins lies close enough
    below a whole number to round up to it.
    """
    single = np.float32
    kept = np.int32(-1 << max(s.v_bits - 18, 0))
    scale = single((1 << 17) / (1 << (s.v_bits - 1)))
    for i in range(s.size):
        p = single(np.int32(max(s.v[i], np.int32(0)) & kept)) * scale
        width = single(1) if p < single(1 << 8) else single(8)
        width = width if p < single(1 << 11) else single(64)
        width = width if p < single(1 << 14) else single(512)
        middle = (np.floor(p / width) + single(0.5)) * width
        roots[i] = np.int32(np.sqrt(middle * single(1 << 13)))


@kernel
def _add_noise(s: Soma, noise: Noise, total: Int64s, roots: Int32s) -> None:
    if noise.cir:
        _roots(s, roots)
    for i in range(s.size):
        z = 2 * bits(s.stream[i], 20, 32) - 4095
        a = (z * noise.gain_m[i] >> 12) | 1
        root = roots[i] if noise.cir else 32767
        step = ((a * root >> (noise.gain_s[i] - 1)) + 1) >> 1
        total[i] += step if noise.gain_m[i] else 0


@kernel
def _add_jumps(jumps: Jumps, size: int, step: int, total: Int64s) -> None:
    wave = jumps.chance[0]
    chance = after(wave.codes, step * wave.by_tick)
    for i in range(size):
        r = jumps.stream[i]
        if bits(r, 32, 64) < chance[i * wave.by_neuron]:
            total[i] += jumps.size_m[i] * jumps.units[bits(r, 24, 32)] >> jumps.size_s[i]


@kernel
def _limit(s: Soma, total: Int64s) -> int:
    """Clamp the sums, and count those of free neurons that left the range of V."""
    top, saturations = (1 << (s.v_bits - 1)) - 1, 0
    for i in range(s.size):
        outside = (total[i] > top) | ((total[i] < s.floor[i]) & (s.has_floor == 0))
        saturations += outside & (s.busy[i] == 0)
        total[i] = clamp(total[i], s.floor[i], top)
    return saturations


@kernel
def _fire_pulse(s: Soma, total: Int64s) -> None:
    for i in range(s.size):
        busy, v, release, threshold = s.busy[i], s.v[i], s.release[i], s.threshold[i]
        fallen, summed = v + part(s.rest[i] - v, s.fall_m[i], s.fall_s[i]), total[i]
        high = fallen >= release if busy else summed >= threshold
        s.v[i] = fallen if busy else summed
        s.busy[i] = s.high[i] = high


@kernel
def _fire_reset(s: Soma, total: Int64s) -> None:
    for i in range(s.size):
        busy, v, reset, refractory = s.busy[i], s.v[i], s.reset[i], s.refractory[i]
        summed = np.int32(total[i])
        high = (busy == 0) & (summed >= s.threshold[i])
        after_spike = np.int32(summed - reset) if s.subtract else reset
        s.v[i] = v if busy else after_spike if high else summed
        s.busy[i] = np.int32(busy - 1) if busy else refractory if high else np.int32(0)
        s.high[i] = high


@kernel
def _fire_poisson(s: Soma, total: Int64s) -> None:
    for i in range(s.size):
        s.high[i] = (total[i] >= s.threshold[i]) & (bits(s.stream[i], 32, 64) < s.chance[i])
        s.v[i] = total[i]


@kernel
def _step_streams(stream: Words, size: int) -> None:
    for i in range(size):
        stream[i] = xorshift(stream[i])


@kernel
def update(s: Soma, step: int, total: Int64s, roots: Int32s) -> int:
    """The ``step``-th tick of a block; returns the saturations. The arrays are scratch space."""
    if count(s.current):
        _filter(s.current[0], s.drive, s.size)
    _leak(s, step, total)
    if count(s.noise):
        _add_noise(s, s.noise[0], total, roots)
    if count(s.jumps):
        _add_jumps(s.jumps[0], s.size, step, total)
        _step_streams(s.jumps[0].stream, s.size)
    saturations = _limit(s, total)
    if s.firing == _PULSE:
        _fire_pulse(s, total)
    elif s.firing == _RESET:
        _fire_reset(s, total)
    else:
        _fire_poisson(s, total)  # with firing = "none", the chance is 0
    if count(s.noise) or s.firing == _POISSON:
        _step_streams(s.stream, s.size)
    return saturations
