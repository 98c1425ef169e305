"""The input lines: the user's events and the Poisson sources, each held high for its pulse."""

from typing import NamedTuple

import numpy as np

from dendrogate.mapping.mapped import map_inputs
from dendrogate.models.machine.lines import Lines, Ring, row, store
from dendrogate.models.machine.native import entry, kernel
from dendrogate.models.machine.structs import (
    Bytes,
    Int32s,
    Int64s,
    Packed,
    Words,
    count,
    filled,
    unpack,
    zeros,
)
from dendrogate.network import Network, Spikes


class Poisson(NamedTuple):
    """Two lines share each stream."""

    pairs: int
    stream: Words
    chance: Int64s
    event: Bytes


class Held(NamedTuple):
    """An input whose pulses last several ticks. ``left`` is the ticks that each still has."""

    size: int
    pulse_ticks: int
    left: Int32s
    high: Bytes


class Inputs(NamedTuple):
    ring: list[Ring]
    size: int
    high: Bytes
    poisson: list[Poisson]
    held: list[Held]


@kernel
def xorshift(x: np.uint64) -> np.uint64:
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    return x ^ (x << np.uint64(17))


@kernel
def _draw(source: Poisson) -> None:
    for i in range(source.pairs):
        r = source.stream[i]
        source.event[2 * i] = np.int64(r & np.uint64(0xFFFFFFFF)) < source.chance[2 * i]
        source.event[2 * i + 1] = np.int64(r >> np.uint64(32)) < source.chance[2 * i + 1]
        source.stream[i] = xorshift(r)


@kernel
def _hold(group: Held) -> None:
    for i in range(group.size):
        left = group.pulse_ticks if group.high[i] else group.left[i]
        group.high[i] = left > 0
        group.left[i] = left - (left > 0)


@entry
def _drive(address: int, start: int, stop: int, events: int, tick: Int64s, place: Int64s) -> int:
    inputs = unpack(Inputs, address)
    event = 0
    for now in range(start, stop):
        for i in range(inputs.size):
            inputs.high[i] = 0
        while event < events and tick[event] == now:
            inputs.high[place[event]] = 1
            event += 1
        for i in range(count(inputs.poisson)):
            _draw(inputs.poisson[i])
        for i in range(count(inputs.held)):
            _hold(inputs.held[i])
        store(inputs.high, inputs.size, row(inputs.ring[0], now))
    return event


class Sources:
    """Writes the inputs' part of ``lines``."""

    def __init__(self, network: Network, lines: Lines, seed: int) -> None:
        self._driven = network.driven_inputs
        high = zeros(64 * lines.first_word[next(iter(network.populations))], np.uint8)
        poisson, held, places = [], [], [np.empty(0, np.int64)]
        for name, group in map_inputs(network).items():
            first, size = 64 * lines.first_word[name], group.size
            if group.chance is None:
                places.append(np.arange(first, first + size))
            else:
                pairs = (size + 1) // 2
                chance = zeros(2 * pairs, np.int64)
                chance[:size] = group.chance
                streams = filled(group.streams(seed), pairs, np.uint64)
                poisson.append(Poisson(pairs, streams, chance, high[first:]))
            if group.pulse_ticks > 1:
                held.append(Held(size, group.pulse_ticks, zeros(size, np.int32), high[first:]))
        self._place = np.concatenate(places)
        self._packed = Packed(Inputs([lines.ring], len(high), high, poisson, held))

    def drive(self, start: int, stop: int, events: Spikes | None) -> None:
        """Write the rows of the ticks from ``start`` up to ``stop``."""
        if events is None:
            events = Spikes.none(self._driven)
        events = events.between(start, stop).regrouped(self._driven)
        tick = np.array(events.tick, np.int64)
        _drive(self._packed.address, start, stop, len(tick), tick, self._place[events.line])
