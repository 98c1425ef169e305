"""A board's logic, from the UART's pins to the engine. The PLL is added by `dendrogate.fpga`."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.link.commands import Commands
from dendrogate.hdl.link.frames import FrameReceiver, FrameSender
from dendrogate.hdl.link.interface import Design
from dendrogate.hdl.link.retry import Inbox, Outbox
from dendrogate.hdl.link.shell import CLOCK_KHZ_BITS, Shell
from dendrogate.hdl.link.uart import STEP_BITS, UartReceiver, UartTransmitter

BUFFER_BYTES = {"ice40": 512, "ecp5": 2048}
"""One block RAM."""
_RESET_CLOCKS = 4


class BoardTop(wiring.Component):
    """``baud_step`` and ``clock_khz`` are constants, known only once the clock has been chosen.

    Nothing is taken or sent until a host's first `RESTART`, so a board that lost power in a run
    falls silent. Each `RESTART` resets everything behind the frame receiver, the engine included.
    """

    uart_rx: Signal
    uart_tx: Signal
    baud_step: Signal
    clock_khz: Signal
    busy: Signal
    """A tick is running, or waits to."""

    def __init__(self, design: Design, *, buffer_bytes: int) -> None:
        self.design, self.buffer_bytes = design, buffer_bytes
        super().__init__(
            {
                "uart_rx": In(1, init=1),
                "uart_tx": Out(1, init=1),
                "baud_step": In(STEP_BITS),
                "clock_khz": In(CLOCK_KHZ_BITS),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.uart_in = uart_in = UartReceiver()
        m.submodules.uart_out = uart_out = UartTransmitter()
        m.submodules.frames_in = frames_in = FrameReceiver()
        inbox, outbox = Inbox(self.buffer_bytes), Outbox(self.buffer_bytes)
        frames_out, commands = FrameSender(), Commands()
        shell = Shell(self.design.engine(), self.design.identity)

        m.domains.session = ClockDomain(local=True)
        inside = {"inbox": inbox, "outbox": outbox, "frames_out": frames_out}
        for name, part in {**inside, "commands": commands, "shell": shell}.items():
            m.submodules[name] = DomainRenamer("session")(part)

        restarting = Signal(_RESET_CLOCKS)
        in_reset = Signal(init=1, reset_less=True)
        heard = inbox.heard & inbox.enable & ~inbox.restart
        m.d.sync += [
            restarting.eq(Cat(inbox.heard & inbox.restart, restarting)),
            in_reset.eq(restarting.any() | ResetSignal()),
            outbox.answer.eq(heard | in_reset & inbox.enable),
        ]
        with m.If(restarting[0]):
            m.d.sync += [inbox.enable.eq(1), outbox.fresh.eq(1)]
        with m.Elif(heard):
            m.d.sync += outbox.fresh.eq(0)
        m.d.comb += [
            ClockSignal("session").eq(ClockSignal()),
            ResetSignal("session").eq(in_reset),
            uart_in.pin.eq(self.uart_rx),
            self.uart_tx.eq(uart_out.pin),
            uart_in.baud_step.eq(self.baud_step),
            uart_out.baud_step.eq(self.baud_step),
            shell.clock_khz.eq(self.clock_khz),
            commands.idle.eq(shell.idle),
            self.busy.eq(~shell.idle | commands.inputs.valid),
            outbox.heard.eq(heard),
            outbox.ack.eq(inbox.ack),
            outbox.rewind.eq(inbox.rewind),
            outbox.received.eq(inbox.received),
            outbox.limit.eq(inbox.limit),
        ]
        for source, sink in [
            (uart_in.bytes, frames_in.bytes),
            (frames_in.frames, inbox.frames),
            (inbox.data, commands.from_host),
            (commands.inputs, shell.inputs),
            (commands.bus, shell.bus),
            (shell.outputs, commands.outputs),
            (commands.to_host, outbox.data),
            (outbox.frames, frames_out.frames),
            (frames_out.bytes, uart_out.bytes),
        ]:
            wiring.connect(m, source, sink)
        return m
