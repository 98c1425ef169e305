"""Naming the signals of a network, and taking them out of a simulator's rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dendrogate.network import Spikes
from dendrogate.sim.bench.build import Bench
from dendrogate.sim.bench.simulation import Results, Rows
from dendrogate.sim.stimulus import Block

SIGNALS = (
    *("line", "active", "current", "v", "spike", "busy"),
    *("activity", "modification", "theta", "weight", "saturations"),
)
"""In the order in which a tick works them out, so that a cause is named before its effects."""


class Key(NamedTuple):
    """One of `SIGNALS` of a group. ``owner`` is a compartment, or the number of a connection."""

    signal: str
    group: str
    owner: str | int | None = None


SATURATIONS = Key("saturations", "")
Trace = dict[Key, NDArray[Any]]
"""Codes at the end of each tick, as arrays of ticks by items."""


@dataclass(frozen=True)
class Seen:
    """What the design showed of a signal: a row for each tick of a block, or for those of ``at``.

    ``unknown`` is not 0 where a value has X or Z bits.
    """

    key: Key
    values: NDArray[Any]
    unknown: NDArray[Any] | None = None
    at: NDArray[np.int64] | None = None


@dataclass(frozen=True)
class Observed:
    """What the design did in a block, with ticks counted from the block's start.

    Where it broke the rules of its ports, ``violation`` says how, and only ``ticks`` ticks count.
    """

    ticks: int
    spikes: Spikes
    seen: Sequence[Seen]
    cycles: int
    violation: str | None = None


class Player(Protocol):
    """Turns blocks of stimulus into a bench's rows, and its results into signals."""

    @property
    def bench(self) -> Bench: ...

    @property
    def clocks_per_tick(self) -> int:
        """Exact for the unrolled architecture, and an estimate for an engine."""
        ...

    def rows(self, block: Block, pressure: np.random.Generator | None) -> Rows:
        """With ``pressure``, add pauses, stalls and junk that the design must ignore."""
        ...

    def read(self, block: Block, results: Results) -> Observed:
        """The results of the rows that `rows` gave last."""
        ...


@dataclass(frozen=True)
class Wanted:
    """Which signals a bench reports in every tick, and which at the end of a block, with spikes."""

    every_tick: Collection[str] = SIGNALS[:-1]
    at_end: Collection[str] = ("saturations", "weight", "v")


EVERYTHING = Wanted()


def fields(rows: Rows, offsets: NDArray[np.int64], bits: int, signed: bool) -> NDArray[Any]:
    """Each row's values of up to 32 ``bits`` that start at the bit positions ``offsets``."""
    word, shift = np.divmod(offsets, 32)
    shift = shift.astype(np.uint32)
    values = rows[:, word] >> shift
    if (split := np.flatnonzero(shift + bits > 32)).size:
        values[:, split] |= rows[:, word[split] + 1] << 32 - shift[split]
    values <<= 32 - bits
    return (values.view(np.int32) if signed else values) >> 32 - bits


def seen_in(
    results: Results,
    key: Key,
    offsets: NDArray[np.int64],
    bits: int,
    signed: bool,
    at: NDArray[np.int64] | None = None,
) -> Seen:
    unknown = None if results.unknown is None else fields(results.unknown, offsets, bits, False)
    return Seen(key, fields(results.values, offsets, bits, signed), unknown, at)
