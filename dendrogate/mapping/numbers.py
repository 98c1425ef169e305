"""The kinds of integer code: rounded values, factors and probabilities."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError

Codes: TypeAlias = NDArray[np.int64]
"""One code for a whole group (length 1), or one for each of its members."""

CHANCE_BITS = 32
DECAY_SHIFTS = range(15, 36, 4)


class Factor(NamedTuple):
    """The number ``mantissa / 2**shift``."""

    mantissa: Codes
    shift: Codes

    @property
    def value(self) -> NDArray[np.float64]:
        return np.ldexp(self.mantissa.astype(float), -self.shift)


def nearest(value: ArrayLike) -> Codes:
    return np.array(np.rint(value), np.int64, ndmin=1)


def ceiling(value: ArrayLike) -> Codes:
    """The least code that is not below ``value``, allowing for float error."""
    return nearest(np.ceil(np.asarray(value) - 1e-6))


def power_above(value: float) -> float:
    """The least power of two that is not below ``value``."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(1.0, exponent - (fraction == 0.5))


def power_below(value: float) -> float:
    """The greatest power of two that is not above ``value``."""
    return math.ldexp(0.5, math.frexp(value)[1])


def factor(value: ArrayLike, most: int, shifts: range) -> Factor:
    """``value`` with the largest of ``shifts`` that keeps its mantissa within ``most``."""
    value = np.array(value, float, ndmin=1)
    shift = np.full(value.shape, shifts[0], np.int64)
    for larger in shifts[1:]:
        shift[(value > 0) & (np.rint(np.ldexp(value, larger)) <= most)] = larger
    return Factor(nearest(np.ldexp(value, shift)), shift)


def lost_per_tick(tau_ms: ArrayLike, tick_ms: float) -> NDArray[np.float64]:
    """The share of a quantity with time constant ``tau_ms`` that goes in one tick."""
    return -np.expm1(-tick_ms / np.array(tau_ms, float, ndmin=1))


def decay(tau_ms: ArrayLike, tick_ms: float) -> Factor:
    """`lost_per_tick` with a mantissa of at most 2**15."""
    return factor(lost_per_tick(tau_ms, tick_ms), 1 << 15, DECAY_SHIFTS)


def time_constant_ms(lost: Factor, tick_ms: float) -> NDArray[np.float64]:
    """The time constant that a decay really has."""
    with np.errstate(divide="ignore"):
        return np.abs(tick_ms / np.log1p(-lost.value))


def chance(key: str, rate_hz: Any, tick_ms: float, *, exact: bool = True) -> Codes:
    """The bound that 32 random bits fall below with probability rate x tick.

    It has 14 significant bits, which keeps a comparison with a constant small. With ``exact``, a
    rate too low to come within 0.5% is refused.
    """
    wanted = np.minimum(np.array(rate_hz, float, ndmin=1) * tick_ms / 1000, 1) * 2.0**CHANCE_BITS
    fraction, exponent = np.frexp(wanted)
    codes = nearest(np.ldexp(np.rint(fraction * 2**14), exponent - 14))
    if exact and np.any(np.abs(codes - wanted) > 0.005 * wanted):
        least_hz = 100 * 2.0**-CHANCE_BITS * 1000 / tick_ms
        raise InputError(
            f"{key} is too low for the hardware's 32-bit draws at a tick of {tick_ms:g} ms; give "
            f"0, or {least_hz:.2g} Hz or more, or use a longer tick"
        )
    return codes
