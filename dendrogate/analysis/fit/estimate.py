"""A number with its 95% interval, and the block jackknife that gives most of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLOCKS = 32
_STUDENT_95 = 2.04


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4g} ({self.low:.4g} to {self.high:.4g})"


def standard_error(replicates: NDArray) -> float:
    """Of a value whose replicates are: from all the data, then from all but each block."""
    return float(np.sqrt((BLOCKS - 1) * np.var(replicates[1:])))


def jackknife(replicates: NDArray, *, positive: bool = False) -> Estimate:
    """The value with its interval, which for a ``positive`` one is symmetric in the logarithm."""
    value, reach = float(replicates[0]), _STUDENT_95 * standard_error(replicates)
    if positive and value > 0:
        factor = float(np.exp(min(reach / value, 50)))
        return Estimate(value, value / factor, value * factor)
    return Estimate(value, value - reach, value + reach)
