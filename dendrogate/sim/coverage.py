"""Functional coverage: which corners of the tick a stimulus reached, in which neurons."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork, MappedPopulation
from dendrogate.mapping.projections import Projection
from dendrogate.sim.goals import goals
from dendrogate.sim.scoreboard import Expected
from dendrogate.sim.signals import Key, Trace

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Point:
    """One corner in one place. ``neurons`` counts those whose wiring allows it at all."""

    population: str
    part: str
    goal: str
    neurons: int
    missed: tuple[int, ...]

    def __str__(self) -> str:
        some = ", ".join(map(str, self.missed[:5])) + (", ..." if self.missed[5:] else "")
        where = "" if len(self.missed) == self.neurons else f" (in neurons {some})"
        return f"{self.population} {self.part}: {self.goal}{where}"


@dataclass(frozen=True)
class Coverage:
    points: tuple[Point, ...]

    @property
    def total(self) -> int:
        return sum(point.neurons for point in self.points)

    @property
    def reached(self) -> int:
        return self.total - sum(len(point.missed) for point in self.points)

    @property
    def never_reached(self) -> list[Point]:
        return [point for point in self.points if point.missed]


class _Synapses:
    """A projection, in order of targets."""

    def __init__(self, projection: Projection) -> None:
        self.projection = projection
        order = np.argsort(projection.target, kind="stable")
        self._sources = projection.source_index[order]
        self.targets, self._starts, self.counts = np.unique(
            projection.target[order], return_index=True, return_counts=True
        )

    def active(self, lines: Flags) -> NDArray[np.int32]:
        """How many of each target's are active, for an array of ticks by source lines."""
        return np.add.reduceat(lines[:, self._sources], self._starts, axis=1, dtype=np.int32)


class CoverageMeter:
    """Watches the model, block by block; it equals the design for as long as the run passes."""

    def __init__(self, mapped: MappedNetwork) -> None:
        self._mapped = mapped
        self._into: dict[tuple[str, str], list[_Synapses]] = {}
        self._lags: dict[str, int] = {}
        for p in mapped.projections:
            if p.compartment is not None and len(p.target):
                self._into.setdefault((p.population, p.compartment), []).append(_Synapses(p))
                self._lags[p.source] = max(p.lag, self._lags.get(p.source, 0))
        self._recent: dict[str, Flags] = {}
        self._possible: dict[tuple[str, str, str], Flags] = {}
        self._waiting: dict[tuple[str, str, str], Flags] = {}
        self._finished: set[tuple[str, str | None]] = set()

    def add(self, expected: Expected) -> None:
        trace, ticks = expected.trace, expected.block.ticks
        for name, lag in self._lags.items():
            now = trace[Key("line" if name in self._mapped.inputs else "spike", name)]
            before = None if expected.block.reset else self._recent.get(name)
            kept = (
                np.zeros((lag, now.shape[1]), bool)
                if before is None
                else before[len(before) - lag :]
            )
            self._recent[name] = np.concatenate([kept, now])
        for name, group in self._mapped.populations.items():
            for label in (*group.cell.compartments, None):
                if (name, label) in self._finished:
                    continue
                corners = (
                    _soma(self._mapped, group, trace)
                    if label is None
                    else self._compartment(group, label, trace, ticks)
                )
                if not [left for corner in corners if (left := self._note(group, *corner))]:
                    self._finished.add((name, label))

    def _note(self, group: MappedPopulation, part: str, goal: str, possible: Any, hit: Any) -> bool:
        """``hit()`` is true in the ticks and neurons of a corner. Returns whether any is left."""
        key = group.name, part, goal
        if key not in self._waiting:
            self._possible[key] = np.broadcast_to(possible, group.size).copy()
            self._waiting[key] = self._possible[key].copy()
        if self._waiting[key].any():
            self._waiting[key][np.flatnonzero(hit()) % group.size] = False
        return bool(self._waiting[key].any())

    def _compartment(
        self, group: MappedPopulation, label: str, trace: Trace, ticks: int
    ) -> Iterator[tuple[str, str, Any, Any]]:
        cell, part = group.cell, group.cell.compartments[label]
        place = f"compartment {label!r}"

        def active(name: str) -> Flags:
            return trace[Key("active", group.name, name)] != 0

        excited, inhibited, steps = np.zeros((3, ticks, group.size), np.int32)
        exciting, inhibiting = np.zeros((2, group.size), np.int64)
        for synapses in self._into.get((group.name, label), ()):
            p = synapses.projection
            recent = self._recent[p.source]
            seen = recent[len(recent) - ticks - p.lag : len(recent) - p.lag]
            (inhibited if p.inhibit else excited)[:, synapses.targets] += synapses.active(seen)
            (inhibiting if p.inhibit else exciting)[synapses.targets] += synapses.counts
        for child in cell.children(label, "excite"):
            excited += active(child)
            exciting += 1
        for child in cell.children(label, "dec"):
            steps += active(child)
        subtracts, most_steps = part.inhibition == "subtract", len(cell.children(label, "dec"))
        margin = excited - subtracts * inhibited - np.maximum(part.threshold - steps, 1)
        for goal in goals(cell, label):
            lowered = most_steps if goal.inhibited else goal.steps
            needed = max(1, part.threshold - lowered) + goal.margin + (goal.inhibited and subtracts)
            possible = (exciting >= needed) & ((inhibiting > 0) | (not goal.inhibited))
            yield (
                place,
                goal.name,
                possible,
                lambda goal=goal: (
                    (margin == goal.margin)
                    & (
                        inhibited > 0
                        if goal.inhibited
                        else (inhibited == 0) & (steps == goal.steps)
                    )
                ),
            )
        if part.effect == "weight" and part.parents:

            def reaches() -> Flags:
                path, parents = active(label), part.parents
                while parents:
                    path, parents = path & active(parents[0]), cell.compartments[parents[0]].parents
                return path

            can = exciting >= max(1, part.threshold - most_steps)
            yield place, "its weight reaches the soma", can, reaches
            yield place, "its weight is cut off", can, lambda: active(label) & ~reaches()

    def result(self) -> Coverage:
        return Coverage(
            tuple(
                Point(*key, int(possible.sum()), tuple(np.flatnonzero(self._waiting[key]).tolist()))
                for key, possible in self._possible.items()
                if possible.any()
            )
        )


def _soma(
    mapped: MappedNetwork, group: MappedPopulation, trace: Trace
) -> Iterator[tuple[str, str, Any, Any]]:
    codes, v, high = group.soma, trace[Key("v", group.name)], trace[Key("spike", group.name)]
    if codes.firing != "none":
        yield "soma", "fires", True, lambda: high
        yield "soma", "stops firing", True, lambda: high[:-1] & ~high[1:]
    yield "soma", "V rises", True, lambda: v[1:] > v[:-1]
    yield "soma", "V falls", True, lambda: v[1:] < v[:-1]
    if codes.has_floor and not (codes.noise and codes.noise.cir):
        yield "soma", "V is on its floor", True, lambda: v == codes.floor
    if group.steps.can_saturate:
        end = 2 ** (mapped.v_bits - 1)
        yield "soma", "V saturates", True, lambda: (v == end - 1) | (v == -end)
    for key, weights in trace.items():
        if key.signal == "weight" and key.group == group.name and group.learning:
            yield from _weights(mapped, group, key, weights)


def _weights(
    mapped: MappedNetwork, group: MappedPopulation, key: Key, weights: NDArray[Any]
) -> Iterator[tuple[str, str, Any, Any]]:
    assert group.learning is not None
    rule, neurons = group.learning, np.arange(group.size)
    place, target = f"compartment {key.owner!r}", neurons
    if isinstance(key.owner, int):
        place, target = mapped.network.place(key.owner), mapped.network.pairs[key.owner].target

    def any_of(hit: Flags) -> Flags:
        return np.isin(neurons, target[hit.any(axis=0)])

    has = np.isin(neurons, target)
    yield place, "a weight rises", has, lambda: any_of(weights[1:] > weights[:-1])
    yield place, "a weight is at max_mv", has, lambda: any_of(weights == rule.highest)
    if rule.bcm:
        yield place, "a weight falls", has, lambda: any_of(weights[1:] < weights[:-1])
        yield place, "a weight is at min_mv", has, lambda: any_of(weights == rule.lowest)
