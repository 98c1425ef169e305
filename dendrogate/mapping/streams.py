"""The first state of every random stream. The states then step once in each tick (xorshift64)."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dendrogate import randomness

XORSHIFT = (13, 7, 17)
"""Marsaglia's shifts: left, right, left."""


def first_states(
    seed: int, purpose: Literal["input", "membrane", "jumps", "learning"], first: int, count: int
) -> NDArray[np.uint64]:
    """The states of ``count`` streams from number ``first`` on; never 0, where xorshift sticks."""
    states = randomness.draw(randomness.key(seed, purpose), np.arange(first, first + count))
    return np.maximum(states, np.uint64(1))
