"""Compartments, from the tips inward."""

from typing import NamedTuple

from dendrogate.models.float.synapses import Plastic, learned
from dendrogate.models.machine.layout import Link
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Bytes, Floats, Int32s, count


class Compartment(NamedTuple):
    """One compartment of every neuron of a population.

    ``excited``, ``inhibited``, ``lowered`` and ``distal_mv`` gather what its synapses and children
    give it in this tick. Of the three lists of parents, that of its effect is filled; ``onward_mv``
    is its parent's ``distal_mv``, or the soma's input. ``path`` leads from it to the soma.
    """

    threshold: int
    veto: bool
    excited: Int32s
    inhibited: Int32s
    lowered: Int32s
    active: Bytes
    excites: list[Link]
    lowers: list[Link]
    weighted: bool
    weight_mv: Floats
    distal_mv: Floats
    onward_mv: Floats
    plastic: list[Plastic]
    path: list[Link]


@kernel
def _decide(c: Compartment, first: int, stop: int) -> None:
    for i in range(first, stop):
        k, inhibited, theta = c.excited[i], c.inhibited[i], max(1, c.threshold - c.lowered[i])
        c.active[i] = (k >= theta) & (inhibited == 0) if c.veto else k - inhibited >= theta
    for i in range(first, stop):
        c.excited[i] = c.inhibited[i] = c.lowered[i] = 0


@kernel
def _count_in(counts: Int32s, active: Bytes, first: int, stop: int) -> None:
    for i in range(first, stop):
        counts[i] += active[i]


@kernel
def _contribute(c: Compartment, first: int, stop: int) -> None:
    for i in range(first, stop):
        c.onward_mv[i] += c.active[i] * (c.weight_mv[i] + c.distal_mv[i])
        c.distal_mv[i] = 0.0


@kernel
def _learn(tree: list[Compartment], c: Compartment, first: int, stop: int) -> None:
    for i in range(first, stop):
        step = 0
        while step < count(c.path) and tree[c.path[step].place].active[i]:
            step += 1
        if step == count(c.path):
            c.weight_mv[i] = learned(c.plastic[0], c.weight_mv[i], i)


@kernel
def integrate(tree: list[Compartment], first: int, stop: int) -> None:
    """The neurons from ``first`` up to ``stop``. ``tree`` has its tips first."""
    for j in range(count(tree)):
        c = tree[j]
        _decide(c, first, stop)
        for p in range(count(c.excites)):
            _count_in(tree[c.excites[p].place].excited, c.active, first, stop)
        for p in range(count(c.lowers)):
            _count_in(tree[c.lowers[p].place].lowered, c.active, first, stop)
        if c.weighted:
            _contribute(c, first, stop)
    for j in range(count(tree)):
        if count(tree[j].plastic):
            _learn(tree, tree[j], first, stop)
