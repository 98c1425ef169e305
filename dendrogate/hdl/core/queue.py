"""A queue whose writer is held back in good time, and so needs no check for room."""

from typing import Any

from amaranth import Elaboratable, Module, Signal
from amaranth.lib import memory
from amaranth.utils import exact_log2

from dendrogate.hdl.core.clocking import balance, counter, fetched


class Queue(Elaboratable):
    """``crowded`` says, a clock late, that no more than ``reserve`` places are free.

    It is the library's buffered FIFO without the registers that synthesis adds there in case a row
    is read while it is written.
    """

    def __init__(self, shape: Any, depth: int, reserve: int) -> None:
        self.depth, self.reserve = depth, reserve
        self.given: Any = Signal(shape)
        self.head: Any = Signal(shape)
        self.push, self.valid, self.pop, self.crowded = Signal(), Signal(), Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        attributes: dict[str, Any] = {"no_rw_check": 1}
        m.submodules.rows = rows = memory.Memory(
            shape=self.head.shape(), depth=self.depth, init=[], attrs=attributes
        )
        write, read, bits = rows.write_port(), rows.read_port(domain="comb"), exact_log2(self.depth)
        free, fetching = ~self.valid | self.pop, Signal()
        level = balance(m, bits + 1, self.push, fetching, "level")
        m.d.comb += [
            fetching.eq(free & level.any()),
            write.addr.eq(counter(m, bits, self.push, 0, "newest")),
            write.data.eq(self.given),
            write.en.eq(self.push),
            read.addr.eq(counter(m, bits, fetching, 0, "oldest")),
        ]
        with m.If(free):
            m.d.sync += self.valid.eq(level.any())
        m.d.comb += self.head.eq(fetched(m, read.data, free))
        m.d.sync += self.crowded.eq(level >= self.depth - self.reserve)
        return m
