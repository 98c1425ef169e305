import numpy as np
import pytest
from scipy import stats

import dendrogate as dg
from dendrogate import randomness


def pairs(sources, targets, seed=0, source="in", **pattern):
    network = dg.Network(
        tick_ms=1,
        seed=seed,
        inputs={"in": dg.Input(size=sources)},
        cells={"point": dg.Cell(soma=dg.Soma(threshold_mv=-55))},
        populations={"out": dg.Population(cell="point", size=targets)},
        connections=[dg.Connection(source=source, target="out", weight_mv=1, **pattern)],
    )
    return np.transpose(network.pairs[0]).astype(np.int64)


def test_the_generator_is_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert randomness.draw(np.uint64(0), [1, 2, 3]).tolist() == published


def test_patterns_go_by_source_then_target_and_lists_stay_as_given():
    assert pairs(2, 2, pattern="all").tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert pairs(2, 2, pattern="one_to_one").tolist() == [[0, 0], [1, 1]]
    assert pairs(2, 2, pairs=[[1, 0], [0, 1], [1, 0]]).tolist() == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("fan_in", [1, 7, 20, 33, 40])
def test_fan_in_draws_evenly_without_replacement(fan_in):
    found = pairs(40, 3000, fan_in=fan_in)
    assert np.all(np.diff(found @ [3000, 1]) > 0)
    assert np.all(np.bincount(found[:, 1]) == fan_in)
    share = fan_in / 40
    deviations = np.bincount(found[:, 0]) - 3000 * share
    assert np.abs(deviations).max() <= 4 * np.sqrt(3000 * share * (1 - share))


@pytest.mark.parametrize("probability", [0.001, 0.1, 0.9])
def test_probability_joins_each_pair_independently(probability):
    found = pairs(700, 900, probability=probability)
    assert np.all(np.diff(found @ [900, 1]) > 0)
    assert stats.binomtest(len(found), 700 * 900, probability).pvalue > 0.001
    variance = np.bincount(found[:, 1], minlength=900).var()
    assert variance == pytest.approx(700 * probability * (1 - probability), rel=0.2)


def test_probabilities_of_zero_and_one():
    assert len(pairs(30, 17, probability=0)) == 0
    assert pairs(30, 17, probability=1).tolist() == pairs(30, 17, pattern="all").tolist()


@pytest.mark.parametrize("pattern", [{"fan_in": 9}, {"probability": 1}])
def test_random_wiring_never_joins_a_neuron_to_itself(pattern):
    expected = [[i, j] for i in range(10) for j in range(10) if i != j]
    assert pairs(1, 10, source="out", **pattern).tolist() == expected


def test_the_seed_decides_the_wiring():
    first, again, other = (pairs(50, 50, seed, fan_in=5).tolist() for seed in (1, 1, 2))
    assert first == again != other
