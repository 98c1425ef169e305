"""A dendritic compartment with a variable threshold (Wells, figure 12)."""

from typing import Any, Literal

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl import sorter
from dendrogate.hdl.logic import Term, either, named, require

_COUNTS = range(sorter.MOST_INPUTS + 1)


class DecLogic(wiring.Component):
    """Lowers a threshold by one for each active ``dec`` line, but never below 1. Combinational.

    ``at_least`` takes the thermometer code of the count at the attribute `taps`, lowest first.
    Each DEC step ORs in one more of them.
    """

    at_least: Signal
    dec: Signal
    reached: Signal

    def __init__(self, *, threshold: int, decs: int) -> None:
        require("threshold", threshold, _COUNTS[1:])
        require("decs", decs, _COUNTS[1:])
        self.taps = taps_in_reach(threshold, decs)
        super().__init__({"at_least": In(len(self.taps)), "dec": In(decs), "reached": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        from_top = list(self.at_least)[::-1]
        ways = [from_top[0]]
        if len(from_top) > 1:
            steps = m.submodules.steps = sorter.counter(len(self.dec), range(1, len(from_top)))
            m.d.comb += steps.lines.eq(self.dec)
            ways += [tap & step for tap, step in zip(from_top[1:], steps.at_least, strict=True)]
        m.d.comb += self.reached.eq(either(*ways))
        return m


def taps_in_reach(threshold: int, decs: int) -> range:
    """The values that the threshold can take."""
    return range(max(1, threshold - decs), threshold + 1)


class Compartment(wiring.Component):
    """Active when enough ``excite`` lines are. Combinational.

    With k lines of ``excite`` high, l of ``inhibit`` and d of ``dec``, and theta =
    max(1, ``threshold`` - d): ``"veto"`` is active when k >= theta and l = 0, and ``"subtract"``
    when k - l >= theta. A port with no lines is left out.
    """

    excite: Signal
    inhibit: Signal
    dec: Signal
    active: Signal

    def __init__(
        self,
        *,
        excitatory: int,
        inhibitory: int = 0,
        decs: int = 0,
        threshold: int = 1,
        inhibition: Literal["veto", "subtract"] = "veto",
        counter: Literal["sorter", "adder"] | None = None,
    ) -> None:
        self.widths = {"excite": excitatory, "inhibit": inhibitory, "dec": decs}
        for name, width in zip(
            ("excitatory", "inhibitory", "decs"), self.widths.values(), strict=True
        ):
            require(name, width, _COUNTS)
        require("threshold", threshold, _COUNTS[1:])
        require("inhibition", inhibition, ("veto", "subtract"))
        self.threshold, self.inhibition = threshold, inhibition
        self.counter: Literal["sorter", "adder"] | None = counter
        ports = {name: In(width) for name, width in self.widths.items() if width}
        super().__init__(ports | {"active": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        excitatory, inhibitory, decs = self.widths.values()
        if not excitatory:
            m.d.comb += self.active.eq(0)
            return m
        # k - l >= theta is k + (quiet inhibitory lines) >= theta + (all inhibitory lines).
        quiet = inhibitory if self.inhibition == "subtract" else 0
        taps = taps_in_reach(self.threshold, decs)
        count = m.submodules.count = sorter.counter(
            excitatory + quiet, range(taps.start + quiet, taps.stop + quiet), self.counter
        )
        m.d.comb += count.lines.eq(Cat(self.excite, ~self.inhibit) if quiet else self.excite)
        reached: Term = count.at_least
        if decs:
            lower = m.submodules.lower = DecLogic(threshold=self.threshold, decs=decs)
            m.d.comb += [lower.at_least.eq(count.at_least), lower.dec.eq(self.dec)]
            reached = lower.reached
        if inhibitory and not quiet:
            reached &= ~named(m, "veto", self.inhibit.any())
        m.d.comb += self.active.eq(reached)
        return m
