"""Digital weights as the analog side holds them: a sign and a magnitude."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.mapping import MappedNetwork

Key = int | tuple[str, str]
"""A set of weights: a connection's number, or a population and one of its compartments."""


def held(codes: ArrayLike, bits: int) -> NDArray[np.int64]:
    """Two's complement codes as a sign and ``bits`` magnitude bits can hold them.

    The most negative code has no such form, and becomes one step weaker.
    """
    return np.maximum(np.asarray(codes, np.int64), 1 - (1 << bits))


def stored_codes(mapped: MappedNetwork) -> dict[Key, NDArray[np.int16]]:
    """The code of every synapse on a soma and of every weighted compartment."""
    codes: dict[Key, NDArray[np.int16]] = {i: mapped.weights[i] for i in mapped.weights}
    for name, group in mapped.populations.items():
        codes |= {(name, label): value for label, value in group.compartment_weights.items()}
    return codes


def count_unheld(mapped: MappedNetwork) -> int:
    """The number of weights at the most negative code."""
    lowest = -(1 << (mapped.weight_bits - 1))
    return sum(int(np.count_nonzero(codes == lowest)) for codes in stored_codes(mapped).values())


def learns(mapped: MappedNetwork, key: Key) -> bool:
    if isinstance(key, int):
        return mapped.network.connections[key].plasticity is not None
    return mapped.populations[key[0]].cell.compartments[key[1]].plasticity is not None


def with_codes(mapped: MappedNetwork, codes: Mapping[Key, NDArray[np.int16]]) -> MappedNetwork:
    """The same network and formats, starting from other weights."""
    populations = {
        name: replace(
            group, compartment_weights={c: codes[name, c] for c in group.compartment_weights}
        )
        for name, group in mapped.populations.items()
    }
    return replace(mapped, weights={i: codes[i] for i in mapped.weights}, populations=populations)


def frozen(mapped: MappedNetwork) -> MappedNetwork:
    """The same network and formats, with a learning rate of zero."""
    populations = dict(mapped.populations)
    for name, group in populations.items():
        if rule := group.learning:
            still = rule.eta._replace(mantissa=0 * rule.eta.mantissa)
            populations[name] = replace(group, learning=replace(rule, eta=still))
    return replace(mapped, populations=populations)
