"""A connection's pattern, expanded into pairs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrogate import randomness
from dendrogate.errors import InputError
from dendrogate.network.connection import Connection

_CHUNK = 1 << 16


class Pairs(NamedTuple):
    """Each synapse's index within the source group and within the target population."""

    source: NDArray[np.int32]
    target: NDArray[np.int32]


def expected_pairs(connection: Connection, sources: int, targets: int) -> int:
    """How many pairs `expand` will give (on average, with ``probability``), without making them."""
    if connection.pairs is not None:
        return np.shape(connection.pairs)[0]
    if connection.fan_in is not None:
        return min(connection.fan_in, sources) * targets
    if connection.probability is not None:
        return round(connection.probability * sources * targets)
    return sources * targets if connection.pattern == "all" else targets


def expand(connection: Connection, sources: int, targets: int, key: np.uint64) -> Pairs:
    """The pairs, by source and then target unless listed. ``key`` decides random wiring."""
    recurrent = connection.source == connection.population
    if connection.pairs is not None:
        return _listed(connection, sources, targets)
    if connection.pattern == "one_to_one":
        if sources != targets:
            raise InputError(
                f'pattern = "one_to_one" needs groups of one size, not {sources} and {targets}'
            )
        return Pairs(*[np.arange(sources, dtype=np.int32)] * 2)
    if connection.fan_in is not None:
        if connection.fan_in > sources - recurrent:
            raise InputError(
                f"fan_in is {connection.fan_in}, but a neuron can draw from only "
                f"{sources - recurrent} lines of {connection.source!r}; lower it"
            )
        cells = _fan_in(connection.fan_in, sources, targets, recurrent, key)
    elif connection.probability is not None:
        cells = _each_with(connection.probability, sources * targets, key)
        if recurrent:
            cells = cells[cells % (targets + 1) != 0]
    else:
        return Pairs(
            np.repeat(np.arange(sources, dtype=np.int32), targets),
            np.tile(np.arange(targets, dtype=np.int32), sources),
        )
    pairs = Pairs(np.empty(len(cells), np.int32), np.empty(len(cells), np.int32))
    for start in range(0, len(cells), _CHUNK):
        part = slice(start, start + _CHUNK)
        row = cells[part] // targets
        pairs.source[part], pairs.target[part] = row, cells[part] - row * targets
    return pairs


def _listed(connection: Connection, sources: int, targets: int) -> Pairs:
    pairs = np.asarray(connection.pairs, np.int32)
    ends = ((connection.source, sources), (connection.population, targets))
    for column, (group, size) in enumerate(ends):
        if np.any(outside := pairs[:, column] >= size):
            row = int(outside.argmax())
            raise InputError(
                f"pairs[{row}] is {pairs[row].tolist()}, but index {pairs[row, column]} is out of "
                f"range: {group!r} has indices 0 to {size - 1}"
            )
    return Pairs(pairs[:, 0].copy(), pairs[:, 1].copy())


def _distinct(rows: NDArray[np.int64], count: int, pool: int, key: np.uint64) -> NDArray[np.int32]:
    """For each row, ``count`` different numbers below ``pool``, by drawing repeats again."""
    if 2 * count > pool:
        kept = np.ones((len(rows), pool), bool)
        np.put_along_axis(kept, _distinct(rows, pool - count, pool, key), False, axis=1)
        return np.nonzero(kept)[1].astype(np.int32).reshape(len(rows), count)
    counters = rows[:, None] * count + np.arange(count)
    chosen = (randomness.uniform(key, counters) * pool).astype(np.int32)
    while True:
        chosen.sort(axis=1)
        row, column = np.nonzero(chosen[:, 1:] == chosen[:, :-1])
        if not len(row):
            return chosen
        counters[row, column] += 1 << 48
        chosen[row, column] = randomness.uniform(key, counters[row, column]) * pool


def _fan_in(
    count: int, sources: int, targets: int, recurrent: bool, key: np.uint64
) -> NDArray[np.int64]:
    """The sorted positions, in a sources by targets matrix, of ``count`` synapses a target."""
    cells = np.empty((targets, count), np.int64)
    step = max(1, _CHUNK // count)
    for start in range(0, targets, step):
        target = np.arange(start, min(start + step, targets))
        source = _distinct(target, count, sources - recurrent, key).astype(np.int64)
        if recurrent:
            source += source >= target[:, None]
        cells[start : start + step] = source * targets + target[:, None]
    cells = cells.ravel()
    cells.sort()
    return cells


def _each_with(probability: float, total: int, key: np.uint64) -> NDArray[np.int64]:
    """Each number below ``total`` with ``probability``, by skipping geometric gaps.

    A gap is found bit by bit from products alone, since ``log`` may differ between libraries.
    """
    miss = [1 - probability]
    while miss[-1] > 2.0**-53 and 1 << len(miss) <= total:
        miss.append(miss[-1] * miss[-1])
    found, drawn, last = [], 0, -1
    batch = min(_CHUNK // 4, int(total * probability) + 16)
    while last < total:
        u = randomness.uniform(key, np.arange(drawn, drawn + batch))
        survival, gap = np.ones(batch), np.ones(batch, np.int64)
        for bit in reversed(range(len(miss))):
            longer = u < survival * miss[bit]
            survival *= np.where(longer, miss[bit], 1.0)
            gap += longer * (1 << bit)
        found.append(last + np.cumsum(gap))
        drawn, last = drawn + batch, int(found[-1][-1])
    found[-1] = found[-1][found[-1] < total]
    return np.concatenate(found)
