"""What surrounds an engine on any host port: its identity, and ticks paced in real time."""

from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.link.interface import (
    ADDRESS_BITS,
    IDENTITY_WORDS,
    BusPort,
    Engine,
    engine_ports,
)

MAGIC = 0x4447_0001
"""``DG``, and the version of the protocol."""
ENGINE_BASE = 1 << ADDRESS_BITS
CLOCK_KHZ_BITS = 18
PERIOD_BITS = 28
LEAST_PERIOD = 16


class Register(IntEnum):
    """Word addresses below `ENGINE_BASE`."""

    MAGIC = 0
    CLOCK_KHZ = 1
    PERIOD = 2
    """In clocks; it reads as 0."""
    MISSED = 3
    IDLE = 4
    IDENTITY = IDENTITY_WORDS


class Shell(wiring.Component):
    """An engine's ports, with the `Register` words below the engine's own addresses.

    While ``PERIOD`` is 0, ticks pass as fast as they come. Otherwise one may begin every ``PERIOD``
    clocks, counted from the first. A tick that has not ended when the next is due adds to
    ``MISSED``, and the later ones follow on from its end. Writing ``PERIOD`` starts this afresh.

    Only reads of a `Register` are allowed while not ``idle``.
    """

    inputs: Any
    outputs: Any
    bus: BusPort
    clock_khz: Signal
    idle: Signal

    def __init__(self, engine: Engine, identity: Sequence[int]) -> None:
        if len(identity) > IDENTITY_WORDS:
            raise ValueError(f"an identity has at most {IDENTITY_WORDS} words, not {len(identity)}")
        self.engine, self.identity = engine, identity
        super().__init__(
            {**engine_ports(ADDRESS_BITS + 1), "clock_khz": In(CLOCK_KHZ_BITS), "idle": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.engine = self.engine
        period, missed, afresh = Signal(PERIOD_BITS), Signal(32), Signal()
        self._registers(m, period, missed, afresh)

        admitting = Signal(init=1)
        inputs, outputs = self.engine.inputs, self.engine.outputs
        wiring.connect(m, outputs, wiring.flipped(self.outputs))
        m.d.comb += [
            inputs.payload.eq(self.inputs.payload),
            inputs.valid.eq(self.inputs.valid & admitting),
            self.inputs.ready.eq(inputs.ready & admitting),
        ]

        took, took_last, ended, partway = Signal(), Signal(), Signal(), Signal()
        in_flight = Signal(4)
        crowded = in_flight[-1]
        taking = inputs.valid & inputs.ready
        m.d.sync += [
            took.eq(taking),
            took_last.eq(taking & inputs.payload.last),
            ended.eq(outputs.valid & outputs.ready & outputs.payload.last),
            in_flight.eq(in_flight + took_last - ended),
            self.idle.eq((in_flight == 0) & ~partway & ~took & ~inputs.valid),
        ]
        with m.If(took):
            m.d.sync += partway.eq(~took_last)

        paced, started, reached, due, late = (
            Signal(name=name) for name in ("paced", "started", "reached", "due", "late")
        )
        timer = Signal(PERIOD_BITS, reset_less=True)
        next_tick = Signal()
        m.d.sync += next_tick.eq(~admitting & ~next_tick & Mux(paced, due & self.idle, ~crowded))
        m.d.sync += [paced.eq(period != 0), late.eq(paced & ended & due)]
        with m.If(next_tick | ~started):
            # The clocks that this register, `reached`, `due`, `next_tick` and `started` take.
            m.d.sync += [timer.eq(Mux(started, 4, 5)), reached.eq(0), due.eq(0)]
        with m.Else():
            m.d.sync += [timer.eq(timer + 1), reached.eq(timer == period), due.eq(due | reached)]
        with m.If(late):
            m.d.sync += missed.eq(missed + 1)
        with m.If(inputs.valid):
            m.d.sync += started.eq(1)
        with m.If(taking & inputs.payload.last & (paced | crowded)):
            m.d.sync += admitting.eq(0)
        with m.If(next_tick):
            m.d.sync += admitting.eq(1)
        with m.If(afresh):
            m.d.sync += [admitting.eq(1), started.eq(0), missed.eq(0)]
        return m

    def _registers(self, m: Module, period: Signal, missed: Signal, afresh: Signal) -> None:
        bus, inner = self.bus, self.engine.bus
        for_engine, index = bus.address[-1], bus.address[:5]
        words = {
            Register.MAGIC: MAGIC,
            Register.CLOCK_KHZ: self.clock_khz,
            Register.MISSED: missed,
            Register.IDLE: self.idle,
        }
        identity = Signal(32)
        with m.Switch(index[:-1]):
            for address, word in enumerate(self.identity):
                with m.Case(address):
                    m.d.comb += identity.eq(word)
        # Selects in registers, and ANDs in place of a multiplexer, keep the address off long paths.
        chosen = Signal(len(words) + 1, reset_less=True)
        m.d.sync += chosen.eq(Cat(*(index == int(address) for address in words), index[-1]))
        terms = zip(chosen, [*words.values(), identity], strict=True)
        own, decoded, own_done = Signal(32, reset_less=True), Signal(), Signal()
        m.d.sync += [
            own.eq(reduce(or_, (bit.replicate(32) & word for bit, word in terms))),
            inner.start.eq(bus.start & for_engine),
            decoded.eq(bus.start & ~for_engine),
            own_done.eq(decoded),
            afresh.eq(bus.start & bus.write & ~for_engine & (index == Register.PERIOD)),
        ]
        with m.If(afresh):
            m.d.sync += period.eq(bus.write_data)
        m.d.comb += [
            inner.write.eq(bus.write),
            inner.address.eq(bus.address[:-1]),
            inner.write_data.eq(bus.write_data),
            bus.done.eq(own_done | inner.done),
            bus.read_data.eq(Mux(for_engine, inner.read_data, own)),
        ]
