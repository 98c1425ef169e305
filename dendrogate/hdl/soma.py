"""A soma with its own state: the BAN, and the other kinds of firing."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.generator import Generator
from dendrogate.hdl.pipeline import Settings, Timing
from dendrogate.hdl.soma_step import SomaStep


class Soma(wiring.Component):
    """Integrates ``total``, a sum of weights, in each clock with ``tick`` high.

    ``spike``, ``v`` and ``saturated``, and ``busy`` and ``current`` where the settings need them,
    are registers that show the end of the last tick; ``fires`` is what ``spike`` will become.
    ``settings`` are those of `SomaStep`, and a range makes a port here too. ``first_states`` seeds
    the ``random`` and ``jump_random`` streams. With ``timing="held"``, hold the inputs for
    `latency` clocks before ``tick``, and leave as many after it.
    """

    tick: Signal
    total: Signal
    fires: Signal
    spike: Signal
    v: Signal
    busy: Signal
    current: Signal
    saturated: Signal

    def __init__(
        self,
        *,
        v_bits: int,
        total: Shape,
        settings: Settings,
        initial: int = 0,
        first_states: Mapping[str, int] | None = None,
        timing: Timing = "combinational",
    ) -> None:
        self.step = step = SomaStep(v_bits=v_bits, total=total, settings=settings, timing=timing)
        self.latency, self.first_states = step.latency, first_states or {}
        for name in step.streams:
            if name not in self.first_states:
                raise ValueError(f"these settings draw random numbers; give first_states[{name!r}]")
        self.varying = [name for name, value in step.settings.items() if isinstance(value, range)]
        ports = {"tick": In(1), "total": In(total)}
        ports |= {name: step.signature.members[name] for name in self.varying}
        ports |= {"fires": Out(1), "spike": Out(1), "saturated": Out(1)}
        ports |= {n: Out(shape, init=initial * (n == "v")) for n, shape in step.state.items()}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = m.submodules.step = self.step
        for name in ("total", *self.varying, *step.state):
            m.d.comb += getattr(step, name).eq(getattr(self, name))
        for name in step.streams:
            stream = m.submodules[f"{name}_stream"] = Generator(self.first_states[name])
            m.d.comb += [stream.step.eq(self.tick), getattr(step, name).eq(stream.state)]
        m.d.comb += self.fires.eq(step.high)
        with m.If(self.tick):
            m.d.sync += [self.spike.eq(step.high), self.saturated.eq(step.saturated)]
            m.d.sync += [getattr(self, n).eq(getattr(step, f"next_{n}")) for n in step.state]
        return m
