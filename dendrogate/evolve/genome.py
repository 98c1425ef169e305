"""What evolves: a few neurons with whole-number settings, and the network that they stand for."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from dendrogate.network import (
    Cell,
    Compartment,
    Connection,
    Hardware,
    Input,
    Network,
    Population,
    Soma,
)

INPUT = "input"
HARDWARE = Hardware(weight_bits=4, v_bits=12)
HEAVIEST = 7
HIGHEST_THRESHOLD = 255
SLOWEST_LEAK = 7
_NOTHING = 1e-9

Kind = Literal["excite", "inhibit"] | None
_SIGNS: dict[Kind, int] = {"excite": 1, "inhibit": -1}


class Synapse(NamedTuple):
    """On a compartment, a ``weight`` of 1 excites and one of -1 inhibits."""

    line: int
    delay: int
    weight: int


@dataclass
class Branch:
    synapses: list[Synapse]
    threshold: int = 1
    weight: int = 1
    effect: Literal["weight", "dec", "excite"] = "weight"
    veto: bool = True
    children: list["Branch"] = field(default_factory=list)


@dataclass
class Neuron:
    """It loses ``2**-leak`` of V in a tick, which takes no multiplier; `SLOWEST_LEAK` is none."""

    synapses: list[Synapse]
    threshold: int
    leak: int
    children: list[Branch]


Genome = list[Neuron]
Part = TypeVar("Part", Neuron, Branch)


def branches(parent: Neuron | Branch) -> Iterator[tuple[Neuron | Branch, Branch]]:
    """Every branch above ``parent``, with its own parent, nearest first."""
    for child in parent.children:
        yield parent, child
        yield from branches(child)


def hosts(neuron: Neuron) -> list[Neuron | Branch]:
    """All that may have synapses: the soma, then its branches."""
    return [neuron, *(branch for _, branch in branches(neuron))]


def to_text(genome: Genome) -> str:
    return json.dumps(genome, separators=(",", ":"), default=lambda part: [*vars(part).values()])


def from_text(text: str) -> Genome:
    def part(kind: type, fields: list[Any]) -> Any:
        synapses, *settings, children = fields
        return kind([Synapse(*s) for s in synapses], *settings, [part(Branch, c) for c in children])

    return [part(Neuron, fields) for fields in json.loads(text)]


def copied(part: Part) -> Part:
    children = [copied(child) for child in part.children]
    return replace(part, synapses=list(part.synapses), children=children)


@lru_cache(1024)
def _soma(threshold: int, leak: int, tick_ms: float) -> Soma:
    kept = max(1 - 2.0**-leak, _NOTHING)
    tau_ms = -tick_ms / math.log(kept) if leak < SLOWEST_LEAK else math.inf
    return Soma(rest_mv=0, floor_mv=0, tau_ms=tau_ms, threshold_mv=threshold, firing="reset")


def to_cell(neuron: Neuron, tick_ms: float) -> Cell:
    """Branch j is the compartment ``b<j>``; a weight of 1 is 1 mV."""
    labels = {id(branch): f"b{j}" for j, (_, branch) in enumerate(branches(neuron))}
    compartments = {
        labels[id(branch)]: Compartment(
            parent=labels.get(id(parent)),
            effect=branch.effect,
            threshold=branch.threshold,
            inhibition="veto" if branch.veto else "subtract",
            weight_mv=branch.weight if branch.effect == "weight" else None,
        )
        for parent, branch in branches(neuron)
    }
    return Cell(soma=_soma(neuron.threshold, neuron.leak, tick_ms), compartments=compartments)


def wiring(neuron: Neuron, name: str) -> Iterator[tuple[str, Kind, list[Synapse]]]:
    """The synapses of each target and kind, where the neuron is the population ``name``."""
    if neuron.synapses:
        yield name, None, neuron.synapses
    for j, (_, branch) in enumerate(branches(neuron)):
        for kind, sign in _SIGNS.items():
            if chosen := [s for s in branch.synapses if s.weight == sign]:
                yield f"{name}.b{j}", kind, chosen


def to_network(genome: Genome, lines: int, tick_ms: float) -> Network:
    """Neuron i is the population ``out<i>``."""
    neurons = {f"out{i}": neuron for i, neuron in enumerate(genome)}
    return Network(
        tick_ms=tick_ms,
        hardware=HARDWARE,
        inputs={INPUT: Input(size=lines)},
        cells={name: to_cell(neuron, tick_ms) for name, neuron in neurons.items()},
        populations={name: Population(cell=name, size=1) for name in neurons},
        connections=[
            Connection(
                source=INPUT,
                target=target,
                kind=kind,
                pairs=[[s.line, 0] for s in synapses],
                delay_ticks=[s.delay for s in synapses],
                weight_mv=None if kind else [s.weight for s in synapses],
            )
            for name, neuron in neurons.items()
            for target, kind, synapses in wiring(neuron, name)
        ],
    )
