"""Frames: bytes, their CRC-32, and a `FLAG`.

A `FLAG` or `ESCAPE` among the bytes goes as `ESCAPE` and the byte with `FLIP` inverted.
"""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.link.uart import strobed

FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
CRC_BYTES = 4
_POLYNOMIAL = 0xEDB8_8320
_RESIDUE = 0xDEBB_20E3
"""The remainder of any bytes followed by their CRC."""

Received = data.StructLayout({"byte": 8, "end": 1, "good": 1})
"""A byte of a frame (its CRC's included), or the frame's ``end`` and whether it is ``good``."""
Outgoing = data.StructLayout({"byte": 8, "end": 1})
"""A byte of a frame, or its ``end``."""


class _Crc(wiring.Component):
    """zlib's CRC-32, a bit a clock, in less than half the logic of ``amaranth.lib.crc``."""

    byte: Signal
    take: Signal
    clear: Signal
    busy: Signal
    remainder: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "byte": In(8),
                "take": In(1),
                "clear": In(1),
                "busy": Out(1),
                "remainder": Out(32, init=0xFFFF_FFFF),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        place = Signal(3)
        m.d.sync += self.busy.eq(self.take | self.busy & ~place.all())
        with m.If(self.busy):
            feedback = self.remainder[0] ^ self.byte.bit_select(place, 1)
            m.d.sync += self.remainder.eq(self.remainder[1:] ^ feedback.replicate(32) & _POLYNOMIAL)
            m.d.sync += place.eq(place + 1)
        with m.If(self.clear):
            m.d.sync += self.remainder.eq(self.remainder.init)
        return m


class FrameReceiver(wiring.Component):
    """Undoes the escapes and checks the CRC. Bytes must be at least twelve clocks apart."""

    bytes: Any
    frames: Any

    def __init__(self) -> None:
        super().__init__({"bytes": In(strobed(8)), "frames": Out(strobed(Received))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte, out = self.bytes.payload, self.frames.payload
        m.submodules.crc = crc = _Crc()
        m.d.comb += [crc.byte.eq(out.byte), crc.take.eq(self.frames.valid & ~out.end)]
        escaped = Signal()
        m.d.sync += [
            self.frames.valid.eq(self.bytes.valid & (byte != ESCAPE)),
            out.good.eq(crc.remainder == _RESIDUE),
            crc.clear.eq(self.frames.valid & out.end),
        ]
        with m.If(self.bytes.valid):
            m.d.sync += [
                escaped.eq(byte == ESCAPE),
                out.byte.eq(byte ^ Mux(escaped, FLIP, 0)),
                out.end.eq(byte == FLAG),
            ]
        return m


class FrameSender(wiring.Component):
    """Adds the escapes, the CRC and the flag."""

    frames: Any
    bytes: Any

    def __init__(self) -> None:
        super().__init__(
            {"frames": In(stream.Signature(Outgoing)), "bytes": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte = Signal(8, reset_less=True)
        special = Signal(reset_less=True)
        index = Signal(range(CRC_BYTES + 1))
        ending = self.frames.payload.end
        m.submodules.crc = crc = _Crc()
        m.d.comb += [crc.byte.eq(byte), crc.take.eq(self.frames.ready & ~ending)]
        m.d.sync += [
            special.eq((byte == FLAG) | (byte == ESCAPE)),
            self.frames.ready.eq(0),
            crc.clear.eq(self.frames.ready & ending),
        ]

        with m.FSM():
            with m.State("open"):  # Ends any frame that a reset cut short.
                m.d.comb += [self.bytes.valid.eq(1), self.bytes.payload.eq(FLAG)]
                with m.If(self.bytes.ready):
                    m.next = "wait"
            with m.State("wait"):
                with m.If(self.frames.valid & ~self.frames.ready & ~crc.busy):
                    m.next = "take"
            with m.State("take"):
                check = ~crc.remainder.word_select(index[:2], 8)
                m.d.sync += byte.eq(Mux(ending, check, self.frames.payload.byte))
                m.d.sync += [self.frames.ready.eq(~ending), index.eq(index + ending)]
                with m.If(index[2]):
                    m.next = "flag"
                with m.Else():
                    m.next = "compare"
            with m.State("compare"):
                m.next = "first"
            with m.State("first"):
                m.d.comb += self.bytes.valid.eq(1)
                m.d.comb += self.bytes.payload.eq(Mux(special, ESCAPE, byte))
                with m.If(self.bytes.ready & special):
                    m.next = "second"
                with m.Elif(self.bytes.ready):
                    m.next = "wait"
            with m.State("second"):
                m.d.comb += [self.bytes.valid.eq(1), self.bytes.payload.eq(byte ^ FLIP)]
                with m.If(self.bytes.ready):
                    m.next = "wait"
            with m.State("flag"):
                m.d.comb += [self.bytes.valid.eq(1), self.bytes.payload.eq(FLAG)]
                with m.If(self.bytes.ready):
                    m.d.sync += [self.frames.ready.eq(1), index.eq(0)]
                    m.next = "wait"
        return m
