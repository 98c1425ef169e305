"""The search for the smallest devices that meet an INL and a yield."""

import itertools
import logging
import math
from dataclasses import dataclass, replace

from dendrogate.analog.characterise import benches
from dendrogate.analog.circuits.block import Size
from dendrogate.analog.circuits.register import RegisterSizes, register
from dendrogate.analog.mismatch import CONFIDENCE, MismatchedBench, is_good
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.errors import CheckFailed
from dendrogate.network import values

log = logging.getLogger(__name__)

UNIT_LENGTHS_UM = (0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16, 22, 32, 45)
MIRRORS = tuple(Size(w, length) for w in (1, 2, 4, 8, 16) for length in (0.5, 1, 2, 4, 8, 16))
_SCREEN = 8
_FIRST_SAMPLE = 1 << 32
"""The search's samples are numbered from here, so a later Monte Carlo run checks it afresh."""


@dataclass(frozen=True)
class Sizing:
    """The sizes found, which passed all of ``samples`` samples; ``tried`` sizes were simulated."""

    sizes: RegisterSizes
    gate_area_um2: float
    samples: int
    tried: int


def smallest_register(
    pdk: Pdk,
    start: RegisterSizes,
    max_inl_lsb: float,
    min_yield: float,
    *,
    conditions: Conditions = Conditions(),
    seed: int = 0,
) -> Sizing:
    """The least gate area, on a grid of unit legs and mirrors, that meets both targets.

    A size passes when it is monotonic and within the INL at every corner, supply and temperature,
    and in so many mismatch samples in a row that the yield is shown with 95% confidence. Sizes are
    tried from the smallest up, and a miss ends a trial, so most take a few samples. Legs are as
    narrow as the process allows, since at a fixed current only their length improves matching.
    """
    values.number("the INL limit", max_inl_lsb, above=0)
    values.number("the yield to size for", min_yield, above=0, most=0.9999)
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(min_yield))
    units = [Size(pdk.nmos.min_width_um, length) for length in UNIT_LENGTHS_UM]
    units = [unit for unit in units if unit.length_um >= pdk.nmos.min_length_um]
    mirrors = [
        mirror
        for mirror in MIRRORS
        if mirror.width_um >= pdk.pmos.min_width_um and mirror.length_um >= pdk.pmos.min_length_um
    ]
    tried: set[RegisterSizes] = set()

    def survives(unit: Size, mirror: Size, samples: int) -> bool:
        sizes = replace(start, unit=unit, mirror=mirror)
        tried.add(sizes)
        bench = MismatchedBench(pdk, sizes, conditions)
        numbers = range(_FIRST_SAMPLE, _FIRST_SAMPLE + samples)
        return all(is_good(bench.sample(seed, number), max_inl_lsb) for number in numbers)

    # A leg that misses even beside the best mirror is dropped, and so is a mirror that misses
    # beside each of two long legs.
    screen = min(_SCREEN, needed)
    mirrors = [m for m in mirrors if any(survives(unit, m, screen) for unit in units[-1:-4:-2])]
    if mirrors:
        best = max(mirrors, key=lambda mirror: mirror.area_um2)
        units = list(itertools.dropwhile(lambda unit: not survives(unit, best, screen), units))
    grid = [replace(start, unit=unit, mirror=mirror) for unit in units for mirror in mirrors]
    areas = {sizes: register(pdk, sizes).gate_area_um2 for sizes in grid}
    log.info("Sizing: %d sizes are left after screening", len(grid))
    for sizes in sorted(grid, key=areas.__getitem__):
        everywhere = (bench for corner in pdk.corners for bench in benches(pdk, sizes, corner))
        if survives(sizes.unit, sizes.mirror, needed) and all(
            is_good(bench.transfer(), max_inl_lsb) for bench in everywhere
        ):
            return Sizing(sizes, areas[sizes], needed, len(tried))
    raise CheckFailed(
        f"no {start.bits}-bit {start.style} register with legs up to {UNIT_LENGTHS_UM[-1]} um long "
        f"keeps its INL within {max_inl_lsb:g} LSB at a yield of {min_yield:.1%}; allow more INL, "
        "or use fewer bits or a larger LSB current"
    )
