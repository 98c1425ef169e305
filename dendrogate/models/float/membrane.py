"""The free membrane over one tick, solved exactly. With r = 1 / tau and the level m:

dV = (m - V) r dt + sqrt(r sigma2 (V - floor)) dW + jumps     CIR
dV = (m - V) r dt + sqrt(r sigma2) dW + jumps                 OU
"""

import math
from typing import NamedTuple

from dendrogate.models.float.draws import exponential, noncentral_chi_square, normal
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Floats, Words, after, count

NOISES = (None, "ou", "cir")
_OU, _CIR = 1, 2


class Signal(NamedTuple):
    """A value for each tick of the block and each neuron."""

    values: Floats
    by_tick: int
    by_neuron: int


class Jumps(NamedTuple):
    """``hazard`` is how much of the integral of the rate is still to pass before the next jump."""

    rate_per_tick: list[Signal]
    size_mv: Floats
    exponential: bool
    hazard: Floats
    stream: Words


class Membrane(NamedTuple):
    """``decay`` is exp(-tick / tau), and ``level_mv`` is rest plus bias."""

    level_mv: Floats
    decay: Floats
    floor_mv: Floats
    noise: int
    sigma2: Floats
    stream: Words
    stimulus_mv: list[Signal]
    jumps: list[Jumps]


@kernel
def _at(signal: Signal, step: int, i: int) -> float:
    return signal.values[step * signal.by_tick + i * signal.by_neuron]


@kernel
def _diffuse(
    noise: int, stream: Words, v: float, level: float, decay: float, sigma2: float, floor: float
) -> float:
    """V after a time in which its distance from the level shrinks by ``decay``, on average."""
    scale = sigma2 * (1 - decay) / 4
    if noise == _CIR and scale > 0:
        freedom, centre = 4 * max(level - floor, 0.0) / sigma2, max(v - floor, 0.0) * decay / scale
        return floor + scale * noncentral_chi_square(stream, freedom, centre)
    mean = level + (v - level) * decay
    if noise == _OU:
        return mean + math.sqrt(sigma2 * (1 - decay * decay) / 2) * normal(stream)
    return mean


@kernel
def _diffuse_with_jumps(m: Membrane, i: int, step: int, v: float, level: float) -> float:
    """The tick is cut at each jump, so that any number of them fall at their own times."""
    jumps, left = m.jumps[0], 1.0
    rate, stream = _at(jumps.rate_per_tick[0], step, i), after(jumps.stream, i)
    while True:
        jumping = jumps.hazard[i] < rate * left
        span = jumps.hazard[i] / rate if jumping else left
        decay = m.decay[i] if span == 1 else m.decay[i] ** span
        v = _diffuse(m.noise, after(m.stream, i), v, level, decay, m.sigma2[i], m.floor_mv[i])
        if not jumping:
            jumps.hazard[i] -= rate * left
            return v
        v += jumps.size_mv[i] * (exponential(stream) if jumps.exponential else 1.0)
        jumps.hazard[i] = exponential(stream)
        left -= span


@kernel
def relax(m: Membrane, size: int, step: int, v_mv: Floats, free_mv: Floats) -> None:
    """Put in ``free_mv`` where V goes in the block's ``step``-th tick, before any drive."""
    if not (m.noise or count(m.stimulus_mv) or count(m.jumps)):
        for i in range(size):
            free_mv[i] = m.level_mv[i] + (v_mv[i] - m.level_mv[i]) * m.decay[i]
        return
    for i in range(size):
        level = m.level_mv[i] + (_at(m.stimulus_mv[0], step, i) if count(m.stimulus_mv) else 0.0)
        if count(m.jumps):
            free_mv[i] = _diffuse_with_jumps(m, i, step, v_mv[i], level)
        else:
            free_mv[i] = _diffuse(
                m.noise, after(m.stream, i), v_mv[i], level, m.decay[i], m.sigma2[i], m.floor_mv[i]
            )
