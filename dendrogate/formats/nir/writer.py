"""A network of point neurons as a NIR graph."""

from collections import defaultdict
from typing import Any

import numpy as np

from dendrogate.errors import InputError, located, optional_module
from dendrogate.formats.nir.graph import MAX_VALUES
from dendrogate.formats.nir.linear import check_size
from dendrogate.formats.nir.neurons import euler_fraction, strictness
from dendrogate.formats.nir.timing import Edge, Schedule
from dendrogate.network import Network
from dendrogate.text import counted

_NOT_IN_NIR = ("noise", "floor_mv", "stimulus_mv", "jump_rate_hz")


def to_nir(network: Network) -> tuple[Any, list[str]]:
    """A ``nir.NIRGraph`` that behaves alike under forward Euler at the same tick, and notes."""
    _refuse_what_nir_lacks(network)
    nir = optional_module("nir", "nir")
    notes = [f"NIR records no time step: run the graph at {network.tick_ms:g} ms."]
    nodes: dict[str, Any] = {}
    edges: list[Edge] = []

    def add(name: str, node: Any, after: str) -> str:
        while name in nodes:
            name += "_"
        nodes[name] = node
        edges.append((after, name))
        return name

    for name, group in network.inputs.items():
        nodes[name] = nir.Input(np.array(group.shape or [group.size]))
        if group.rate_hz is not None:
            notes.append(f"The Poisson input {name!r} is a plain Input; feed it spikes.")
    for name in network.populations:
        with located(f"populations.{name}"):
            nodes[name] = _neuron_node(nir, network, name, notes)
    flat = {name: name for name in network.sizes}
    for name in network.inputs:
        if len(shape := nodes[name].input_type["input"]) > 1:
            flat[name] = add(f"{name}_flat", nir.Flatten({"input": shape}, start_dim=0), name)

    # The least latencies that the paths allow; a path that is slower than that gets a Delay.
    joined = [(c.source, c.population) for c in network.connections]
    schedule = Schedule(network.inputs, network.populations, dict.fromkeys(joined, 1 << 30))
    unbiased = set(network.populations)
    for (source, target, delay), weight in _matrices(network).items():
        last, label = flat[source], f"{source}_to_{target}"
        if (ticks := delay - schedule.padding(source, target)) > 0:
            seconds = np.full(network.sizes[source], ticks * network.tick_ms / 1000)
            last = add(f"{label}_delay", nir.Delay(seconds), last)
        elif ticks < 0:
            slower = counted(-ticks, "tick")
            notes.append(f"The loop from {source!r} to {target!r} is {slower} slower in NIR.")
        drive = np.broadcast_to(network.somas[target].value("drive_mv"), len(weight))
        biased = target in unbiased and drive.any()
        node = nir.Affine(weight, drive.copy()) if biased else nir.Linear(weight)
        edges.append((add(label, node, last), target))
        unbiased.discard(target)
    feeding = {source for source, target in joined if (source, target) not in schedule.feedback}
    for name, size in network.population_sizes.items():
        if name in unbiased and (drive := network.somas[name].value("drive_mv")).any():
            check_size(size * size, MAX_VALUES, "weights in NIR's dense matrices")
            constant = nir.Affine(np.zeros((size, size)), np.broadcast_to(drive, size).copy())
            edges.append((add(f"{name}_drive", constant, name), name))
        if name not in feeding:
            add(f"{name}_output", nir.Output(np.array([size])), name)
        if early := schedule.latency[name]:
            notes.append(f"In NIR, {name!r} answers {counted(early, 'tick')} sooner.")
    graph = nir.NIRGraph(nodes, edges, metadata={"dt": network.tick_ms / 1000}, type_check=False)
    return graph, notes


def _refuse_what_nir_lacks(network: Network) -> None:
    def refuse(place: str, feature: str, fix: str = "remove it") -> None:
        raise InputError(f"{place}: NIR has no node for {feature}; {fix}")

    for name, soma in network.somas.items():
        place = f"populations.{name}"
        if compartments := network.cell_of(name).compartments:
            refuse(
                place,
                f"dendritic compartments such as {next(iter(compartments))!r}, which gate, veto "
                "and lower each other's thresholds within a tick",
                "only point neurons can be exported, so share the network file or its Verilog",
            )
        if soma.firing not in ("reset", "none"):
            refuse(place, f'firing = "{soma.firing}"', 'use firing = "reset"')
        for key in _NOT_IN_NIR:
            if getattr(soma, key) is not None:
                refuse(place, key)
        if soma.value("refractory_ms").max() >= network.tick_ms / 2:
            refuse(place, "refractory_ms")
        leakless = np.isinf(soma.value("tau_ms"))
        if leakless.any() and (soma.synapse_tau_ms is not None or not leakless.all()):
            refuse(place, "tau_ms = inf beside a leak or a synapse_tau_ms", "give a finite tau_ms")
    for name, group in network.inputs.items():
        if group.pulse_ticks(network.tick_ms) > 1:
            refuse(f"inputs.{name}", "pulse_ms")
    for at, connection in enumerate(network.connections):
        if connection.plasticity is not None:
            refuse(network.place(at), "plasticity", "remove it, or export network.frozen()")
        if connection.short_term is not None:
            refuse(network.place(at), "short_term")
    for name in network.sizes:
        if "/" in name or name == "metadata":
            raise InputError(f"a NIR file cannot hold a node named {name!r}; rename it")


def _matrices(network: Network) -> dict[tuple[str, str, int], Any]:
    """Targets x sources weights for each source, target and delay."""
    sizes = network.sizes
    parts = defaultdict(list)
    for at, connection in enumerate(network.connections):
        for delay in np.unique(connection.delay_ticks).tolist():
            parts[connection.source, connection.population, delay].append(at)
    total = sum(sizes[source] * sizes[target] for source, target, _ in parts)
    check_size(total, MAX_VALUES, "weights in NIR's dense matrices")
    matrices = {}
    for (source, target, delay), numbers in parts.items():
        weight = matrices[source, target, delay] = np.zeros((sizes[target], sizes[source]))
        for at in numbers:
            pairs = network.pairs[at]
            chosen = (
                np.broadcast_to(network.connections[at].delay_ticks, len(pairs.source)) == delay
            )
            np.add.at(
                weight, (pairs.target[chosen], pairs.source[chosen]), network.weights_mv(at)[chosen]
            )
    return matrices


def _neuron_node(nir: Any, network: Network, name: str, notes: list[str]) -> Any:
    """A node whose Euler step adds its input whole, as a soma does."""
    soma, size, dt = network.somas[name], network.sizes[name], network.tick_ms / 1000

    def each(key: str) -> Any:
        return np.broadcast_to(soma.value(key), size).copy()

    def steps(key: str) -> Any:
        return 1 / euler_fraction(each(key), network.tick_ms)

    level = each("rest_mv") + each("bias_mv")
    zero = np.zeros(size)
    if np.isinf(soma.value("tau_ms")).all():
        kind, fields = "I", {"r": np.ones(size)}
        zero = level = each("initial_mv")  # NIR's integrators start from 0
        if zero.any():
            notes.append(f"The voltages of {name!r} are counted from their initial value.")
    elif soma.synapse_tau_ms is None:
        kind, fields = "LI", {"tau": dt * steps("tau_ms"), "r": steps("tau_ms"), "v_leak": level}
    else:
        kind, fields = "CubaLI", {"tau_mem": dt * steps("tau_ms"), "r": steps("tau_ms")}
        fields |= {"tau_syn": dt * steps("synapse_tau_ms"), "w_in": steps("synapse_tau_ms")}
        fields["v_leak"] = level
    metadata: dict[str, Any] = {"v_initial": each("initial_mv") - zero}
    if np.any(each("initial_mv") != level):
        notes.append(f"{name!r} does not start at v_leak; its v_initial is only in the metadata.")
    if soma.firing == "reset":
        kind += "F"
        threshold, reset = each("threshold_mv") - zero, each("reset_mv") - zero
        margin = strictness(threshold - strictness(threshold, reset), reset)
        metadata["reset"] = soma.reset or "value"
        fields["v_threshold"], fields["v_reset"] = threshold - margin, reset
        if soma.reset == "subtract":
            fields["v_reset"] = reset - margin
            notes.append(f"{name!r} resets by subtraction, which is only in the metadata.")
    return getattr(nir, kind)(**fields, metadata=metadata)
