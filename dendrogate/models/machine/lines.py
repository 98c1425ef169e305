"""The recent past of every line, as a ring of rows of bits. Each group starts a new word."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrogate.models.machine.native import entry, kernel
from dendrogate.models.machine.structs import (
    Bytes,
    Int32s,
    Int64s,
    after,
    as_bits,
    lowest_bit,
    ones,
    zeros,
)
from dendrogate.network import Network, Spikes

SPARE = 4


class Ring(NamedTuple):
    bits: Int64s
    depth: int
    words: int


@kernel
def row(ring: Ring, tick: int) -> Int64s:
    """The lines in ``tick``. Before tick 0 they were low."""
    return after(ring.bits, tick % ring.depth * ring.words)


@kernel
def store(high: Bytes, size: int, words: Int64s) -> None:
    for word in range((size + 63) >> 6):
        words[word] = as_bits(after(high, 64 * word))


@kernel
def _list_bits(bits: int, first: int, found: Int32s) -> int:
    """Several at a time, which spares mispredicted branches but writes up to `SPARE` too many."""
    total, done = ones(bits), 0
    while True:
        for i in range(done, done + SPARE):
            found[i] = first + lowest_bit(bits)
            bits &= bits - 1
        done += SPARE
        if done >= total:
            return total


@kernel
def list_high(words: Int64s, size: int, found: Int32s) -> int:
    """Put the numbers of the high lines among ``size`` in ``found``; return how many there are."""
    total = 0
    for word in range((size + 63) >> 6):
        total += _list_bits(words[word], 64 * word, after(found, total))
    return total


@entry
def _count_events(rows: Int64s, ticks: int, stride: int, words: int) -> int:
    total = 0
    for t in range(ticks):
        for word in range(words):
            total += ones(rows[t * stride + word])
    return total


@entry
def _list_events(
    rows: Int64s,
    ticks: int,
    stride: int,
    words: int,
    first_tick: int,
    first_line: Int32s,
    tick: Int64s,
    line: Int32s,
) -> int:
    total = 0
    for t in range(ticks):
        before = total
        for word in range(words):
            total += _list_bits(rows[t * stride + word], first_line[word], after(line, total))
        for i in range(before, total):
            tick[i] = first_tick + t
    return total


class Lines:
    """The ring of a network, ``depth`` ticks deep."""

    def __init__(self, network: Network, depth: int) -> None:
        self._first_line = np.concatenate(
            [
                np.int32(network.first_line[name]) + np.arange(0, size, 64, dtype=np.int32)
                for name, size in network.sizes.items()
            ]
        )
        starts = np.searchsorted(self._first_line, list(network.first_line.values()))
        self.first_word: dict[str, int] = dict(zip(network.sizes, starts.tolist(), strict=True))
        words = len(self._first_line)
        self.ring = Ring(zeros((depth, words), np.int64), depth, words)

    def raster(self, group: str, size: int, start: int, stop: int) -> NDArray[np.bool_]:
        """One group's lines, in ticks that the ring still holds."""
        words = slice(self.first_word[group], self.first_word[group] + -(-size // 64))
        rows = self.ring.bits[np.arange(start, stop) % self.ring.depth, words]
        octets = np.ascontiguousarray(rows).view(np.uint8)
        return np.unpackbits(octets, axis=1, count=size, bitorder="little").view(bool)

    def events(self, sizes: Mapping[str, int], start: int, stop: int) -> Spikes:
        """The high lines of some neighbouring groups, in ticks that the ring still holds."""
        if not sizes:
            return Spikes.none(sizes)
        first = self.first_word[next(iter(sizes))]
        words = sum(-(-size // 64) for size in sizes.values())
        # The ticks lie in the ring as one stretch of rows, or as two.
        depth, stride, bits = self.ring.depth, self.ring.words, self.ring.bits.ravel()
        wrap = min(stop, start + depth - start % depth)
        spans = [
            (a, (bits[a % depth * stride + first :], b - a, stride, words))
            for a, b in ((start, wrap), (wrap, stop))
        ]
        total = sum(_count_events(*rows) for _, rows in spans)
        tick, line = np.empty(total, np.int64), np.empty(total + SPARE, np.int32)
        first_line, done = self._first_line[first : first + words] - self._first_line[first], 0
        for first_tick, rows in spans:
            done += _list_events(*rows, first_tick, first_line, tick[done:], line[done:])
        return Spikes(dict(sizes), tick, line[:total])
