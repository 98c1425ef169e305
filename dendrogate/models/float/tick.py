"""The order of a tick, for one thread's share of the network."""

from typing import NamedTuple

from dendrogate.models.float.dendrites import Compartment, integrate
from dendrogate.models.float.soma import Soma, update
from dendrogate.models.float.synapses import ToCompartment, ToSoma, tally, weigh
from dendrogate.models.machine.layout import Probe, Rows, sample
from dendrogate.models.machine.lines import Ring, list_high, row, store
from dendrogate.models.machine.native import entry, kernel
from dendrogate.models.machine.structs import Floats, Int32s, after, count, unpack
from dendrogate.models.machine.team import Member, finish, wait_for_spikes


class Tile(NamedTuple):
    """Neurons of one population, from its ``first`` on."""

    first: int
    first_word: int
    tree: list[Compartment]
    soma: list[Soma]


class Shard(NamedTuple):
    """``high`` and ``free_mv`` are scratch space."""

    member: list[Member]
    ring: list[Ring]
    to_somas: list[ToSoma]
    to_compartments: list[ToCompartment]
    tiles: list[Tile]
    probes: list[Probe]
    high: Int32s
    free_mv: Floats


@kernel
def _seen(ring: Ring, rows: Rows, tick: int, high: Int32s) -> int:
    return list_high(after(row(ring, tick - rows.lag), rows.first_word), rows.lines, high)


@entry
def advance(address: int, start: int, stop: int) -> int:
    shard = unpack(Shard, address)
    ring, high = shard.ring[0], shard.high
    for tick in range(start, stop):
        wait_for_spikes(shard.member[0], tick)
        for j in range(count(shard.to_somas)):
            weighted = shard.to_somas[j]
            weigh(weighted, high, _seen(ring, weighted.rows[0], tick, high))
        for j in range(count(shard.to_compartments)):
            counted = shard.to_compartments[j]
            tally(counted, high, _seen(ring, counted.rows[0], tick, high))
        for j in range(count(shard.tiles)):
            tile = shard.tiles[j]
            soma = tile.soma[0]
            integrate(tile.tree, tile.first, tile.first + soma.size)
            update(soma, tick - start, shard.free_mv)
            store(soma.high, soma.size, after(row(ring, tick), tile.first_word))
        finish(shard.member[0], tick)
        for j in range(count(shard.probes)):
            sample(shard.probes[j], tick - start)
    return 0  # no saturations
