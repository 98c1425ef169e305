"""Synapses in the order of delivery: in rows by source line, with one delay to a projection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.network import Network


@dataclass(frozen=True)
class Projection:
    """The synapses of one connection that share one delay.

    Line ``i`` of the source reaches ``target[row_start[i]:row_start[i + 1]]``. ``lag`` is the ticks
    from a line being high to its being seen: the delay, plus one for a neuron. ``pair`` picks these
    synapses out of any array that is in the order of the connection's pairs.
    """

    connection: int
    source: str
    population: str
    compartment: str | None
    inhibit: bool
    lag: int
    row_start: NDArray[np.int64]
    target: NDArray[np.int32]
    pair: slice | NDArray[np.intp]

    @property
    def source_index(self) -> NDArray[np.int32]:
        """Each synapse's line within the source."""
        lines = np.arange(len(self.row_start) - 1, dtype=np.int32)
        return np.repeat(lines, np.diff(self.row_start))


def projections(network: Network) -> tuple[Projection, ...]:
    """Every connection that has synapses, split by delay."""
    found = []
    for i, (connection, pairs) in enumerate(zip(network.connections, network.pairs, strict=True)):
        lines = np.arange(network.sizes[connection.source] + 1, dtype=np.int32)
        for delay, pair in _by_delay(np.asarray(connection.delay_ticks), pairs.source):
            found.append(
                Projection(
                    connection=i,
                    source=connection.source,
                    population=connection.population,
                    compartment=connection.compartment,
                    inhibit=connection.kind == "inhibit",
                    lag=delay + (connection.source in network.populations),
                    row_start=np.searchsorted(pairs.source[pair], lines),
                    target=pairs.target[pair],
                    pair=pair,
                )
            )
    return tuple(found)


def _by_delay(
    delays: NDArray[np.int32], source: NDArray[np.int32]
) -> Iterator[tuple[int, slice | NDArray[np.intp]]]:
    if not len(source):
        return
    if delays.ndim == 0:
        in_order = bool(np.all(source[1:] >= source[:-1]))
        yield int(delays), slice(None) if in_order else np.argsort(source, kind="stable")
        return
    order = np.lexsort((source, delays))
    for pair in np.split(order, np.flatnonzero(np.diff(delays[order])) + 1):
        yield int(delays[pair[0]]), pair
