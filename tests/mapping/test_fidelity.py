"""Each limit from both sides: what is accepted meets the tolerances; what is refused does not."""

import re
from dataclasses import replace

import pytest
from scipy import stats

import dendrogate as dg
from dendrogate.mapping import map_network, mapped
from dendrogate.mapping.numbers import chance
from dendrogate.models.cir import LEVEL_10, Cir, soma_of
from tests.models.simulate import population, sample, start


def cir(shape, tau_ms=10):
    return Cir(floor_mv=0, mean_mv=shape, tau_ms=tau_ms, sigma2=2)


def advised_tick(soma, tick_ms, reason):
    with pytest.raises(dg.InputError, match=f"populations.p: .*{reason}.*float backend") as caught:
        map_network(population(soma, 1, tick_ms))
    return float(re.search(r"tick_ms = (\S+) or less", str(caught.value))[1])


def run(soma, tick_ms, samples):
    model = start(population(soma, 1024, tick_ms), "fixed", 3, ["v"])
    every = round(10 / tick_ms)
    sample(model, 8, every)
    return sample(model, samples, every)[0].ravel()


def rate_hz(soma, tick_ms, ticks):
    model = start(population(soma, 1024, tick_ms), "fixed", 3)
    model.step(1000)
    return len(model.step(ticks).spikes) / (1.024 * ticks * tick_ms)


def unchecked(monkeypatch):
    monkeypatch.setattr(mapped, "check_noise", lambda *args, **options: None)


@pytest.mark.parametrize("shape", [0.75, 1, 1.25, 1.5, 2, 4, 12.5, 200])
def test_the_shortest_time_constant(shape, monkeypatch):
    membrane = cir(shape)
    tick_ms = advised_tick(soma_of(membrane), 5, "needs tau_ms of at least")
    v = run(soma_of(membrane), tick_ms, 1000)
    assert stats.kstest(v, membrane.cdf, method="asymp").statistic < 0.0105  # 0.0005 is sampling
    assert v.mean() == pytest.approx(shape, rel=0.005)
    assert v.var() == pytest.approx(shape, rel=0.02)
    unchecked(monkeypatch)
    v = run(soma_of(membrane), 1.25 * tick_ms, 400)
    assert stats.kstest(v, membrane.cdf, method="asymp").statistic > 0.01


@pytest.mark.parametrize(("shape", "above"), [(2, 0.16), (12.5, 0.16), (2, 0.01), (12.5, 0.01)])
def test_the_firing_rate_in_the_tail(shape, above, monkeypatch):
    soma = soma_of(cir(shape), stats.gamma.isf(above, shape), 300)
    tick_ms = advised_tick(soma, 2, "firing rate within 3%")
    ticks = round(4000 / above)
    assert rate_hz(soma, tick_ms, ticks) == pytest.approx(300 * above, rel=0.03)
    unchecked(monkeypatch)
    assert rate_hz(soma, 1.5 * tick_ms, ticks // 3) != pytest.approx(300 * above, rel=0.03)


def test_crowded_jumps(monkeypatch):
    soma = dg.Soma(rest_mv=0, tau_ms=10, firing="none", jump_rate_hz=60, jump_mv=1)
    tick_ms = advised_tick(soma, 1, "jump_rate_hz reaches 60")
    assert run(soma, tick_ms, 1500).var() == pytest.approx(0.3, rel=0.02)
    drowned = replace(soma, noise="ou", sigma2=6)
    assert run(drowned, 1, 500).var() == pytest.approx(3.3, rel=0.02)
    unchecked(monkeypatch)
    assert run(soma, 1.5 * tick_ms, 1500).var() != pytest.approx(0.3, rel=0.02)


def test_a_low_shape_is_refused_even_if_only_a_stimulus_or_one_neuron_has_it():
    dip = dg.Bell(peak=-2.4, centre_ms=100, width_ms=10)
    for soma in (
        soma_of(cir(0.5)),
        replace(soma_of(LEVEL_10), stimulus_mv=dip),
        replace(soma_of(LEVEL_10), sigma2=[0, 10]),
    ):
        with pytest.raises(dg.InputError, match=r"Gamma shape is 0\.5.*use sigma2 = "):
            map_network(population(soma, 2))


def test_what_has_no_rate_to_miss_is_accepted():
    far = soma_of(cir(10), 60, 50)
    for soma in (far, replace(far, threshold_mv=-5), replace(far, sigma2=[0, 2], tau_ms=[1, 10])):
        assert map_network(population(soma, 2)).populations["p"].soma.noise.cir


def test_extreme_poisson_rates():
    assert chance("rate_hz", 0.01, 0.1)[0] / 2**32 == pytest.approx(1e-6, rel=0.001)
    with pytest.raises(dg.InputError, match=r"tick_ms = 0\.5"):
        population(soma_of(LEVEL_10, -37, 2000), 1)
