"""Counter-based random numbers, in integer arithmetic that no NumPy release can change."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike, NDArray


def key(seed: int, purpose: str) -> np.uint64:
    """The key of all draws made for one ``purpose`` under one ``seed``."""
    digest = hashlib.sha256(f"{int(seed)}/{purpose}".encode()).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


def draw(key: np.uint64, counters: ArrayLike) -> NDArray[np.uint64]:
    """64 random bits for each counter (the SplitMix64 function), distinct for distinct counters."""
    x = np.array(counters, np.uint64, ndmin=1)
    x *= np.uint64(0x9E3779B97F4A7C15)
    x += key
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(31)
    return x


def uniform(key: np.uint64, counters: ArrayLike) -> NDArray[np.float64]:
    """A number in [0, 1) for each counter."""
    return np.multiply((draw(key, counters) >> np.uint64(11)).view(np.int64), 2.0**-53)
