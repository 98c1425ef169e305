"""What a profile takes of a chip, and how long its ticks last: counted, with no synthesis."""

from dataclasses import dataclass

from amaranth.utils import ceil_log2

from dendrogate.hdl.chip import LINK_BLOCK_RAMS, LINK_CELLS, Chip
from dendrogate.hdl.core import memories as sizes
from dendrogate.hdl.core.geometry import ceil_div
from dendrogate.hdl.core.placement import Placement
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.link.interface import ADDRESS_BITS, LINES_PER_WORD, MAX_LINES

TYPICAL_ACTIVITY = 0.1
_DRAIN_CLOCKS = 45
_SHAPING_CLOCKS = 7
_FILL = {"ice40": 0.96, "ecp5": 0.7}
_KINDS = {"block": "block RAMs", "spram": "SPRAMs"}

_SOMA_CELLS = {
    **{"pulse": 270, "reset": 50, "subtract": 60, "refractory": 70, "poisson": 120, "floor": 80},
    **{"drive": 45, "current": 350, "cir": 350, "ou": 260, "jumps": 400, "exponential_jumps": 60},
    "stimulus": 40,
}
"""At 24 bits of V."""
_ECP5_SHARE = 0.92
"""An ECP5's registers take no cells, but its carry chains take more."""
_SOMA_MULTIPLIERS = {"exponential_jumps": 1, "learning": 6}


@dataclass(frozen=True)
class MemoryUse:
    """One memory; ``kind`` is block RAMs, SPRAMs or logic."""

    holds: str
    bits: int
    kind: str
    blocks: int


@dataclass(frozen=True)
class Fit:
    """Whether a core fits a chip, host link included. Blocks are counted; cells are estimated."""

    profile: Profile
    chip: Chip | None
    memories: tuple[MemoryUse, ...]
    multipliers: int
    cells: int
    limits: tuple[str, ...]
    """What is past the reach of a core on any chip."""

    @property
    def taken(self) -> dict[str, int]:
        blocks = {k: sum(m.blocks for m in self.memories if m.kind == k) for k in _KINDS.values()}
        return blocks | {"multipliers": self.multipliers, "logic cells": self.cells}

    @property
    def offered(self) -> dict[str, int]:
        if (chip := self.chip) is None:
            return {}
        amounts = (chip.block_rams, chip.sprams, chip.dsps, chip.cells)
        return dict(zip(self.taken, amounts, strict=True))

    @property
    def usable(self) -> dict[str, int]:
        """`offered`, less the cells that must stay free for a layout to be found."""
        if (chip := self.chip) is None:
            return {}
        return self.offered | {"logic cells": int(chip.cells * _FILL[chip.family])}

    @property
    def fullness(self) -> float:
        """The share that is taken of the scarcest resource."""
        taken = self.taken
        shares = [taken[kind] / most for kind, most in self.usable.items() if most]
        return max(shares, default=0) + len(self.limits)

    @property
    def problems(self) -> list[str]:
        problems, taken = list(self.limits), self.taken
        for kind, most in self.usable.items():
            if (needed := taken[kind]) > most:
                text = f"{needed:,} {kind}, {needed - most:,} more than the chip's {most:,}"
                text = f"about {text} usable ones" if kind == "logic cells" else text
                users = sorted(
                    (m for m in self.memories if m.kind == kind), key=lambda m: -m.blocks
                )
                largest = ", ".join(f"{m.holds} take {m.blocks:,}" for m in users[:3])
                problems.append(f"{text} ({largest})" if largest else text)
        return problems

    @property
    def fits(self) -> bool:
        taken = self.taken
        return not self.limits and all(taken[kind] <= most for kind, most in self.usable.items())

    def __str__(self) -> str:
        profile, taken = self.profile, self.taken
        widths = f"lanes = {profile.lanes}, somas = {profile.somas}"
        widths += f", sparse_lanes = {profile.sparse_lanes}" if profile.steps else ""
        rows = [f"A core with {widths} {'fits' if self.fits else 'does not fit'}."]
        rows += [f"It needs {problem}." for problem in self.problems]
        for kind, most in self.offered.items():
            if taken[kind]:
                estimate = " (estimated)" * (kind == "logic cells")
                rows.append(f"  {kind}: {taken[kind]:,} of {most:,}{estimate}")
            rows += [f"    {m.blocks:>5,}  {m.holds}" for m in self.memories if m.kind == kind]
        return "\n".join(rows)


def measure_fit(profile: Profile, chip: Chip | None) -> Fit:
    memories, ice40 = sizes.Memories(profile), profile.family == "ice40"
    uses = [
        MemoryUse(g.holds, g.bits * g.copies, _KINDS.get(g.style, "logic"), g.blocks * g.copies)
        for g in memories.rams.values()
    ]
    queues = {LINES_PER_WORD + 1 + ceil_log2(profile.neuron_words): sizes.outlet_queue(profile)}
    if profile.steps:
        queues[memories.rams["bursts"].layout.size + 2] = sizes.burst_queue(profile)
    fixed = {
        "queues": sum(ceil_div(w, 16) if ice40 else depth > 64 for w, depth in queues.items()),
        "tables of roots": profile.somas * (4 if ice40 else 1) * ("cir" in profile),
        "tables of jump sizes": profile.somas * ("exponential_jumps" in profile),
        "the link's buffers": LINK_BLOCK_RAMS,
    }
    uses += [MemoryUse(holds, 0, _KINDS["block"], n) for holds, n in fixed.items() if n]
    limits = profile.excesses()
    if memories.address_bits > ADDRESS_BITS:
        largest = max(uses, key=lambda use: use.bits)
        limits.append(
            f"more than the {4 << ADDRESS_BITS >> 20} MiB that a core can address "
            f"({largest.holds} take {largest.bits / 8 / 2**20:,.1f} MiB)"
        )
    if (lines := max(profile.neurons, profile.input_words * LINES_PER_WORD)) > MAX_LINES:
        limits.append(f"{lines:,} neurons or inputs, and a core has at most {MAX_LINES:,} of each")
    uses.sort(key=lambda use: -use.blocks)
    in_logic = sum(use.bits for use in uses if use.kind == "logic")
    cells = estimated_cells(profile) + (2 * in_logic if ice40 else in_logic // 6)
    cells += sum(g.bank_choices * g.copies for g in memories.rams.values()) * 2 // 3
    return Fit(profile, chip, tuple(uses), _multipliers(profile), cells, tuple(limits))


def _multipliers(profile: Profile) -> int:
    leak = ceil_div(profile.v_bits, 15)
    current = ceil_div(profile.v_bits - 1, 15) * ("current" in profile)
    noise = 2 * bool(profile.features & {"cir", "ou"})
    each = leak + current + noise
    each += sum(n for feature, n in _SOMA_MULTIPLIERS.items() if feature in profile)
    return profile.somas * each + (profile.lanes + 7) * ("short_term" in profile)


def estimated_cells(profile: Profile) -> int:
    """A sum over the parts, each rounded from builds for the UP5K."""
    p = profile
    lane = 2 * p.sum_bits + p.weight_bits + 6 + 5.5 * p.weight_bits * p.learns
    soma = (400 + sum(n for feature, n in _SOMA_CELLS.items() if feature in p)) * p.v_bits / 24
    soma += p.learns * (1550 if p.built_in_rule else 2650)
    rest = 950 + 120 * ("neuron_sources" in p) + 1400 * ("short_term" in p)
    rest += 500 * (bool(p.stimulus_rows) + bool(p.jump_rows))
    rest += 60 * bool(p.shaped_words)
    rest += p.input_lanes * (110 * ("poisson_inputs" in p) + 4 * p.pulse_bits)
    if p.steps:
        lane += 8 + 9 * p.excite_bits + 8 * p.inhibit_bits
        rest += 150 + 100 * p.sparse_lanes
    cells = LINK_CELLS + p.lanes * lane + p.somas * soma + rest
    return int(cells * (1 if p.family == "ice40" else _ECP5_SHARE))


def clocks_per_tick(
    placement: Placement, profile: Profile, activity: float = TYPICAL_ACTIVITY
) -> float:
    """Roughly, with each line high in a share ``activity`` of ticks, and the inputs at hand."""
    pace = profile.clocks_per_slot
    sweep = sum(
        site.tiles
        * max(pace * (activity * site.dense_axons + len(site.steps)), profile.rows_per_tile)
        for site in placement.sites
    )
    scan = sum(
        len(scan.words) + activity * len(scan.bundle.sources)
        for site in placement.sites
        for scan in site.scans
    )
    sparse = placement.scans(dense=False)
    scatter = activity * sum(
        int(scan.bundle.bursts[profile.sparse_lanes].sum()) for _, scan in sparse
    )
    drains = _DRAIN_CLOCKS * len(placement.sites) * (len(placement.sites) > 1)
    return max(sweep + drains, scan, scatter, _DRAIN_CLOCKS)


def intake_clocks(placement: Placement, input_lanes: int) -> int:
    """The same for taking in a tick's inputs, which goes on beside all else."""
    shaping = placement.shaped_words * LINES_PER_WORD // input_lanes
    return 2 * placement.plain_words + shaping + _SHAPING_CLOCKS * bool(shaping)
