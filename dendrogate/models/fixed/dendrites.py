"""Compartments: which are active, and whose weights reach the soma."""

from typing import NamedTuple

import numpy as np

from dendrogate.models.fixed.arithmetic import Whole, clamp
from dendrogate.models.fixed.synapses import Learns, Transfer, transferred
from dendrogate.models.machine.layout import Link
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Bytes, Int16s, Int32s, Int64s, after, count


class Branch(NamedTuple):
    """One compartment of every neuron of a population.

    ``excited`` and ``inhibited`` count its active synapses. ``reaches`` says that it and all
    between it and the soma are active; ``through`` is the same of its parent. Where it is
    worked out ahead, its words begin at ``foreseen``, and ``active`` is filled only if ``wanted``.
    """

    threshold: int
    foreseen: int
    wanted: bool
    veto: bool
    excited: Int32s
    inhibited: Int32s
    active: Bytes
    exciters: list[Link]
    lowerers: list[Link]
    weighted: bool
    on_soma: bool
    through: Bytes
    reaches: Bytes
    weight: Int16s
    gain: int
    learns: list[Learns]
    transfer: list[Transfer]


@kernel
def _add_active(
    tree: list[Branch], children: list[Link], first: int, size: int, sums: Int32s
) -> None:
    for c in range(count(children)):
        active = after(tree[children[c].place].active, first)
        for i in range(size):
            sums[i] += active[i]


@kernel
def is_active(k: Whole, inhibited: Whole, lowered: Whole, threshold: Whole, veto: bool) -> bool:
    """No step leaves the range of the counts, so bytes compile to vectors of bytes."""
    width = type(threshold)
    net = width(k - min(k, inhibited))
    enough = (net > 0) & (net >= width(threshold - min(threshold, lowered)))
    return enough & ((inhibited == 0) | (not veto))


@kernel
def _activate(tree: list[Branch], b: Branch, first: int, size: int, lowered: Int32s) -> None:
    """``lowered`` is scratch space, all 0 before and after."""
    k, inhibited, active = (
        after(b.excited, first),
        after(b.inhibited, first),
        after(b.active, first),
    )
    _add_active(tree, b.exciters, first, size, k)
    _add_active(tree, b.lowerers, first, size, lowered)
    for i in range(size):
        active[i] = is_active(k[i], inhibited[i], lowered[i], np.int32(b.threshold), b.veto)
        k[i] = inhibited[i] = lowered[i] = 0


@kernel
def _recall(b: Branch, first: int, size: int, words: Int64s, bit: int) -> None:
    for i in range(first, first + size):
        b.active[i] = (words[b.foreseen + i] >> bit) & 1


@kernel
def _contribute(b: Branch, first: int, size: int, drive: Int32s) -> None:
    reaches, weight = after(b.reaches, first), after(b.weight, first)
    if not b.on_soma:
        for i in range(size):
            reaches[i] = b.active[first + i] & b.through[first + i]
    if count(b.transfer):
        for i in range(size):
            drive[i] += reaches[i] * transferred(b.transfer[0], first + i, weight[i], b.gain)
    else:
        for i in range(size):
            drive[i] += reaches[i] * weight[i] * b.gain
    if count(b.learns):
        rule = b.learns[0]
        for i in range(size):
            change = reaches[i] * rule.modification[first + i]
            weight[i] = clamp(weight[i] + change, rule.lowest, rule.highest)


@kernel
def sum_tree(
    tree: list[Branch],
    first: int,
    size: int,
    drive: Int32s,
    scratch: Int32s,
    words: Int64s,
    bit: int,
) -> None:
    """Add to ``drive`` for ``size`` neurons from ``first`` on. ``tree`` has its tips first.

    What `ahead` foresaw for this tick is the given ``bit`` of ``words``.
    """
    for c in range(count(tree)):
        if tree[c].foreseen < 0:
            _activate(tree, tree[c], first, size, scratch)
        elif tree[c].wanted:
            _recall(tree[c], first, size, words, bit)
    for c in range(count(tree) - 1, -1, -1):
        if tree[c].weighted:
            _contribute(tree[c], first, size, drive)
