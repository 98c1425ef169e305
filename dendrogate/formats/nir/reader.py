"""A NIR graph as a network."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dendrogate.errors import InputError, located
from dendrogate.formats.nir.graph import SPIKING, read_graph
from dendrogate.formats.nir.layers import Layer, layers_of
from dendrogate.formats.nir.neurons import IfGain, Reset, translate
from dendrogate.formats.nir.timing import Edge, Schedule
from dendrogate.network import Cell, Connection, Input, Network, Population, Soma, values
from dendrogate.text import counted


@dataclass(frozen=True)
class ImportedLayer:
    population: str
    node: str
    kind: str
    shape: tuple[int, ...]
    latency_ticks: int
    """How much later than in a NIR simulator its spikes and voltages come."""


def read_nir(
    source: Any, tick_ms: float, *, reset: Reset | None = None, if_gain: IfGain | None = None
) -> tuple[Network, list[ImportedLayer], list[str]]:
    """The network in a ``.nir`` file or a ``nir.NIRGraph``, its layers, and notes on it."""
    notes: list[str] = []
    layers = layers_of(read_graph(source), tick_ms, notes)
    names = _group_names(layers)
    neurons = {name: layer for name, layer in layers.items() if layer.node.kind != "Input"}
    if not neurons:
        raise InputError("the graph has no neurons; add an IF, LIF, CubaLIF or LI node")
    delays: dict[Edge, int] = {}
    for target, layer in neurons.items():
        for origin, delay in sorted(layer.received.terms, reverse=True):
            delays[origin, target] = delay
    schedule = Schedule(layers.keys() - neurons.keys(), neurons, delays)

    cells, connections, imported = {}, [], []
    for name in sorted(neurons, key=schedule.latency.__getitem__):
        layer, latency = neurons[name], schedule.latency[name]
        with located(f"node {name!r}"):
            made = translate(
                name,
                layer,
                tick_ms=tick_ms,
                latency=latency,
                reset=reset,
                if_gain=if_gain,
                notes=notes,
            )
            cells[names[name]] = Cell(soma=Soma(**made.soma))
            for origin in sorted({origin for origin, _ in layer.received.terms}):
                padding = schedule.padding(origin, name)
                if (late := -padding - delays[origin, name]) > 0:
                    notes.append(
                        f"The loop from {origin!r} back to {name!r} takes "
                        f"{counted(late, 'more tick')} than in NIR, as each layer on it takes "
                        "one; its spikes will differ."
                    )
                synapses = _synapses(layer, origin, made.gain, padding)
                connections.append(Connection(source=names[origin], target=names[name], **synapses))
        imported.append(ImportedLayer(names[name], name, layer.node.kind, layer.shape, latency))
    spiking = [layer.node for layer in neurons.values() if layer.node.kind in SPIKING]
    if reset is None and any("reset" not in node.metadata for node in spiking):
        notes.append(
            "Neurons reset to v_reset. NIR does not record a reset by subtraction; if the "
            "network was trained with one, give --reset subtract."
        )
    network = Network(
        tick_ms=tick_ms,
        inputs={names[k]: _input(layer) for k, layer in layers.items() if k not in neurons},
        cells=cells,
        populations={
            made.population: Population(cell=made.population, size=neurons[made.node].size)
            for made in imported
        },
        connections=connections,
    )
    return network, imported, notes


def _input(layer: Layer) -> Input:
    return Input(size=layer.size, shape=layer.shape if len(layer.shape) > 1 else None)


def _group_names(layers: dict[str, Layer]) -> dict[str, str]:
    """The nodes' names, but without the dot that marks a compartment."""
    names = {name: name for name in layers if "." not in name}
    taken = set(names)
    for name in sorted(layers.keys() - taken):
        plain = name.replace(".", "_")
        numbered = (f"{plain}_{n}" for n in itertools.count(2))
        names[name] = next(n for n in itertools.chain([plain], numbered) if n not in taken)
        taken.add(names[name])
    return {name: values.name("a node's name", group) for name, group in names.items()}


def _synapses(layer: Layer, origin: str, gain: NDArray[np.float64], padding: int) -> dict[str, Any]:
    """The keywords of the connection from ``origin``, with all its delays."""
    pairs, weights, delays, possible = [], [], [], 0
    for (source, delay), term in layer.received.terms.items():
        if source == origin:
            matrix = sparse.csr_array((sparse.diags_array(gain) @ term).T)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            listed = matrix.tocoo()
            pairs.append(np.column_stack(listed.coords))
            weights.append(listed.data)
            delays.append(max(0, delay + padding))
            possible = layer.size * term.shape[1]
    if len(delays) > 1:
        return {
            "pairs": np.concatenate(pairs),
            "weight_mv": np.concatenate(weights),
            "delay_ticks": np.repeat(delays, list(map(len, pairs))),
        }
    if len(pairs[0]) == possible:
        return {"pattern": "all", "weight_mv": weights[0], "delay_ticks": delays[0]}
    return {"pairs": pairs[0], "weight_mv": weights[0], "delay_ticks": delays[0]}
