"""Codes and tables for membrane noise and jumps."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import located
from dendrogate.mapping.numbers import Codes, Factor, chance, factor, lost_per_tick, nearest
from dendrogate.mapping.waves import Wave, tabulate
from dendrogate.network import Soma, Waveform

UNIFORM_BITS = 12
POSITION_BITS = 17
ROOT_ONE = (1 << 15) - 1
NOISE_SHIFTS = range(1, 34, 4)
JUMP_UNIT = 1 << 16
JUMP_SHIFTS = range(0, 29, 4)


@dataclass(frozen=True)
class NoiseCodes:
    cir: bool
    gain: Factor


@dataclass(frozen=True)
class JumpCodes:
    chance: Codes | Wave
    size: Factor
    exponential: bool


@cache
def root_table() -> NDArray[np.int64]:
    """The square root at the middle of each of 256 bins in four ranges, each an eighth of the next.

    Row ``256 * r + b`` serves the positions p below ``256 << 3 * r`` with ``p >> 3 * r == b``.
    """
    middle = (2 * np.arange(256) + 1) << (3 * np.arange(4))[:, None]
    return np.sqrt(middle.ravel() * 4096.0).astype(np.int64)


@cache
def jump_table() -> NDArray[np.int64]:
    """The mean of each of 256 equally likely slices of an exponential law with mean `JUMP_UNIT`."""
    above = np.arange(256, 0, -1) / 256
    tail = np.append(above * (1 - np.log(above)), 0)
    return nearest(-np.diff(tail) * 256 * JUMP_UNIT / 16) * 16


def level_mv(soma: Soma, tick_ms: float, stimulus_mv: float) -> NDArray[np.float64]:
    """Where a membrane settles, without synaptic input or jumps."""
    steady = soma.value("drive_mv") / np.maximum(lost_per_tick(soma.tau_ms, tick_ms), 1e-12)
    if soma.synapse_tau_ms is not None:
        steady = steady / lost_per_tick(soma.synapse_tau_ms, tick_ms)
    return soma.value("rest_mv") + soma.value("bias_mv") + stimulus_mv + steady


def height_mv(soma: Soma, tick_ms: float, stimulus_mv: float) -> NDArray[np.float64]:
    """How far that is above the floor."""
    return np.maximum(level_mv(soma, tick_ms, stimulus_mv) - soma.value("floor_mv"), 0)


def spread_mv(soma: Soma, tick_ms: float, stimulus_mv: float) -> NDArray[np.float64]:
    """The standard deviation of the stationary law."""
    scale = height_mv(soma, tick_ms, stimulus_mv) if soma.noise == "cir" else 1.0
    return np.sqrt(scale * soma.value("sigma2") / 2)


def map_noise(soma: Soma, tick_ms: float, step_mv: float, v_bits: int) -> NoiseCodes | None:
    """Noise of variance sigma2 X (1 - decay**2) / 2, which makes the stationary variance exact."""
    if soma.noise is None:
        return None
    variance = soma.value("sigma2") * lost_per_tick(soma.value("tau_ms") / 2, tick_ms) / 2
    if soma.noise == "cir":
        per_root = np.sqrt(variance * step_mv * 2.0 ** (v_bits - 1)) / 2**15
    else:
        per_root = np.sqrt(variance) / ROOT_ONE
    gain = per_root / step_mv * np.sqrt(3)
    return NoiseCodes(soma.noise == "cir", factor(gain, (1 << 15) - 1, NOISE_SHIFTS))


def map_jumps(soma: Soma, tick_ms: float, step_mv: float) -> JumpCodes | None:
    """At most one jump a tick, made smaller by what it would lose before the tick's end."""
    rate = soma.jump_rate_hz
    if rate is None:
        return None
    highest_hz = soma.bounds("jump_rate_hz")[1]
    if isinstance(rate, Waveform):
        chance("jump_rate_hz", highest_hz, tick_ms)
        with located("jump_rate_hz"):
            bound = tabulate(rate, tick_ms, lambda hz: chance("", hz, tick_ms, exact=False))
    else:
        bound = chance("jump_rate_hz", rate, tick_ms)
    ratio = np.maximum(tick_ms / soma.value("tau_ms"), 1e-12)
    size = soma.value("jump_mv") * -np.expm1(-ratio) / ratio / step_mv / JUMP_UNIT
    exponential = soma.jump_sizes == "exponential"
    return JumpCodes(bound, factor(size, (1 << 15) - 1, JUMP_SHIFTS), exponential)
