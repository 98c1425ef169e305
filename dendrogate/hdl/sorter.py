"""Counting active lines into a thermometer code (Wells, figures 9 to 11)."""

from collections.abc import Iterator
from typing import Any, Literal

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.logic import Term, named, require, total

MOST_INPUTS = 1 << 16
MOST_SORTED_BY_DEFAULT = 8


def comparators(inputs: int) -> Iterator[tuple[int, int]]:
    """Batcher's merge exchange for any number of lines: the pairs to compare, in order."""
    top = 1 << max((inputs - 1).bit_length() - 1, 0)
    stride = top
    while stride:
        span, phase, distance = top, 0, stride
        while distance:
            yield from ((i, i + distance) for i in range(inputs - distance) if i & stride == phase)
            span, phase, distance = span >> 1, stride, span - stride
        stride >>= 1


class Counter(wiring.Component):
    """Bit ``i`` of ``at_least`` is high when ``taps[i]`` or more ``lines`` are. Combinational.

    ``taps`` defaults to all of 1 to ``inputs``. A tap above ``inputs`` is always low.
    """

    lines: Signal
    at_least: Signal

    def __init__(self, inputs: int, *, taps: range | None = None) -> None:
        require("inputs", inputs, range(1, MOST_INPUTS + 1))
        self.taps = range(1, inputs + 1) if taps is None else taps
        if not self.taps or min(self.taps) < 1:
            raise ValueError(f"taps must be a range of counts from 1 up, not {taps!r}")
        super().__init__({"lines": In(inputs), "at_least": Out(len(self.taps))})


class SortingNetwork(Counter):
    """Counts by sorting its lines, with only the AND and OR gates that its taps depend on."""

    def gates(self) -> list[tuple[int, int, bool, bool]]:
        """Each comparator that is kept: its two lines, and whether its OR and its AND are."""
        wanted = {tap - 1 for tap in self.taps}
        kept = []
        for upper, lower in reversed(list(comparators(len(self.lines)))):
            if upper in wanted or lower in wanted:
                kept.append((upper, lower, upper in wanted, lower in wanted))
                wanted |= {upper, lower}
        return kept[::-1]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lines: dict[int, Term] = dict(enumerate(self.lines))
        for i, (upper, lower, keep_or, keep_and) in enumerate(self.gates()):
            a, b = lines[upper], lines[lower]
            if keep_or:
                lines[upper] = named(m, f"larger{i}", a | b)
            if keep_and:
                lines[lower] = named(m, f"smaller{i}", a & b)
        m.d.comb += self.at_least.eq(Cat(lines.get(tap - 1, 0) for tap in self.taps))
        return m


class AdderTree(Counter):
    """Counts by adding its lines, and compares the count with each tap."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count = named(m, "count", total(list(self.lines)), range(len(self.lines) + 1))
        m.d.comb += self.at_least.eq(
            Cat(count >= tap if tap <= len(self.lines) else 0 for tap in self.taps)
        )
        return m


def counter(
    inputs: int, taps: range, kind: Literal["sorter", "adder"] | None = None
) -> SortingNetwork | AdderTree:
    """A counter of the chosen ``kind``: by default a sorter up to 8 inputs, an adder tree above."""
    kind = kind or ("sorter" if inputs <= MOST_SORTED_BY_DEFAULT else "adder")
    require("counter", kind, ("sorter", "adder"))
    return (SortingNetwork if kind == "sorter" else AdderTree)(inputs, taps=taps)
