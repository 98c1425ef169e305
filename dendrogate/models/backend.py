"""What every backend of `run` offers: the two models, the RTL simulators and a board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork
from dendrogate.network import Spikes

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Block:
    """What happened in some consecutive ticks.

    ``spikes`` is over the populations, with ticks counted from the start of the run. ``v_mv`` has
    ticks by neurons for each population, if V is recorded. The counts are of this block alone.
    """

    spikes: Spikes
    v_mv: Mapping[str, Floats] = field(default_factory=dict)
    saturations: int = 0
    cycles: int | None = None


def joined(sizes: dict[str, int], parts: Sequence[Spikes]) -> Spikes:
    """The events of consecutive blocks as one."""
    if len(parts) == 1:
        return parts[0]
    parts = [Spikes.none(sizes), *parts]
    tick, line = np.concatenate([p.tick for p in parts]), np.concatenate([p.line for p in parts])
    return Spikes(sizes, tick, line)


@dataclass(frozen=True)
class Weights:
    """Weights on the soma by connection number, in the order of pairs; and by population and
    compartment, one for each neuron."""

    connections_mv: Mapping[int, Floats]
    compartments_mv: Mapping[str, Mapping[str, Floats]]

    @classmethod
    def from_codes(
        cls,
        mapped: MappedNetwork,
        connections: Mapping[int, NDArray[Any]],
        compartments: Mapping[str, Mapping[str, NDArray[Any]]],
    ) -> "Weights":
        """From integer codes. Weights that are left out are as they were mapped."""
        return cls(
            {
                i: connections.get(i, codes) * mapped.weight_step_mv(i)
                for i, codes in mapped.weights.items()
            },
            {
                name: {
                    label: compartments.get(name, {}).get(label, codes) * group.steps.weight_mv
                    for label, codes in group.compartment_weights.items()
                }
                for name, group in mapped.populations.items()
            },
        )


class Backend(Protocol):
    """A network that is running. It keeps its state from one block to the next."""

    @property
    def block_ticks(self) -> int:
        """The most ticks that `run` asks for at a time: a fraction of a second's work."""
        ...

    def step(self, ticks: int, inputs: Spikes | None = None) -> Block:
        """Run the next ``ticks`` ticks.

        ``inputs`` are events on the driven inputs, with ticks counted from the start of the run,
        not yet held for their ``pulse_ms``. Those outside these ticks are ignored.
        """
        ...

    def weights(self) -> Weights:
        """The weights as they are now."""
        ...

    def close(self) -> None: ...
