"""What evolves: a few neurons with whole-number settings, and the network that they stand for."""

import json
import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from typing import Any, Literal, NamedTuple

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
HIGHEST_THRESHOLD = 127
SLOWEST_LEAK = 7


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


def branches(parent: Neuron | Branch) -> Iterator[tuple[Neuron | Branch, Branch]]:
    """Every branch above ``parent``, with its own parent, nearest first."""
    for child in parent.children:
        yield parent, child
        yield from branches(child)


def to_text(genome: Genome) -> str:
    return json.dumps([astuple(neuron) for neuron in genome], separators=(",", ":"))


def from_text(text: str) -> Genome:
    def part(kind: type, fields: list[Any]) -> Any:
        synapses, *settings, children = fields
        return kind([Synapse(*s) for s in synapses], *settings, [part(Branch, c) for c in children])

    return [part(Neuron, fields) for fields in json.loads(text)]


def to_network(genome: Genome, lines: int, tick_ms: float) -> Network:
    """Neuron i is the population ``out<i>``; a weight of 1 is 1 mV."""
    cells, connections = {}, []
    for i, neuron in enumerate(genome):
        name = f"out{i}"
        labels = {id(branch): f"b{j}" for j, (_, branch) in enumerate(branches(neuron))}
        compartments = {}
        connections += _wired(name, neuron.synapses, weight_mv=[s.weight for s in neuron.synapses])
        for parent, branch in branches(neuron):
            label = labels[id(branch)]
            compartments[label] = Compartment(
                parent=labels.get(id(parent)),
                effect=branch.effect,
                threshold=branch.threshold,
                inhibition="veto" if branch.veto else "subtract",
                weight_mv=branch.weight if branch.effect == "weight" else None,
            )
            for kind, sign in (("excite", 1), ("inhibit", -1)):
                chosen = [s for s in branch.synapses if s.weight == sign]
                connections += _wired(f"{name}.{label}", chosen, kind=kind)
        leaks = neuron.leak < SLOWEST_LEAK
        soma = Soma(
            rest_mv=0,
            floor_mv=0,
            tau_ms=-tick_ms / math.log1p(-(2.0**-neuron.leak)) if leaks else math.inf,
            threshold_mv=neuron.threshold,
            firing="reset",
        )
        cells[name] = Cell(soma=soma, compartments=compartments)
    return Network(
        tick_ms=tick_ms,
        hardware=HARDWARE,
        inputs={INPUT: Input(size=lines)},
        cells=cells,
        populations={name: Population(cell=name, size=1) for name in cells},
        connections=connections,
    )


def _wired(target: str, synapses: list[Synapse], **keys: Any) -> list[Connection]:
    if not synapses:
        return []
    pairs, delays = [[s.line, 0] for s in synapses], [s.delay for s in synapses]
    return [Connection(source=INPUT, target=target, pairs=pairs, delay_ticks=delays, **keys)]
