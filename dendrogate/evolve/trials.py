"""Many networks on many trials in one run of the integer model.

Each neuron becomes a population with one copy for each trial, so the model's vectors run across
trials. Formats go by population, and so each copy has the bits of the network run alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.network import Connection, Input, Network, Population, Spikes


@dataclass(frozen=True)
class Response:
    """Which output neurons were high: trials by ticks for each."""

    high: list[NDArray[np.bool_]]

    @property
    def counts(self) -> NDArray[np.intp]:
        """Trials by neurons."""
        return np.column_stack([np.count_nonzero(high, axis=1) for high in self.high])


class Trials:
    """``rasters`` is trials by ticks by lines."""

    def __init__(self, rasters: NDArray[np.bool_]) -> None:
        self.trials, self.ticks, lines = rasters.shape
        self._sizes = {f"line{i}": self.trials for i in range(lines)}
        by_tick = rasters.transpose(1, 2, 0).reshape(self.ticks, -1)
        tick, line = np.nonzero(by_tick)
        self._events = Spikes(self._sizes, np.ascontiguousarray(tick), line.astype(np.int32))

    def run(self, networks: Sequence[Network]) -> list[Response]:
        """The networks are feed-forward, with one input and populations of one neuron."""
        together = self._together(networks)
        model = FixedModel(map_network(together))
        high = iter(model.rasters(self.ticks, self._events).values())
        return [Response([next(high).T for _ in network.populations]) for network in networks]

    def _together(self, networks: Sequence[Network]) -> Network:
        cells, connections = {}, []
        for n, network in enumerate(networks):
            cells |= {f"{n} {name}": network.cell_of(name) for name in network.populations}
            for i, (given, pairs) in enumerate(
                zip(network.connections, network.pairs, strict=True)
            ):
                delays = np.broadcast_to(given.delay_ticks, len(pairs.source)).tolist()
                connections += [
                    Connection(
                        source=f"line{line}",
                        target=f"{n} {given.target}",
                        pattern="one_to_one",
                        kind=given.kind,
                        weight_mv=None if given.compartment else network.weights_mv(i)[s],
                        delay_ticks=delays[s],
                    )
                    for s, line in enumerate(pairs.source.tolist())
                ]
        return Network(
            tick_ms=networks[0].tick_ms,
            hardware=networks[0].hardware,
            inputs={name: Input(size=size) for name, size in self._sizes.items()},
            cells=cells,
            populations={name: Population(cell=name, size=self.trials) for name in cells},
            connections=connections,
        )
