"""Both models behind one call, for tests that hold them to theory."""

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.models.float import FloatModel

BOTH = pytest.mark.parametrize("backend", ["fixed", "float"])


def start(network, backend, seed=0, record=()):
    if backend == "fixed":
        return FixedModel(map_network(network), seed=seed, record=record)
    return FloatModel(network, seed=seed, record=record)


def population(soma, size, tick_ms=1.0, **more):
    cells, populations = {"cell": dg.Cell(soma=soma)}, {"p": dg.Population(cell="cell", size=size)}
    return dg.Network(tick_ms=tick_ms, cells=cells, populations=populations, **more)


def sample(model, samples, every):
    """V at the end of every so many ticks, and the number of spikes in all of them."""
    rows, spikes, at_once = [], 0, max(1, 2000 // every)
    for done in range(0, samples, at_once):
        block = model.step(min(at_once, samples - done) * every)
        rows.append(block.v_mv["p"][every - 1 :: every].copy())
        spikes += len(block.spikes)
    return np.concatenate(rows), spikes
