"""The float model's transitions against their exact laws, where hardware would be refused."""

import math

import numpy as np
import pytest
from scipy import stats

import dendrogate as dg

NEURONS = 100_000


def after(ticks, size=NEURONS, **soma):
    network = dg.Network(
        tick_ms=1,
        cells={"c": dg.Cell(soma=dg.Soma(**{"firing": "none", "tau_ms": 2, "rest_mv": 0} | soma))},
        populations={"p": dg.Population(cell="c", size=size)},
    )
    return dg.run(network, ticks, backend="float", record="v").v_mv["p"][-1]


@pytest.mark.parametrize("freedom", [0.2, 0.9, 1.0, 1.5, 3.0, 25.0])
def test_one_cir_step_is_noncentral_chi_square(freedom):
    v = after(1, noise="cir", sigma2=4, floor_mv=0, rest_mv=freedom, initial_mv=1.5)
    scale = -math.expm1(-0.5)
    law = stats.ncx2(freedom, 1.5 * math.exp(-0.5) / scale, scale=scale)
    assert stats.kstest(v, law.cdf).pvalue > 1e-3


def test_a_cir_membrane_whose_level_is_its_floor_is_absorbed_there():
    v = after(1, noise="cir", sigma2=4, floor_mv=0, initial_mv=1.5)
    assert np.mean(v == 0) == pytest.approx(math.exp(-0.75 / math.expm1(0.5)), abs=0.006)


def test_one_ou_step_is_normal_into_its_tails():
    z = (after(1, 10**6, noise="ou", sigma2=2, initial_mv=3) - 3 * math.exp(-0.5)) / math.sqrt(
        -math.expm1(-1)
    )
    edges = np.array([-np.inf, *np.linspace(-4, 4, 81), np.inf])
    expected = len(z) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > 1e-3


def test_several_jumps_may_fall_in_one_tick():
    counts = after(2, tau_ms=math.inf, jump_rate_hz=1500, jump_mv=1)
    assert [counts.mean(), counts.var()] == pytest.approx([3, 3], rel=0.02)


def test_exponential_jumps_with_a_leak_give_a_gamma_law():
    v = after(30, 30_000, jump_rate_hz=1500, jump_mv=0.5, jump_sizes="exponential")
    assert stats.kstest(v, stats.gamma(1.5 * 2, scale=0.5).cdf).pvalue > 1e-3
