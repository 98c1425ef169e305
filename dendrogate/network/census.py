"""What each compartment of a population receives, and what in a network can do nothing."""

from collections.abc import Iterator

from dendrogate.network.network import Network


def synapses_per_neuron(network: Network, population: str) -> dict[str, tuple[float, float]]:
    """Each compartment's mean numbers of excitatory and of inhibitory synapses."""
    counts = {name: [0, 0] for name in network.cell_of(population).compartments}
    for i in network.incoming[population]:
        connection = network.connections[i]
        if connection.compartment is not None:
            counts[connection.compartment][connection.kind == "inhibit"] += len(network.pairs[i][0])
    size = network.sizes[population]
    return {name: (excite / size, inhibit / size) for name, (excite, inhibit) in counts.items()}


def idle_parts(network: Network) -> Iterator[str]:
    """Parts that are valid, but probably not finished."""
    sources = {connection.source for connection in network.connections}
    for name in network.inputs:
        if name not in sources:
            yield f"input {name!r} is connected to nothing"
    used = {population.cell for population in network.populations.values()}
    for name in network.cells:
        if name not in used:
            yield f"no population has cell {name!r}"
    for i, pairs in enumerate(network.pairs):
        if not len(pairs.source):
            yield f"{network.place(i)} has no synapses"
    for name in network.populations:
        cell, weights = network.cell_of(name), network.compartment_weights_mv(name)
        for label, (excitatory, _) in synapses_per_neuron(network, name).items():
            if not excitatory and not cell.children(label, "excite"):
                yield f"{name}.{label} has no excitatory input, so it is never active"
            fixed = label in weights and cell.compartments[label].plasticity is None
            if fixed and not weights[label].any() and not cell.children(label):
                yield f"{name}.{label} has no weight_mv, so it adds nothing"
