"""Input events that are aimed at each compartment's threshold, DEC steps and veto."""

import itertools
import random
from collections.abc import Iterator

import numpy as np

from dendrogate.mapping import MappedNetwork
from dendrogate.network import Spikes
from dendrogate.sim.goals import Goal, goals

_ROUNDS = 4
_LEAST_TICKS, _MOST_TICKS = 512, 16_384
_MOST_EVENTS = 500_000
_LONGEST_GAP = 32
_DEEPEST = 100

Tap = tuple[int, int]
"""A driven line, and the lag with which a synapse sees it."""


class _Neuron:
    """Chooses which of one neuron's taps are high in one tick.

    Lines from Poisson sources and neurons cannot be steered, and a line may serve several
    compartments, so an aim can miss. Coverage is therefore measured, never assumed.
    """

    def __init__(
        self, mapped: MappedNetwork, population: str, index: int, rng: random.Random
    ) -> None:
        network = mapped.network
        self.cell, self.rng = network.cell_of(population), rng
        self.taps: dict[tuple[str, bool], list[Tap]] = {}
        self.high: set[Tap] = set()
        self.active: set[str] = set()
        driven = Spikes.none(network.driven_inputs)
        for p in mapped.projections:
            if p.population == population and p.compartment and p.source in driven.sizes:
                synapses = np.flatnonzero(p.target == index)
                lines = np.searchsorted(p.row_start, synapses, "right") - 1
                lines += driven.first_line(p.source)
                taps = self.taps.setdefault((p.compartment, p.inhibit), [])
                taps += [(line, p.lag) for line in lines.tolist()]

    def aim(self, compartment: str, goal: Goal, open_path: bool) -> set[Tap]:
        """With ``open_path``, the compartments between it and the soma are made active too."""
        self.high, self.active = set(), set()
        self._set(compartment, goal, 0)
        self.active.add(compartment)
        while open_path and (parents := self.cell.compartments[compartment].parents):
            compartment = self.rng.choice(parents)
            self._activate(compartment, 0)
        return self.high

    def _count(self, compartment: str, inhibit: bool) -> int:
        return sum(tap in self.high for tap in self.taps.get((compartment, inhibit), ()))

    def _activate(self, compartment: str, depth: int) -> None:
        if compartment in self.active or depth > _DEEPEST:
            return
        self.active.add(compartment)
        own = len(self.taps.get((compartment, False), ()))
        own += len(self.cell.children(compartment, "excite"))
        needed = max(0, self.cell.compartments[compartment].threshold - max(own, 1))
        steps = sum(child in self.active for child in self.cell.children(compartment, "dec"))
        self._set(compartment, Goal("active", max(needed, steps), 0), depth + 1)

    def _set(self, compartment: str, goal: Goal, depth: int) -> None:
        part, rng = self.cell.compartments[compartment], self.rng
        lowering = sorted(
            self.cell.children(compartment, "dec"),
            key=lambda c: (c not in self.active, rng.random()),
        )
        for child in lowering[: goal.steps]:
            self._activate(child, depth)
        inhibitory = self.taps.get((compartment, True), [])
        wanted = max(1, part.threshold - goal.steps) + goal.margin
        exciting = self.cell.children(compartment, "excite")
        choices: list[Tap | str] = [*self.taps.get((compartment, False), ()), *exciting]
        if goal.inhibited and inhibitory:
            spare = len(choices) - wanted if part.inhibition == "subtract" else 1
            most = max(1, min(spare, len(inhibitory)))
            self.high.update(rng.sample(inhibitory, rng.randint(1, most)))
        if part.inhibition == "subtract":
            wanted += self._count(compartment, True)
        rng.shuffle(choices)
        shunned = set(inhibitory)
        choices.sort(key=lambda choice: choice in shunned)
        missing = wanted - self._count(compartment, False) - len(self.active.intersection(exciting))
        for choice in choices:
            if missing <= 0:
                break
            if isinstance(choice, str):
                missing -= choice not in self.active
                self._activate(choice, depth)
            elif choice not in self.high:
                missing -= 1
                self.high.add(choice)


def _shots(mapped: MappedNetwork, rng: random.Random) -> Iterator[set[Tap] | None]:
    """Every goal of every neuron, round after round, with ``None`` after each round."""
    targets = {p.population for p in mapped.projections if p.compartment}
    sizes = {name: mapped.populations[name].size for name in mapped.populations if name in targets}
    while True:
        for index in range(max(sizes.values(), default=0)):
            for name in (name for name, size in sizes.items() if index < size):
                neuron = _Neuron(mapped, name, index, rng)
                for compartment in neuron.cell.compartments:
                    for goal in goals(neuron.cell, compartment):
                        yield neuron.aim(compartment, goal, open_path=rng.random() < 0.5)
        yield None


def aimed_events(
    mapped: MappedNetwork, seed: int, most_ticks: int = _MOST_TICKS
) -> tuple[Spikes, int]:
    """Events on the driven inputs, and the ticks that they take."""
    driven = mapped.network.driven_inputs
    steered = [p for p in mapped.projections if p.compartment and p.source in driven]
    if not steered:
        return Spikes.none(driven), 0
    lags = [p.lag for p in steered]
    pulse = max(mapped.inputs[p.source].pulse_ticks for p in steered)
    gap = min(max(lags) - min(lags) + pulse, _LONGEST_GAP)
    seen_at, events, rounds = max(lags), set(), itertools.count(1)
    for taps in _shots(mapped, random.Random(seed)):
        if taps is not None:
            events.update((seen_at - lag, line) for line, lag in taps)
            seen_at += gap
        elif next(rounds) >= _ROUNDS and seen_at >= _LEAST_TICKS:
            break
        if seen_at - max(lags) >= most_ticks or len(events) >= _MOST_EVENTS:
            break
    tick, line = np.array(sorted(events), np.int64).reshape(-1, 2).T
    return Spikes(driven, tick, line.astype(np.int32)), seen_at
