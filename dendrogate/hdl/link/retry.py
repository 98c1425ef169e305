"""Two byte streams, carried by frames that may be lost, with no byte lost or repeated.

Every byte of a stream has a position, counted modulo twice the buffer's size. A frame is a header
of 16-bit little-endian fields, and then data:

- from the host: the ``position`` of its data (with the flags `RESTART` and `REWIND`), and ``ack``,
  the position of the next byte that it wants;
- from the board: ``received``, the position of the next byte that it wants (with the flag
  `FRESH`); ``limit``, the first position for which it has no room; and its data's ``position``.

The board takes a frame's data only if the frame is good and starts at ``received``. It keeps what
it sent until ``ack`` passes it, and goes back to ``ack`` on `REWIND`. All timeouts are the host's.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from dendrogate.hdl.link.frames import CRC_BYTES, Outgoing, Received
from dendrogate.hdl.link.uart import strobed

RESTART, REWIND = 1 << 15, 1 << 14
FRESH = 1 << 15
HOST_HEADER_BYTES, BOARD_HEADER_BYTES = 4, 6
FRAMES_PER_BUFFER = 4


def _buffer(m: Module, size: int, address: Value) -> tuple[Any, Signal]:
    """A block RAM's write port, and the byte that was at ``address`` one clock ago."""
    # No byte is used in the clock in which it is written, so a collision needs no logic. Yosys
    # heeds the attribute only where it merges the register into the port itself.
    attributes: dict[str, Any] = {"no_rw_check": 1}
    m.submodules.buffer = buffer = memory.Memory(shape=8, depth=size, init=[], attrs=attributes)
    read, stored = buffer.read_port(domain="comb"), Signal(8, reset_less=True)
    m.d.comb += read.addr.eq(address)
    m.d.sync += stored.eq(read.data)
    return buffer.write_port(), stored


def _position_bits(buffer_bytes: int) -> int:
    if not 8 <= buffer_bytes <= REWIND // 2:
        raise ValueError(f"buffer_bytes must be from 8 to {REWIND // 2}, not {buffer_bytes}")
    return exact_log2(buffer_bytes) + 1


class Inbox(wiring.Component):
    """Holds a frame's data back until the frame has proved good and in order.

    ``heard`` is high for one clock after each good frame, with its ``ack`` and flags. Items of
    ``frames`` must be at least three clocks apart; ``data`` gives a byte every three.
    """

    frames: Any
    data: Any
    enable: Signal
    received: Signal
    limit: Signal
    heard: Signal
    ack: Signal
    rewind: Signal
    restart: Signal

    def __init__(self, buffer_bytes: int) -> None:
        self.buffer_bytes, bits = buffer_bytes, _position_bits(buffer_bytes)
        super().__init__(
            {
                "frames": In(strobed(Received)),
                "data": Out(stream.Signature(8)),
                "enable": In(1),
                "received": Out(bits),
                "limit": Out(bits),
                "heard": Out(1),
                "ack": Out(bits),
                "rewind": Out(1),
                "restart": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        item = self.frames.payload
        filled, taken = (Signal.like(self.received, name=n) for n in ("filled", "taken"))
        write, stored = _buffer(m, self.buffer_bytes, taken)
        header = Signal(8 * HOST_HEADER_BYTES, reset_less=True)
        seen = Signal(HOST_HEADER_BYTES + CRC_BYTES)  # A thermometer code of the frame's length.
        in_data = seen[HOST_HEADER_BYTES - 1]
        full, in_order, overflowed = (Signal(name=n) for n in ("full", "in_order", "overflowed"))

        m.d.comb += [
            self.limit.eq(taken ^ self.buffer_bytes),
            self.ack.eq(header[16:]),
            self.rewind.eq((header & REWIND).any()),
            self.restart.eq((header & RESTART).any()),
            write.addr.eq(filled),
            write.data.eq(item.byte),
            write.en.eq(self.frames.valid & ~item.end & in_data & ~full),
        ]
        m.d.sync += [
            full.eq(filled == self.limit),
            in_order.eq(self.enable & ~overflowed & (header[: len(filled)] == self.received)),
            self.heard.eq(self.frames.valid & item.end & item.good & seen[-1]),
        ]
        with m.If(~seen[0]):
            m.d.sync += overflowed.eq(0)
        with m.If(self.frames.valid):
            m.d.sync += seen.eq(Mux(item.end, 0, Cat(1, seen)))
            with m.If(~in_data):
                m.d.sync += [header.eq(Cat(header[8:], item.byte)), filled.eq(self.received)]
            with m.Elif(~item.end):
                with m.If(full):
                    m.d.sync += overflowed.eq(1)
                with m.Else():
                    m.d.sync += filled.eq(filled + 1)
        with m.If(self.heard & in_order & ~self.restart):
            m.d.sync += self.received.eq(filled - CRC_BYTES)

        fetched = Signal()
        m.d.sync += fetched.eq((taken != self.received) & ~fetched & ~self.data.valid)
        m.d.sync += self.data.valid.eq(fetched | self.data.valid & ~self.data.ready)
        with m.If(fetched):
            m.d.sync += [self.data.payload.eq(stored), taken.eq(taken + 1)]
        return m


class Outbox(wiring.Component):
    """Sends a frame when there is new data, or after ``answer``. Takes a byte every two clocks."""

    data: Any
    frames: Any
    received: Signal
    limit: Signal
    fresh: Signal
    answer: Signal
    heard: Signal
    ack: Signal
    rewind: Signal

    def __init__(self, buffer_bytes: int) -> None:
        self.buffer_bytes, bits = buffer_bytes, _position_bits(buffer_bytes)
        super().__init__(
            {
                "data": In(stream.Signature(8)),
                "frames": Out(stream.Signature(Outgoing)),
                "received": In(bits),
                "limit": In(bits),
                "fresh": In(1),
                "answer": In(1),
                "heard": In(1),
                "ack": In(bits),
                "rewind": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        filled, sent, acked = (Signal.like(self.ack, name=n) for n in ("filled", "sent", "acked"))
        write, stored = _buffer(m, self.buffer_bytes, sent)
        byte = Signal(8, reset_less=True)  # An ECP5's RAM is too slow for logic to follow it.
        m.d.sync += byte.eq(stored)
        m.d.comb += [
            write.addr.eq(filled),
            write.data.eq(self.data.payload),
            write.en.eq(self.data.valid & self.data.ready),
        ]
        m.d.sync += self.data.ready.eq((filled != acked ^ self.buffer_bytes) & ~write.en)
        with m.If(write.en):
            m.d.sync += filled.eq(filled + 1)

        owed, rewinding, more = Signal(), Signal(), Signal()
        m.d.sync += more.eq(sent != filled)
        field = Signal(16, reset_less=True)
        fields = Signal(3)  # One-hot: the header field that comes next.
        frame_bits = exact_log2(self.buffer_bytes // FRAMES_PER_BUFFER)
        boundary, back, forward = Signal(), Signal(), Signal()
        m.d.sync += [back.eq(0), forward.eq(0)]
        with m.If(back):
            m.d.sync += sent.eq(acked)
        with m.Elif(forward):
            m.d.sync += [sent.eq(sent + 1), boundary.eq(sent[:frame_bits].all())]
        m.d.comb += self.frames.payload.byte.eq(field)

        with m.FSM():
            with m.State("idle"):
                m.d.sync += fields.eq(1)
                with m.If(owed | more):
                    m.d.sync += [owed.eq(0), rewinding.eq(0), back.eq(rewinding)]
                    m.next = "field"
            with m.State("field"):
                received = self.received | Mux(self.fresh, FRESH, 0)
                m.d.sync += field.eq(Mux(fields[0], received, Mux(fields[1], self.limit, sent)))
                m.d.sync += fields.eq(fields << 1)
                m.next = "low"
            with m.State("low"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready):
                    m.d.sync += field[:8].eq(field[8:])
                    m.next = "high"
            with m.State("high"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready & fields.any()):
                    m.next = "field"
                with m.Elif(self.frames.ready):
                    m.next = "look"
            with m.State("look"):
                m.d.sync += forward.eq(more)
                with m.If(more):
                    m.next = "load"
                with m.Else():
                    m.next = "end"
            with m.State("load"):
                m.d.sync += field[:8].eq(byte)
                m.next = "data"
            with m.State("data"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready & boundary):
                    m.next = "end"
                with m.Elif(self.frames.ready):
                    m.next = "look"
            with m.State("end"):
                m.d.comb += [self.frames.valid.eq(1), self.frames.payload.end.eq(1)]
                with m.If(self.frames.ready):
                    m.next = "idle"

        with m.If(self.answer):
            m.d.sync += owed.eq(1)
        with m.If(self.heard):
            m.d.sync += acked.eq(self.ack)
            with m.If(self.rewind):
                m.d.sync += rewinding.eq(1)
        return m
