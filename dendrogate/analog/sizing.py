"""The search for the smallest devices that meet an INL and a yield."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dendrogate.analog.characterise import benches
from dendrogate.analog.circuits.block import Size
from dendrogate.analog.circuits.register import RegisterSizes, register
from dendrogate.analog.mismatch import CONFIDENCE, MismatchedBench, is_good
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.errors import CheckFailed
from dendrogate.network import values

log = logging.getLogger(__name__)

UNIT_LENGTHS_UM = tuple(float(f"{0.5 * 2 ** (k / 4):.2g}") for k in range(27))
MIRRORS = tuple(Size(w, length) for w in (1, 2, 4, 8, 16) for length in (0.5, 1, 2, 4, 8, 16))
_BEFORE_CORNERS = 30
_FIRST_SAMPLE = 1 << 32
"""The search's samples are numbered from here, so a later Monte Carlo run checks it afresh."""


@dataclass(frozen=True)
class Sizing:
    """The sizes found, which passed all of ``samples`` samples; ``tried`` sizes were simulated."""

    sizes: RegisterSizes
    gate_area_um2: float
    samples: int
    tried: int


class _Trials:
    """Tries sizes on one set of mismatch samples, those that have failed a size first."""

    def __init__(
        self, pdk: Pdk, conditions: Conditions, max_inl_lsb: float, samples: int, seed: int
    ) -> None:
        self.pdk, self.conditions, self.max_inl_lsb, self.seed = pdk, conditions, max_inl_lsb, seed
        self.numbers = list(range(_FIRST_SAMPLE, _FIRST_SAMPLE + samples))
        self.tried: set[RegisterSizes] = set()

    def survives(self, sizes: RegisterSizes, part: slice) -> bool:
        self.tried.add(sizes)
        bench = MismatchedBench(self.pdk, sizes, self.conditions)
        for number in self.numbers[part]:
            if not is_good(bench.sample(self.seed, number), self.max_inl_lsb):
                self.numbers.remove(number)
                self.numbers.insert(0, number)
                return False
        return True

    def passes(self, sizes: RegisterSizes) -> bool:
        everywhere = (b for corner in self.pdk.corners for b in benches(self.pdk, sizes, corner))
        return (
            self.survives(sizes, slice(_BEFORE_CORNERS))
            and all(is_good(bench.transfer(), self.max_inl_lsb) for bench in everywhere)
            and self.survives(sizes, slice(_BEFORE_CORNERS, None))
        )


def _candidates(pdk: Pdk, start: RegisterSizes, trials: _Trials) -> list[RegisterSizes]:
    """The grid, less mirrors that miss with long legs and legs that miss with a large mirror."""
    units = [Size(pdk.nmos.min_width_um, length) for length in UNIT_LENGTHS_UM]
    units = [unit for unit in units if unit.length_um >= pdk.nmos.min_length_um]
    mirrors = [
        mirror
        for mirror in MIRRORS
        if mirror.width_um >= pdk.pmos.min_width_um and mirror.length_um >= pdk.pmos.min_length_um
    ]

    def survives(unit: Size, mirror: Size, samples: int) -> bool:
        return trials.survives(replace(start, unit=unit, mirror=mirror), slice(samples))

    mirrors = [m for m in mirrors if any(survives(unit, m, 1) for unit in units[-1:-6:-4])]
    if mirrors:
        best = max(mirrors, key=lambda mirror: mirror.area_um2)
        units = list(itertools.dropwhile(lambda u: not survives(u, best, _BEFORE_CORNERS), units))
    return [replace(start, unit=unit, mirror=mirror) for unit in units for mirror in mirrors]


def sizings(
    pdk: Pdk,
    start: RegisterSizes,
    max_inl_lsb: float,
    min_yield: float,
    *,
    conditions: Conditions = Conditions(),
    seed: int = 0,
) -> Iterator[Sizing]:
    """The sizes on a grid of unit legs and mirrors that meet both targets, the smallest first.

    A size passes when it is monotonic and within the INL at every corner, supply and temperature,
    and in so many mismatch samples in a row that the yield is shown with 95% confidence. Legs are
    as narrow as the process allows, since at a fixed current only their length improves matching.
    Raises `CheckFailed` when no size is left.
    """
    values.number("the INL limit", max_inl_lsb, above=0)
    values.number("the yield to size for", min_yield, above=0, most=0.9999)
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(min_yield))
    log.info("Searching for the smallest devices that pass %d samples in a row", needed)
    trials = _Trials(pdk, conditions, max_inl_lsb, needed, seed)
    areas = {sizes: register(pdk, sizes).gate_area_um2 for sizes in _candidates(pdk, start, trials)}
    for sizes in sorted(areas, key=areas.__getitem__):
        if trials.passes(sizes):
            yield Sizing(sizes, areas[sizes], needed, len(trials.tried))
    raise CheckFailed(
        f"no {start.bits}-bit {start.style} register with legs up to {UNIT_LENGTHS_UM[-1]} um long "
        f"keeps its INL within {max_inl_lsb:g} LSB at a yield of {min_yield:.1%}; allow more INL, "
        "or use fewer bits or a larger LSB current"
    )
