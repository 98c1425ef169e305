"""The core: its units, and the signals between them."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from dendrogate.hdl.core.branches import Branches
from dendrogate.hdl.core.intake import Intake
from dendrogate.hdl.core.lanes import Lanes
from dendrogate.hdl.core.memories import Memories
from dendrogate.hdl.core.outlet import Outlet
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.scanner import Scanner
from dendrogate.hdl.core.scatter import Scatter
from dendrogate.hdl.core.sequencer import Sequencer
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.core.sweep import Sweep
from dendrogate.hdl.core.watch import CompartmentWatch, watch_layout
from dendrogate.hdl.link.interface import Engine, engine_ports


class Core(Engine):
    """An engine that runs any network within ``profile``.

    In each clock with ``watch_valid``, ``watch`` shows a row of neurons (see `watch_layout`).
    """

    watch: Signal
    watch_valid: Signal

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        watch = {"watch": Out(watch_layout(profile).size), "watch_valid": Out(1)}
        wiring.Component.__init__(self, engine_ports() | watch)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, units = self.profile, m.submodules
        units.storage = storage = Storage(Memories(profile), self.bus)
        units.intake = intake = Intake(profile, storage, self.inputs)
        units.scanner = scanner = Scanner(profile, storage)
        units.sequencer = sequencer = Sequencer(profile, storage, scanner)
        crowded, branches = sequencer.crowded, None
        if profile.steps:
            units.scatter = scatter = Scatter(profile, storage, scanner)
            units.branches = branches = Branches(profile, storage, scatter)
            m.d.comb += sequencer.filled.eq(scatter.filled)
            crowded |= scatter.crowded
        units.lanes = lanes = Lanes(profile, storage, sequencer, branches)
        units.outlet = outlet = Outlet(profile, storage, self.outputs)
        units.sweep = sweep = Sweep(profile, storage, sequencer, lanes, outlet)
        shown: Any = watch_layout(profile)(self.watch)
        m.d.comb += [self.watch.eq(sweep.watch), self.watch_valid.eq(outlet.valid)]
        if branches:
            units.watch = watch = CompartmentWatch(profile, branches)
            m.d.comb += watch.leaving.eq(outlet.valid)
            m.d.comb += [row.active.eq(a) for row, a in zip(shown, watch.active, strict=True)]
        m.d.sync += scanner.crowded.eq(crowded)
        m.d.comb += [
            scanner.arrived.eq(intake.arrived),
            intake.released.eq(scanner.released),
            scanner.finished.eq(outlet.finished),
            sequencer.room.eq(outlet.room),
        ]
        return m
