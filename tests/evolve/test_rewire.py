import numpy as np
import pytest

import dendrogate as dg


def network(lines, threshold=2, size=1, delay_ticks=0, **pattern):
    tree = {"a": dg.Compartment(threshold=threshold, weight_mv=1)}
    return dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=lines)},
        cells={"c": dg.Cell(soma=dg.Soma(firing="none"), compartments=tree)},
        populations={"p": dg.Population(cell="c", size=size)},
        connections=[dg.Connection(source="in", target="p.a", delay_ticks=delay_ticks, **pattern)],
    )


def assemblies(ticks=4000):
    """Four groups of eight lines that tend to be high together."""
    rng = np.random.default_rng(0)
    on = np.repeat(rng.random((ticks, 4)) < 0.05, 8, axis=1)
    return {"in": rng.random((ticks, 32)) < np.where(on, 0.8, 0.02)}


@pytest.mark.parametrize("delay_ticks", [0, 5])
def test_synapses_gather_by_assembly(delay_ticks):
    def members(wired):
        """Each neuron's synapses in each assembly."""
        source, target = wired.pairs[0]
        assert len(set(zip(source, target, strict=True))) == 250
        return np.bincount(4 * target + source // 8, minlength=200).reshape(50, 4)

    before = network(32, size=50, fan_in=5, delay_ticks=delay_ticks)
    assert (members(before) == 1).sum() > 50
    # A synapse that is alone of its assembly is idle. Two together are not, beside three others,
    # unless the bar is raised.
    after = dg.rewire(before, 4000, inputs=assemblies(), rounds=8)
    assert after.moved[-1] == 0 and not (members(after.network) == 1).any()
    strict = dg.rewire(before, 4000, inputs=assemblies(), rounds=8, idle=0.9)
    assert (members(strict.network).max(axis=1) == 5).all()


def test_independent_inputs_give_no_reason_to_move():
    inputs = {"in": np.random.default_rng(0).random((4000, 32)) < 0.2}
    assert dg.rewire(network(32, size=50, fan_in=5), 4000, inputs=inputs, rounds=1).moved == (0,)


def test_a_silent_compartment_leaves_dead_lines(cli):
    network(4, threshold=1, pairs=[[0, 0]]).save("net.toml")
    np.save("in.npy", np.tile([0, 0, 1, 0], (10, 1)))
    call = cli("rewire", "net.toml", "--ticks", 10, "--input", "in.npy", "--rounds", 2, "--json")
    assert call.json["moved"] == [1, 0]
    assert dg.load(call.json["network"]).pairs[0].source.tolist() == [2]
