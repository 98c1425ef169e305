"""How neurons and synapses are cut up: into a share for each thread, and tiles that fit a cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping.projections import Projection
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Bytes, Int32s, Int64s, filled, prefetch, zeros

TILE = 512


def shares(size: int, threads: int) -> list[slice]:
    """Each thread's neurons. They start on a word of the ring, so no two write the same one."""
    edges = [min(size, 64 * round(size * i / threads / 64)) for i in range(threads)]
    return [slice(a, b) for a, b in zip(edges, [*edges[1:], size], strict=True)]


def tiles(share: slice) -> Iterator[slice]:
    for start in range(share.start, share.stop, TILE):
        yield slice(start, min(start + TILE, share.stop))


class Settings:
    """Gives a tile its values of a setting. Tiles share one array where all neurons have one."""

    def __init__(self) -> None:
        self._repeated: dict[tuple[Any, type], NDArray[Any]] = {}

    def __call__(self, values: NDArray[Any], tile: slice, dtype: type) -> NDArray[Any]:
        if len(values) > 1:
            return filled(values[tile], tile.stop - tile.start, dtype)
        key = (values[0], dtype)
        if key not in self._repeated:
            self._repeated[key] = filled(values, TILE, dtype)
        return self._repeated[key]


class Rows(NamedTuple):
    """One thread's share of a projection: line ``i`` reaches ``target[start[i]:stop[i]]``.

    In a ``dense`` one every row reaches all neurons from ``first`` on, in order.
    """

    lines: int
    first_word: int
    lag: int
    start: Int64s
    stop: Int64s
    target: Int32s
    dense: bool
    first: int


@kernel
def fetch_ahead(rows: Rows, high: Int32s, j: int, spikes: int) -> None:
    """While the ``j``-th high line is delivered, have the cache fetch the rows that come soon."""
    later, soon = int(high[min(j + 24, spikes - 1)]), int(high[min(j + 10, spikes - 1)])
    prefetch(rows.start, later)
    prefetch(rows.stop, later)
    start, stop = rows.start[soon], rows.stop[soon]
    for skipped in range(0, 64, 16):
        prefetch(rows.target, min(start + skipped, stop))


def by_target(projection: Projection) -> Projection:
    """The projection with each row in order of target, so that threads can split its rows."""
    falls = np.flatnonzero(projection.target[1:] < projection.target[:-1]) + 1
    if (projection.row_start[np.searchsorted(projection.row_start, falls)] == falls).all():
        return projection
    order = np.lexsort((projection.target, projection.source_index))
    pair = order if isinstance(projection.pair, slice) else projection.pair[order]
    return replace(projection, target=projection.target[order], pair=pair)


def split_rows(projection: Projection, first_word: int, size: int, threads: int) -> list[Rows]:
    """A projection onto ``size`` neurons, cut into the threads' `shares`."""
    target, row_start = np.ascontiguousarray(projection.target), projection.row_start
    lines, parts = len(row_start) - 1, shares(size, threads)
    dense = (
        len(target) == lines * size
        and bool((np.diff(row_start) == size).all())
        and bool((target.reshape(lines, size) == np.arange(size, dtype=np.int32)).all())
    )
    inner = [_first_from(target, row_start, part.start) for part in parts[1:]]
    edges = [row_start[:-1], *inner, row_start[1:]]
    return [
        Rows(lines, first_word, projection.lag, start, stop, target, dense, part.start)
        for start, stop, part in zip(edges, edges[1:], parts, strict=False)
    ]


def _first_from(target: Int32s, row_start: Int64s, neuron: int) -> Int64s:
    """In each row, the position of the first target that is ``neuron`` or more, by bisection."""
    low, high = row_start[:-1].copy(), row_start[1:].copy()
    while (searching := low < high).any():
        middle = (low + high) >> 1
        below = searching & (target.take(middle, mode="clip") < neuron)
        low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
    return low


class Link(NamedTuple):
    """Another compartment, by its place in the tips-first order."""

    place: int


@dataclass(frozen=True)
class Course:
    """A waveform's values in each tick of the present block, with one column or one a neuron."""

    values: NDArray[Any]
    at: Callable[[Int64s], NDArray[Any]]

    @classmethod
    def of(cls, at: Callable[[Int64s], NDArray[Any]], block_ticks: int) -> "Course":
        sample = at(np.zeros(1, np.int64))
        return cls(zeros((block_ticks, sample.size), sample.dtype), at)

    def refill(self, start: int, stop: int) -> None:
        self.values[: stop - start] = self.at(np.arange(start, stop)).reshape(stop - start, -1)

    def seen_from(self, tile: slice) -> tuple[NDArray[Any], int, int]:
        """The values, and how far apart those of two ticks and those of two neurons are."""
        columns = self.values.shape[1]
        return self.values.ravel()[tile.start * (columns > 1) :], columns, int(columns > 1)


Follow = Callable[[Callable[[Int64s], NDArray[Any]]], Course]
"""Has a model keep a `Course` of a function of the tick."""


class Probe(NamedTuple):
    """Copies ``size`` bytes of state to a trace, whose rows are ``stride`` bytes apart."""

    state: Bytes
    trace: Bytes
    size: int
    stride: int

    @classmethod
    def of(cls, state: NDArray[Any], trace: NDArray[Any], share: slice) -> "Probe":
        skipped = trace.ravel()[share.start :]
        return cls(
            state[share].view(np.uint8), skipped.view(np.uint8), state[share].nbytes, state.nbytes
        )


@kernel
def sample(probe: Probe, step: int) -> None:
    for i in range(probe.size):
        probe.trace[step * probe.stride + i] = probe.state[i]
