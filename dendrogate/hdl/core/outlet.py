"""From the sweep's spikes to the stream of output events and the history of neurons."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.utils import ceil_log2

from dendrogate.hdl.core.clocking import counter, flag
from dendrogate.hdl.core.memories import outlet_queue, outlet_reserve
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.queue import Queue
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.link.interface import LINES_PER_WORD


class Outlet(Elaboratable):
    """Takes ``somas`` ``spikes`` in each ``valid`` clock, and cannot refuse them: ``room`` says
    that the queue holds all that the tiles in flight, and one more, can give."""

    def __init__(self, profile: Profile, storage: Storage, outputs: Any) -> None:
        self.profile, self.storage, self.outputs = profile, storage, outputs
        self.valid, self.last = Signal(), Signal()
        self.spikes = Signal(profile.somas)
        self.room, self.finished = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, outputs = self.profile, self.outputs
        places = LINES_PER_WORD // profile.somas
        place = counter(m, ceil_log2(places), self.valid, self.last, "place")
        lines = Signal(LINES_PER_WORD, reset_less=True)
        with m.If(self.valid):
            with m.If(place == 0):
                m.d.sync += lines.eq(0)
            m.d.sync += lines.word_select(place, profile.somas).eq(self.spikes)
        whole = flag(m, self.valid & (self.last | place.all()))
        m.d.sync += self.finished.eq(self.valid & self.last)
        word = counter(m, ceil_log2(profile.neuron_words), whole, self.finished, "word")
        if profile.neuron_age_bits:
            tick = counter(m, profile.neuron_age_bits, self.finished, 0, "tick")
            self.storage["neuron_history"].write(m, Cat(tick, word), lines, whole)

        some = Signal(reset_less=True)
        with m.If(self.valid):
            m.d.sync += some.eq(self.spikes.any() | some & place.any())
        given = Cat(lines, self.finished, word)
        m.submodules.queue = queue = Queue(
            len(given), outlet_queue(profile), outlet_reserve(profile)
        )
        event = outputs.payload
        m.d.comb += [
            queue.given.eq(given),
            queue.push.eq(whole & some | self.finished),
            queue.pop.eq(outputs.ready),
            outputs.valid.eq(queue.valid),
            Cat(event.mask, event.last, event.word).eq(queue.head),
            self.room.eq(~queue.crowded),
        ]
        return m
