"""Commands in a stream of bytes: events for the engine, and writes and reads of its bus.

All words have 32 bits, low byte first. A command is a `Header`, then for `EVENTS` and `WRITE` its
words. What comes back is each tick's output events and each read's words, in the order in which
they were asked for, since the bus waits until all earlier ticks have ended.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.link.interface import ADDRESS_BITS, BusPort, engine_ports

EVENTS, WRITE, READ = 0, 1, 2
MAX_WORDS = 64

Header = data.StructLayout({"address": ADDRESS_BITS + 1, "final": 6, "operation": 2})
"""A command moves a word for each address from ``address`` until its low bits are ``final``."""


class Commands(wiring.Component):
    """Carries out the commands in ``from_host`` on a `Shell`."""

    from_host: Any
    to_host: Any
    inputs: Any
    outputs: Any
    bus: BusPort
    idle: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "from_host": In(stream.Signature(8)),
                "to_host": Out(stream.Signature(8)),
                **{name: port.flip() for name, port in engine_ports(ADDRESS_BITS + 1).items()},
                "idle": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word = Signal(32, reset_less=True)
        bytes_in = Signal(4)  # Thermometer codes: a word is whole at the top bit,
        bytes_out = Signal(4)  # and gone at the bottom one.
        m.d.comb += self.from_host.ready.eq(~bytes_in[-1])
        with m.If(self.from_host.valid & self.from_host.ready):
            m.d.sync += word.eq(Cat(word[8:], self.from_host.payload))
            m.d.sync += bytes_in.eq(Cat(1, bytes_in))

        command = Signal(Header, reset_less=True)
        place = command.address[: len(command.final)]
        reading, writing = command.operation[1], command.operation[0]
        m.d.comb += [
            self.inputs.payload.eq(word),
            self.bus.write_data.eq(word),
            self.bus.address.eq(command.address),
            self.bus.write.eq(writing),
        ]
        self._return_path(m, reading, bytes_out)

        m.d.sync += self.bus.start.eq(0)
        with m.FSM():
            with m.State("header"):
                m.d.sync += command.eq(word)
                with m.If(bytes_in[-1]):
                    m.d.sync += bytes_in.eq(0)
                    m.next = "wait"
            with m.State("wait"):
                with m.If(Mux(reading, ~bytes_out[0], bytes_in[-1])):
                    with m.If(~reading & ~writing):
                        m.d.sync += self.inputs.valid.eq(1)
                        m.next = "busy"
                    with m.Elif(self.idle):
                        m.d.sync += self.bus.start.eq(1)
                        m.next = "busy"
            with m.State("busy"):
                with m.If(self.bus.done | self.inputs.valid & self.inputs.ready):
                    m.d.sync += self.inputs.valid.eq(0)
                    m.next = "next"
            with m.State("next"):
                with m.If(~reading):
                    m.d.sync += bytes_in.eq(0)
                m.d.sync += place.eq(place + 1)
                with m.If(place == command.final):
                    m.next = "header"
                with m.Else():
                    m.next = "wait"
        return m

    def _return_path(self, m: Module, reading: Any, bytes_out: Signal) -> None:
        word = Signal(32, reset_less=True)
        index = Signal(2)
        m.d.comb += [
            self.outputs.ready.eq(~bytes_out[0]),
            self.to_host.valid.eq(bytes_out[0]),
            self.to_host.payload.eq(word.word_select(index, 8)),
        ]
        with m.If(~bytes_out[0]):
            m.d.sync += word.eq(Mux(self.idle, self.bus.read_data, self.outputs.payload))
            with m.If(self.outputs.valid | self.bus.done & reading):
                m.d.sync += bytes_out.eq(-1)
        with m.Elif(self.to_host.ready):
            m.d.sync += [bytes_out.eq(bytes_out >> 1), index.eq(index + 1)]
