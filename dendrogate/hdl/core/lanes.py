"""Dense delivery: a row of weights a clock, added into the accumulators of one tile."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value, signed
from amaranth.utils import ceil_log2

from dendrogate.hdl.core.branches import Branches
from dendrogate.hdl.core.clocking import copies, counter, delayed, flag
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.sequencer import Sequencer
from dendrogate.hdl.core.storage import Storage
from dendrogate.mapping.learning import EFFICACY_BITS

_LANES_PER_COPY = 4


class Lanes(Elaboratable):
    """The accumulators are plain registers, since they stay with one tile until all its slots are
    done. They then pass to a shift register, which gives the sweep ``somas`` ``totals`` a clock
    while the next tile gathers. A compartment is one more row, masked to the lanes that it reaches.
    The first totals come `latency` clocks after a tile's last slot.
    """

    def __init__(
        self, profile: Profile, storage: Storage, sequencer: Sequencer, branches: Branches | None
    ) -> None:
        self.profile, self.storage = profile, storage
        self.sequencer, self.branches = sequencer, branches
        fetched = [storage[name].latency for name in ("active", "steps") if name in storage]
        self._fetch, reading = max(fetched, default=0), storage["weights"].latency
        self._wait = max(1, branches.latency - reading if branches else 0)
        extra = ("short_term" in profile) + ("sparse_weights" in profile)
        # An iCE40's adder can restart for nothing, and a sum that leaves it only through its
        # register saves a cell a bit. On an ECP5, clearing that register is what is free.
        self._late = profile.family == "ice40"
        self.latency = self._fetch + self._wait + reading + extra + self._late + 2
        self.totals = [Signal(signed(profile.sum_bits), name="total") for _ in range(profile.somas)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, storage, sequencer = self.profile, self.storage, self.sequencer
        settings, branches, weights = sequencer.settings, self.branches, storage["weights"]

        fetch, wait = self._fetch, self._wait
        is_step, ends = flag(m, sequencer.is_step, fetch), flag(m, sequencer.ends, fetch)
        row: Any = Const(0)
        weighted: Any = Const(0)
        plastic: Any = Const(0)
        efficacy: Any = Mux(settings.scaled, 1 << EFFICACY_BITS, 1)
        if "active" in storage:
            axon = storage["active"].read(m, sequencer.axon_row, fetch)[0]
            weighted = flag(m, sequencer.is_axon, fetch)
            row, plastic = axon.row, axon.plastic
            efficacy = Mux(is_step, efficacy, axon.efficacy)
        direct = Const(0)
        if branches:
            step = storage["steps"].read(m, sequencer.step_row, fetch)[0]
            m.d.comb += [
                branches.valid.eq(is_step),
                branches.step.eq(step),
                branches.ends_tile.eq(ends.tile),
                branches.scatter.emptied.eq(ends.job),
            ]
            row, plastic = Mux(is_step, step.row, row), Mux(is_step, step.plastic, plastic)
            weighted, direct = weighted | is_step & step.weighted, is_step & step.direct

        bits = weights.geometry.row_bits
        base = counter(m, bits, ends.tile, ends.tick, "base", by=settings.stride)
        address = delayed(m, (base + row)[:bits], wait)
        stored = weights.read(m, address)
        clocks = wait + weights.latency

        groups = -(-profile.lanes // _LANES_PER_COPY) if profile.family == "ecp5" else 1
        used: list[Any] = _spread(copies(m, flag(m, weighted, clocks - 1), groups), profile.lanes)
        reached: Any = Const(-1, profile.lanes)
        if branches:
            result = delayed(m, branches.result, clocks - branches.latency)
            reached = Mux(delayed(m, is_step, clocks), result, reached)
        addends = [
            delayed(m, Mux(used[lane] & reached[lane], stored[lane].weight, 0))
            for lane in range(profile.lanes)
        ]
        if profile.learns:
            # No modification values exist before the first tick's sweep.
            begun = flag(m, Const(1), 1, ends.tick)
            learning = flag(m, weighted & plastic & begun, clocks)
            self._learn(m, ends, clocks, address, stored, reached, learning)
        clocks += 1
        if "short_term" in profile:
            scale = delayed(m, efficacy, clocks)
            addends, clocks = [delayed(m, addend * scale) for addend in addends], clocks + 1
        if branches and "sparse_weights" in profile:
            direct = flag(m, direct, clocks)
            sums = [delayed(m, s, clocks - branches.latency).as_signed() for s in branches.sums]
            addends = [delayed(m, Mux(direct, *pair)) for pair in zip(sums, addends, strict=True)]
            clocks += 1

        # Loading settings empties the accumulators too, so they need no reset.
        dump = flag(m, ends.tile | sequencer.loaded, clocks + self._late - 1)
        dumps = _spread(copies(m, dump, groups), profile.lanes)
        self._accumulate(m, addends, dumps)
        return m

    def _accumulate(self, m: Module, addends: list[Value], dumps: list[Signal]) -> None:
        profile = self.profile
        shape = signed(profile.sum_bits)
        held = [Signal(shape, name="held", reset_less=True) for _ in addends]
        for lane, (addend, dump) in enumerate(zip(addends, dumps, strict=True)):
            gathered = Signal(shape, name="gathered", reset_less=True)
            if lane + profile.somas < profile.lanes:
                m.d.sync += held[lane].eq(held[lane + profile.somas])
            total = gathered + addend
            m.d.sync += gathered.eq(total)
            with m.If(dump):
                restart, whole = (addend, gathered) if self._late else (0, total)
                m.d.sync += [gathered.eq(restart), held[lane].eq(whole)]
        m.d.comb += [total.eq(first) for total, first in zip(self.totals, held, strict=False)]

    def _learn(
        self,
        m: Module,
        ends: Any,
        clocks: int,
        address: Value,
        stored: Any,
        reached: Value,
        learning: Value,
    ) -> None:
        """Write back a plastic row, with each neuron's modification added."""
        profile, settings = self.profile, self.sequencer.settings
        weights, memory = self.storage["weights"], self.storage["modifications"]
        tile = counter(m, ceil_log2(profile.tiles), ends.tile, ends.tick, "tile")
        before = max(0, clocks - memory.latency)
        modifications = memory.read(m, delayed(m, tile, before), clocks - before)
        learned: Any = Signal(stored.shape(), reset_less=True)
        for lane in range(profile.lanes):
            old, new = stored[lane], learned[lane]
            changes = reached[lane] & old.present.all()
            change = modifications[lane].modification
            total = delayed(m, old.weight + Mux(changes, change, 0))
            # A weight can pass only the bound that it moves toward. Held inverted, that bound
            # feeds the comparison with no further logic.
            inverted = delayed(m, ~Mux(change[-1], settings.lowest, settings.highest))
            passes = delayed(m, changes) & (delayed(m, change[-1]) == (total + inverted)[-1])
            m.d.sync += [
                new.weight.eq(Mux(passes, ~inverted, total)),
                new.present.eq(delayed(m, old.present)),
            ]
        # An SPRAM is read in every other clock, and written in those between.
        extra = profile.clocks_per_slot > 1 and weights.latency % 2 == 0
        address = delayed(m, address, weights.latency + 2 + extra)
        weights.write(m, address, Cat(delayed(m, learned, extra)), flag(m, learning, 2 + extra))


def _spread(signals: list[Signal], lanes: int) -> list[Signal]:
    return [signals[lane * len(signals) // lanes] for lane in range(lanes)]
