"""A stand-in engine, so that the link is tested apart from any network."""

from amaranth import Module, Signal
from amaranth.lib import memory

from dendrogate.hdl.link.interface import Engine

MEMORY_WORDS = 256


class Echo(Engine):
    """Returns each event with its mask inverted, `DELAY` clocks later, and has a memory.

    The word at `DELAY`, just past the memory, can only be written.
    """

    DELAY = MEMORY_WORDS

    def elaborate(self, platform):
        m = Module()
        delay, left, holding = Signal(12), Signal(12), Signal()
        m.d.comb += self.inputs.ready.eq(~holding)
        with m.If(~holding):
            m.d.sync += self.outputs.payload.eq(self.inputs.payload.as_value() ^ 0xFFFF)
            m.d.sync += [holding.eq(self.inputs.valid), left.eq(delay)]
        with m.Elif(~self.outputs.valid):
            m.d.sync += [left.eq(left - 1), self.outputs.valid.eq(left == 0)]
        with m.Elif(self.outputs.ready):
            m.d.sync += [holding.eq(0), self.outputs.valid.eq(0)]

        m.submodules.words = words = memory.Memory(
            shape=32, depth=MEMORY_WORDS, init=[], attrs={"no_rw_check": 1}
        )
        write, read = words.write_port(), words.read_port()
        writing, past = self.bus.start & self.bus.write, self.bus.address[8]
        m.d.comb += [
            write.addr.eq(self.bus.address),
            write.data.eq(self.bus.write_data),
            write.en.eq(writing & ~past),
            read.addr.eq(self.bus.address),
        ]
        fetched = Signal()
        m.d.sync += [
            fetched.eq(self.bus.start),
            self.bus.done.eq(fetched),
            self.bus.read_data.eq(read.data),
        ]
        with m.If(writing & past):
            m.d.sync += delay.eq(self.bus.write_data)
        return m


class EchoDesign:
    arch = "core"
    identity = (0x7E7D_7E7D, 2, 0xFFFF_FFFF)

    def engine(self):
        return Echo()
