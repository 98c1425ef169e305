"""A UART: 8 data bits, no parity, one stop bit.

The rate is a port, ``baud_step``: the fraction of a bit that passes in one clock, times 2**16.
"""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.lib.wiring import In, Out

PHASE_BITS = 16
STEP_BITS = 14
LEAST_CLOCKS_PER_BIT = 8


def strobed(shape: Any) -> wiring.Signature:
    """A stream that cannot be stalled."""
    return wiring.Signature({"payload": Out(shape), "valid": Out(1)})


def baud_step(baud: int, clock_hz: float) -> int:
    """The ``baud_step`` for this rate at this clock."""
    if clock_hz < LEAST_CLOCKS_PER_BIT * baud:
        raise ValueError(f"{baud} baud needs {LEAST_CLOCKS_PER_BIT} clocks a bit or more")
    return round(baud / clock_hz * 2**PHASE_BITS)


class UartReceiver(wiring.Component):
    """Samples the middle of each bit. Bad stop bits are left for the frame's checksum to find."""

    pin: Signal
    baud_step: Signal
    bytes: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "pin": In(1, init=1),
                "baud_step": In(STEP_BITS),
                "bytes": Out(strobed(8)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchroniser = cdc.FFSynchronizer(self.pin, line, init=1)
        # The phase starts two clocks after the edge, so the line is sampled as much later.
        late = Signal(2, reset_less=True)
        m.d.sync += late.eq(Cat(line, late))

        busy = Signal()
        phase = Signal(PHASE_BITS + 1, reset_less=True)
        bits = Signal(9, reset_less=True)
        m.d.sync += [phase.eq(phase[:-1] + self.baud_step), self.bytes.valid.eq(0)]
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), phase.eq(1 << PHASE_BITS - 1)]
            with m.If(~line):
                m.d.sync += bits.eq(-1)
        with m.Elif(phase[-1]):
            with m.If(~bits[0]):  # The start bit has come through, so this is the stop bit.
                m.d.sync += [busy.eq(0), self.bytes.valid.eq(1)]
            with m.Else():
                m.d.sync += bits.eq(Cat(bits[1:], late[1]))
        m.d.comb += self.bytes.payload.eq(bits[1:])
        return m


class UartTransmitter(wiring.Component):
    """Sends bytes back to back."""

    pin: Signal
    baud_step: Signal
    bytes: Any

    def __init__(self) -> None:
        super().__init__(
            {"pin": Out(1, init=1), "baud_step": In(STEP_BITS), "bytes": In(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phase = Signal(PHASE_BITS + 1, reset_less=True)
        m.d.sync += phase.eq(phase[:-1] + self.baud_step)

        bits = Signal(9)
        empty = Signal()
        m.d.sync += empty.eq(bits == 0)
        m.d.comb += self.bytes.ready.eq(phase[-1] & empty)
        with m.If(phase[-1]):
            with m.If(~empty):
                m.d.sync += Cat(self.pin, bits).eq(bits)
            with m.Elif(self.bytes.valid):
                m.d.sync += Cat(self.pin, bits).eq(Cat(0, self.bytes.payload, 1))
        return m
