"""Checks that need more than one part of a network."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import limits, values, wiring
from dendrogate.network.groups import check_per_neuron
from dendrogate.network.plasticity import DEFAULT_ETA, Plasticity

if TYPE_CHECKING:
    from dendrogate.network.network import Network


def _within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}; use fewer")


def _check_rate(key: str, rate_hz: float, tick_ms: float) -> None:
    if rate_hz * tick_ms > 1000 * (1 + 1e-9):
        raise InputError(
            f"{key} = {rate_hz:g} is more than one event in each tick of {tick_ms:g} ms; "
            f"lower it, or use tick_ms = {1000 / rate_hz:.6g} or less"
        )


def _check_duration(key: str, duration_ms: float, tick_ms: float) -> None:
    _within(int(values.ticks(duration_ms, tick_ms)), limits.DURATION_TICKS, f"ticks of {key}")


def check_groups(network: Network) -> None:
    """Check the inputs and populations."""
    if not network.populations:
        raise InputError("there are no neurons; add a population")
    for name in network.populations:
        if name in network.inputs:
            raise InputError(f"{name!r} names both an input and a population; rename one")
        if "." in name:
            raise InputError(f"populations.{name}: a dot marks a compartment in targets; rename it")
        if (cell := network.populations[name].cell) not in network.cells:
            raise InputError(
                f"populations.{name}: there is no cell {cell!r}; {suggestion(cell, network.cells)}"
            )
    _within(sum(network.sizes.values()), limits.LINES, "inputs and neurons")
    _within(network.compartments, limits.COMPARTMENTS, "compartments")
    for name, group in network.inputs.items():
        with located(f"inputs.{name}"):
            if group.rate_hz is not None:
                _check_rate("rate_hz", float(np.max(group.rate_hz)), network.tick_ms)
            _check_duration("pulse_ms", group.pulse_ms or 0, network.tick_ms)
            if group.pulse_ticks(network.tick_ms) < 1:
                raise InputError("pulse_ms is under half a tick; raise it, or lower tick_ms")
    for name, soma in network.somas.items():
        population = network.populations[name]
        with located(f"cells.{population.cell}.soma (population {name})"):
            for key, value in soma.settings().items():
                check_per_neuron(key, value, population.size)
            soma.check_complete()
            _check_rate("rate_hz", soma.bounds("rate_hz")[1], network.tick_ms)
            _check_duration("refractory_ms", soma.bounds("refractory_ms")[1], network.tick_ms)
        weighted = network.compartment_weights_mv(name)
        for compartment in population.weights_mv.keys() - weighted.keys():
            raise InputError(
                f"populations.{name}: weights_mv names {compartment!r}, which is no compartment "
                f"with a weight; {suggestion(compartment, weighted)}"
            )


def check_connections(network: Network) -> None:
    """Check sizes before the pairs are made, and then what depends on the pairs."""
    sizes, connections = network.sizes, network.connections
    for name, count in Counter(connection.name for connection in connections).items():
        if name is not None and count > 1:
            raise InputError(f"{count} connections are named {name!r}; rename all but one")
    total = sum(wiring.expected_pairs(c, sizes[c.source], sizes[c.population]) for c in connections)
    _within(total, limits.SYNAPSES, "synapses")
    longest = max((int(np.max(c.delay_ticks, initial=0)) for c in connections), default=0)
    _within(longest * sum(sizes.values()), limits.DELAYED_BITS, "lines x ticks of delay")
    rows = sum(sizes[c.source] * len(np.unique(c.delay_ticks)) for c in connections)
    _within(rows, limits.ROWS, "source lines x different delays, over all connections,")
    for i, (connection, pairs) in enumerate(zip(connections, network.pairs, strict=True)):
        with located(network.place(i)):
            shape = (sizes[connection.source], sizes[connection.population])
            weights: Any = connection.weight_mv
            if np.ndim(weights) != 2:
                values.one_each("weight_mv", weights, len(pairs.source), "pairs")
            elif connection.pattern != "all" or weights.shape != shape:
                raise InputError(
                    f'a table of weights needs pattern = "all" and {shape[0]} rows (sources) by '
                    f"{shape[1]} columns (targets)"
                )
            values.one_each("delay_ticks", connection.delay_ticks, len(pairs.source), "pairs")
    for name in network.populations:
        _check_thresholds(network, name)
    for name, rule in network.rules.items():
        _check_plastic_weights(network, name, rule)


def _check_thresholds(network: Network, population: str) -> None:
    """Refuse a threshold that no neuron can reach. A threshold of 1 may wait for its synapses."""
    cell, group = network.cell_of(population), network.populations[population]
    excitatory: dict[str | None, list[int]] = {}
    for i in network.incoming[population]:
        if network.connections[i].kind != "inhibit":
            excitatory.setdefault(network.connections[i].compartment, []).append(i)
    for name, compartment in cell.compartments.items():
        lowest = compartment.threshold - len(cell.children(name, "dec"))
        if lowest <= 1:
            continue
        counts = np.full(group.size, len(cell.children(name, "excite")))
        for i in excitatory.get(name, ()):
            counts += np.bincount(network.pairs[i].target, minlength=group.size)
        if counts.max() < lowest:
            lowered = f" ({lowest} with every dec child)" if lowest < compartment.threshold else ""
            raise InputError(
                f"cells.{group.cell}.compartments.{name}: threshold {compartment.threshold}"
                f"{lowered} is unreachable in population {population!r}, where it has at most "
                f"{counts.max()} excitatory inputs; lower the threshold, or add synapses"
            )


def _plastic_parts(network: Network, population: str) -> list[tuple[str, Plasticity, Any]]:
    """The place, rule and weights of everything that learns in a population."""
    parts = [
        (network.place(i), rule, network.weights_mv(i))
        for i in network.incoming[population]
        if (rule := network.connections[i].plasticity) is not None
    ]
    cell = network.populations[population].cell
    for name, weights in network.compartment_weights_mv(population).items():
        if (rule := network.cells[cell].compartments[name].plasticity) is not None:
            parts.append((f"cells.{cell}.compartments.{name}", rule, weights))
    return parts


def _most_pooled(network: Network, population: str) -> float:
    """A compartment of threshold 1 updates its one weight for the spikes of all its synapses, and
    at the rate that suits a single synapse, BCM would swing until the neuron fell silent."""
    pooled = Counter[str]()
    for i in network.incoming[population]:
        connection = network.connections[i]
        if connection.compartment is not None and connection.kind != "inhibit":
            part = network.cell_of(population).compartments[connection.compartment]
            if part.plasticity is not None and part.threshold == 1:
                pooled[connection.compartment] += len(network.pairs[i].source)
    return max(1, max(pooled.values(), default=0) / network.sizes[population])


def shared_rule(network: Network, population: str) -> Plasticity | None:
    """The one rule of a population's plastic weights, with its defaults filled in."""
    parts = _plastic_parts(network, population)
    if not parts:
        return None
    soma = network.somas[population]
    if soma.firing == "none":
        raise InputError(f'{parts[0][0]}: plasticity has no effect with firing = "none"; remove it')
    gap_mv = float(np.max(soma.value("threshold_mv") - soma.value("rest_mv")))
    defaults, rules = {"max_mv": gap_mv, "eta": DEFAULT_ETA / _most_pooled(network, population)}, []
    for place, rule, _ in parts:
        with located(f"{place}: plasticity"):
            unset = {key: value for key, value in defaults.items() if getattr(rule, key) is None}
            rules.append(replace(rule, **unset))
            _check_rate("target_hz", rule.target_hz, network.tick_ms)
            if rules[-1] != rules[0]:
                raise InputError(
                    f"differs from that of {parts[0][0]}; a neuron has one modification value, so "
                    "give all plastic weights of a population the same settings"
                )
    return rules[0]


def _check_plastic_weights(network: Network, population: str, rule: Plasticity) -> None:
    for place, _, weights in _plastic_parts(network, population):
        if np.any(outside := (weights < rule.min_mv) | (weights > rule.max_mv)):
            raise InputError(
                f"{place}: weight_mv {weights[outside.argmax()]:g} is outside the plastic range "
                f"{rule.min_mv:g} to {rule.max_mv:g}; set min_mv and max_mv in plasticity"
            )
