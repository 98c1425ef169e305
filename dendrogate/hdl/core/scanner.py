"""From the history of lines to each population's active axons, one a clock."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from dendrogate.hdl.core.clocking import balance, counter, delayed, flag
from dendrogate.hdl.core.memories import axon_bits
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.settings import SHORT_TERM_PORTS
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.link.interface import LINES_PER_WORD
from dendrogate.hdl.short_term import ShortTermStep
from dendrogate.mapping.learning import EFFICACY_BITS, USE_BITS


class Scanner(Elaboratable):
    """Goes through the table of scans once a tick. The axons of one population are a *job*.

    A scan of neurons waits until every earlier tick is ``finished``. A job's ``end`` comes with or
    after its last axon, and waits until the job before has been ``taken``. No more than
    `memories.slack` axons follow the rise of ``crowded``.
    """

    def __init__(self, profile: Profile, storage: Storage) -> None:
        self.profile, self.storage = profile, storage
        self.arrived, self.released, self.finished = Signal(), Signal(), Signal()
        self.taken, self.crowded = Signal(), Signal()
        self.dense, self.sparse, self.end = Signal(), Signal(), Signal()
        self.axon = Signal(axon_bits(profile))
        self.plastic = Signal()
        self.efficacy = Signal(USE_BITS)
        self._advance = Signal(init=1)
        self._rule = Signal(range(profile.short_term_rules or 1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid, last, scan, lines = self._look_up(m, *self._walk(m))
        m.d.sync += self.released.eq(self._advance & last)
        self._split(m, valid, scan, lines)
        return m

    def _walk(self, m: Module) -> tuple[Value, Value, Value]:
        """Whether there is a scan in this clock, whether it ends the tick, and its row."""
        control = self.storage.control
        running, at_last, at_wait = Signal(), Signal(), Signal()
        row, after = (Signal(self.storage["scans"].geometry.row_bits) for _ in range(2))
        blocked: Any = 0
        valid = Signal()
        issuing = valid & self._advance
        if self.profile.neuron_age_bits:
            unfinished = balance(m, 4, issuing & at_last, self.finished, "unfinished")
            blocked = at_wait & flag(m, unfinished.any())
        m.d.comb += valid.eq(Mux(blocked, 0, running))
        starting = Signal()
        waiting = balance(m, 2, self.arrived, starting, "waiting")
        m.d.comb += starting.eq(~running & waiting.any())
        with m.If(issuing | starting):
            ends = after == control.last_scan
            m.d.sync += [
                running.eq(~running | ~at_last),
                row.eq(after),
                at_last.eq(ends),
                at_wait.eq(control.waits & (after == control.first_wait)),
            ]
            with m.If(~running | ~at_last):
                m.d.sync += after.eq(Mux(ends, 0, after + 1))
        return valid, valid & at_last, row

    def _look_up(self, m: Module, valid: Value, last: Value, row: Value) -> tuple[Any, ...]:
        """The same two flags, with the scan itself and the lines that it finds high."""
        profile, storage, advance = self.profile, self.storage, self._advance
        ages = {"input_history": profile.input_age_bits, "neuron_history": profile.neuron_age_bits}
        histories = [(storage[name], bits) for name, bits in ages.items() if name in storage]
        scans, latency = storage["scans"], max(ram.latency for ram, _ in histories)
        m.d.comb += [ram.advance.eq(advance) for ram in (scans, *(ram for ram, _ in histories))]

        scan = scans.read(m, row)[0]
        valid, last = (flag(m, bit, scans.latency, advance) for bit in (valid, last))
        tick = counter(m, max(ages.values()), advance & last, 0, "tick")
        then = (tick - scan.lag).as_unsigned()
        if quick := profile.spare_registers:
            then, scan = delayed(m, then, 1, advance), delayed(m, scan, 1, advance)
        words = [
            ram.read(m, Cat(then[:bits], scan.word), latency)[0].lines for ram, bits in histories
        ]
        scan = delayed(m, scan, latency, advance)
        lines = Mux(scan.neurons, words[-1], words[0]) & scan.mask
        valid, last = (flag(m, bit, quick + latency + 1, advance) for bit in (valid, last))
        return valid, last, delayed(m, scan, 1, advance), delayed(m, lines, 1, advance)

    def _split(self, m: Module, valid: Value, coming: Any, lines: Value) -> None:
        """Take a word in one clock, and give its lines from the lowest up in those that follow."""
        advance, short_term = self._advance, "short_term" in self.profile
        scan = delayed(m, coming, 1, advance)
        left = Signal(LINES_PER_WORD, reset_less=True)
        untaken, settling = Signal(), Signal()
        # Short-term plasticity changes with time, so it visits silent lines too.
        visit = Mux(coming.short_term, coming.mask, lines) if short_term else lines
        giving = ~advance & ~self.crowded & ~settling
        rest = left & (left + (2**LINES_PER_WORD - 1))[:LINES_PER_WORD]
        final = ~_several(left)
        ending = giving & final & scan.end & ~untaken
        with m.If(advance):
            m.d.sync += [left.eq(visit), advance.eq(~(valid & (visit.any() | coming.end)))]
        with m.Elif(giving):
            m.d.sync += [left.eq(rest), advance.eq(final & ~(scan.end & untaken))]
        ended = flag(m, ending)
        m.d.sync += untaken.eq(ended | untaken & ~self.taken)

        lowest = delayed(m, left ^ rest)
        places = range(LINES_PER_WORD)
        bit = Cat(Cat(lowest[i] for i in places if i >> k & 1).any() for k in range(4))
        given, end = flag(m, flag(m, giving) & lowest.any()), flag(m, ended)
        bit, found = delayed(m, bit), delayed(m, scan, 2)
        if short_term:
            high = delayed(m, (lowest & delayed(m, delayed(m, lines, 1, advance))).any())
            clocks = self._scale(m, given & found.short_term, high, found)
            self._settle(m, advance & valid & coming.short_term, scan.rule, clocks, settling)
            given, end = flag(m, given & high, clocks), flag(m, end, clocks)
            bit, found = delayed(m, bit, clocks), delayed(m, found, clocks)
        m.d.sync += [
            self.dense.eq(given & ~found.sparse.any()),
            self.sparse.eq(given & found.sparse.any()),
            self.end.eq(end),
            self.axon.eq(found.first_axon + bit),
            self.plastic.eq(found.plastic),
        ]

    def _scale(self, m: Module, visiting: Value, high: Value, scan: Any) -> int:
        """Step a line's short-term state. Its ``efficacy`` follows after the clocks returned."""
        ram, control = self.storage["short_term"], self.storage.control
        rule = self.storage["short_term_rules"].read(m, self._rule)[0]
        m.submodules.short_term = step = ShortTermStep(
            settings=SHORT_TERM_PORTS, steady=SHORT_TERM_PORTS, timing="streaming"
        )
        m.d.comb += [getattr(step, name).eq(rule[name]) for name in SHORT_TERM_PORTS]
        wraps = Signal()
        place = counter(m, ram.geometry.row_bits, visiting, wraps, "place")
        m.d.comb += wraps.eq(place == control.last_short_term)
        state, clocks = ram.read(m, place)[0], ram.latency + step.latency
        m.d.comb += [
            step.extra.eq(state.extra),
            step.spent.eq(state.spent),
            step.line.eq(delayed(m, high, ram.latency + step.arrival["line"])),
        ]
        after = delayed(m, Cat(step.next_extra, step.next_spent))
        ram.write(m, delayed(m, place, clocks + 1), after, flag(m, visiting, clocks + 1))
        scan = delayed(m, scan, clocks)
        unit = Mux(scan.scaled, 1 << EFFICACY_BITS, 1)
        m.d.sync += self.efficacy.eq(Mux(scan.short_term, step.efficacy, unit))
        return clocks

    def _settle(self, m: Module, begin: Value, rule: Value, clocks: int, settling: Signal) -> None:
        """Before a short-term word, let the one before pass, and then fetch this one's rule."""
        passed = flag(m, begin, clocks + 2)
        with m.If(passed):
            m.d.sync += self._rule.eq(rule)
        with m.If(begin | flag(m, passed)):
            m.d.sync += settling.eq(begin)


def _several(bits: Value) -> Value:
    """Whether two or more of sixteen ``bits`` are set, in three levels of look-up tables."""

    def two_of_four(four: Value) -> Value:
        return Const(0b1111_1110_1110_1000, 16).bit_select(four, 1)

    nibbles = [bits.word_select(i, 4) for i in range(4)]
    return Cat(map(two_of_four, nibbles)).any() | two_of_four(Cat(n.any() for n in nibbles))
