"""What each supported FPGA offers a design."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Chip:
    """Capacities, in the units that nextpnr reports."""

    name: str
    family: Literal["ice40", "ecp5"]
    cells: int
    """ICESTORM_LC (a LUT4 with its flip-flop) or TRELLIS_COMB (a LUT4)."""
    block_rams: int
    """4 kbit and up to 16 bits wide on iCE40; 18 kbit and up to 36 bits wide on ECP5."""
    sprams: int
    """Single-port RAMs of 16,384 x 16 bits."""
    dsps: int
    """16 x 16 multipliers on iCE40; 18 x 18 on ECP5."""


CHIPS = {
    chip.name: chip
    for chip in [
        Chip("up5k", "ice40", cells=5280, block_rams=30, sprams=4, dsps=8),
        Chip("lfe5u-25f", "ecp5", cells=24288, block_rams=56, sprams=0, dsps=28),
        Chip("lfe5u-45f", "ecp5", cells=43848, block_rams=108, sprams=0, dsps=72),
        Chip("lfe5u-85f", "ecp5", cells=83640, block_rams=208, sprams=0, dsps=156),
    ]
}

LINK_BLOCK_RAMS = 2
"""What the host link takes on any chip: one buffer each way."""
LINK_CELLS = 1100
"""An upper estimate of the host link's logic."""
