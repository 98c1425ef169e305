"""A network's synapses, grouped by the way in which a core delivers them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.projections import Projection
from dendrogate.network.hardware import MOST_LANES

Indices = NDArray[np.int64]

_SMALL_MATRIX = 1 << 13
_LEAST_DENSITY = 1 / 4


@dataclass(frozen=True)
class Part:
    """Some synapses of a projection; ``pair`` is their place among the connection's pairs."""

    projection: Projection
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    pair: Indices


@dataclass(frozen=True, eq=False)
class Bundle:
    """The axons from one group, at one lag, into one population.

    A dense bundle has one part, which joins no pair twice, and a weight for every neuron of the
    population on each axon. A sparse one lists its synapses.
    """

    source: str
    lag: int
    dense: bool
    parts: tuple[Part, ...]

    @cached_property
    def sources(self) -> Indices:
        """The source's lines that have a synapse."""
        lines = np.concatenate([part.source for part in self.parts])
        return np.flatnonzero(np.bincount(lines))

    @cached_property
    def bursts(self) -> dict[int, Indices]:
        """For each number of sparse lanes, the rows that each of `sources` fills: as many as its
        fullest bank needs. A neuron's bank is its index modulo the number of lanes."""
        banks, found = MOST_LANES["sparse_lanes"], {}
        size = banks * (int(self.sources[-1]) + 1)
        counts = sum(
            np.bincount(p.source * banks + p.target % banks, None, size) for p in self.parts
        )
        counts = np.reshape(counts, (-1, banks))[self.sources]
        while banks:
            counts = counts.reshape(len(counts), -1, banks).sum(axis=1)
            found[banks], banks = counts.max(axis=1), banks // 2
        return found

    @property
    def connection(self) -> int:
        return self.parts[0].projection.connection

    @property
    def synapses(self) -> int:
        return sum(len(part.source) for part in self.parts)


def bundles(mapped: MappedNetwork, *, sparse_weights: bool) -> dict[str, list[Bundle]]:
    """Each population's bundles, those from inputs first.

    Synapses on compartments are sparse. With ``sparse_weights``, so are fixed weights on the soma
    that would leave most of a large matrix empty.
    """
    network = mapped.network
    found: dict[str, list[Bundle]] = {name: [] for name in network.populations}
    listed: dict[tuple[str, str, int], list[Part]] = {}
    numbers = [np.arange(len(pairs.source)) for pairs in network.pairs]
    parts = [
        Part(p, p.source_index, p.target, numbers[p.connection][p.pair]) for p in mapped.projections
    ]
    thin = _thin_connections(mapped) if sparse_weights else set()
    for part in parts:
        projection = part.projection
        source, population, lag = projection.source, projection.population, projection.lag
        if projection.compartment is not None or projection.connection in thin:
            listed.setdefault((population, source, lag), []).append(part)
        else:
            layers = _without_repeats(part, network.sizes[population])
            found[population] += [Bundle(source, lag, True, (layer,)) for layer in layers]
    for (population, source, lag), together in listed.items():
        found[population].append(Bundle(source, lag, False, tuple(together)))
    for group in found.values():
        group.sort(key=lambda bundle: bundle.source in network.populations)
    return found


def _thin_connections(mapped: MappedNetwork) -> set[int]:
    network = mapped.network
    places = dict.fromkeys(mapped.weights, 0)
    for projection in mapped.projections:
        if projection.compartment is None:
            axons = np.count_nonzero(np.diff(projection.row_start))
            places[projection.connection] += int(axons) * network.sizes[projection.population]
    return {
        i
        for i, count in places.items()
        if count > _SMALL_MATRIX
        and len(mapped.weights[i]) < _LEAST_DENSITY * count
        and network.connections[i].plasticity is None
        and not mapped.populations[network.connections[i].population].steps.efficacy_bits
    }


def ranks(keys: Indices) -> Indices:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    place = np.arange(len(keys))
    starts = np.where(np.diff(keys[order], prepend=-1) != 0, place, 0)
    found = np.empty(len(keys), np.int64)
    found[order] = place - np.maximum.accumulate(starts)
    return found


def _without_repeats(part: Part, targets: int) -> Iterator[Part]:
    keys = part.source.astype(np.int64) * targets + part.target
    if np.all(keys[1:] > keys[:-1]):
        yield part
        return
    rank = ranks(keys)
    order = np.argsort(rank, kind="stable")
    for layer in np.split(order, np.flatnonzero(np.diff(rank[order])) + 1):
        yield Part(part.projection, part.source[layer], part.target[layer], part.pair[layer])
