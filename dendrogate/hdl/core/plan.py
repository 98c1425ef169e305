"""The choice of a profile for a network and a chip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from amaranth.utils import ceil_log2

from dendrogate.hdl.chip import Chip
from dendrogate.hdl.core import axons, needs
from dendrogate.hdl.core.cost import (
    Fit,
    clocks_per_tick,
    estimated_cells,
    intake_clocks,
    measure_fit,
)
from dendrogate.hdl.core.placement import Placement
from dendrogate.hdl.core.profile import UNITS, Profile
from dendrogate.mapping import MappedNetwork
from dendrogate.network.hardware import MOST_LANES

_NEARLY_AS_FAST = 1.3
_LOGIC_DEPTHS = {"any": (0,), "ice40": (1, 8), "ecp5": (16, 64, 128)}


def plan(mapped: MappedNetwork, chip: Chip | None) -> tuple[Placement, Fit]:
    """Of the cores that are nearly as fast as any that fits, the fastest for its cells; or else
    the nearest miss."""
    planner, budget = _Planner(mapped, chip), _budget(chip)
    passed_over: list[Fit] = []
    best, slowest, cheapest = None, math.inf, math.inf
    for clocks, profile in sorted(planner.candidates(), key=lambda candidate: candidate[0]):
        if clocks > slowest:
            break
        if clocks * estimated_cells(profile) >= cheapest:
            continue
        fit = planner.settle(profile)
        if not fit.fits or fit.cells > budget:
            passed_over.append(fit)
        elif clocks * fit.cells < cheapest:
            best, cheapest = fit, clocks * fit.cells
            slowest = min(slowest, clocks * _NEARLY_AS_FAST)
    best = best or min(passed_over, key=_miss)
    return planner.placement(best.profile.lanes), _rounded_up(best) if best.fits else best


def _miss(fit: Fit) -> tuple[bool, float, int]:
    """How far a core is from fitting. One that spends too many cells to save RAM is no nearer."""
    too_large = fit.cells > fit.usable.get("logic cells", math.inf)
    return too_large, 0 if fit.fits else fit.fullness, fit.cells


def _budget(chip: Chip | None) -> int:
    """The cells that speed may take. A fuller chip is slower, and much slower to lay out."""
    if chip is None:
        return 7_000
    return int(chip.cells * (0.92 if chip.family == "ice40" else 0.5))


class _Planner:
    def __init__(self, mapped: MappedNetwork, chip: Chip | None) -> None:
        self.chip, self.asked = chip, mapped.network.hardware
        bundles = axons.bundles(mapped, sparse_weights=True)
        self.placement = cache(lambda lanes: Placement(mapped, bundles, lanes))

    def candidates(self) -> Iterator[tuple[float, Profile]]:
        """Every width that ``[hardware]`` allows, with its clocks for a tick."""
        asked, chip = self.asked, self.chip
        least = max(2 * (asked.somas or 1), asked.sparse_lanes or 1)
        common = needs.common_needs(self.placement(asked.lanes or least))
        common = needs.with_features(common, asked.features or ())
        common = replace(common, family=chip.family if chip else "any")
        if common.family != "ice40":
            # Only an iCE40 is too small for a rule whose every setting can be loaded.
            common = replace(common, built_in_rule=0)

        def widths(key: str, low: int, high: int) -> list[int]:
            allowed = range(ceil_log2(low), min(high, MOST_LANES[key]).bit_length())
            return [given] if (given := getattr(asked, key)) else [1 << n for n in allowed]

        largest = max(asked.neurons or 1, *(s.population.size for s in self.placement(least).sites))
        for lanes in widths("lanes", least, max(least, 2 * largest - 1)):
            placement = self.placement(lanes)
            for banks in widths("sparse_lanes", 1, lanes if common.steps else 1):
                for somas in widths("somas", 1, lanes // 2):
                    profile = needs.with_room(needs.sized(common, placement, somas, banks), asked)
                    for weights in (0, 1) if chip and chip.sprams else (0,):
                        yield from _intakes(placement, replace(profile, weights_in_spram=weights))

    def settle(self, profile: Profile) -> Fit:
        """The first way of using the chip's kinds of memory that fits, or else the nearest."""
        fits = []
        for depth in _LOGIC_DEPTHS[profile.family]:
            for spram in (0, 1) if self.chip and self.chip.sprams and profile.steps else (0,):
                choice = replace(profile, logic_depth=depth, synapses_in_spram=spram)
                fits.append(measure_fit(choice, self.chip))
                if fits[-1].fits:
                    return fits[-1]
        return min(fits, key=_miss)


def _intakes(placement: Placement, profile: Profile) -> Iterator[tuple[float, Profile]]:
    """``profile`` with ever more input lanes, until they keep up with the rest."""
    rest = clocks_per_tick(placement, profile)
    for lanes in (2, 4, 8, 16):
        clocks = intake_clocks(placement, lanes)
        yield max(rest, clocks), replace(profile, input_lanes=lanes)
        if clocks <= rest or not placement.shaped_words:
            return


def _rounded_up(fit: Fit) -> Fit:
    """Capacities raised to powers of two where that takes no more RAM, which lets more load."""
    for name in UNITS:
        value = getattr(fit.profile, name)
        if isinstance(value, int) and not name.endswith("bits") and value & value - 1:
            roomier = measure_fit(replace(fit.profile, **{name: 1 << ceil_log2(value)}), fit.chip)
            if roomier.fits and roomier.taken == fit.taken:
                fit = roomier
    return fit
