import numpy as np
import pytest

from dendrogate import InputError
from dendrogate.models.rate_rules import (
    RateNeurons,
    RateRule,
    mexican_hat,
    responses,
    selectivity,
    train,
)

BCM = RateRule(rule="bcm", eta=1e-4, theta_steps=300)


@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.2, 0.3, 0.5], [0.25] * 4, [0.2] * 5])
def test_bcm_answers_one_pattern_with_one_over_its_probability(chances):
    rng, k = np.random.default_rng(0), len(chances)
    patterns = np.eye(k) + rng.uniform(0, 0.2, (k, k))
    neurons = RateNeurons(rng.uniform(0.2, 0.8, (6, k)))
    neurons = train(neurons, BCM, patterns, rng.choice(k, 500_000, p=chances))
    answers, thetas = [], []
    for _ in range(100):
        neurons = train(neurons, BCM, patterns, rng.choice(k, 2000, p=chances))
        answers.append(responses(neurons, BCM, patterns))
        thetas.append(neurons.theta)
    answer = np.mean(answers, axis=0)
    fixed_point = 1 / np.array(chances)[answer.argmax(axis=0)]
    assert answer.max(axis=0) == pytest.approx(fixed_point, rel=0.03)
    assert np.mean(thetas, axis=0) == pytest.approx(fixed_point, rel=0.03)
    assert selectivity(answer) == pytest.approx(1 - 1 / k, abs=0.002)


@pytest.mark.parametrize(
    "rule", [RateRule(rule="oja", eta=1e-4), RateRule(rule="hebb", eta=1e-4, normalise=True)]
)
def test_oja_and_normalised_hebb_find_the_first_principal_component(rule):
    rng = np.random.default_rng(1)
    axes = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    data = rng.normal(size=(100_000, 6)) * [2, 1.5, 1, 1, 0.5, 0.2] @ axes
    weights = train(RateNeurons(np.eye(6)), rule, data).weights
    assert abs(weights @ axes[0]) == pytest.approx(1, abs=0.003)


def test_oja_decays_a_silent_synapse_and_bcm_leaves_it():
    data = np.tile([1.0, 0.0], (2000, 1))
    start = RateNeurons(np.array([[0.5, 0.5]]))
    assert train(start, RateRule(rule="oja", eta=0.01), data).weights[0] == pytest.approx(
        [1, 0], abs=1e-6
    )
    assert train(start, BCM, data).weights[0, 1] == 0.5


def test_saturating_hebb_ends_in_the_corner_that_the_first_component_points_to():
    rng = np.random.default_rng(2)
    signs = np.array([1, -1, 1, 1, -1])
    data = rng.normal(size=(20_000, 1)) * signs + rng.normal(0, 0.3, (20_000, 5))
    rule = RateRule(rule="hebb", eta=1e-3, bounds=(-1, 1))
    weights = train(RateNeurons(rng.normal(0, 0.01, (4, 5))), rule, data).weights
    assert weights * weights[:, :1] == pytest.approx(np.tile(signs, (4, 1)), abs=0.005)


@pytest.mark.parametrize(("coupling", "together"), [(-0.4, 0), (0.4, 8)])
def test_lateral_weights_decide_whether_two_neurons_share_a_pattern(coupling, together):
    rng, shared = np.random.default_rng(3), 0
    for _ in range(8):
        pair = RateNeurons(rng.uniform(0.45, 0.55, (2, 2)), lateral=coupling * (1 - np.eye(2)))
        pair = train(pair, BCM, np.eye(2), rng.integers(2, size=300_000))
        answers = responses(pair, BCM, np.eye(2))
        assert np.sort(answers, axis=0) == pytest.approx(np.array([[0, 0], [2, 2]]), abs=0.2)
        shared += answers[:, 0].argmax() == answers[:, 1].argmax()
    assert shared >= 7 if together else shared <= 4


def test_a_mexican_hat_makes_neighbours_prefer_the_same_pattern():
    rng = np.random.default_rng(4)
    hat = mexican_hat(np.arange(40), excitation=1.0, inhibition=0.8, near=1.5, far=6)
    assert hat.sum(axis=1) == pytest.approx(0.2)
    row = RateNeurons(rng.uniform(0.45, 0.55, (40, 4)), lateral=hat)
    row = train(row, BCM, np.eye(4), rng.integers(4, size=150_000))
    preferred = responses(row, BCM, np.eye(4)).argmax(axis=0)
    assert len(set(preferred)) > 2
    assert np.mean(preferred[1:] == preferred[:-1]) > 0.55  # 0.25 by chance


def test_runaway_settings_are_refused():
    with pytest.raises(InputError, match="give bounds, or normalise"):
        RateRule(rule="hebb", eta=0.1)
    with pytest.raises(InputError, match="diverged; lower eta"):
        rule = RateRule(rule="bcm", eta=1, theta_steps=1e6)
        train(RateNeurons(np.ones((1, 1))), rule, np.ones((100, 1)))
