"""What a co-simulation is driven with: input events, resets and back-pressure."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork
from dendrogate.network import Spikes
from dendrogate.sim.aim import aimed_events

FIRST_TICKS = 1024
_STRETCH_TICKS = 16
_EPOCH_VALUES = 1 << 20
_DENSITIES = np.array([0, 256, 4, 12, 32, 64, 64, 128, 128, 200], np.uint16)
"""Out of 256."""
_RANDOM_TICKS = 2048
_BURSTS = (0.5, 1.0, 0.3, 0.7)
"""The share of lines that are high before each reset."""


@dataclass(frozen=True)
class Block:
    """``spikes`` counts its ticks from ``start``. With ``reset``, the design is reset first."""

    start: int
    ticks: int
    spikes: Spikes
    reset: bool


@dataclass(frozen=True)
class Stimulus:
    """``events(start, stop)`` gives the driven inputs' events in those ticks.

    The design is reset before each tick of ``resets``. With ``back_pressure`` the bench also pauses
    between ticks and refuses outputs, in a seeded pattern that must change no result. A block
    ends before each tick of ``cuts``, so that what is read only at a block's end is seen there.
    """

    ticks: int
    events: Callable[[int, int], Spikes]
    resets: tuple[int, ...] = ()
    back_pressure: bool = False
    cuts: tuple[int, ...] = ()

    def blocks(self, most_ticks: int, first_ticks: int = FIRST_TICKS) -> Iterator[Block]:
        """Blocks start short and double, so that an early fault is reported at once."""
        size = min(first_ticks, most_ticks)
        for first, end in pairwise(sorted({0, *self.resets, *self.cuts, self.ticks})):
            start = first
            while start < end:
                stop = min(start + size, end)
                spikes = moved(self.events(start, stop), -start)
                yield Block(start, stop - start, spikes, reset=start in (0, *self.resets))
                start, size = stop, min(2 * size, most_ticks)


def moved(spikes: Spikes, ticks: int) -> Spikes:
    """The same events, that many ticks later."""
    return Spikes(spikes.sizes, spikes.tick + ticks, spikes.line) if ticks else spikes


def joined(sizes: dict[str, int], parts: list[Spikes]) -> Spikes:
    """One part after another."""
    parts = [Spikes.none(sizes), *parts]
    ticks, lines = zip(*((part.tick, part.line) for part in parts), strict=True)
    return Spikes(sizes, np.concatenate(ticks), np.concatenate(lines))


def random_raster(rng: np.random.Generator, ticks: int, lines: int) -> NDArray[np.bool_]:
    """Stretches of silence, of every line high, and of all densities between.

    In half of them only some lines take part, which drives a membrane to either side. One in eight
    lasts eight times as long.
    """
    stretches = -(-ticks // _STRETCH_TICKS)
    density = rng.choice(_DENSITIES, (stretches, 1))
    share = rng.choice(np.array([256, 256, 128, 64], np.uint16), (stretches, 1))
    limit = density * (rng.integers(256, size=(stretches, lines), dtype=np.uint8) < share)
    position = np.arange(stretches)
    held = (rng.random(stretches // 8 + 1) < 1 / 4)[position // 8]
    limit = limit[np.where(held, position // 8 * 8, position)]
    shape = (stretches, _STRETCH_TICKS, lines)
    draws = np.frombuffer(rng.bytes(stretches * _STRETCH_TICKS * lines), np.uint8).reshape(shape)
    return (draws < limit[:, None]).reshape(stretches * _STRETCH_TICKS, lines)[:ticks]


def from_raster(sizes: dict[str, int], raster: NDArray[np.bool_], start: int = 0) -> Spikes:
    """The events of an array of ticks by all lines, whose first row is tick ``start``."""
    high, lines = np.flatnonzero(raster), max(1, raster.shape[1])
    tick = high // lines
    return Spikes(sizes, tick + start, (high - tick * lines).astype(np.int32))


def own_stimulus(mapped: MappedNetwork, ticks: int | None, seed: int) -> Stimulus:
    """Silence, every line high, events aimed at each compartment, and then random stretches.

    It has back-pressure, and resets toward the end, each in the midst of activity. Any length
    takes the same memory.
    """
    sizes = mapped.network.driven_inputs
    lines = sum(sizes.values())
    aimed, aimed_ticks = aimed_events(mapped, seed)
    prelude = np.repeat([False, True, False], [4, 4, 4])[:, None].repeat(lines, axis=1)
    opening = joined(sizes, [from_raster(sizes, prelude), moved(aimed, len(prelude))])
    random_from = len(prelude) + aimed_ticks
    longest_lag = max((projection.lag for projection in mapped.projections), default=0)
    ticks = ticks or random_from + _RANDOM_TICKS + 2 * longest_lag
    epoch_ticks = int(np.clip(_EPOCH_VALUES // max(1, lines), _STRETCH_TICKS, 1 << 14))

    spacing = min(ticks // 32, _RANDOM_TICKS // 32)
    resets = tuple(ticks - spacing * n for n in range(len(_BURSTS), 0, -1)) if spacing else ()

    @functools.lru_cache(maxsize=1)
    def epoch(number: int) -> Spikes:
        rng, start = np.random.default_rng([seed, number]), random_from + number * epoch_ticks
        raster = random_raster(rng, epoch_ticks, lines)
        # A reset that finds a register at rest says nothing about it.
        for reset, density in zip(resets, _BURSTS, strict=False):
            burst = raster[max(0, reset - start - spacing // 2) : max(0, reset - start)]
            burst[:] = rng.random(burst.shape) < density
        return from_raster(sizes, raster, start)

    def events(start: int, stop: int) -> Spikes:
        first, last = (max(0, tick - random_from) // epoch_ticks for tick in (start, stop - 1))
        parts = [opening, *map(epoch, range(first, last + 1))]
        return joined(sizes, [part.between(start, stop) for part in parts])

    return Stimulus(ticks, events, resets, back_pressure=True)
