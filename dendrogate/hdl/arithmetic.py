"""Pipelined products, sums and decays."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Shape, Value, signed

from dendrogate.hdl.logic import Term, absent, either, every, known, pick, select, total
from dendrogate.hdl.pipeline import Pipeline

_MULTIPLIER_BITS = 16
_LEVELS_IN_A_STAGE = 3


class Addend(NamedTuple):
    """A named value, and a carry that rounds it."""

    value: Term
    carry: Term = 0


def less(a: Value, b: Term) -> Value:
    """``a < b`` as a bare carry chain. Synthesis may turn a comparison round, and then adds a test
    of equality to it."""
    return a < b if known(b) else (a - b)[-1]


def _pieces(value: Value, has_sign: bool) -> list[tuple[Value, int]]:
    """``value`` in pieces that fit a hard multiplier, each with its position."""
    width, pieces, low = _MULTIPLIER_BITS - has_sign, [], 0
    while len(value) - low > width + value.shape().signed:
        pieces.append((value[low : low + width], low))
        low += width
    return [*pieces, (value.shift_right(low), low)]


def _join(p: Pipeline, name: str, parts: list[tuple[Term, int]], shape: Shape) -> Term:
    """The sum of shifted parts, two at a time, with a stage for each level."""
    parts.sort(key=lambda part: part[1])
    level = 0
    while len(parts) > 1:
        p.step()
        level += 1
        joined = []
        for (low, at), (high, high_at) in zip(parts[::2], parts[1::2], strict=False):
            lower, gap = p(low), high_at - at
            upper = lower.shift_right(gap) + p(high)
            both = Cat(*(lower[i] if i < len(lower) else _sign(lower) for i in range(gap)), upper)
            both = both.as_signed() if upper.shape().signed else both
            fitted = Shape(min(len(both), shape.width - at), upper.shape().signed)
            label = name if len(parts) == 2 else f"{name}_sum{level}_{at}"
            joined.append((p.let(label, both, fitted), at))
        parts = joined + parts[2 * len(joined) :]
    part, at = parts[0]
    return p.let(f"{name}_aligned", p(part).shift_left(at)) if at else part


def _sign(value: Value) -> Value:
    return value[-1] if value.shape().signed else Const(0, 1)


def multiply(p: Pipeline, name: str, a: Term, b: Term) -> Term:
    """``a * b`` on 16 by 16 bit multipliers, each with registers on both sides."""
    if absent(a) or absent(b):
        return 0
    p.after(a, b)
    x, y = Value.cast(p(a)), Value.cast(p(b))
    if p.timing == "combinational":
        return p.let(name, x * y)
    sign = x.shape().signed or y.shape().signed
    pairs = [(u * w, i, j) for u, i in _pieces(x, sign) for w, j in _pieces(y, sign)]
    parts = [
        (p.let(f"{name}_{i}_{j}" if pairs[1:] else name, product), i + j) for product, i, j in pairs
    ]
    return _join(p, name, parts, (x * y).shape())


def multiply_short(p: Pipeline, name: str, a: Term, b: Term) -> Term:
    """``a * b`` for a short unsigned ``b``, by adders alone."""
    if absent(a) or absent(b):
        return 0
    p.after(a, b)
    x, y = p(a), p(b)
    bits = [y >> i & 1 for i in range(y.bit_length())] if known(y) else list(y)
    rows = [(bit, i) for i, bit in enumerate(bits) if not absent(bit)]
    parts = []
    for i in range(0, len(rows), 2):
        (first, at), *second = rows[i : i + 2]
        pair = pick(first, x, 0)
        for bit, position in second:
            # Written so, the choice shares the adder's look-up tables.
            pair = pick(bit, pair + x.shift_left(position - at), pair)
        parts.append((p.let(f"{name}_{at}", pair), at))
    return _join(p, name, parts, (x * y).shape())


def shifted(value: Value, index: Term, amounts: Sequence[int]) -> Term:
    """``value >> amounts[index]``, for evenly spaced amounts; a negative one shifts left."""
    if known(index):
        return value.shift_right(amounts[index])
    spacing = amounts[1] - amounts[0]
    value = value.shift_right(amounts[0])
    for position, bit in reversed(list(enumerate(index))):
        value = pick(bit, value.shift_right(spacing << position), value)
    return value


def shifted_into(
    p: Pipeline, name: str, fine: Term, shift: tuple[Term, Sequence[int]], width: int
) -> Term:
    """`shifted`, and held within what ``width`` bits hold when signed.

    Each level of the shifter checks and drops the high bits that no later one can bring down.
    """
    p.after(fine)
    (index, amounts), value = shift, p(fine)
    negative = p.let(f"{name}_negative", value[-1] if value.shape().signed else 0)
    value = value.shift_right(amounts[index] if known(index) else amounts[0])
    spacing, levels = (0, 0) if known(index) else (amounts[1] - amounts[0], len(index))
    spills: Term = 0
    for level in reversed(range(levels + 1)):
        if level < levels:
            value = pick(p(index)[level], value.shift_right(spacing << level), value)
        if level % _LEVELS_IN_A_STAGE == 0 and level < levels:
            value, spills = p.let(f"{name}_{level}", value), p.let(f"{name}_spills_{level}", spills)
            p.step()
            value, spills = p(value), p(spills)
        if len(value) >= (kept := width + spacing * (2**level - 1)):
            sign, dropped = Value.cast(p(negative)), value[kept - 1 :]
            spills = either(spills, (dropped ^ sign.replicate(len(dropped))).any())
            value = Cat(value[: kept - 1], sign).as_signed()
    most = 1 << width - 1
    return p.let(name, pick(spills, pick(p(negative), -most, most - 1), value), signed(width))


def below(value: Value, index: Term, amounts: Sequence[int]) -> Term:
    """The bits of ``value`` that `shifted` drops."""
    masks = [(1 << amount) - 1 for amount in amounts]
    return value[: max(amounts)] & select(index, masks)


def away_from_zero(
    p: Pipeline, name: str, product: Term, shift: tuple[Term, Sequence[int]], shape: Shape, on: Term
) -> Addend:
    """``product >> shift``, rounded away from 0 so that a decay finishes; 0 unless ``on``."""
    if absent(product):
        return Addend(0)
    p.after(product)
    value, index, amounts = p(product), p(shift[0]), shift[1]
    inexact = select(index, [value[:amount].any() for amount in amounts])
    positive = ~value[-1] if value.shape().signed else 1
    return Addend(
        p.let(name, pick(p(on), shifted(value, index, amounts), 0), shape),
        p.let(f"{name}_rounds_up", every(p(on), positive, inexact)),
    )


def add_up(p: Pipeline, name: str, addends: Sequence[Addend], shape: Shape) -> Term:
    """The sum, with one adder to a stage. The first addend has no carry."""
    first, *rest = addends
    rest = sorted((a for a in rest if not absent(a.value)), key=lambda a: p.stage_of(a.value))
    running = first.value
    for i, (value, carry) in enumerate(rest, 1):
        p.after(running, value)
        label = name if i == len(rest) else f"{name}_part{i}"
        running = p.let(label, total([p(running), p(value), p(carry)]), shape)
    return running
