"""Delivery of spikes to somas and compartments."""

from typing import NamedTuple

from dendrogate.models.machine.layout import Rows, fetch_ahead
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Floats, Int32s, after, count


class Plastic(NamedTuple):
    modification_mv: Floats
    min_mv: float
    max_mv: float


class ShortTerm(NamedTuple):
    """The use u and the resources x of each source line."""

    u: Floats
    x: Floats
    use: float
    facilitation_decay: float
    depression_decay: float


class ToSoma(NamedTuple):
    rows: list[Rows]
    weight_mv: Floats
    input_mv: Floats
    plastic: list[Plastic]
    short_term: list[ShortTerm]


class ToCompartment(NamedTuple):
    rows: list[Rows]
    counts: Int32s


@kernel
def learned(rule: Plastic, weight_mv: float, neuron: int) -> float:
    weight_mv += rule.modification_mv[neuron]
    weight_mv = weight_mv if weight_mv > rule.min_mv else rule.min_mv
    return weight_mv if weight_mv < rule.max_mv else rule.max_mv


@kernel
def _recover(s: ShortTerm, lines: int) -> None:
    for i in range(lines):
        s.u[i] = s.use + (s.u[i] - s.use) * s.facilitation_decay
        s.x[i] = 1 + (s.x[i] - 1) * s.depression_decay


@kernel
def _efficacy(s: ShortTerm, line: int) -> float:
    u, x = s.u[line], s.x[line]
    s.u[line], s.x[line] = u + s.use * (1 - u), x - u * x
    return u * x / s.use


@kernel
def weigh(p: ToSoma, high: Int32s, spikes: int) -> None:
    """``high`` lists the lines that are seen high in this tick."""
    rows = p.rows[0]
    if count(p.short_term):
        _recover(p.short_term[0], rows.lines)
    for j in range(spikes):
        if not rows.dense:
            fetch_ahead(rows, high, j, spikes)
        line = int(high[j])
        start, size = rows.start[line], rows.stop[line] - rows.start[line]
        weight_mv, target = after(p.weight_mv, start), after(rows.target, start)
        efficacy = _efficacy(p.short_term[0], line) if count(p.short_term) else 1.0
        if rows.dense:
            for s in range(size):
                p.input_mv[rows.first + s] += weight_mv[s] * efficacy
        else:
            for s in range(size):
                p.input_mv[target[s]] += weight_mv[s] * efficacy
        if count(p.plastic):
            rule = p.plastic[0]
            if rows.dense:
                for s in range(size):
                    weight_mv[s] = learned(rule, weight_mv[s], rows.first + s)
            else:
                for s in range(size):
                    weight_mv[s] = learned(rule, weight_mv[s], target[s])


@kernel
def tally(p: ToCompartment, high: Int32s, spikes: int) -> None:
    rows = p.rows[0]
    for j in range(spikes):
        fetch_ahead(rows, high, j, spikes)
        for s in range(rows.start[high[j]], rows.stop[high[j]]):
            p.counts[rows.target[s]] += 1
