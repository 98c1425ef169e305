"""Values as Verilog expressions in which every operand has exactly the width of its operator."""

import re
from collections.abc import Callable
from itertools import groupby

from dendrogate.hdl.verilog.graph import Graph, Node

_PLAIN_BITS = re.compile(r"\{.*\}|\w+\[[\d:]+\]|\d+'\w+")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_SAME_AT_ANY_WIDTH = ("+", "-", "mux", "&", "|", "^")


def declared(node: Node) -> str:
    """The part of a declaration between ``wire`` and the name."""
    return "signed " * node.signed + (f"[{node.width - 1}:0] " if node.width > 1 else "")


def literal(value: int, width: int) -> str:
    if not -(1 << width - 1) <= value < 0:
        value &= (1 << width) - 1
    if width == 1:
        return f"1'b{value & 1}"
    digits = f"h{abs(value):x}" if abs(value) >> 32 else f"d{abs(value)}"
    return f"{'-' * (value < 0)}{width}'{digits}"


def _pair(a: Node, b: Node) -> tuple[int, bool]:
    """The width and sign in which two values compare."""
    signed = a.signed or b.signed
    return max(n.width + (signed and not n.signed) for n in (a, b)), signed


class Expressions:
    """``name_of`` gives a node's wire, and makes one if need be; ``has_name`` says if it must."""

    def __init__(
        self, graph: Graph, name_of: Callable[[Node], str], has_name: Callable[[Node], bool]
    ) -> None:
        self.graph, self.name_of, self.has_name = graph, name_of, has_name

    def text(self, node: Node, width: int) -> str:
        """``node`` cut or extended to ``width`` bits."""
        return self._fitted(node, width)[0]

    def definition(self, node: Node, width: int) -> str:
        """As `text`, but spelling out a node that has a name."""
        if node.op == "*" and width == node.width:
            return self._product(node)
        spell = node.op != "signal" and (width == node.width or self._stretches(node, width))
        return self._spelled(node, width)[0] if spell else self.text(node, width)

    def _operand(self, node: Node, width: int, under: str = "") -> str:
        text, top = self._fitted(node, width)
        return f"({text})" if top not in ("", "~", under) else text

    def _stretches(self, node: Node, width: int) -> bool:
        """Whether the operator can simply be done at another width."""
        if node.op in ("~", "&", "|", "^"):
            return width < node.width or node.signed
        return node.op in _SAME_AT_ANY_WIDTH

    def _fitted(self, node: Node, width: int) -> tuple[str, str]:
        """The text, and its outermost operator where that needs brackets."""
        if node.op == "const":
            text = literal(node.detail, width)
            return text, "negative" * text.startswith("-")
        named = node.op in ("signal", "*", ">>") or self.has_name(node)
        if not named and (width == node.width or self._stretches(node, width)):
            return self._spelled(node, width)
        if width == node.width:
            return self.name_of(node), ""
        return self._spelled(self.graph.slice(node, 0, width), width)

    def _spelled(self, node: Node, width: int) -> tuple[str, str]:
        op, args = node.op, node.args
        if op in ("const", "signal"):
            return self._fitted(node, width)
        if op == "cast":
            return self._fitted(args[0], width)
        if op == "slice":
            source, low = args[0], node.detail
            if low == 0 and self._stretches(source, width) and not self.has_name(source):
                return self._spelled(source, width)
            bits = f"{low + width - 1}:{low}" if width > 1 else low
            return f"{self.name_of(source)}[{bits}]", ""
        if op == "cat":
            return self._concatenation(args), ""
        if op == "mux":
            condition, chosen = self._operand(args[0], 1), self._operand(args[1], width)
            return f"{condition} ? {chosen} : {self._operand(args[2], width, 'mux')}", op
        if len(args) == 1:
            inner, top = self._fitted(args[0], args[0].width if op[0] == "r" else width)
            return op[-1] + (f"({inner})" if top else inner), op if op == "~" else "unary"
        if op in _COMPARISONS:
            common, signed = _pair(*args)
            ordered = op not in ("==", "!=")
            a, b = (self._number(arg, common, signed if ordered else None) for arg in args)
            return f"{a} {op} {b}", op
        if op in ("<<", ">>"):
            signed = op == ">>" and node.signed
            moved = self._number(args[0], width, True if signed else None)
            return (
                f"{moved} {'>>>' if signed else op} {self._operand(args[1], args[1].width or 1)}",
                op,
            )
        if op not in _SAME_AT_ANY_WIDTH:
            raise TypeError(f"the operator {op} cannot be written as Verilog here")
        a = self._operand(args[0], width, "+" if op == "-" else op)
        return f"{a} {op} {self._operand(args[1], width, op * (op != '-'))}", op

    def _number(self, node: Node, width: int, signed: bool | None) -> str:
        """An operand that Verilog takes as ``signed`` or not, where that matters."""
        if node.op == "const" and signed:
            return literal(node.detail, width).replace("'", "'s")
        text = self._operand(node, width)
        declared_so = node.op == "signal" and (node.width, node.signed) == (width, signed)
        if signed is None or declared_so or (not signed and _PLAIN_BITS.fullmatch(text)):
            return text
        return f"${'signed' if signed else 'unsigned'}({self.text(node, width)})"

    def _product(self, node: Node) -> str:
        """At the widths of its factors, so that synthesis sees how small a multiplier will do."""
        factors = []
        for arg in node.args:
            width = max(arg.width + (node.signed and not arg.signed), 1)
            factors.append(
                self._number(arg, node.width if arg.op == "const" else width, node.signed)
            )
        return " * ".join(factors)

    def _concatenation(self, parts: tuple[Node, ...]) -> str:
        texts = []
        for part, run in groupby(reversed(parts)):
            text, count = self.text(part, part.width), len(list(run))
            texts.append(text if count == 1 else f"{{{count}{{{text}}}}}")
        return texts[0] if len(texts) == 1 else "{" + ", ".join(texts) + "}"
