"""From the stream of input events to the history of input lines."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.utils import ceil_log2

from dendrogate.hdl.core.clocking import balance, counter, flag
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.shaper import Shaper
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.link.interface import LINES_PER_WORD, Event


class Intake(Elaboratable):
    """Writes every word of every tick, silent or not, and then pulses ``arrived``.

    It works at most one tick ahead of the scanner, which pulses ``released`` as it leaves a tick.
    """

    def __init__(self, profile: Profile, storage: Storage, inputs: Any) -> None:
        self.profile, self.storage, self.inputs = profile, storage, inputs
        self.arrived = Signal()
        self.released = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, control, inputs = self.profile, self.storage.control, self.inputs
        event: Any = Signal(Event, reset_less=True)
        empty = Signal(reset_less=True)
        held, ended, walked, shaping, draining = (
            Signal(name=name) for name in ("held", "ended", "walked", "shaping", "draining")
        )
        finishing = walked & ended & ~draining
        ahead = balance(m, 2, finishing, self.released, "ahead")
        stepping = ~walked & ~ahead[1] & ~shaping & (ended | held & ~empty)
        word = Signal(ceil_log2(profile.input_words))
        named = held & (event.word[: len(word)] == word)

        m.d.comb += inputs.ready.eq(~held & ~ended)
        with m.If(~held):
            m.d.sync += [event.eq(inputs.payload), empty.eq(inputs.payload.mask == 0)]
        spent = empty | walked | stepping & named
        m.d.sync += [
            held.eq(held & ~spent | inputs.ready & inputs.valid),
            ended.eq((ended | held & spent & event.last) & ~finishing),
        ]
        with m.If(stepping):
            m.d.sync += [word.eq(word + 1), walked.eq(word == control.last_input_word)]
        with m.If(finishing):
            m.d.sync += [word.eq(0), walked.eq(0)]
        m.d.sync += self.arrived.eq(finishing)

        lines = Signal(LINES_PER_WORD, reset_less=True)
        with m.If(stepping):
            m.d.sync += lines.eq(Mux(named, event.mask, 0))
        if profile.shaped_words:
            shaper = m.submodules.shaper = Shaper(profile, self.storage)
            begin = stepping & (word >= control.plain_words)
            m.d.comb += [
                shaper.begin.eq(begin),
                shaper.given.eq(lines),
                shaper.afresh.eq(self.arrived),
                shaping.eq(shaper.busy),
                draining.eq(shaper.draining),
            ]
            store = flag(m, stepping & ~begin) | shaper.done
            lines = Mux(shaper.done, shaper.lines, lines)
        else:
            store = flag(m, stepping)
        tick = counter(m, profile.input_age_bits, finishing, 0, "tick")
        stored = counter(m, len(word), store | finishing, finishing, "stored")
        self.storage["input_history"].write(m, Cat(tick, stored), lines, store)
        return m
