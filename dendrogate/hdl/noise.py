"""The random terms of the membrane's step: CIR or OU noise, and jumps."""

from collections.abc import Sequence

from amaranth import Cat, Const, Shape, Value, signed

from dendrogate.hdl.arithmetic import Addend, multiply, shifted
from dendrogate.hdl.generator import happens
from dendrogate.hdl.logic import Term, absent, every, known, pick
from dendrogate.hdl.pipeline import Pipeline
from dendrogate.mapping.noise import (
    JUMP_UNIT,
    POSITION_BITS,
    ROOT_ONE,
    UNIFORM_BITS,
    jump_table,
    root_table,
)

_JUMP_ZEROS = 4
"""Low bits that are 0 in every entry of the jump table."""


def _root_address(p: Pipeline, v: Value) -> Value:
    """The row of the table of roots: the least range that holds V, and V's bin within that."""
    position = p.let(
        "position", pick(v[-1], 0, v[:-1].shift_right(len(v) - 1 - POSITION_BITS)), POSITION_BITS
    )
    address = Cat(position[:8], Const(0, 2))
    for number in range(1, 4):
        low = 3 * number
        address = pick(
            position[low + 5 :].any(), Cat(position[low : low + 8], Const(number, 2)), address
        )
    return address


def noise(
    p: Pipeline,
    *,
    v: Term,
    random: Term,
    cir: Term,
    gain: Term,
    shift: tuple[Term, Sequence[int]],
    on: Term,
    shape: Shape,
) -> Addend:
    """A uniform draw, times the gain, times the root of V under CIR. Takes up to five stages."""
    if absent(gain):
        return Addend(0)
    root = ROOT_ONE
    if not absent(cir):
        row = p.let("root_row", _root_address(p, p(v)))
        p.step()
        root = p.lookup("root", root_table().tolist(), p(row))
        root = root if known(cir) else p.let("root_or_one", pick(p(cir), root, ROOT_ONE))
        p.now -= 1
    draw = p(random)[32 - UNIFORM_BITS : 32]
    uniform = p.let("uniform", Cat(Const(1, 1), draw[:-1], ~draw[-1]).as_signed())
    strength = p.let("strength", p(gain))
    noisy = 1 if known(gain) else p.let("noisy", p(gain).any())
    scaled = multiply(p, "scaled_draw", uniform, strength)
    # Setting the lowest bit undoes the bias of cutting the product short.
    amplitude = p.let("amplitude", p(scaled).shift_right(UNIFORM_BITS) | 1, signed(16))
    product = multiply(p, "fine_noise", amplitude, root)
    p.step()
    index, amounts = p(shift[0]), [amount - 1 for amount in shift[1]]
    live = every(p(on), p(noisy))
    halves = p.let(
        "noise_halves", pick(live, shifted(p(product), index, amounts), 0), signed(shape.width + 1)
    )
    return Addend(p.let("noise", halves.shift_right(1)), p.let("noise_rounds_up", halves[0]))


def jump(
    p: Pipeline,
    *,
    random: Term,
    chance: Term,
    exponential: Term,
    size: Term,
    shift: tuple[Term, Sequence[int]],
    on: Term,
    shape: Shape,
) -> Addend:
    """A jump of fixed or exponential size, or 0. Takes four stages."""
    if absent(size) or absent(chance):
        return Addend(0)
    start = p.now
    occurs = p.let("jumps", every(p(on), happens(p(random)[32:], p(chance))))
    one = JUMP_UNIT >> _JUMP_ZEROS
    if absent(exponential):
        p.now = start + 2
        product = Value.cast(p(size)).shift_left(one.bit_length() - 1)
        product = p.let("fine_jump", product)
    else:
        drawn = p.lookup("drawn", (jump_table() >> _JUMP_ZEROS).tolist(), p(random)[24:32])
        unit = p.let("unit", pick(p(exponential), drawn, one))
        product = multiply(p, "fine_jump", unit, p.let("size", p(size)))
    p.step()
    amounts = [amount - _JUMP_ZEROS for amount in shift[1]]
    value = shifted(Value.cast(p(product)), p(shift[0]), amounts)
    return Addend(p.let("jump", pick(p(occurs), value, 0), shape))
