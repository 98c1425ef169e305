"""Random genomes, mutation and crossover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from dendrogate.evolve.genome import (
    HEAVIEST,
    HIGHEST_THRESHOLD,
    SLOWEST_LEAK,
    Branch,
    Genome,
    Neuron,
    Synapse,
    branches,
    copied,
    hosts,
)
from dendrogate.evolve.hints import Hints

T = TypeVar("T")

MOST_BRANCHES = 16
MOST_SYNAPSES = 96
"""On one compartment, or on the soma."""


@dataclass(frozen=True)
class Breeder:
    """Without ``dendrites``, it breeds point neurons. ``label`` is that of the neuron in hand."""

    rng: np.random.Generator
    lines: int
    max_delay_ticks: int
    dendrites: bool
    hints: Hints | None = None
    label: int = 0

    def _about(self, neuron: int) -> "Breeder":
        """The one neuron of a task with two classes may fire for either."""
        either = self.hints is not None and self.hints.classes == 2
        return replace(self, label=self._between(0, 1) if either else neuron)

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[self._between(0, len(choices) - 1)]

    def _between(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def _maybe(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _weight(self) -> int:
        return self._between(1, HEAVIEST) * (-1 if self._maybe(0.25) else 1)

    def _shift(self) -> int:
        """A change of delay, short more often than long. A delay below 0 makes the others later."""
        most = self._between(0, self.max_delay_ticks)
        return self._between(-most, most)

    def _synapse(self, host: Neuron | Branch) -> Synapse:
        """Most follow a hint; half the others take a line that their host already hears."""
        size = self._between(1, HEAVIEST) if isinstance(host, Neuron) else 1
        beside = self._pick(host.synapses) if host.synapses else None
        if self.hints is not None and self._maybe(0.7):
            hint = self.hints.draw(self.rng, self.label, beside and beside.line)
            return Synapse(hint.line, beside.delay - hint.later if beside else 0, hint.sign * size)
        line = beside.line if beside and self._maybe(0.5) else self._between(0, self.lines - 1)
        delay = beside.delay + self._shift() if beside else 0
        return Synapse(line, delay, -size if self._maybe(0.25) else size)

    def _branch(self) -> Branch:
        branch = Branch([], weight=self._weight(), veto=self._maybe(0.5))
        for _ in range(self._count()):
            branch.synapses.append(self._synapse(branch))
        branch.threshold = self._between(1, 1 + len(branch.synapses) * 2 // 3)
        return branch

    def _count(self) -> int:
        return int(self.rng.geometric(0.2))

    def _neuron(self) -> Neuron:
        neuron = Neuron([], 2 ** self._between(0, 4), self._between(0, SLOWEST_LEAK), [])
        if self.dendrites:
            neuron.children += [self._branch() for _ in range(self._between(1, 2))]
        else:
            for _ in range(self._count()):
                neuron.synapses.append(self._synapse(neuron))
            neuron.threshold = self._between(1, sum(abs(s.weight) for s in neuron.synapses))
        return _repaired(neuron, self.max_delay_ticks)

    def random(self, neurons: int) -> Genome:
        return [self._about(i)._neuron() for i in range(neurons)]

    def cross(self, mother: Genome, father: Genome) -> Genome:
        """The mother, with one of the father's branches, or some synapses of one of his somas."""
        child, i = [*map(copied, mother)], self._between(0, len(mother) - 1)
        neuron, donor = child[i], father[i]
        if donor.children:
            if neuron.children and self._maybe(0.5):
                neuron.children.remove(self._pick(neuron.children))
            neuron.children.append(copied(self._pick(donor.children)))
        else:
            both = dict.fromkeys(neuron.synapses + donor.synapses)
            neuron.synapses = [synapse for synapse in both if self._maybe(0.75)]
        _repaired(neuron, self.max_delay_ticks)
        return child

    def mutate(self, parent: Genome) -> Genome:
        child = [*map(copied, parent)]
        i = self._between(0, len(child) - 1)
        breeder = self._about(i)
        for _ in range(self.rng.geometric(0.55)):
            breeder._change(child[i])
        return child

    def _change(self, neuron: Neuron) -> None:
        parts = [branch for _, branch in branches(neuron)]
        roll = self.rng.random()
        if roll < 0.5:
            self._rewire(self._pick(parts) if parts and self._maybe(0.9) else neuron)
        elif roll < 0.65 or not self.dendrites:
            self._tune_soma(neuron) if roll < 0.7 else self._rewire(neuron)
        elif roll < 0.85 and parts:
            self._tune_branch(self._pick(parts))
        else:
            self._reshape(neuron, parts)
        _repaired(neuron, self.max_delay_ticks)

    def _rewire(self, host: Neuron | Branch) -> None:
        roll = self.rng.random()
        if roll < 0.4 or not host.synapses:
            for _ in range(self.rng.geometric(0.5)):
                host.synapses.append(self._synapse(host))
                self._follow_count(host, host.synapses[-1], 1)
            return
        i = self._between(0, len(host.synapses) - 1)
        old = host.synapses[i]
        if roll < 0.45:
            self._repeat(host)
        elif roll < 0.58:
            self._follow_count(host, host.synapses.pop(i), -1)
        elif roll < 0.7:
            host.synapses[i] = old._replace(delay=old.delay + self._pick((-2, -1, 1, 2)))
        elif roll < 0.8:
            host.synapses[i] = old._replace(line=self._between(0, self.lines - 1))
        elif roll < 0.9 and isinstance(host, Neuron):
            host.synapses[i] = old._replace(weight=self._nudged(old.weight))
        else:
            host.synapses[i] = self._synapse(host)

    def _repeat(self, host: Neuron | Branch) -> None:
        """Some of the synapses again, all moved by one delay, as a rhythm needs."""
        shift = self._shift()
        added = [s._replace(delay=s.delay + shift) for s in host.synapses if self._maybe(0.5)]
        host.synapses += added
        for synapse in added:
            self._follow_count(host, synapse, 1)

    def _follow_count(self, host: Neuron | Branch, synapse: Synapse, change: int) -> None:
        """Half the time, the threshold moves with the synapses that are added or taken."""
        if synapse.weight > 0 and self._maybe(0.5):
            host.threshold += change * synapse.weight

    def _nudged(self, weight: int) -> int:
        moved = weight + self._pick((-2, -1, 1, 2))
        return min(max(moved, -HEAVIEST), HEAVIEST) or -weight

    def _tune_soma(self, neuron: Neuron) -> None:
        if self._maybe(0.4):
            neuron.leak = min(max(neuron.leak + self._pick((-2, -1, 1, 2)), 0), SLOWEST_LEAK)
        if self._maybe(0.8):
            step = 1 + round(neuron.threshold * self.rng.random() / 3)
            neuron.threshold += self._pick((-step, step))

    def _tune_branch(self, branch: Branch) -> None:
        roll = self.rng.random()
        if roll < 0.4:
            branch.threshold += self._pick((-1, 1))
        elif roll < 0.75:
            branch.weight = self._nudged(branch.weight)
        elif roll < 0.9:
            branch.veto = not branch.veto
        else:
            branch.effect = self._pick(("weight", "dec", "excite"))

    def _reshape(self, neuron: Neuron, parts: list[Branch]) -> None:
        roll = self.rng.random()
        if roll < 0.3 or not parts:
            neuron.children.append(self._branch())
        elif roll < 0.55:
            child = self._branch()
            child.effect = self._pick(("weight", "dec", "excite"))
            self._pick(parts).children.append(child)
        elif roll < 0.7:
            twin = copied(self._pick(parts))
            self._tune_branch(twin) if self._maybe(0.5) else self._rewire(twin)
            neuron.children.append(twin)
        else:
            parent, branch = self._pick(list(branches(neuron)))
            parent.children.remove(branch)


def _repaired(neuron: Neuron, max_delay_ticks: int) -> Neuron:
    """Change the neuron in place so that it is a valid network, with one form for one meaning."""
    neuron.threshold = min(max(neuron.threshold, 1), HIGHEST_THRESHOLD)
    del neuron.synapses[MOST_SYNAPSES:]
    for parent, branch in list(branches(neuron))[MOST_BRANCHES:]:
        parent.children = [child for child in parent.children if child is not branch]
    _prune(neuron)
    # A delay that all synapses share would only make the answer late.
    shared = min((s.delay for host in hosts(neuron) for s in host.synapses), default=0)
    for host in hosts(neuron):
        host.synapses = sorted(
            Synapse(line, min(delay - shared, max_delay_ticks), weight)
            for line, delay, weight in host.synapses
        )
    for parent, branch in branches(neuron):
        if isinstance(parent, Neuron):
            branch.effect = "weight"
        elif parent.effect != "weight" and branch.effect == "weight":
            branch.effect = "excite"
    for _, branch in branches(neuron):
        helpers = sum(child.effect != "weight" for child in branch.children)
        most = sum(s.weight > 0 for s in branch.synapses) + helpers
        branch.threshold = min(max(branch.threshold, 1), most)
        branch.veto = branch.veto or all(s.weight > 0 for s in branch.synapses)
    return neuron


def _prune(parent: Neuron | Branch) -> None:
    """Drop the branches that nothing excites."""
    for child in parent.children:
        del child.synapses[MOST_SYNAPSES:]
        _prune(child)
    parent.children = [c for c in parent.children if any(s.weight > 0 for s in c.synapses)]
