"""Amaranth's values in a small form that is easy to print."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Signal


@dataclass(frozen=True, eq=False)
class Node:
    """A value. Equal values are one object.

    ``op`` is one of Amaranth's operators, or ``signal``, ``const``, ``slice``, ``cat``, ``cast`` or
    ``mux``. ``detail`` is a signal's name, a constant's value or a slice's first bit.
    """

    op: str
    args: tuple["Node", ...]
    width: int
    signed: bool
    detail: Any = None


class Graph:
    """Makes nodes, and folds what is plain to see."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._seen: dict[int, tuple[Any, Node]] = {}
        self.signals: dict[Node, Signal] = {}
        self.true = self.const(1, 1)
        self.clock, self.reset = (self.value(Signal(name=name)) for name in ("clk", "rst"))

    def node(
        self, op: str, args: Sequence[Node], width: int, signed: bool, detail: Any = None
    ) -> Node:
        key = op, tuple(args), width, signed, detail
        return self._nodes.get(key) or self._nodes.setdefault(key, Node(*key))

    def const(self, value: int, width: int, signed: bool = False) -> Node:
        value &= (1 << width) - 1
        negative = signed and width and value >> width - 1
        return self.node("const", (), width, signed, value - (1 << width) if negative else value)

    def cast(self, node: Node, signed: bool) -> Node:
        node = node.args[0] if node.op == "cast" else node
        if node.op == "const":
            return self.const(node.detail, node.width, signed)
        return node if node.signed == signed else self.node("cast", [node], node.width, signed)

    def slice(self, node: Node, start: int, stop: int) -> Node:
        """Bits of a value, which is extended past its width as its sign says."""
        if node.op == "const" or stop <= start:
            return self.const(node.detail >> start if stop > start else 0, max(stop - start, 0))
        if stop > node.width:
            sign = self.slice(node, node.width - 1, node.width) if node.signed else self.const(0, 1)
            padding = [sign] * (stop - max(start, node.width))
            return self.cat([self.slice(node, start, node.width), *padding])
        if stop - start == node.width:
            return self.cast(node, False)
        if node.op in ("cast", "slice"):
            offset = node.detail or 0
            return self.slice(node.args[0], start + offset, stop + offset)
        if node.op != "cat":
            return self.node("slice", [node], stop - start, False, start)
        parts = []
        for part in node.args:
            if stop > 0 and start < part.width:
                parts.append(self.slice(part, max(start, 0), min(stop, part.width)))
            start, stop = start - part.width, stop - part.width
        return self.cat(parts)

    def cat(self, nodes: Iterable[Node]) -> Node:
        """The nodes side by side, the first lowest, with neighbouring bits joined again."""
        parts: list[Node] = []
        for node in (self.cast(node, False) for node in nodes if node.width):
            for part in node.args if node.op == "cat" else (node,):
                last = parts[-1] if parts else None
                if last and last.op == part.op == "const":
                    value = last.detail | part.detail << last.width
                    parts[-1] = self.const(value, last.width + part.width)
                elif (
                    last
                    and last.op == part.op == "slice"
                    and last.args == part.args
                    and last.detail + last.width == part.detail
                ):
                    parts[-1] = self.slice(last.args[0], last.detail, part.detail + part.width)
                else:
                    parts.append(part)
        if len(parts) <= 1:
            return parts[0] if parts else self.const(0, 0)
        return self.node("cat", parts, sum(part.width for part in parts), False)

    def mux(self, condition: Node, chosen: Node, otherwise: Node, width: int, signed: bool) -> Node:
        if condition.op == "~":
            condition, chosen, otherwise = condition.args[0], otherwise, chosen
        if condition.op == "const" or chosen is otherwise:
            taken = chosen if condition.detail else otherwise
            if (taken.width, taken.signed) == (width, signed):
                return taken
            return self.cast(self.slice(taken, 0, width), signed)
        return self.node("mux", [condition, chosen, otherwise], width, signed)

    def operator(self, op: str, args: Sequence[Node], width: int = 1, signed: bool = False) -> Node:
        if op in ("u", "s"):
            return self.cast(args[0], op == "s")
        if op in ("b", "r|", "r&", "r^") and args[0].width <= 1:
            return self.cast(args[0], False) if args[0].width else self.const(op == "r&", 1)
        if op == "~" and args[0].op == "const":
            return self.const(~args[0].detail, width, signed)
        if op in ("<", "<=", ">", ">=", "==", "!=") and (known := _decided(op, *args)) is not None:
            return self.const(known, 1)
        return (
            self.node("r|" if op == "b" else op, args, width, signed) if width else self.const(0, 0)
        )

    def matches(self, test: Node, patterns: Sequence[str] | None) -> Node:
        ways = []
        for pattern in ["-" * test.width] if patterns is None else patterns:
            cared = [(i, bit) for i, bit in enumerate(reversed(pattern)) if bit != "-"]
            bits = self.cat(self.slice(test, i, i + 1) for i, _ in cared)
            wanted = sum(int(bit) << i for i, (_, bit) in enumerate(cared))
            if len(cared) == 1:
                ways.append(bits if wanted else self.operator("~", [bits]))
            else:
                ways.append(self.operator("==", [bits, self.const(wanted, bits.width)]))
        return self.operator("r|", [self.cat(ways)])

    def value(self, value: Any) -> Node:
        value = value.as_value() if hasattr(value, "as_value") else value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._convert(value)
        return self._seen[id(value)][1]

    def _convert(self, value: Any) -> Node:
        kind, shape = type(value).__name__, value.shape()
        if kind == "Const" or not shape.width:
            return self.const(
                getattr(value, "value", 0) if shape.width else 0, shape.width, shape.signed
            )
        if kind == "Signal":
            node = Node("signal", (), shape.width, shape.signed, value.name)
            self.signals[node] = value
            return node
        if kind in ("ClockSignal", "ResetSignal") and value.domain == "sync":
            return self.clock if kind == "ClockSignal" else self.reset
        if kind == "Slice":
            return self.slice(self.value(value.value), value.start, value.stop)
        if kind == "Concat":
            return self.cat(map(self.value, value.parts))
        if kind == "Operator":
            args = [self.value(operand) for operand in value.operands]
            return self.operator(value.operator, args, shape.width, shape.signed)
        if kind == "Part":
            source, offset = self.value(value.value), self.value(value.offset)
            offset = self.value(value.offset * value.stride) if value.stride > 1 else offset
            moved = self.operator(">>", [source, offset], source.width, source.signed)
            return self.slice(moved, 0, shape.width)
        if kind == "SwitchValue":
            test, result = self.value(value.test), self.const(0, shape.width, shape.signed)
            for patterns, case in reversed(value.cases):
                chosen = self.value(case)
                if patterns is None:
                    result = chosen
                else:
                    condition = self.matches(test, patterns)
                    result = self.mux(condition, chosen, result, shape.width, shape.signed)
            return self.mux(self.true, result, result, shape.width, shape.signed)
        raise TypeError(f"{value!r} cannot be written as Verilog here")


def _span(node: Node) -> tuple[int, int]:
    if node.op == "const":
        return node.detail, node.detail
    half = 1 << node.width - 1
    return (-half, half - 1) if node.signed else (0, 2 * half - 1)


def _decided(op: str, a: Node, b: Node) -> bool | None:
    """The result of a comparison, where the widths alone settle it."""
    (a_low, a_high), (b_low, b_high) = (_span(a), _span(b))[:: -1 if op in (">", "<=") else 1]
    if op in ("==", "!="):
        apart, same = a_high < b_low or b_high < a_low, a_low == a_high == b_low == b_high
        return (same == (op == "==")) if apart or same else None
    less, not_less = a_high < b_low, a_low >= b_high
    return (less == (op in ("<", ">"))) if less or not_less else None
