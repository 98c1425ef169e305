"""Input lines that the core makes itself: Poisson events, and pulses longer than a tick."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from dendrogate.hdl.core.clocking import counter, delayed, flag
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.generator import happens, next_state
from dendrogate.hdl.link.interface import LINES_PER_WORD
from dendrogate.mapping.numbers import CHANCE_BITS


class Shaper(Elaboratable):
    """Shapes ``input_lanes`` lines a clock, word after word from ``afresh`` on.

    A word may ``begin`` in any clock that is not ``busy``, and is ``given`` from the next until the
    following one begins. Its ``lines`` come with ``done``; until then the unit is ``draining``.
    """

    def __init__(self, profile: Profile, storage: Storage) -> None:
        self.profile, self.storage = profile, storage
        self.begin, self.afresh, self.given = Signal(), Signal(), Signal(LINES_PER_WORD)
        self.busy, self.draining, self.done = Signal(), Signal(), Signal()
        self.lines = Signal(LINES_PER_WORD, reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, storage, width = self.profile, self.storage, self.profile.input_lanes
        names = ("input_shapes", "input_streams", "input_pulses")
        latency = max(storage[name].latency for name in names if name in storage)
        turns = LINES_PER_WORD // width
        running = [flag(m, self.begin | self.busy)]
        for _ in range(latency + 1):
            running.append(flag(m, running[-1]))
        m.d.sync += self.draining.eq(self.begin | Cat(running).any())
        m.d.comb += self.done.eq(flag(m, running[0] & ~self.busy, latency + 2))

        bits = exact_log2(turns) + (profile.shaped_words - 1).bit_length()
        row = counter(m, bits, running[0] | self.afresh, self.afresh, "row")
        turn, word = row[: exact_log2(turns)], row[exact_log2(turns) :]
        if turns > 1:
            m.d.sync += self.busy.eq(self.begin | self.busy & (turn != turns - 2))

        each = "input_rates" in profile
        found = storage["input_shapes"].read(m, row if each else word, latency)
        shapes = [found[i * each] for i in range(width)]
        highs = delayed(m, self.given.word_select(turn, width), latency + 1)
        if "poisson_inputs" in profile:
            highs |= delayed(m, self._draw(m, row, running[latency], shapes, latency))
        if profile.pulse_bits:
            highs |= self._hold(m, row, running[-1], shapes, latency + 1, highs)
        m.d.sync += self.lines.eq(Cat(self.lines[width:], highs))
        return m

    def _draw(self, m: Module, row: Value, valid: Value, shapes: list[Any], latency: int) -> Value:
        """Each line's event, ``latency`` clocks after its ``row``."""
        ram, wait = self.storage["input_streams"], self.profile.spare_registers
        streams = ram.read(m, row, latency)
        following = Cat(next_state(m, stream.state) for stream in streams)
        ram.write(
            m, delayed(m, row, latency + wait), delayed(m, following, wait), flag(m, valid, wait)
        )
        return Cat(
            happens(Value.cast(streams).word_select(i, CHANCE_BITS), shape.chance)
            for i, shape in enumerate(shapes)
        )

    def _hold(
        self, m: Module, row: Value, valid: Value, shapes: list[Any], latency: int, events: Value
    ) -> Value:
        """The lines that earlier events keep high, ``latency`` clocks after their ``row``."""
        ram = self.storage["input_pulses"]
        lefts = [pulse.left for pulse in ram.read(m, row, latency)]
        after = Cat(
            Mux(event, delayed(m, shape.hold), left - left.any())[: len(left)]
            for event, shape, left in zip(events, shapes, lefts, strict=True)
        )
        ram.write(m, delayed(m, row, latency), after, valid)
        return Cat(left.any() for left in lefts)
