"""Many genomes on many trials in one run of the integer model.

Each neuron becomes a population with one copy for each trial, so the model's vectors run across
trials. Formats go by population, and so each copy has the bits of the network run alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from dendrogate.evolve.genome import HARDWARE, Genome, Neuron, to_cell, to_text, wiring
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.network import Connection, Input, Network, Population, Spikes


@dataclass(frozen=True)
class Response:
    """Which output neurons were high: trials by ticks for each."""

    high: list[NDArray[np.bool_]]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """Trials by neurons."""
        return np.column_stack([np.count_nonzero(high, axis=1) for high in self.high])

    @cached_property
    def middles(self) -> NDArray[np.float64]:
        """In each trial, the median tick of the first neuron's spikes; NaN where there is none."""
        trial, tick = np.divmod(np.flatnonzero(self.high[0]), self.high[0].shape[1])
        counts = np.bincount(trial, minlength=len(self.high[0]))
        fired, middles = counts > 0, np.full(len(counts), np.nan)
        first, counts = (np.cumsum(counts) - counts)[fired], counts[fired]
        middles[fired] = (tick[first + (counts - 1) // 2] + tick[first + counts // 2]) / 2
        return middles


class Trials:
    """``rasters`` is trials by ticks by lines."""

    def __init__(self, rasters: NDArray[np.bool_], tick_ms: float) -> None:
        self.trials, self.ticks, lines = rasters.shape
        self._tick_ms = tick_ms
        self._inputs = {f"line{i}": Input(size=self.trials) for i in range(lines)}
        by_tick = rasters.transpose(1, 2, 0).reshape(self.ticks, -1)
        tick, line = np.nonzero(by_tick)
        sizes = {name: group.size for name, group in self._inputs.items()}
        self._events = Spikes(sizes, np.ascontiguousarray(tick), line.astype(np.int32))

    def run(self, genomes: Sequence[Genome]) -> list[Response]:
        """A neuron that several genomes have is run once."""
        texts = [[to_text([neuron]) for neuron in genome] for genome in genomes]
        distinct = dict(zip(chain(*texts), chain(*genomes), strict=True))
        model = FixedModel(map_network(self._together(list(distinct.values()))))
        high = dict(zip(distinct, model.rasters(self.ticks, self._events).values(), strict=True))
        return [Response([high[text].T for text in own]) for own in texts]

    def _together(self, neurons: Sequence[Neuron]) -> Network:
        named = {f"neuron{i}": neuron for i, neuron in enumerate(neurons)}
        return Network(
            tick_ms=self._tick_ms,
            hardware=HARDWARE,
            inputs=self._inputs,
            cells={name: to_cell(neuron, self._tick_ms) for name, neuron in named.items()},
            populations={name: Population(cell=name, size=self.trials) for name in named},
            connections=[
                Connection(
                    source=f"line{synapse.line}",
                    target=target,
                    pattern="one_to_one",
                    kind=kind,
                    weight_mv=None if kind else synapse.weight,
                    delay_ticks=synapse.delay,
                )
                for name, neuron in named.items()
                for target, kind, synapses in wiring(neuron, name)
                for synapse in synapses
            ],
        )
