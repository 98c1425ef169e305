"""Compartments that hear only inputs are worked out 64 ticks at a time.

A compartment has no memory, and a block's inputs are known before it runs. So each line and each
such compartment gets a word with one bit for each tick, and one vector operation counts a synapse
in all 64 of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.projections import Projection
from dendrogate.models.fixed.dendrites import is_active
from dendrogate.models.machine.layout import shares
from dendrogate.models.machine.lines import Lines, Ring, list_high, row, store
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import (
    Bytes,
    Int32s,
    Int64s,
    after,
    count,
    count_bits,
    zeros,
)

WINDOW = 64
_MOST_INPUTS = 255
"""Counts are bytes."""
_GROUP = 64
"""Neurons whose counts are held at once."""


class Seen(NamedTuple):
    """An input, ``lag`` ticks late, and the words of its lines."""

    first_word: int
    lines: int
    lag: int
    words: Int64s


class Gather(NamedTuple):
    """Neuron ``i`` counts the words numbered ``source[start[i]:start[i + 1]]``."""

    start: Int64s
    source: Int32s


class Foreseen(NamedTuple):
    """One compartment of the neurons from ``first`` up to ``stop``."""

    first: int
    stop: int
    threshold: int
    veto: bool
    excitation: list[Gather]
    inhibition: list[Gather]
    lowering: list[Gather]
    active: Int64s


class Ahead(NamedTuple):
    """``compartments`` has its tips first; ``counts`` is scratch space, and ``none`` is all 0."""

    words: Int64s
    seen: list[Seen]
    compartments: list[Foreseen]
    counts: Bytes
    none: Bytes


@kernel
def _watch(seen: Seen, ring: Ring, start: int, stop: int, high: Int32s) -> None:
    for i in range(seen.lines):
        seen.words[i] = 0
    for tick in range(start, stop):
        lines = after(row(ring, tick - seen.lag), seen.first_word)
        for j in range(list_high(lines, seen.lines, high)):
            seen.words[high[j]] |= 1 << (tick - start)


@kernel
def _count(a: Ahead, gathers: list[Gather], first: int, size: int, slot: int) -> Bytes:
    if not count(gathers):
        return a.none
    start, source = after(gathers[0].start, first), gathers[0].source
    counts = after(a.counts, slot * _GROUP * WINDOW)
    for i in range(size):
        count_bits(
            a.words, after(source, start[i]), start[i + 1] - start[i], after(counts, i * WINDOW)
        )
    return counts


@kernel
def look_ahead(a: Ahead, ring: Ring, start: int, block_stop: int, high: Int32s) -> None:
    """Work out the window that begins with tick ``start``."""
    for j in range(count(a.seen)):
        _watch(a.seen[j], ring, start, min(start + WINDOW, block_stop), high)
    for j in range(count(a.compartments)):
        c = a.compartments[j]
        for first in range(c.first, c.stop, _GROUP):
            size = min(_GROUP, c.stop - first)
            k = _count(a, c.excitation, first, size, 0)
            inhibited = _count(a, c.inhibition, first, size, 1)
            lowered = _count(a, c.lowering, first, size, 2)
            flags, threshold = after(a.counts, 3 * _GROUP * WINDOW), np.uint8(c.threshold)
            for i in range(size * WINDOW):
                flags[i] = is_active(k[i], inhibited[i], lowered[i], threshold, c.veto)
            store(flags, size * WINDOW, after(c.active, first))


class Foresight:
    """Which compartments can be worked out ahead, and each thread's `Ahead` to do it.

    Each thread has its own pool of words, in which a (population, compartment) or an (input, lag)
    has a run with one word for each neuron or line.
    """

    def __init__(self, mapped: MappedNetwork, lines: Lines, threads: int, *, enabled: bool) -> None:
        self._network = network = mapped.network
        self._onto: dict[tuple[str, str | None], list[Projection]] = {}
        for p in mapped.projections:
            self._onto.setdefault((p.population, p.compartment), []).append(p)
        self._first: dict[tuple[str, str | int], int] = {}
        self._size = 0
        gathers = {}
        for name in network.populations if enabled else ():
            for label in network.cell_of(name).tips_first:
                if found := self._gathers(name, label):
                    gathers[name, label] = found
                    self._place((name, label))
        self._pools = [zeros(self._size, np.int64) for _ in range(threads)]
        self.shares = [self._ahead(gathers, lines, t) for t in range(threads)]

    def first_word(self, population: str, compartment: str) -> int:
        """Where a compartment's words begin in the pools; -1 if it is worked out tick by tick."""
        return self._first.get((population, compartment), -1)

    def _place(self, key: tuple[str, str | int]) -> int:
        if key not in self._first:
            self._first[key] = self._size
            self._size += self._network.sizes[key[0]]
        return self._first[key]

    def _gathers(self, name: str, label: str) -> list[list[Gather]] | None:
        network, cell = self._network, self._network.cell_of(name)
        size, synapses = network.sizes[name], self._onto.get((name, label), [])
        exciters, lowerers = cell.children(label, "excite"), cell.children(label, "dec")
        if any(p.source not in network.inputs for p in synapses) or any(
            (name, child) not in self._first for child in (*exciters, *lowerers)
        ):
            return None
        targets = np.concatenate([np.empty(0, np.int32), *(p.target for p in synapses)])
        inputs = np.bincount(targets, minlength=size) + len(exciters) + len(lowerers)
        if max(np.max(inputs), cell.compartments[label].threshold) > _MOST_INPUTS:
            return None
        return [
            self._gather(name, [p for p in synapses if not p.inhibit], exciters),
            self._gather(name, [p for p in synapses if p.inhibit], ()),
            self._gather(name, [], lowerers),
        ]

    def _gather(
        self, name: str, synapses: list[Projection], children: Sequence[str]
    ) -> list[Gather]:
        neurons = np.arange(self._network.sizes[name] + 1)
        pairs = [(p.target, self._place((p.source, p.lag)) + p.source_index) for p in synapses]
        pairs += [(neurons[:-1], self._first[name, child] + neurons[:-1]) for child in children]
        if not pairs:
            return []
        keys = np.concatenate([target.astype(np.int64) << 32 | word for target, word in pairs])
        keys.sort()
        return [Gather(np.searchsorted(keys, neurons << 32), keys.astype(np.int32))]

    def _ahead(
        self, gathers: dict[tuple[str, str], list[list[Gather]]], lines: Lines, thread: int
    ) -> Ahead:
        network, words = self._network, self._pools[thread]
        seen = [
            Seen(lines.first_word[source], network.sizes[source], lag, words[first:])
            for (source, lag), first in self._first.items()
            if isinstance(lag, int)
        ]
        compartments = []
        for (name, label), (excitation, inhibition, lowering) in gathers.items():
            part = network.cell_of(name).compartments[label]
            share = shares(network.sizes[name], len(self._pools))[thread]
            rule = (share.start, share.stop, part.threshold, part.inhibition == "veto")
            active = words[self._first[name, label] :]
            compartments.append(Foreseen(*rule, excitation, inhibition, lowering, active))
        scratch = _GROUP * WINDOW
        return Ahead(words, seen, compartments, zeros(4 * scratch, np.uint8), zeros(scratch, "u1"))
