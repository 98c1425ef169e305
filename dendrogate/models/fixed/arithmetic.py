"""The few operations that the integer tick is made of."""

from typing import Any

import numpy as np

from dendrogate.models.machine.native import kernel

Whole = Any
"""An integer of any width. A narrow one lets a loop use more lanes of a vector."""


@kernel
def part(x: int, mantissa: int, shift: int) -> int:
    """``x * mantissa / 2**shift``, rounded away from 0."""
    product = x * mantissa
    return (product + (((1 << shift) - 1) if product > 0 else 0)) >> shift


@kernel
def clamp(x: Whole, lowest: Whole, highest: Whole) -> Whole:
    x = x if x > lowest else lowest
    return x if x < highest else highest


@kernel
def bits(r: np.uint64, first: int, stop: int) -> Whole:
    """``r[first:stop]``."""
    return (np.int64(r) >> first) & ((1 << (stop - first)) - 1)
