"""Spikes to event words and back, for whoever talks to an engine."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.hdl.link.interface import LINES_PER_WORD, Words

LAST = np.uint32(1 << 31)
_WORD_BITS = 15


def encode(ticks: ArrayLike, lines: ArrayLike, count: int) -> Words:
    """The events of ``count`` ticks in which ``lines[i]`` is high in tick ``ticks[i]``."""
    ticks, lines = np.asarray(ticks, np.int64), np.asarray(lines, np.int64)
    silent = np.flatnonzero(np.bincount(ticks, minlength=count) == 0)
    keys = np.concatenate([ticks << _WORD_BITS | lines // LINES_PER_WORD, silent << _WORD_BITS])
    masks = np.concatenate([1 << lines % LINES_PER_WORD, np.zeros_like(silent)])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    keys, masks = keys[first], np.bitwise_or.reduceat(masks[order], first)
    last = np.diff(keys >> _WORD_BITS, append=count) != 0
    word = keys & (1 << _WORD_BITS) - 1
    return (masks | word << LINES_PER_WORD | last * int(LAST)).astype(np.uint32)


def decode(events: Words) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tick and the line of each spike in ``events``, in the order of the stream."""
    last = events >= LAST
    ticks = np.cumsum(last) - last
    masks = events.astype("<u2").view(np.uint8)
    event, bit = np.divmod(np.flatnonzero(np.unpackbits(masks, bitorder="little")), LINES_PER_WORD)
    word = ((events & ~LAST) >> LINES_PER_WORD).astype(np.int64)
    return ticks[event], word[event] * LINES_PER_WORD + bit
