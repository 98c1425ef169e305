"""The theory against closed forms, and against a simulation that shares no code with it."""

import numpy as np
import pytest
from scipy import stats

from dendrogate import InputError
from dendrogate.models import response
from dendrogate.models.cir import LEVEL_10, Cir, Ou
from dendrogate.models.response import Trial

OU = Ou(mean_mv=-60, tau_ms=20, sigma2=8)
TOUCHING = Cir(floor_mv=-70, mean_mv=-69, tau_ms=20, sigma2=4)


def test_level_10_is_the_papers_gamma_law():
    v = np.linspace(-41, -33, 50)
    law = stats.gamma(12.5, loc=-40, scale=1 / 5)
    assert (LEVEL_10.shape, LEVEL_10.variance_mv2) == (12.5, 0.5)
    assert LEVEL_10.cdf(v) == pytest.approx(law.cdf(v))
    assert LEVEL_10.density(v) == pytest.approx(law.pdf(v))
    assert OU.density(v - 22) == pytest.approx(stats.norm(-60, 2).pdf(v - 22))


@pytest.mark.parametrize("membrane", [LEVEL_10, TOUCHING, OU])
def test_exact_steps_keep_the_stationary_law(membrane):
    rng = np.random.default_rng(0)
    before = membrane.sample(rng, 100_000)
    after = membrane.step(rng, before, membrane.tau_ms / 2)
    assert stats.kstest(after, membrane.cdf).statistic < 0.006
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(np.exp(-0.5), abs=0.012)


@pytest.mark.parametrize("membrane", [LEVEL_10, TOUCHING, OU])
@pytest.mark.parametrize("sds", [-30, -0.3, 1, 3, 60])
def test_without_a_stimulus_the_probability_is_the_stationary_tail(membrane, sds):
    threshold = membrane.mean_mv + sds * membrane.variance_mv2**0.5
    trial = Trial(membrane=membrane, step_ms=5, stimulus_mv=np.zeros(20))
    expected = 1 - membrane.cdf(threshold)
    assert response.probability_above(trial, threshold) == pytest.approx(expected, abs=2e-6)
    assert response.phi_s(trial, threshold)[-1] == pytest.approx(0.1 * expected, abs=1e-6)


def test_a_step_from_a_point_follows_the_noncentral_chi_square():
    trial = Trial(membrane=LEVEL_10, step_ms=1, stimulus_mv=np.full(300, 1.5), initial_mv=-37.0)
    decay = np.exp(-trial.time_ms / 200)
    c = 0.4 * (1 - decay) / 4
    expected = stats.ncx2.sf(3.1 / c, 4 * 4.0 / 0.4, 3 * decay / c)
    assert response.probability_above(trial, -36.9) == pytest.approx(expected, abs=1e-7)


def test_exponential_jumps_of_half_sigma2_have_a_closed_invariant_law():
    # Q = y P / (1 + y P) integrates to y L / (1 + y L) when y = sigma2 / 2.
    trial = Trial(
        membrane=LEVEL_10,
        step_ms=20,
        stimulus_mv=np.zeros(250),
        jump_rate_hz=15.0,
        jump_mv=0.2,
        exponential_jumps=True,
    )
    s = np.array([0.3, 2.0])
    expected = (1 + 0.2 * s) ** -12.5 * np.exp(-3 * 0.2 * s / (1 + 0.2 * s))
    assert response.laplace_transform(trial, s)[-1] == pytest.approx(expected, rel=1e-6)


def test_the_ou_event_covariance_is_sheppards_arcsine():
    trial = Trial(membrane=OU, step_ms=1, stimulus_mv=np.zeros(60))
    lag = abs(trial.time_ms[:, None] - trial.time_ms)
    expected = np.arcsin(np.exp(-lag / 20)) / (2 * np.pi)
    assert response.event_covariance(trial, -60) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("exponential", [False, True])
def test_stimulus_and_jumps_against_a_fine_euler_simulation(exponential):
    steps, paths, fine = 30, 30_000, 20
    wave = np.sin(np.arange(steps) / 5)
    trial = Trial(
        membrane=Cir(floor_mv=0, mean_mv=4, tau_ms=20, sigma2=1),
        step_ms=2,
        stimulus_mv=2 * wave,
        jump_rate_hz=40 * (1 - wave),
        jump_mv=1.5,
        exponential_jumps=exponential,
        initial_mv=3.0,
    )
    rng, h = np.random.default_rng(1), 2 / fine / 20
    x, v = np.full(paths, 3.0), np.empty((steps, paths))
    for i in range(steps):
        for _ in range(fine):
            x += (4 + 2 * wave[i] - x) * h + np.sqrt(x.clip(0) * h) * rng.standard_normal(paths)
            hit = rng.integers(paths, size=rng.poisson(paths * 0.8 * (1 - wave[i]) * h))
            np.add.at(x, hit, rng.exponential(1.5, len(hit)) if exponential else 1.5)
        v[i] = x
    mean, variance = response.moments(trial)
    assert v.mean(axis=1) == pytest.approx(mean, rel=0.01)
    assert v.var(axis=1) == pytest.approx(variance, rel=0.09)
    transform = response.laplace_transform(trial, 0.4)[:, 0]
    assert np.exp(-0.4 * v).mean(axis=1) == pytest.approx(transform, rel=0.015)
    assert (v >= 5).mean(axis=1) == pytest.approx(response.probability_above(trial, 5), abs=0.01)
    assert np.cov(v >= 5) == pytest.approx(response.event_covariance(trial, 5), abs=0.006)
    counts = np.cumsum((v >= 5) & (rng.random(v.shape) < 0.4), axis=0)
    kernel = response.pooled_covariance(trial, 5, rate_hz=200, tick_ms=2)
    assert np.cov(counts)[10:, 10:] == pytest.approx(kernel[10:, 10:], rel=0.05)


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="below floor_mv"):
        Trial(membrane=LEVEL_10, step_ms=1, stimulus_mv=np.array([-3.0]))
    with pytest.raises(InputError, match="must be below mean_mv"):
        Cir(floor_mv=0, mean_mv=0, tau_ms=1, sigma2=1)
