import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import dendrogate as dg
from dendrogate.analysis import calcium, wiring
from dendrogate.analysis.wiring import regression
from examples.infer_wiring import known_network

TICKS = 600_000


@pytest.fixture(scope="module")
def recording():
    network = known_network(seed=1)
    return dg.run(network, TICKS).spikes, wiring.true_wiring(network)


def independent(neurons, ticks, probability):
    raster = np.random.default_rng(0).random((ticks, neurons)) < probability
    return raster, dg.Spikes.from_rasters({"a": raster})


def test_ten_minutes_of_spikes_give_the_wiring(recording):
    spikes, truth = recording
    inferred = wiring.wiring_from_spikes(spikes, 1.0)
    score, apart = wiring.score_wiring(inferred, truth), ~np.eye(100, dtype=bool)
    assert score.auc > 0.95
    assert min(score.precision, score.recall, score.right_sign) > 0.9
    assert score.auc == pytest.approx(roc_auc_score(truth[apart] != 0, inferred.log_odds[apart]))
    assert np.corrcoef(inferred.effect[truth > 0], truth[truth > 0])[0, 1] > 0.5


def test_ten_minutes_of_calcium_with_gaps_give_the_wiring(recording):
    spikes, truth = recording
    traces = calcium.fluorescence(spikes, ticks=TICKS, tick_ms=1)
    traces[:, np.arange(18_000) % 200 < 3] = np.nan
    assert wiring.score_wiring(wiring.wiring_from_calcium(traces, 30), truth).auc > 0.85


def test_another_methods_matrix_is_scored_by_size_with_its_ties_and_gaps():
    rng = np.random.default_rng(0)
    truth = (rng.random((30, 30)) < 0.2) * rng.choice([-2, 1], (30, 30))
    mine, apart = np.rint(truth + rng.normal(size=(30, 30))), ~np.eye(30, dtype=bool)
    real, size = truth[apart] != 0, np.abs(mine[apart])
    score = wiring.score_wiring(np.where(mine == 0, np.nan, mine), truth)
    assert score.auc == pytest.approx(roc_auc_score(real, size))
    assert score.average_precision == pytest.approx(average_precision_score(real, size))
    assert (score.precision, score.recall) == (real[size > 0].mean(), (size[real] > 0).mean())


def test_every_method_is_given_the_same_neurons_in_view():
    network, given = known_network(16, weight_mv=2), {"a": [], "b": []}
    result, truth = dg.run(network, 30_000), wiring.true_wiring(network)
    marks = np.bincount(result.spikes.line, result.spikes.tick).tolist()

    def oracle(name):
        def method(spikes):
            seen = [marks.index(mark) for mark in np.bincount(spikes.line, spikes.tick)]
            given[name].append(seen)
            return truth[np.ix_(seen, seen)]

        return method

    methods = {"a": oracle("a"), "b": oracle("b"), "turned": truth.T}
    analysis = dg.analyze.connectivity(result, compare=methods, hide=True)
    assert given["a"] == given["b"]
    assert {len(seen) for seen in given["a"]} == {16, 12, 8, 4}
    assert analysis.summary["compared"]["a"]["hiding"]["auc"] == pytest.approx([1, 1, 1, 1])
    assert "Transposed, turned has an AUC of 1.000" in analysis.text
    with pytest.raises(dg.InputError, match=r"small: this has 3 neurons.*has 16"):
        dg.analyze.connectivity(result, compare={"small": np.ones((3, 3))})


def test_correlograms_give_the_least_squares_coefficients():
    raster, _ = independent(4, 20_000, 0.1)
    raster[-8:] = False  # so that rolling wraps no spikes around
    spikes = dg.Spikes.from_rasters({"a": raster})
    edges, activity = regression.window_edges(8), raster.T.astype(float)
    covariances = regression.event_covariances(spikes.tick, spikes.line, 4, 20_000, 9)
    np.testing.assert_allclose(covariances, regression.frame_covariances(activity, 9), atol=5e-5)
    windows = [[1], [2], [3, 4], [5, 6, 7, 8]]
    past = [sum(np.roll(activity, lag, axis=1) for lag in lags) for lags in windows]
    design = np.vstack([*past, np.ones(20_000)]).T
    direct = np.linalg.lstsq(design, activity.T)[0][:-1].reshape(4, 4, 4)
    fit = regression.regress(covariances, edges, 20_000)
    np.testing.assert_allclose(fit.coefficients, direct, atol=1e-4)


@pytest.mark.parametrize("rate_hz", [0.5, 20])
def test_independent_neurons_are_not_connected(rate_hz):
    _, spikes = independent(40, 100_000, rate_hz / 1000)
    assert np.count_nonzero(wiring.wiring_from_spikes(spikes, 1.0).weights) <= 3


def test_a_chain_is_not_a_shortcut_until_its_middle_is_hidden():
    raster, _ = independent(8, 100_000, 0.01)
    passed = np.random.default_rng(1).random((2, 100_000)) < 0.3
    raster[:, 1] |= np.roll(raster[:, 0], 1) & passed[0]
    raster[:, 2] |= np.roll(raster[:, 1], 1) & passed[1]
    raster[:, 7] = False
    spikes = dg.Spikes.from_rasters({"a": raster})
    inferred = wiring.wiring_from_spikes(spikes, 1.0)
    assert np.argwhere(inferred.weights).tolist() == [[0, 1], [1, 2]]
    assert inferred.effect[0, 1] == pytest.approx(0.3, abs=0.04)
    assert np.flatnonzero(inferred.silent).tolist() == [7]
    hidden = wiring.wiring_from_spikes(wiring.only_lines(spikes, np.array([0, 2, 3, 4, 5])), 1.0)
    assert np.argwhere(hidden.weights).tolist() == [[0, 1]]


def test_true_wiring_runs_through_populations_and_compartments():
    soma = dg.Soma(threshold_mv=-55)
    network = dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=3)},
        cells={"c": dg.Cell(soma=soma, compartments={"d": dg.Compartment(weight_mv=2)})},
        populations={name: dg.Population(cell="c", size=2) for name in "ab"},
        connections=[
            dg.Connection(source="in", target="a.d", pattern="all"),
            dg.Connection(source="a", target="b", pairs=[[0, 1], [0, 1]], weight_mv=[1, 2]),
            dg.Connection(source="b", target="a.d", pairs=[[0, 1]], kind="inhibit"),
        ],
    )
    expected = np.zeros((4, 4))
    expected[0, 3], expected[2, 1] = 3, -1
    np.testing.assert_array_equal(wiring.true_wiring(network), expected)


def test_too_little_or_too_much_is_refused():
    with pytest.raises(dg.InputError, match="time bins are too few"):
        wiring.wiring_from_spikes(independent(4, 300, 0.2)[1], 1.0)
    with pytest.raises(dg.InputError, match="past the limit"):
        wiring.wiring_from_spikes(independent(2001, 100, 0.5)[1], 1.0)
