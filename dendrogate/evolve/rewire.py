"""A structural rule: a compartment's idle synapses move to lines that are active along with it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.network import Connection, Network, Spikes

_MOST_PAIRS = 1 << 27
_EVIDENCE = 3.0
"""A line must coincide with a compartment this many standard deviations more often than chance."""


@dataclass(frozen=True)
class Rewired:
    """``moved`` has the number of synapses that each round moved."""

    network: Network
    moved: tuple[int, ...]


@dataclass
class _Tally:
    """For one connection, the ticks in which its source's lines, its compartments, or both were
    active. Lines are taken as late as the connection's delay makes them."""

    lag: int
    recent: NDArray[np.float32]
    lines: NDArray[np.float64]
    compartments: NDArray[np.float64]
    both: NDArray[np.float64]

    @classmethod
    def empty(cls, lag: int, sources: int, targets: int) -> "_Tally":
        counts = np.zeros(sources), np.zeros(targets), np.zeros((targets, sources))
        return cls(lag, np.zeros((lag, sources), np.float32), *counts)

    def add(self, high: NDArray[np.bool_], active: NDArray[np.uint8]) -> None:
        both = np.concatenate([self.recent, high.astype(np.float32)])
        seen, self.recent = both[: len(high)], both[len(high) :]
        self.lines += seen.sum(axis=0)
        self.compartments += active.sum(axis=0)
        self.both += active.T.astype(np.float32) @ seen


def rewirable(network: Network) -> list[int]:
    """The connections that excite compartments."""
    found = [i for i, c in enumerate(network.connections) if c.compartment and c.kind != "inhibit"]
    if not found:
        raise InputError("no connection excites a compartment, so there is nothing to rewire")
    pairs = 0
    for i in found:
        c = network.connections[i]
        pairs += (
            network.sizes[c.source] * network.sizes[c.population] * len(np.unique(c.delay_ticks))
        )
    if pairs > _MOST_PAIRS:
        raise InputError(
            f"rewiring would count {pairs:,} pairs of a line and a compartment, past the limit of "
            f"{_MOST_PAIRS:,}; use smaller groups, or fewer different delays"
        )
    return found


def rewire_once(
    network: Network, ticks: int, inputs: Spikes, seed: int, idle: float
) -> tuple[Network, int]:
    """Run the network, then move at most one synapse of each connection in each compartment."""
    tallies: dict[tuple[int, int], _Tally] = {}
    mapped, chosen = map_network(network), rewirable(network)
    projections = [p for p in mapped.projections if p.connection in chosen]
    for p in projections:
        sizes = network.sizes[p.source], network.sizes[p.population]
        tallies[p.connection, p.lag] = _Tally.empty(p.lag, *sizes)
    model = FixedModel(mapped, seed=seed, record=["active", "inputs"])
    while model.tick < ticks:
        start, length = model.tick, min(model.block_ticks, ticks - model.tick)
        block = model.step(length, inputs)
        for p in projections:
            events = block.inputs if p.source in network.inputs else block.spikes
            high = replace(events, tick=events.tick - start).raster(p.source, length)
            tallies[p.connection, p.lag].add(high, block.active[p.population][p.compartment or ""])
    rng, moved = np.random.default_rng(seed), 0
    sources = {i: network.pairs[i].source.copy() for i in chosen}
    for p in projections:
        lines = sources[p.connection][p.pair]
        recurrent = p.source == p.population
        moved += _move(lines, p.target, tallies[p.connection, p.lag], ticks, idle, recurrent, rng)
        sources[p.connection][p.pair] = lines
    connections = list(network.connections)
    for i, source in sources.items():
        old = connections[i]
        connections[i] = Connection(
            source=old.source,
            target=old.target,
            name=old.name,
            kind=old.kind,
            delay_ticks=old.delay_ticks,
            pairs=np.column_stack([source, network.pairs[i].target]),
        )
    return replace(network, connections=connections), moved


def _move(
    lines: NDArray[np.int32],
    targets: NDArray[np.int32],
    tally: _Tally,
    ticks: int,
    idle: float,
    recurrent: bool,
    rng: np.random.Generator,
) -> int:
    """Change ``lines`` in place; return how many changed."""
    moved, order = 0, np.argsort(targets, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(targets[order])) + 1):
        neuron = targets[own[0]]
        chance = tally.compartments[neuron] * tally.lines / ticks
        excess = tally.both[neuron] - chance
        free = tally.lines > 0
        free[lines[own]] = False
        if recurrent:
            free[neuron] = False
        if tally.compartments[neuron] == 0:
            # A silent compartment has nothing to go by, and tries any line that is ever high.
            weakest, candidates = rng.choice(own), free
            best = rng.choice(np.flatnonzero(free)) if free.any() else 0
        else:
            weakest = own[excess[lines[own]].argmin()]
            is_idle = excess[lines[weakest]] < idle * excess[lines[own]].max()
            better = excess > np.maximum(_EVIDENCE * np.sqrt(chance), excess[lines[weakest]])
            candidates = free & better & is_idle
            best = np.where(candidates, excess, -np.inf).argmax()
        if candidates.any():
            lines[weakest] = best
            moved += 1
    return moved
