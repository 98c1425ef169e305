"""Delivery: each high line adds its row of weights to the sums of its targets."""

from typing import NamedTuple

import numpy as np

from dendrogate.models.fixed.arithmetic import Whole, clamp, part
from dendrogate.models.machine.layout import Rows, fetch_ahead
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Floats, Int16s, Int32s, after, count


class Learns(NamedTuple):
    modification: Int32s
    lowest: int
    highest: int


class Transfer(NamedTuple):
    """Weight ``s`` with code c delivers ``steps[s * by_weight + (c - lowest) * by_code]``."""

    steps: Floats
    by_weight: int
    by_code: int
    lowest: int


class Resources(NamedTuple):
    """Short-term plasticity, with a state for each source line."""

    extra: Int32s
    spent: Int32s
    use: int
    inverse_use: int
    facilitation_m: int
    facilitation_s: int
    depression_m: int
    depression_s: int


class Synapses(NamedTuple):
    """A projection. Its sums are counts on a compartment, and in steps of V on the soma.

    Where all weights are ``alike``, only the first is stored.
    """

    rows: list[Rows]
    sums: Int32s
    weight: Int16s
    alike: bool
    efficacy: int
    weight_shift: int
    learns: list[Learns]
    transfer: list[Transfer]
    resources: list[Resources]


@kernel
def transferred(transfer: Transfer, s: int, code: int, gain: int) -> Whole:
    steps = transfer.steps[s * transfer.by_weight + (code - transfer.lowest) * transfer.by_code]
    return np.int64(np.rint(steps * gain))


@kernel
def _recover(r: Resources, lines: int) -> None:
    for i in range(lines):
        r.extra[i] -= part(r.extra[i], r.facilitation_m, r.facilitation_s)
        r.spent[i] -= part(r.spent[i], r.depression_m, r.depression_s)


@kernel
def _release(r: Resources, line: int) -> int:
    """The efficacy of a spike on ``line``."""
    u = r.use + (r.extra[line] >> 9)
    released = u * (((1 << 24) - r.spent[line]) >> 9) >> 6
    r.spent[line] += released
    r.extra[line] += r.use * ((1 << 15) - u) >> 6
    return ((released >> 9) * r.inverse_use + (1 << 14)) >> 15


@kernel
def _add_row(p: Synapses, rows: Rows, start: int, size: int, gain: int) -> None:
    weight, target = after(p.weight, start), after(rows.target, start)
    if count(p.transfer):
        for s in range(size):
            p.sums[target[s]] += transferred(p.transfer[0], start + s, weight[s], gain)
    elif p.alike:
        amount = p.weight[0] * gain
        for s in range(size):
            p.sums[target[s]] += amount
    elif rows.dense:
        sums = after(p.sums, rows.first)
        for s in range(size):
            sums[s] += weight[s] * gain
    else:
        for s in range(size):
            p.sums[target[s]] += weight[s] * gain


@kernel
def _learn_row(rule: Learns, rows: Rows, weight: Int16s, start: int, size: int) -> None:
    lowest, highest = np.int32(rule.lowest), np.int32(rule.highest)
    if rows.dense:
        modification = after(rule.modification, rows.first)
        for s in range(size):
            weight[start + s] = clamp(
                np.int32(weight[start + s] + modification[s]), lowest, highest
            )
    else:
        for s in range(start, start + size):
            changed = np.int32(weight[s] + rule.modification[rows.target[s]])
            weight[s] = clamp(changed, lowest, highest)


@kernel
def deliver(p: Synapses, high: Int32s, spikes: int) -> None:
    """``high`` lists the lines that are seen high in this tick."""
    rows = p.rows[0]
    if count(p.resources):
        _recover(p.resources[0], rows.lines)
    for j in range(spikes):
        if not rows.dense:
            fetch_ahead(rows, high, j, spikes)
        line = int(high[j])
        start, size = rows.start[line], rows.stop[line] - rows.start[line]
        efficacy = _release(p.resources[0], line) if count(p.resources) else p.efficacy
        _add_row(p, rows, start, size, efficacy << p.weight_shift)
        if count(p.learns):
            _learn_row(p.learns[0], rows, p.weight, start, size)
