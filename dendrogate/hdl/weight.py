"""The weight register, and its place in the gain cascade (Wells, figures 5 to 7)."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.logic import Term, named, pick, require


def bounded(value: Term, lowest: Term, highest: Term) -> Term:
    """A changed weight, held within its bounds."""
    return pick(value < lowest, lowest, pick(value > highest, highest, value))


class WeightRegister(wiring.Component):
    """A weight that counts while its compartment and all between that and the soma are active.

    Tie ``path`` high on the soma; further out, give it the parent's ``reaches``. ``contribution``
    is the weight while ``reaches`` is high and else 0, with no latency.

    With ``bounds`` it learns: a ``tick`` in which it reaches the soma adds ``modification``.
    With ``writable``, ``write`` replaces it by ``write_data``. With neither it is a constant.
    """

    active: Signal
    path: Signal
    reaches: Signal
    contribution: Signal
    weight: Signal
    tick: Signal
    modification: Signal
    write: Signal
    write_data: Signal

    def __init__(
        self,
        *,
        bits: int,
        weight: int,
        bounds: tuple[int, int] | None = None,
        writable: bool = False,
    ) -> None:
        require("bits", bits, range(2, 33))
        codes = range(-(1 << bits - 1), 1 << bits - 1)
        for bound in bounds or ():
            require("a bound", bound, codes)
        require("weight", weight, range(bounds[0], bounds[1] + 1) if bounds else codes)
        self.initial, self.bounds, self.writable = weight, bounds, writable
        ports = {
            "active": In(1),
            "path": In(1, init=1),
            "reaches": Out(1),
            "contribution": Out(signed(bits)),
            "weight": Out(signed(bits), init=weight),
        }
        if bounds:
            ports |= {"tick": In(1), "modification": In(signed(bits + 1))}
        if writable:
            ports |= {"write": In(1), "write_data": In(signed(bits))}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.reaches.eq(self.active & self.path),
            self.contribution.eq(Mux(self.reaches, self.weight, 0)),
        ]
        if self.bounds:
            changed = named(m, "changed", self.weight + self.modification)
            with m.If(self.tick & self.reaches):
                m.d.sync += self.weight.eq(bounded(changed, *self.bounds))
        if self.writable:
            with m.If(self.write):
                m.d.sync += self.weight.eq(self.write_data)
        if not self.bounds and not self.writable:
            m.d.comb += self.weight.eq(self.initial)
        return m
