"""Checks of the numbers and arrays that the analyses are given."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.errors import InputError


def positive(name: str, value: float, *, or_zero: bool = False) -> float:
    """``value`` as a finite float above zero, or from zero up."""
    if not math.isfinite(value) or value < 0 or (value == 0 and not or_zero):
        raise InputError(f"{name} must be {'0 or more' if or_zero else 'above 0'}, not {value}")
    return float(value)


def real_array(
    name: str, given: ArrayLike, layout: str, dimensions: tuple[int, ...], *, gaps: bool = False
) -> np.ndarray:
    """``given`` as floats, copied only if need be; NaN marks a missing value where ``gaps``."""
    array = np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else np.asarray(given)  # type: ignore[union-attr]
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    if array.ndim not in dimensions or array.size == 0:
        raise InputError(f"{name} must be {layout}, not an array of shape {array.shape}")
    if array.dtype not in (np.float32, np.float64):
        array = array.astype(np.result_type(array.dtype, np.float32).type)
    if (bad := np.isinf(array) if gaps else ~np.isfinite(array)).any():
        place = tuple(map(int, np.unravel_index(bad.argmax(), array.shape)))
        fix = "write NaN for a missing value" if gaps else "fill it in or leave its row out"
        raise InputError(f"{name} has {array[place]} at {list(place)}; {fix}")
    return array
