"""Random streams (Marsaglia's xorshift64) and Poisson sources."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.arithmetic import less
from dendrogate.hdl.logic import Term, known, named, require
from dendrogate.mapping.numbers import CHANCE_BITS
from dendrogate.mapping.streams import XORSHIFT


def next_state(m: Module, state: Value, name: str = "random") -> Signal:
    """The state after one step. Combinational."""
    first, second, third = XORSHIFT
    state = named(m, f"{name}_mixed1", state ^ state.shift_left(first)[:64])
    state = named(m, f"{name}_mixed2", state ^ state.shift_right(second))
    return named(m, f"{name}_next", state ^ state.shift_left(third)[:64])


def happens(draw: Value, chance: Term) -> Term:
    """Whether 32 random bits are below ``chance``; a constant's low zeros need no comparing."""
    if not known(chance):
        return less(draw, chance)
    if chance in (0, 1 << CHANCE_BITS):
        return int(chance > 0)
    zeros = (chance & -chance).bit_length() - 1
    return draw[zeros:] < chance >> zeros


class Generator(wiring.Component):
    """64 random bits in ``state``, which moves on in each clock with ``step`` high."""

    step: Signal
    state: Signal

    def __init__(self, first_state: int) -> None:
        require("first_state", first_state, range(1, 1 << 64))
        super().__init__({"step": In(1), "state": Out(64, init=first_state)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        following = next_state(m, self.state, "state")
        with m.If(self.step):
            m.d.sync += self.state.eq(following)
        return m


class PoissonSource(wiring.Component):
    """Line ``i`` of ``events`` is high with probability ``chances[i] / 2**32``, anew each ``tick``.

    Each of ``first_states`` serves two lines.
    """

    tick: Signal
    events: Signal

    def __init__(self, *, chances: Sequence[int], first_states: Sequence[int]) -> None:
        for chance in chances:
            require("a chance", chance, range((1 << CHANCE_BITS) + 1))
        if len(first_states) != (len(chances) + 1) // 2:
            raise ValueError(f"{len(chances)} lines need one first state for each two")
        self.chances, self.first_states = chances, first_states
        super().__init__({"tick": In(1), "events": Out(len(chances))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        draws = []
        for i, state in enumerate(self.first_states):
            stream = m.submodules[f"stream{i}"] = Generator(state)
            m.d.comb += stream.step.eq(self.tick)
            bits = named(m, f"random{i}", stream.state)
            draws += [bits[:CHANCE_BITS], bits[CHANCE_BITS:]]
        m.d.comb += self.events.eq(Cat(map(happens, draws, self.chances)))
        return m
