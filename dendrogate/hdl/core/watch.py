"""A view of every neuron's state in every tick, for test benches. Unconnected, it costs nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Elaboratable, Module, Signal, signed
from amaranth.lib import data, memory
from amaranth.utils import ceil_log2

from dendrogate.hdl.core.axons import Indices
from dendrogate.hdl.core.branches import Branches
from dendrogate.hdl.core.clocking import counter, delayed, flag
from dendrogate.hdl.core.memories import tiles_in_flight
from dendrogate.hdl.core.placement import Placement
from dendrogate.hdl.core.profile import Profile
from dendrogate.mapping.learning import ACTIVITY_BITS, THETA_BITS


@dataclass(frozen=True)
class Watched:
    """Where a signal of a population shows: for each neuron, a row of the tick and a bit offset."""

    group: str
    signal: str
    compartment: str | None
    row: Indices
    offset: Indices
    bits: int
    signed: bool


def watch_layout(profile: Profile) -> data.ArrayLayout:
    """One row of the sweep, as it is at the end of the tick."""
    members: dict[str, Any] = {"v": signed(profile.v_bits)}
    if "current" in profile:
        members["current"] = signed(profile.v_bits)
    if profile.busy_bits or "pulse" in profile:
        members["busy"] = max(1, profile.busy_bits)
    if profile.learns:
        members |= {"activity": ACTIVITY_BITS, "theta": THETA_BITS}
        members["modification"] = signed(profile.weight_bits + 1)
    return data.ArrayLayout(
        data.StructLayout({**members, "active": profile.compartments}), profile.somas
    )


def watched(profile: Profile, placement: Placement) -> tuple[int, list[Watched]]:
    """The rows that a tick gives, and the signals that each population has."""
    layout: Any = watch_layout(profile).elem_shape
    found = []
    for site in placement.sites:
        population, soma = site.population, site.population.soma
        first = site.first_tile * profile.lanes
        row, lane = np.divmod(first + np.arange(population.size), profile.somas)
        has = {
            "v": True,
            "current": soma.synapse is not None,
            "busy": soma.firing == "pulse" or soma.refractory.any(),
            **dict.fromkeys(("activity", "modification"), population.learning is not None),
            "theta": population.learning is not None and population.learning.bcm,
        }
        parts = [(name, None, layout[name]) for name, present in has.items() if present]
        parts += [
            ("active", name, data.Field(1, layout["active"].offset + site.counter_of[name]))
            for name in population.cell.compartments
        ]
        for signal, compartment, field in parts:
            offset, negative = (
                lane * layout.size + field.offset,
                getattr(field.shape, "signed", False),
            )
            found.append(
                Watched(population.name, signal, compartment, row, offset, field.width, negative)
            )
    return placement.tiles * profile.rows_per_tile, found


class CompartmentWatch(Elaboratable):
    """Keeps which compartments of a tile were active until its rows leave the sweep, and gives
    each soma's as ``active`` in the clocks with ``leaving``."""

    def __init__(self, profile: Profile, branches: Branches) -> None:
        self.profile, self.branches = profile, branches
        self.leaving = Signal()
        self.active: Any = Signal(data.ArrayLayout(profile.compartments, profile.somas))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, branches = self.profile, self.branches
        place = delayed(m, branches.step.place, branches.latency)
        tile = [Signal(profile.compartments, name="seen") for _ in range(profile.lanes)]
        with m.If(flag(m, branches.valid & branches.step.decides, branches.latency)):
            m.d.sync += [
                own.bit_select(place, 1).eq(branches.active[i]) for i, own in enumerate(tile)
            ]

        bits = ceil_log2(tiles_in_flight(profile) + 1)
        rows = data.ArrayLayout(self.active.shape(), profile.rows_per_tile)
        m.submodules.tiles = tiles = memory.Memory(shape=rows, depth=1 << bits, init=[])
        write: Any = tiles.write_port()
        read: Any = tiles.read_port(domain="comb")
        whole = flag(m, branches.ends_tile, branches.latency + 1)
        within = ceil_log2(profile.rows_per_tile)
        row = counter(m, within + bits, self.leaving, 0, "row")
        m.d.comb += [
            write.addr.eq(counter(m, bits, whole, 0, "tile")),
            write.data.eq(Cat(tile)),
            write.en.eq(whole),
            read.addr.eq(row[within:]),
            self.active.eq(read.data[row[:within]]),
        ]
        return m
