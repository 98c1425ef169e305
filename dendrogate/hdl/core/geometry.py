"""How one memory is cut into a chip's RAM blocks and into the bus's 32-bit words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from amaranth.lib import data
from amaranth.utils import ceil_log2
from numpy.typing import ArrayLike, NDArray

from dendrogate.hdl.link.interface import Words

Style = Literal["block", "spram", "logic"]

WORD_BITS = 32
_ASPECTS = {
    "ice40": {256: 16, 512: 8, 1024: 4, 2048: 2},
    "ecp5": {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1},
    "spram": {16384: 16},
}
"""The depths that one block can have, and its width at each."""


def ceil_div(a: Any, b: Any) -> Any:
    return -(-a // b)


@dataclass(frozen=True)
class Column:
    """The bits of every row that share a bus word. They are stored in banks of ``bank_depth``."""

    offset: int
    width: int
    bank_depth: int
    blocks: int


@dataclass(frozen=True)
class Geometry:
    """A memory of ``depth`` rows, each with ``lanes`` elements of ``layout``.

    On the bus it is one column after another. An element of up to 32 bits lies in one column.
    The host writes it (all ``copies`` at once) if ``loaded``, and reads it if ``readable``.
    """

    holds: str
    layout: data.StructLayout
    lanes: int
    depth: int
    family: str
    style: Style
    copies: int = 1
    readable: bool = False
    loaded: bool = True

    @property
    def row_bits(self) -> int:
        return ceil_log2(self.depth)

    @property
    def address_bits(self) -> int:
        return self.row_bits + ceil_log2(len(self.columns))

    @property
    def bits(self) -> int:
        return self.layout.size * self.lanes * self.depth

    @property
    def blocks(self) -> int:
        return sum(column.blocks for column in self.columns)

    @property
    def bank_choices(self) -> int:
        """The two-way choices, of one bit each, that pick a row from its banks."""
        return sum(c.width * ((self.depth - 1) // c.bank_depth) for c in self.columns)

    @property
    def block_latency(self) -> int:
        """Data leaves an ECP5's block RAM so late in a clock that a register must follow."""
        return 1 if self.family == "ice40" else 2

    @property
    def latency(self) -> int:
        """The clocks from an address to its data."""
        return self.block_latency + any(column.bank_depth < self.depth for column in self.columns)

    @property
    def _lanes_per_column(self) -> int:
        return max(1, WORD_BITS // self.layout.size)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        row, group = self.layout.size * self.lanes, self.layout.size * self._lanes_per_column
        starts = [
            offset
            for first in range(0, row, group)
            for offset in range(first, first + group, WORD_BITS)
        ]
        ends = [*starts[1:], row]
        return tuple(self._column(a, b - a) for a, b in zip(starts, ends, strict=True))

    def _column(self, offset: int, width: int) -> Column:
        """The cut into banks that takes the fewest blocks, and then the fewest banks."""
        if self.style == "logic" or self.family == "any":
            return Column(offset, width, 1 << self.row_bits, 0)
        aspects = _ASPECTS["spram" if self.style == "spram" else self.family]

        def one_bank(depth: int) -> int:
            return min(ceil_div(width, w) for d, w in aspects.items() if d >= depth) if depth else 0

        def blocks(bank_depth: int) -> int:
            whole, rest = divmod(self.depth, bank_depth)
            return whole * one_bank(bank_depth) + one_bank(rest)

        bank_depth = min(reversed(aspects), key=blocks)
        return Column(offset, width, bank_depth, blocks(bank_depth))

    def image(self, rows: int, **values: ArrayLike) -> list[tuple[int, Words]]:
        """The writes that fill the first ``rows``. Fields are 0, or ``values`` by row and lane."""
        words = pack(self.layout, (rows, self.lanes), values)
        columns = np.zeros((len(self.columns), rows), np.uint32)
        for lane in range(self.lanes):
            column, shift = self._place(lane)
            columns[column : column + len(words)] |= words[:, :, lane] << np.uint32(shift)
        return [(i << self.row_bits, column) for i, column in enumerate(columns) if rows]

    def locate(self, element: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The word in which each ``row * lanes + lane`` begins, and the bit."""
        row, lane = np.divmod(element, self.lanes)
        column, shift = self._place(lane)
        return (column << self.row_bits) + row, shift

    def _place(self, lane: Any) -> tuple[Any, Any]:
        group, place = divmod(lane, self._lanes_per_column)
        return group * ceil_div(self.layout.size, WORD_BITS), place * self.layout.size


def pack(layout: data.StructLayout, shape: tuple[int, ...], values: dict[str, Any]) -> Words:
    """Elements of ``layout`` as 32-bit words, which run along a new first axis.

    Values for fields that the layout lacks are left out; negative ones wrap.
    """
    words = np.zeros((ceil_div(layout.size, WORD_BITS), *shape), np.uint32)
    for name, field in layout:
        if name not in values or not field.width:
            continue
        value = np.asarray(values[name]).astype(np.uint64) & np.uint64(2**field.width - 1)
        last = (field.offset + field.width - 1) // WORD_BITS
        for word in range(field.offset // WORD_BITS, last + 1):
            shift = field.offset - word * WORD_BITS
            part = value << np.uint64(shift) if shift >= 0 else value >> np.uint64(-shift)
            words[word] |= part.astype(np.uint32)
    return words
