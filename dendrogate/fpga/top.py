"""The whole chip: a `BoardTop` with its PLL, and the constants that depend on the clock."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Const, Instance, Module, ResetSignal, Signal
from amaranth.lib import cdc, wiring  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.lib.wiring import In, Out

from dendrogate.fpga.boards import BAUDS, Board
from dendrogate.fpga.clock import Pll
from dendrogate.hdl.link.interface import Design
from dendrogate.hdl.link.shell import CLOCK_KHZ_BITS
from dendrogate.hdl.link.top import BUFFER_BYTES, BoardTop
from dendrogate.hdl.link.uart import LEAST_CLOCKS_PER_BIT, STEP_BITS, baud_step

CONSTANT_CELL = "clock_constant_"


@dataclass(frozen=True)
class Clocking:
    """A clock, and the fastest UART that it and the board can carry."""

    pll: Pll
    board: Board

    @property
    def baud(self) -> int:
        fastest = min(self.board.max_baud, self.pll.mhz * 1e6 / LEAST_CLOCKS_PER_BIT)
        return next(baud for baud in BAUDS if baud <= fastest)

    @property
    def constants(self) -> list[bool]:
        """The bits of ``baud_step`` and then of ``clock_khz``."""
        word = baud_step(self.baud, self.pll.mhz * 1e6) | round(self.pll.mhz * 1000) << STEP_BITS
        return [bool(word >> bit & 1) for bit in range(STEP_BITS + CLOCK_KHZ_BITS)]


class ChipTop(wiring.Component):
    """Each bit of the constants is a LUT of its own, which synthesis leaves alone.

    So `dendrogate.fpga.retune` can change the clock after routing, once the Fmax is known.
    """

    oscillator: Signal
    uart_rx: Signal
    uart_tx: Signal

    def __init__(self, design: Design, clocking: Clocking) -> None:
        self._design, self._clocking, self._board = design, clocking, clocking.board
        self._ice40 = self._board.chip.family == "ice40"
        high = dict.fromkeys(self._board.held_high, Out(1))
        super().__init__({"oscillator": In(1), "uart_rx": In(1), "uart_tx": Out(1), **high})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        locked = Signal()
        m.submodules.pll = self._pll(ClockSignal(), locked)
        m.submodules.reset = cdc.FFSynchronizer(~locked, ResetSignal(), init=1)

        buffer_bytes = BUFFER_BYTES[self._board.chip.family]
        m.submodules.link = top = BoardTop(self._design, buffer_bytes=buffer_bytes)
        m.d.comb += [top.uart_rx.eq(self.uart_rx), self.uart_tx.eq(top.uart_tx)]
        m.d.comb += [getattr(self, name).eq(1) for name in self._board.held_high]
        bits = Cat(top.baud_step, top.clock_khz)
        for index, value in enumerate(self._clocking.constants):
            m.submodules[f"{CONSTANT_CELL}{index}"] = self._constant(bits[index], value)
        return m

    def _constant(self, output: Any, value: bool) -> Instance:
        kind, table, inputs, out = (
            ("SB_LUT4", "LUT_INIT", ["I0", "I1", "I2", "I3"], "O")
            if self._ice40
            else ("LUT4", "INIT", ["A", "B", "C", "D"], "Z")
        )
        return Instance(
            kind,
            ("a", "keep", 1),
            ("p", table, Const(0xFFFF * value, 16)),
            *(("i", name, Const(0, 1)) for name in inputs),
            ("o", out, output),
        )

    def _pll(self, clock: ClockSignal, locked: Signal) -> Instance:
        settings = [("p", *item) for item in self._clocking.pll.parameters(self._board).items()]
        if self._ice40:
            on_pad = self._board.oscillator_on_pll_pad
            return Instance(
                "SB_PLL40_PAD" if on_pad else "SB_PLL40_CORE",
                *settings,
                ("i", "PACKAGEPIN" if on_pad else "REFERENCECLK", self.oscillator),
                p_FEEDBACK_PATH="SIMPLE",
                i_RESETB=Const(1, 1),
                i_BYPASS=Const(0, 1),
                o_PLLOUTGLOBAL=clock,
                o_LOCK=locked,
            )
        feedback = Signal()
        return Instance(
            "EHXPLLL",
            *settings,
            # The loop filter's settings are those that ecppll writes.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKFB_DIV=1,
            p_FEEDBK_PATH="CLKOP",
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_ENABLE="ENABLED",
            i_RST=Const(0, 1),
            i_STDBY=Const(0, 1),
            i_CLKI=self.oscillator,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )
