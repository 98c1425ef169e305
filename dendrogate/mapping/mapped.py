"""A network as integers: what the integer model and the gates both start from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import located
from dendrogate.mapping.fidelity import check_noise
from dendrogate.mapping.formats import Steps, choose_formats
from dendrogate.mapping.learning import LearningCodes, ShortTermCodes, map_rule, map_short_term
from dendrogate.mapping.numbers import Codes, chance
from dendrogate.mapping.projections import Projection, projections
from dendrogate.mapping.reach import origin_mv
from dendrogate.mapping.soma import SomaCodes, map_soma
from dendrogate.mapping.streams import first_states
from dendrogate.network import Cell, Network


@dataclass(frozen=True)
class MappedInput:
    """``chance`` is set for a Poisson source."""

    name: str
    size: int
    first_line: int
    pulse_ticks: int
    chance: Codes | None

    def streams(self, seed: int) -> NDArray[np.uint64]:
        """Line i reads half ``i % 2`` (0 is the low one) of stream ``i // 2``."""
        return first_states(seed, "input", self.first_line, (self.size + 1) // 2)


@dataclass(frozen=True)
class MappedPopulation:
    """``compartment_weights`` has each neuron's code, for the compartments that have a weight."""

    name: str
    size: int
    first_line: int
    first_neuron: int
    cell: Cell
    steps: Steps
    origin_mv: NDArray[np.float64]
    soma: SomaCodes
    learning: LearningCodes | None
    compartment_weights: dict[str, NDArray[np.int16]]

    def streams(self, seed: int, purpose: Any) -> NDArray[np.uint64]:
        """Each neuron's stream for ``"membrane"``, ``"jumps"`` or ``"learning"``."""
        return first_states(seed, purpose, self.first_neuron, self.size)

    def to_mv(self, v: NDArray[Any]) -> NDArray[np.float64]:
        """Codes of V, with neurons along the last axis, in mV."""
        return self.origin_mv + v * self.steps.v_mv


@dataclass(frozen=True)
class MappedNetwork:
    """``weights`` and ``short_term`` go by connection number; weights are in the order of pairs."""

    network: Network
    weight_bits: int
    v_bits: int
    inputs: dict[str, MappedInput]
    populations: dict[str, MappedPopulation]
    projections: tuple[Projection, ...]
    weights: dict[int, NDArray[np.int16]]
    short_term: dict[int, ShortTermCodes]

    def weight_step_mv(self, connection: int) -> float:
        return self.populations[self.network.connections[connection].population].steps.weight_mv


def map_inputs(network: Network) -> dict[str, MappedInput]:
    """The inputs alone. The float model uses these too, for the same Poisson sources."""
    inputs = {}
    for name, group in network.inputs.items():
        with located(f"inputs.{name}"):
            rate_hz, tick_ms = group.rate_hz, network.tick_ms
            inputs[name] = MappedInput(
                name=name,
                size=group.size,
                first_line=network.first_line[name],
                pulse_ticks=group.pulse_ticks(tick_ms),
                chance=None if rate_hz is None else chance("rate_hz", rate_hz, tick_ms),
            )
    return inputs


def _weight_codes(
    weights_mv: Any, count: int, step_mv: float, learning: LearningCodes | None
) -> NDArray[np.int16]:
    steps = np.ravel(np.asarray(weights_mv, float)) / step_mv
    np.rint(steps, out=steps)
    if learning is not None:
        np.clip(steps, learning.lowest, learning.highest, out=steps)
    return np.broadcast_to(steps.astype(np.int16), count)


def map_network(network: Network) -> MappedNetwork:
    """Choose the formats and round everything. Settings that hardware cannot honour are refused."""
    tick_ms = network.tick_ms
    for name, soma in network.somas.items():
        with located(f"populations.{name}"):
            check_noise(soma, tick_ms, has_synapses=bool(network.incoming[name]))
    formats = choose_formats(network)
    input_lines = sum(group.size for group in network.inputs.values())
    populations = {}
    for name, soma in network.somas.items():
        steps, cell, size = formats.steps[name], network.cell_of(name), network.sizes[name]
        with located(f"populations.{name}"):
            rule = network.rules.get(name)
            learning = None if rule is None else map_rule(rule, tick_ms, steps.weight_mv)
            codes = map_soma(soma, tick_ms, steps.v_mv, formats.v_bits)
        populations[name] = MappedPopulation(
            name=name,
            size=size,
            first_line=network.first_line[name],
            first_neuron=network.first_line[name] - input_lines,
            cell=cell,
            steps=steps,
            origin_mv=origin_mv(soma),
            soma=codes,
            learning=learning,
            compartment_weights={
                label: _weight_codes(
                    weights,
                    size,
                    steps.weight_mv,
                    learning if cell.compartments[label].plasticity else None,
                )
                for label, weights in network.compartment_weights_mv(name).items()
            },
        )
    weights, short_term = {}, {}
    for i, connection in enumerate(network.connections):
        if connection.compartment is None:
            population = populations[connection.population]
            weights[i] = _weight_codes(
                connection.weight_mv,
                len(network.pairs[i].source),
                population.steps.weight_mv,
                population.learning if connection.plasticity else None,
            )
        if connection.short_term is not None:
            short_term[i] = map_short_term(connection.short_term, tick_ms)
    return MappedNetwork(
        network=network,
        weight_bits=formats.weight_bits,
        v_bits=formats.v_bits,
        inputs=map_inputs(network),
        populations=populations,
        projections=projections(network),
        weights=weights,
        short_term=short_term,
    )
