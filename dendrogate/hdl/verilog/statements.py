"""Amaranth's statements as assignments to bits of signals, under conditions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from dendrogate.hdl.verilog.graph import Graph, Node


@dataclass(frozen=True)
class Set:
    signal: Node
    start: int
    stop: int
    value: Node


@dataclass(frozen=True)
class Choice:
    """The statements of the first branch whose condition holds."""

    branches: list[tuple[Node, list["Set | Choice"]]]


Statement = Set | Choice


def assignments(statements: Iterable[Statement]) -> Iterator[Set]:
    for statement in statements:
        if isinstance(statement, Set):
            yield statement
        else:
            for _, inner in statement.branches:
                yield from assignments(inner)


def split(statements: Iterable[Statement], key: Any) -> dict[Any, list[Statement]]:
    """The statements sorted by ``key(signal)``, each still under its conditions."""
    parts: dict[Any, list[Statement]] = {}
    for statement in statements:
        if isinstance(statement, Set):
            parts.setdefault(key(statement.signal), []).append(statement)
            continue
        inner = [(condition, split(body, key)) for condition, body in statement.branches]
        for name in dict.fromkeys(name for _, found in inner for name in found):
            branches = [(condition, found.get(name, [])) for condition, found in inner]
            while not branches[-1][1]:
                branches.pop()
            parts.setdefault(name, []).append(Choice(branches))
    return parts


def convert(graph: Graph, statements: Iterable[Any]) -> list[Statement]:
    found: list[Statement] = []
    for statement in statements:
        kind = type(statement).__name__
        if kind == "Assign":
            found += _assign(
                graph, statement.lhs, 0, len(statement.lhs), graph.value(statement.rhs)
            )
        elif kind == "Switch":
            test = graph.value(statement.test)
            cases = statement.cases
            found += _choice((graph.matches(test, p), convert(graph, s)) for p, s, _ in cases)
        else:
            raise TypeError(f"{statement!r} cannot be written as Verilog here")
    return found


def _assign(graph: Graph, target: Any, start: int, stop: int, value: Node) -> list[Statement]:
    """Bits ``start`` to ``stop`` of ``target`` take ``value``."""
    kind, stop = type(target).__name__, min(stop, len(target))
    if stop <= start:
        return []
    if kind == "Signal":
        return [Set(graph.value(target), start, stop, value)]
    if kind == "Operator":
        return _assign(graph, target.operands[0], start, stop, value)
    if kind == "Slice":
        return _assign(graph, target.value, target.start + start, target.start + stop, value)
    if kind == "Concat":
        found = []
        for part in target.parts:
            bits = graph.slice(value, max(-start, 0), min(stop, len(part)) - start)
            found += _assign(graph, part, max(start, 0), stop, bits)
            start, stop = start - len(part), stop - len(part)
        return found
    if kind == "Part":
        offset = graph.value(target.offset)
        places = list(range(0, len(target.value), target.stride))[: 1 << offset.width]
        return _choice(
            (
                graph.operator("==", [offset, graph.const(i, offset.width)]),
                _assign(graph, target.value, at + start, at + stop, value),
            )
            for i, at in enumerate(places)
        )
    test = graph.value(target.test)
    return _choice(
        (graph.matches(test, patterns), _assign(graph, case, start, stop, value))
        for patterns, case in target.cases
    )


def folded(graph: Graph, signal: Node, statements: Sequence[Statement]) -> Node:
    """A combinational signal's statements as one value."""
    sets = list(assignments(statements))
    edges = sorted({0, signal.width, *(s.start for s in sets), *(s.stop for s in sets)})

    def run(body: Sequence[Statement], start: int, stop: int, value: Node) -> Node:
        for step in body:
            if isinstance(step, Choice):
                before = value
                for condition, inner in reversed(step.branches):
                    chosen = run(inner, start, stop, before)
                    value = graph.mux(condition, chosen, value, stop - start, False)
            elif step.start <= start < step.stop:
                whole = (step.start, step.stop) == (0, signal.width) == (start, stop)
                bits = start - step.start, stop - step.start
                value = step.value if whole else graph.slice(step.value, *bits)
        return value

    initial = graph.const(graph.signals[signal].init, signal.width)
    parts = [
        run(statements, start, stop, graph.slice(initial, start, stop))
        for start, stop in pairwise(edges)
    ]
    return parts[0] if len(parts) == 1 else graph.cat(parts)


def _choice(branches: Iterable[tuple[Node, list[Statement]]]) -> list[Statement]:
    """The branches that can be taken."""
    kept = []
    for condition, body in branches:
        if condition.op != "const" or condition.detail:
            kept.append((condition, body))
        if condition.op == "const" and condition.detail:
            break
    if len(kept) == 1 and kept[0][0].op == "const":
        return kept[0][1]
    return [Choice(kept)] if kept else []
