"""Compartments: every lane takes the same step of its cell's program in one clock."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal

from dendrogate.hdl.core.clocking import delayed, flag
from dendrogate.hdl.core.dendrites import DISTANCE, Role
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.scatter import Scatter
from dendrogate.hdl.core.storage import Storage


class Branches(Elaboratable):
    """`latency` clocks after a ``valid`` ``step``, each lane's ``result`` is that of `Step`, and
    ``sums`` has what its counter held."""

    def __init__(self, profile: Profile, storage: Storage, scatter: Scatter) -> None:
        self.profile, self.storage, self.scatter = profile, storage, scatter
        self.latency = scatter.latency + 2
        self.valid, self.ends_tile = Signal(), Signal()
        self.step: Any = Signal(storage["steps"].geometry.layout)
        self.active = Signal(profile.lanes, reset_less=True)
        self.result = Signal(profile.lanes, reset_less=True)
        self.sums = [Signal(profile.excite_bits, name="sum") for _ in range(profile.lanes)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, scatter, results = self.profile, self.scatter, self.storage["results"]
        assert self.latency < DISTANCE and results.latency < scatter.latency
        m.d.comb += scatter.reading.eq(self.valid & self.step.decides)

        # Earlier results come a clock before the counts, and are tallied until a step decides.
        earlier = results.read(m, self.step.other, scatter.latency - 1)
        valid, step = (
            flag(m, self.valid, scatter.latency - 1),
            delayed(m, self.step, scatter.latency - 1),
        )
        decided, counted = flag(m, valid & step.decides), delayed(m, step)
        for lane in range(profile.lanes):
            other = earlier[lane].result
            excited, lowered = (
                self._tally(m, valid & other & (step.role == role), decided, bits)
                for role, bits in (
                    (Role.EXCITE, profile.excite_bits),
                    (Role.DEC, profile.threshold_bits),
                )
            )
            counts = scatter.counts[lane]
            net = delayed(m, counts.excited + excited - Mux(counted.subtract, counts.inhibited, 0))
            theta = delayed(m, counted.threshold - lowered)
            vetoed = delayed(m, ~counted.subtract & counts.inhibited.any())
            cut_off = delayed(m, (step.role == Role.PARENT) & ~other, 2)
            active = (net >= theta) & (net > 0) & ~vetoed
            m.d.sync += [self.active[lane].eq(active), self.result[lane].eq(active & ~cut_off)]
            m.d.comb += self.sums[lane].eq(delayed(m, counts.excited, 2))
        results.write(m, delayed(m, counted.place, 2), self.result, flag(m, decided, 2))
        return m

    @staticmethod
    def _tally(m: Module, one: Any, afresh: Any, bits: int) -> Signal:
        tally = Signal(bits)
        m.d.sync += tally.eq(Mux(afresh, 0, tally) + Cat(one))
        return tally
