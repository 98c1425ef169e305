"""What happens to a line on its way to a synapse: stretching, and short-term plasticity."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.pipeline import Timing
from dendrogate.hdl.short_term import ShortTermStep, short_term_settings
from dendrogate.mapping.learning import USE_BITS, ShortTermCodes


class Stretcher(wiring.Component):
    """Holds each of ``lines`` high for ``ticks`` ticks from its event on."""

    tick: Signal
    events: Signal
    lines: Signal

    def __init__(self, *, size: int, ticks: int) -> None:
        self.ticks = ticks
        super().__init__({"tick": In(1), "events": In(size), "lines": Out(size)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for i, event in enumerate(self.events):
            left = Signal(range(self.ticks), name=f"left{i}")
            m.d.comb += self.lines[i].eq(event | left.any())
            with m.If(self.tick & event):
                m.d.sync += left.eq(self.ticks - 1)
            with m.Elif(self.tick & left.any()):
                m.d.sync += left.eq(left - 1)
        return m


class Terminal(wiring.Component):
    """A `ShortTermStep` with its state."""

    tick: Signal
    line: Signal
    efficacy: Signal

    def __init__(self, codes: ShortTermCodes, timing: Timing) -> None:
        self.step = ShortTermStep(settings=short_term_settings(codes), timing=timing)
        super().__init__({"tick": In(1), "line": In(1), "efficacy": Out(USE_BITS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = m.submodules.step = self.step
        m.d.comb += [step.line.eq(self.line), self.efficacy.eq(step.efficacy)]
        with m.If(self.tick):
            m.d.sync += [step.extra.eq(step.next_extra), step.spent.eq(step.next_spent)]
        return m
