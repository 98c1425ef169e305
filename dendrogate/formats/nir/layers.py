"""A NIR graph as layers of neurons, with all that lies between two layers multiplied out."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dendrogate.errors import InputError, located
from dendrogate.formats.nir.graph import NEURONS, SPIKING, Graph, Node
from dendrogate.formats.nir.linear import Map, Shape, check_size, linear_map, spread
from dendrogate.network import limits, values


@dataclass
class Signal:
    """``bias`` plus, for each source layer and delay in ticks, a matrix times its spikes."""

    bias: NDArray[np.float64]
    terms: dict[tuple[str, int], Any] = field(default_factory=dict)

    def add(self, origin: tuple[str, int], matrix: Any) -> None:
        self.terms[origin] = self.terms[origin] + matrix if origin in self.terms else matrix


@dataclass(frozen=True)
class Layer:
    """An Input, a neuron node, or an Output that shows a weighted sum."""

    node: Node
    shape: Shape
    received: Signal

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def layers_of(graph: Graph, tick_ms: float, notes: list[str]) -> dict[str, Layer]:
    """The graph's layers, nearest to the inputs first."""
    before: dict[str, list[str]] = defaultdict(list)
    for source, target in graph.edges:
        before[target].append(source)
    maps, sizes_in = _maps(graph)
    stateful = {name for name in maps if graph.nodes[name].kind in ("Input", *NEURONS)}
    sent: dict[str, Signal] = {}
    for name in stateful:
        size = math.prod(maps[name].shape)
        sent[name] = Signal(np.zeros(size), {(name, 0): sparse.eye_array(size, format="csr")})

    def received(name: str) -> Signal:
        total = Signal(np.zeros(sizes_in[name]))
        for source in before[name]:
            if source not in sent:
                raise InputError(f"it takes {source!r}, which no Input or neuron feeds; remove it")
            if len(sent[source].bias) != sizes_in[name]:
                raise InputError(
                    f"it takes {sizes_in[name]} values, but {source!r} gives "
                    f"{len(sent[source].bias)}"
                )
            total.bias += sent[source].bias
            for origin, matrix in sent[source].terms.items():
                total.add(origin, matrix)
        return total

    for name in _in_order({name: before[name] for name in maps if name not in stateful}):
        if name in maps and name not in stateful:
            with located(f"node {name!r}"):
                sent[name] = _apply(maps[name], received(name))
                if graph.nodes[name].kind == "Delay":
                    ticks = _delay_ticks(name, graph.nodes[name], tick_ms, notes)
                    sent[name] = _delay(sent[name], spread("delay", ticks, maps[name].shape))

    layers = {}
    for name, own in maps.items():
        node = graph.nodes[name]
        if name in stateful or (node.kind == "Output" and not _shows_layer(sent[name], sent)):
            with located(f"node {name!r}"):
                layers[name] = Layer(node, own.shape, received(name))
                _require_spikes(layers[name], graph)
    if unused := sorted(graph.nodes.keys() - maps.keys()):
        notes.append(f"Left out {', '.join(map(repr, unused))}, which nothing feeds.")
    return layers


def _in_order(before: dict[str, list[str]]) -> list[str]:
    try:
        return list(TopologicalSorter(before).static_order())
    except CycleError as error:
        raise InputError(
            f"the loop {' -> '.join(error.args[1])} has no neuron in it; add one, or cut the loop"
        ) from None


def _own_shape(node: Node) -> Shape:
    """The shape that an Input or a neuron node declares."""
    if node.kind == "Input":
        shape = node.numbers("shape").ravel()
        if (shape < 1).any() or (shape % 1).any():
            raise InputError(f"its shape is {shape.tolist()}; it must be whole numbers from 1 up")
        return tuple(map(int, shape)) or (1,)
    shapes = [np.shape(v) for v in node.fields.values() if isinstance(v, np.ndarray) and v.size]
    return max([(1,), *shapes], key=math.prod)


def _maps(graph: Graph) -> tuple[dict[str, Map], dict[str, int]]:
    """Each node's map and the size of its input, found by following shapes from the Inputs."""
    after: dict[str, list[str]] = defaultdict(list)
    for source, target in sorted(graph.edges):
        after[source].append(target)
    maps: dict[str, Map] = {}
    sizes_in: dict[str, int] = {}
    starts = [name for name, node in graph.nodes.items() if node.kind == "Input"]
    for seeds in starts, *([name] for name, node in graph.nodes.items() if node.kind in NEURONS):
        pending: deque[tuple[str, Shape]] = deque((name, (1,)) for name in seeds)
        while pending:
            name, shape = pending.popleft()
            if name in maps:
                continue
            node = graph.nodes[name]
            with located(f"node {name!r}"):
                if node.kind in ("Input", *NEURONS):
                    own = _own_shape(node)
                    flat = len(own) < len(shape) and math.prod(own) == math.prod(shape)
                    shape = shape if flat or math.prod(own) == 1 else own
                check_size(math.prod(shape), limits.LINES, "values")
                maps[name], sizes_in[name] = linear_map(node, shape), math.prod(shape)
            pending.extend((target, maps[name].shape) for target in after[name])
    return maps, sizes_in


def _apply(step: Map, signal: Signal) -> Signal:
    if step.matrix is None:
        return signal
    matrix = sparse.csr_array(step.matrix)
    result = Signal(matrix @ signal.bias + step.bias)
    for origin, term in signal.terms.items():
        products = np.diff(term.indptr).astype(float)[matrix.indices].sum()
        check_size(min(products, len(result.bias) * term.shape[1]), limits.SYNAPSES, "synapses")
        result.terms[origin] = matrix @ term
    return result


def _delay_ticks(name: str, node: Node, tick_ms: float, notes: list[str]) -> NDArray[np.int64]:
    delay_ms = node.numbers("delay") * 1000
    ticks = np.asarray(values.ticks(delay_ms, tick_ms))
    if delay_ms.min(initial=0) < 0 or ticks.max(initial=0) > limits.DURATION_TICKS:
        raise InputError(f"a delay, in seconds, must be 0 to {limits.DURATION_TICKS:,} ticks")
    if (error_ms := np.abs(ticks * tick_ms - delay_ms).max(initial=0)) > 1e-3 * tick_ms:
        notes.append(f"The delays of {name!r} are rounded to ticks, by up to {error_ms:.3g} ms.")
    return ticks


def _delay(signal: Signal, ticks: NDArray[np.int64]) -> Signal:
    result = Signal(signal.bias)
    for delay in np.unique(ticks).tolist():
        chosen = sparse.diags_array((ticks == delay).astype(float), format="csr")
        for (source, earlier), matrix in signal.terms.items():
            result.add((source, earlier + delay), chosen @ matrix)
    return result


def _shows_layer(signal: Signal, sent: dict[str, Signal]) -> bool:
    """Whether an Output gets one layer's values just as they are."""
    if len(signal.terms) != 1 or signal.bias.any():
        return False
    (((source, delay), matrix),) = signal.terms.items()
    same = sent[source].terms[source, 0]
    return not delay and matrix.shape == same.shape and not (matrix != same).nnz


def _require_spikes(layer: Layer, graph: Graph) -> None:
    if layer.node.kind == "Input" and layer.received.terms:
        raise InputError("an edge leads into this Input; remove the edge")
    for source, _ in layer.received.terms:
        if (kind := graph.nodes[source].kind) not in ("Input", *SPIKING):
            raise InputError(
                f"it takes the voltage of the {kind} node {source!r}, but only spikes travel "
                f"between layers; use {kind} only as the last node before an Output"
            )
