"""The order of a tick, for one thread's share of the network."""

from typing import NamedTuple

from dendrogate.models.fixed.ahead import WINDOW, Ahead, look_ahead
from dendrogate.models.fixed.dendrites import Branch, sum_tree
from dendrogate.models.fixed.learning import Rule, learn
from dendrogate.models.fixed.soma import Soma, update
from dendrogate.models.fixed.synapses import Synapses, deliver
from dendrogate.models.machine.layout import Probe, sample
from dendrogate.models.machine.lines import Ring, list_high, row, store
from dendrogate.models.machine.native import entry
from dendrogate.models.machine.structs import Int32s, Int64s, after, count, unpack
from dendrogate.models.machine.team import Member, finish, wait_for_spikes


class Tile(NamedTuple):
    """Neurons of one population, from its ``first`` on."""

    first: int
    first_word: int
    tree: list[Branch]
    soma: list[Soma]
    rule: list[Rule]


class Shard(NamedTuple):
    """``high``, ``lowered``, ``total`` and ``roots`` are scratch space."""

    member: list[Member]
    ring: list[Ring]
    ahead: list[Ahead]
    projections: list[Synapses]
    tiles: list[Tile]
    probes: list[Probe]
    high: Int32s
    lowered: Int32s
    total: Int64s
    roots: Int32s


@entry
def advance(address: int, start: int, stop: int) -> int:
    shard = unpack(Shard, address)
    ring, ahead, saturations = shard.ring[0], shard.ahead[0], 0
    for tick in range(start, stop):
        wait_for_spikes(shard.member[0], tick)
        bit = (tick - start) % WINDOW
        if bit == 0:
            look_ahead(ahead, ring, tick, stop, shard.high)
        listed_word = listed_lag = spikes = -1
        for j in range(count(shard.projections)):
            rows = shard.projections[j].rows[0]
            if rows.first_word != listed_word or rows.lag != listed_lag:
                listed_word, listed_lag = rows.first_word, rows.lag
                seen = after(row(ring, tick - rows.lag), rows.first_word)
                spikes = list_high(seen, rows.lines, shard.high)
            deliver(shard.projections[j], shard.high, spikes)
        lines = row(ring, tick)
        for j in range(count(shard.tiles)):
            tile = shard.tiles[j]
            soma = tile.soma[0]
            sum_tree(tile.tree, tile.first, soma.size, soma.drive, shard.lowered, ahead.words, bit)
            saturations += update(soma, tick - start, shard.total, shard.roots)
            if count(tile.rule):
                learn(tile.rule[0], soma.high, soma.size)
            store(soma.high, soma.size, after(lines, tile.first_word))
        finish(shard.member[0], tick)
        for j in range(count(shard.probes)):
            sample(shard.probes[j], tick - start)
    return saturations
