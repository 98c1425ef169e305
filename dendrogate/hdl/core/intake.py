"""From the stream of input events to the history of input lines."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from dendrogate.hdl.core.clocking import balance, counter, delayed, flag
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.generator import happens, next_state
from dendrogate.hdl.link.interface import LINES_PER_WORD, Event

_PAIRS = LINES_PER_WORD // 2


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
        held, ended, walked, shaping = (
            Signal(name=name) for name in ("held", "ended", "walked", "shaping")
        )
        finishing = walked & ended & ~shaping
        ahead = balance(m, 2, finishing, self.released, "ahead")
        stepping = ~walked & ~ahead[1] & ~shaping & (ended | held & ~empty)
        word = Signal(ceil_log2(profile.input_words))
        named = held & (event.word[: len(word)] == word)

        m.d.comb += inputs.ready.eq(~held & ~ended)
        with m.If(~held):
            m.d.sync += [
                event.eq(inputs.payload),
                empty.eq(inputs.payload.mask == 0),
                held.eq(inputs.valid & ~ended),
            ]
        with m.Elif(empty | walked | stepping & named):
            m.d.sync += [held.eq(0), ended.eq(event.last)]
        with m.If(stepping):
            m.d.sync += [word.eq(word + 1), walked.eq(word == control.last_input_word)]
        with m.If(finishing):
            m.d.sync += [word.eq(0), walked.eq(0), ended.eq(0)]
        m.d.sync += self.arrived.eq(finishing)

        tick = counter(m, profile.input_age_bits, finishing, 0, "tick")
        address = delayed(m, Cat(tick, word), 1, stepping)
        lines = Signal(LINES_PER_WORD, reset_less=True)
        store = Signal()
        m.d.sync += store.eq(stepping)
        with m.If(stepping):
            m.d.sync += lines.eq(Mux(named, event.mask, 0))
        if profile.shaped_words:
            begin = stepping & (word >= control.plain_words)
            shaped = self._shape(m, flag(m, begin), lines)
            with m.If(begin | shaped):
                m.d.sync += [shaping.eq(begin), store.eq(shaped)]
        self.storage["input_history"].write(m, address, lines, store)
        return m

    def _shape(self, m: Module, begin: Value, lines: Signal) -> Value:
        """Add Poisson events to ``lines`` and stretch their pulses, turning them round two at a
        time. The result is high in the last clock of that."""
        storage, profile = self.storage, self.profile
        names = ("input_shapes", "input_streams", "input_pulses")
        latency = max(storage[name].latency for name in names if name in storage)
        running = Signal()
        pair = Signal(storage["input_shapes"].geometry.row_bits)
        last = running & pair[: ceil_log2(_PAIRS)].all()
        m.d.sync += [
            running.eq(begin | running & ~last),
            pair.eq(Mux(self.arrived, 0, pair + running)),
        ]
        shapes = storage["input_shapes"].read(m, pair, latency)
        fetched, address = flag(m, running, latency), delayed(m, pair, latency)

        highs: Any = lines[:2]
        if "poisson_inputs" in profile:
            streams = storage["input_streams"]
            bits = streams.read(m, pair, latency)[0].state
            streams.write(m, address, next_state(m, bits), fetched)
            events = Cat(happens(bits.word_select(i, 32), shapes[i].chance) for i in range(2))
            highs |= delayed(m, events)
        turning = flag(m, fetched)
        if profile.pulse_bits:
            pulses = storage["input_pulses"]
            before = pulses.read(m, pair, latency + 1)
            after = Signal(before.shape())
            for i in range(2):
                left, hold = before[i].left, delayed(m, shapes[i].hold)
                m.d.comb += after[i].left.eq(Mux(highs[i], hold, left - left.any()))
            pulses.write(m, delayed(m, address), after, turning)
            highs |= Cat(before[i].left.any() for i in range(2))
        with m.If(turning):
            m.d.sync += lines.eq(Cat(lines[2:], highs))
        return flag(m, last, latency + 1)
