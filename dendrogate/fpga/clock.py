"""The PLL settings that give the fastest clock at or below a frequency.

The ranges are those of the data sheets' "sysCLOCK PLL Timing" tables.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from dendrogate.fpga.boards import Board

FASTEST_MHZ = 250.0


@dataclass(frozen=True)
class Pll:
    """``mhz`` is oscillator / ``reference`` * ``feedback`` / ``output``."""

    mhz: float
    reference: int
    feedback: int
    output: int

    def parameters(self, board: Board) -> dict[str, int | str]:
        """Those of the family's PLL primitive that depend on the frequency."""
        if board.chip.family == "ecp5":
            # CLKOP is the feedback, and CLKOS the clock.
            return {
                "CLKI_DIV": self.reference,
                "CLKOP_DIV": self.feedback,
                "CLKOP_CPHASE": self.feedback - 1,
                "CLKOS_DIV": self.output,
                "CLKOS_CPHASE": self.output - 1,
            }
        halved = self.mhz < 16
        return {
            "DIVR": self.reference - 1,
            "DIVF": self.feedback - 1,
            "DIVQ": self.output.bit_length() - 1 - halved,
            "FILTER_RANGE": 1
            + bisect_right([17, 26, 44, 66, 101], board.oscillator_mhz / self.reference),
            "PLLOUT_SELECT": "GENCLK_HALF" if halved else "GENCLK",
        }


def fastest_pll(board: Board, at_most_mhz: float) -> Pll | None:
    """None if even the slowest setting is too fast."""
    allowed = [pll for pll in _settings(board) if pll.mhz <= min(at_most_mhz, FASTEST_MHZ)]
    return max(allowed, key=lambda pll: (round(pll.mhz, 6), -pll.reference), default=None)


def slowest_mhz(board: Board) -> float:
    return min(pll.mhz for pll in _settings(board))


def _settings(board: Board) -> Iterator[Pll]:
    if board.chip.family == "ice40":
        # Below its least output of 16 MHz, the PLL can still halve the clock.
        (vco_low, vco_high), outputs, least_mhz = (533, 1066), [2, 4, 8, 16, 32, 64, 128], 8.0
    else:
        (vco_low, vco_high), outputs, least_mhz = (400, 800), range(1, 129), 3.125
    for reference in range(1, int(board.oscillator_mhz // 10) + 1):
        for feedback in range(1, 129):
            vco = board.oscillator_mhz / reference * feedback
            if vco_low <= vco <= vco_high:
                plls = (Pll(vco / output, reference, feedback, output) for output in outputs)
                yield from (pll for pll in plls if pll.mhz >= least_mhz)
