"""Expressions that fold Python constants, so that a feature that is off leaves no logic."""

from collections.abc import Sequence
from typing import Any

from amaranth import Const, Module, Mux, Shape, Signal, Value

Term = Any
"""An Amaranth value, or a Python integer where the value is known in advance."""


def known(term: Term) -> bool:
    return isinstance(term, int)


def absent(term: Term) -> bool:
    """Whether ``term`` is always 0."""
    return known(term) and term == 0


def pick(condition: Term, chosen: Term, otherwise: Term) -> Term:
    if known(condition):
        return chosen if condition else otherwise
    if known(chosen) and known(otherwise) and chosen == otherwise:
        return chosen
    return Mux(condition, chosen, otherwise)


def negate(flag: Term) -> Term:
    return int(not flag) if known(flag) else ~flag


def every(*flags: Term) -> Term:
    if any(absent(flag) for flag in flags):
        return 0
    return _tree([flag for flag in flags if not known(flag)], Value.__and__, 1)


def either(*flags: Term) -> Term:
    if any(known(flag) and flag for flag in flags):
        return 1
    return _tree([flag for flag in flags if not known(flag)], Value.__or__, 0)


def total(terms: Sequence[Term]) -> Term:
    """The sum, as a balanced tree that is wide enough never to overflow."""
    return _tree([term for term in terms if not absent(term)], lambda a, b: a + b, 0)


def _tree(terms: Sequence[Term], join: Any, empty: int) -> Term:
    if len(terms) <= 1:
        return terms[0] if terms else empty
    half = len(terms) // 2
    return join(_tree(terms[:half], join, empty), _tree(terms[half:], join, empty))


def select(index: Term, options: Sequence[Term]) -> Term:
    """``options[index]``, as a tree of multiplexers; an index past the end is undefined."""
    if known(index):
        return options[index]
    for bit in index:
        options = [
            pick(bit, options[i + 1], options[i]) if i + 1 < len(options) else options[i]
            for i in range(0, len(options), 2)
        ]
    return options[0]


def named(m: Module, name: str, term: Term, shape: Shape | range | int | None = None) -> Term:
    """``term`` as a wire that keeps ``name`` in the Verilog, cut or widened to ``shape``."""
    if known(term):
        return term
    if isinstance(term, Const):
        return term.value
    wire = Signal(term.shape() if shape is None else Shape.cast(shape), name=name)
    m.d.comb += wire.eq(term)
    return wire


def require(name: str, value: object, allowed: range | Sequence[str]) -> None:
    """Refuse a component's parameter that is outside ``allowed``."""
    if not isinstance(value, int | str) or value not in allowed:
        rule = (
            f"a whole number from {allowed[0]} to {allowed[-1]}"
            if isinstance(allowed, range)
            else "one of " + ", ".join(map(repr, allowed))
        )
        raise ValueError(f"{name} must be {rule}, not {value!r}")
