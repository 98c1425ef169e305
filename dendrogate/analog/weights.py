"""Digital weights as the analog side holds them: a sign and a magnitude."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.mapping import MappedNetwork


def held(codes: ArrayLike, bits: int) -> NDArray[np.int64]:
    """Two's complement codes as a sign and ``bits`` magnitude bits can hold them.

    The most negative code has no such form and becomes one step weaker; `count_unheld` counts those.
    """
    return np.maximum(np.asarray(codes, np.int64), 1 - (1 << bits))


def all_codes(mapped: MappedNetwork) -> NDArray[np.int16]:
    """The code of every synapse on a soma and of every weighted compartment."""
    parts = [np.empty(0, np.int16), *mapped.weights.values()]
    for population in mapped.populations.values():
        parts += population.compartment_weights.values()
    return np.concatenate(parts)


def count_unheld(mapped: MappedNetwork) -> int:
    return int(np.count_nonzero(all_codes(mapped) == -(1 << (mapped.weight_bits - 1))))
