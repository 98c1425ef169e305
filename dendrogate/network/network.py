"""The whole description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate import randomness
from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import validation, values, wiring
from dendrogate.network.arrays import with_listed_pairs
from dendrogate.network.cell import Cell
from dendrogate.network.connection import Connection
from dendrogate.network.groups import Input, Population
from dendrogate.network.hardware import Hardware
from dendrogate.network.plasticity import Plasticity
from dendrogate.network.soma import Soma
from dendrogate.pictured import Pictured


@dataclass(frozen=True, kw_only=True, eq=False)
class Network(values.Description, Pictured):
    """A network, checked as it is made. It never changes: `dataclasses.replace` gives a variant.

    Lines are numbered through the inputs and then the populations, in the order given.
    """

    tick_ms: float
    seed: int = 0
    hardware: Hardware = field(default_factory=Hardware)
    inputs: dict[str, Input] = field(default_factory=dict)
    cells: dict[str, Cell] = field(default_factory=dict)
    populations: dict[str, Population] = field(default_factory=dict)
    connections: Sequence[Connection] = ()

    def __post_init__(self) -> None:
        self._check("tick_ms", values.number, least=1e-6)
        self._check("seed", values.seed)
        self._check("hardware", values.instance, Hardware)
        self._check("inputs", values.named, Input)
        self._check("cells", values.named, Cell)
        self._check("populations", values.named, Population)
        validation.check_groups(self)
        connections = []
        for i, connection in enumerate(self.connections):
            values.instance(f"connections[{i}]", connection, Connection)
            with located(self.place(i)):
                connections.append(with_listed_pairs(connection, *self._ends(connection)))
                connections[-1].check_target()
        self._store("connections", tuple(connections))
        validation.check_connections(self)

    def _ends(self, connection: Connection) -> tuple[int, int]:
        source, population = connection.source, connection.population
        if source not in self.sizes:
            raise InputError(
                f"source {source!r} is no input or population; {suggestion(source, self.sizes)}"
            )
        if population not in self.populations:
            raise InputError(
                f"target {population!r} is no population; "
                + suggestion(population, self.populations)
            )
        known = self.cell_of(population).compartments
        if (name := connection.compartment) is not None and name not in known:
            fix = f"the soma is {population!r}" if name == "soma" else suggestion(name, known)
            raise InputError(f"target {population!r} has no compartment {name!r}; {fix}")
        return self.sizes[source], self.sizes[population]

    def place(self, index: int) -> str:
        """Connection ``index`` as messages name it."""
        connection = self.connections[index]
        return f"connections[{index}] ({connection.source} -> {connection.target})"

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of every group, inputs first."""
        return {name: group.size for name, group in (self.inputs | self.populations).items()}

    @cached_property
    def first_line(self) -> dict[str, int]:
        """The number of each group's first line."""
        return dict(zip(self.sizes, np.cumsum([0, *self.sizes.values()]).tolist(), strict=False))

    @property
    def driven_inputs(self) -> dict[str, int]:
        """The sizes of the inputs that take the user's spikes."""
        return {name: group.size for name, group in self.inputs.items() if group.rate_hz is None}

    @property
    def population_sizes(self) -> dict[str, int]:
        return {name: group.size for name, group in self.populations.items()}

    @property
    def neurons(self) -> int:
        return sum(self.population_sizes.values())

    @property
    def compartments(self) -> int:
        sizes = self.population_sizes
        return sum(size * len(self.cell_of(name).compartments) for name, size in sizes.items())

    @property
    def synapses(self) -> int:
        return sum(len(pairs.source) for pairs in self.pairs)

    def cell_of(self, population: str) -> Cell:
        return self.cells[self.populations[population].cell]

    @cached_property
    def somas(self) -> dict[str, Soma]:
        """Each population's soma, with its overrides."""
        somas = {}
        for name, population in self.populations.items():
            with located(f"populations.{name}"):
                somas[name] = replace(self.cell_of(name).soma, **population.soma)
        return somas

    @cached_property
    def pairs(self) -> tuple[wiring.Pairs, ...]:
        """Each connection's synapses."""
        expanded = []
        for i, connection in enumerate(self.connections):
            with located(self.place(i)):
                key = randomness.key(self.seed, f"wiring {i}")
                expanded.append(wiring.expand(connection, *self._ends(connection), key))
        return tuple(expanded)

    @cached_property
    def incoming(self) -> dict[str, list[int]]:
        """The numbers of the connections into each population, its compartments included."""
        incoming: dict[str, list[int]] = {name: [] for name in self.populations}
        for i, connection in enumerate(self.connections):
            incoming[connection.population].append(i)
        return incoming

    def weights_mv(self, index: int) -> NDArray[np.float64]:
        """The weight of each pair of connection ``index``, which ends on the soma."""
        weights = np.ravel(np.asarray(self.connections[index].weight_mv, float))
        return np.broadcast_to(weights, self.pairs[index].source.shape)

    def compartment_weights_mv(self, population: str) -> dict[str, NDArray[np.float64]]:
        """Each neuron's weight, for the compartments whose effect is ``"weight"``."""
        group = self.populations[population]
        return {
            name: np.broadcast_to(group.weights_mv.get(name, part.weight_mv or 0.0), group.size)
            for name, part in self.cell_of(population).compartments.items()
            if part.effect == "weight"
        }

    @cached_property
    def rules(self) -> dict[str, Plasticity]:
        """The learning rule of each population that has one, with its defaults filled in."""
        found = {name: validation.shared_rule(self, name) for name in self.populations}
        return {name: rule for name, rule in found.items() if rule is not None}

    def with_weights(
        self,
        weights_mv: Mapping[int, Any] | None = None,
        compartment_weights_mv: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> "Network":
        """A copy with other weights: by connection number, and by population and compartment."""
        connections = list(self.connections)
        for i, weights in (weights_mv or {}).items():
            connections[i] = replace(connections[i], weight_mv=weights)
        populations = dict(self.populations)
        for name, weights in (compartment_weights_mv or {}).items():
            merged = {**populations[name].weights_mv, **weights}
            populations[name] = replace(populations[name], weights_mv=merged)
        return replace(self, connections=connections, populations=populations)

    def frozen(self) -> "Network":
        """A copy that does not learn."""
        cells = {
            name: replace(
                cell,
                compartments={k: replace(c, plasticity=None) for k, c in cell.compartments.items()},
            )
            for name, cell in self.cells.items()
        }
        connections = [replace(connection, plasticity=None) for connection in self.connections]
        return replace(self, cells=cells, connections=connections)

    def save(self, path: str | Path) -> Path:
        """Write the network file; large arrays go in ``.npy`` files beside it."""
        from dendrogate.network.writer import save

        return save(self, Path(path))
