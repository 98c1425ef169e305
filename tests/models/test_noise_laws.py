"""The integer and the float model against the theory of the diffusion.

Sample sizes put each tolerance three or more standard errors away.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import dendrogate as dg
from dendrogate.models import response
from dendrogate.models.cir import LEVEL_10, Cir, Ou, soma_of
from tests.models.simulate import BOTH, population, sample, start


def cir(shape, tau_ms, height_mv=10.0):
    return Cir(floor_mv=-75, mean_mv=height_mv - 75, tau_ms=tau_ms, sigma2=2 * height_mv / shape)


def assert_lawful(membrane, tick_ms, backend, seed=0, sds=0.5):
    """Mean, variance, law, correlation time and firing rate, within the published tolerances."""
    sd, shape = membrane.variance_mv2**0.5, getattr(membrane, "shape", 16)
    threshold, tau_ticks = membrane.mean_mv + sds * sd, membrane.tau_ms / tick_ms
    rate_hz = min(10 / tau_ticks, 0.5) * 1000 / tick_ms
    taus = max(1e6 / shape, 1e5, 4e6 / tau_ticks)
    neurons, every = 256, round(tau_ticks / 2)
    soma = soma_of(membrane, threshold, rate_hz)
    model = start(population(soma, neurons, tick_ms), backend, seed, ["v"])
    sample(model, 12, every)
    v, spikes = sample(model, round(2 * taus / neurons), every)
    assert v.mean() == pytest.approx(membrane.mean_mv, abs=0.005 * sd * shape**0.5)
    assert v.var() == pytest.approx(membrane.variance_mv2, rel=0.02)
    assert stats.kstest(v[::2].ravel()[:300_000], membrane.cdf, method="asymp").statistic < 0.01
    correlation = np.corrcoef(v[1:].ravel(), v[:-1].ravel())[0, 1]
    assert -every / np.log(correlation) == pytest.approx(tau_ticks, rel=0.025)
    expected = rate_hz * (1 - membrane.cdf(threshold)) * v.size * every * tick_ms / 1000
    assert spikes == pytest.approx(expected, rel=0.03)


QUICK = [
    (LEVEL_10, 1),
    (cir(10, 10), 1),
    (cir(10, 10), 0.1),
    (cir(2, 6), 1),
    (cir(2, 2, height_mv=0.3), 0.1),
    (cir(400, 20, height_mv=40), 1),
    (Ou(mean_mv=-60, tau_ms=8, sigma2=8), 1),
    (Ou(mean_mv=0, tau_ms=5, sigma2=0.001), 0.1),
]
FINE = [(LEVEL_10, 0.1), (cir(10, 10), 0.01)]
SLOW = [(LEVEL_10, 0.01), (cir(2, 200), 1), (cir(2, 100), 0.1), (cir(5, 3000), 1)]


@BOTH
@pytest.mark.parametrize(("membrane", "tick_ms"), QUICK)
def test_the_stationary_law(membrane, tick_ms, backend):
    assert_lawful(membrane, tick_ms, backend)


@pytest.mark.parametrize("backend", ["fixed", pytest.param("float", marks=pytest.mark.long)])
@pytest.mark.parametrize(("membrane", "tick_ms"), FINE)
def test_the_law_at_fine_ticks(membrane, tick_ms, backend):
    assert_lawful(membrane, tick_ms, backend)


@pytest.mark.long
@pytest.mark.parametrize(("membrane", "tick_ms"), SLOW)
def test_the_law_with_thousands_of_ticks_to_a_time_constant(membrane, tick_ms):
    assert_lawful(membrane, tick_ms, "fixed")


@pytest.mark.parametrize(
    ("shape", "tau_ms"), [pytest.param(0.2, 10, marks=pytest.mark.long), (0.5, 2), (1, 4)]
)
def test_the_float_model_is_exact_where_hardware_is_refused(shape, tau_ms):
    assert_lawful(cir(shape, tau_ms), 1, "float")


@BOTH
@pytest.mark.parametrize(
    ("membrane", "jumps"),
    [
        (cir(6, 40), {}),
        (Ou(mean_mv=-65, tau_ms=40, sigma2=20), {}),
        (cir(6, 40), {"jump_rate_hz": 25, "jump_mv": 3}),
        (
            cir(6, 40),
            {
                "jump_rate_hz": dg.Periodic(amplitude=15, base=15, period_ms=150),
                "jump_mv": 3,
                "jump_sizes": "exponential",
            },
        ),
    ],
)
@pytest.mark.parametrize(
    "stimulus",
    [
        dg.Bell(peak=6, centre_ms=120, width_ms=30),
        dg.Table(times_ms=[0, 50, 50, 200], values=[0, 0, 5, -3]),
    ],
)
def test_the_law_follows_a_stimulus_and_jumps(membrane, jumps, stimulus, backend):
    ticks, neurons, threshold = 240, 20_000, -61
    soma = replace(soma_of(membrane, threshold, 200), stimulus_mv=stimulus, **jumps)
    block = start(population(soma, neurons), backend, 1, ["v"]).step(ticks)
    trial = response.Trial.of(soma, 1, ticks)
    v, (mean, variance) = block.v_mv["p"][39::40], response.moments(trial)
    assert v.mean(axis=1) == pytest.approx(mean[39::40], abs=0.16)
    assert v.var(axis=1) == pytest.approx(variance[39::40], rel=0.06)
    transform = response.laplace_transform(trial, 0.1)[39::40, 0]
    assert np.exp(-0.1 * (v - membrane.origin_mv)).mean(axis=1) == pytest.approx(
        transform, rel=0.015
    )
    above = response.probability_above(trial, threshold)
    assert (v >= threshold).mean(axis=1) == pytest.approx(above[39::40], abs=0.015)
    assert len(block.spikes) == pytest.approx(0.2 * neurons * above.sum(), rel=0.03)


@BOTH
@pytest.mark.parametrize(("sizes", "square"), [("fixed", 1), ("exponential", 2)])
def test_jumps_alone_follow_campbells_theorem(sizes, square, backend):
    soma = dg.Soma(rest_mv=0, firing="none", jump_rate_hz=12, jump_mv=2, jump_sizes=sizes)
    v = sample(start(population(soma, 1024), backend, 2, ["v"]), 2008, 20)[0][8:]
    assert v.mean() == pytest.approx(0.012 * 20 * 2, rel=0.007)
    assert v.var() == pytest.approx(0.012 * 20 * 4 * square / 2, rel=0.02)


def assert_uncorrelated(a, b):
    """Columns of white noise: their correlations, at three lags, scatter as chance has it."""
    a, b = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (a, b))
    for lag in (0, 1, 2):
        z = a[lag:].T @ b[: len(b) - lag] / np.sqrt(len(a))
        own = np.diag(z)
        if np.array_equal(a, b):
            z = z[~np.eye(len(z), dtype=bool)]
        if lag or not np.array_equal(a, b):
            assert abs(own.mean()) < 4 / np.sqrt(len(own))
        assert abs(z).max() < 5.5
        assert z.std() == pytest.approx(1, abs=0.03)


def kicks(backend, seed, **more):
    """The noise of each tick, and the spikes, of OU neurons that are always above threshold."""
    soma = replace(soma_of(Ou(mean_mv=0, tau_ms=20, sigma2=2), -50, 300), **more)
    block = start(population(soma, 128), backend, seed, ["v"]).step(8001)
    v = block.v_mv["p"]
    return v[1:] - v[:-1] * np.exp(-1 / 20), block.spikes.raster("p", 8001)[1:] * 1.0


@BOTH
def test_neurons_seeds_and_purposes_are_independent(backend):
    noise, fired = kicks(backend, 0)
    other_noise, other_fired = kicks(backend, 1)
    jumps = kicks(backend, 0, jump_rate_hz=16, jump_mv=1, sigma2=0)[0]
    for a, b in [
        (noise, noise),
        (fired, fired),
        (noise**2, noise**2),
        (noise, other_noise),
        (fired, other_fired),
        (noise, fired),
        (fired, noise),
        (noise**2, fired),
        (jumps, noise),
        (jumps, fired),
    ]:
        assert_uncorrelated(a, b)


@BOTH
def test_a_neurons_stream_depends_on_the_seed_and_its_index_alone(backend):
    few, many = (
        start(population(soma_of(LEVEL_10), size), backend, 7, ["v"]).step(50).v_mv["p"]
        for size in (3, 300)
    )
    assert np.array_equal(few, many[:, :3])


def poisson_events(source, backend, rate_hz, tick_ms, lines, ticks):
    if source == "neuron":
        soma = dg.Soma(firing="poisson", threshold_mv=-70, rate_hz=rate_hz)
        return start(population(soma, lines, tick_ms), backend).step(ticks).spikes.of("p")
    relay = dg.Soma(firing="reset", threshold_mv=-64)
    network = population(
        relay,
        lines,
        tick_ms,
        inputs={"in": dg.Input(size=lines, rate_hz=rate_hz)},
        connections=[dg.Connection(source="in", target="p", pattern="one_to_one", weight_mv=2)],
    )
    return start(network, backend).step(ticks).spikes.of("p")


@BOTH
@pytest.mark.parametrize("source", ["neuron", "input"])
@pytest.mark.parametrize("rate_hz", [0, 2, 40, 500, 990, 1000])
def test_poisson_events_have_their_rate_and_geometric_intervals(source, rate_hz, backend):
    p, ticks = rate_hz / 1000, 100_000 if rate_hz == 2 else 5000
    tick, line = poisson_events(source, backend, rate_hz, 1, 256, ticks)
    assert abs(len(tick) - 256 * ticks * p) <= 4 * np.sqrt(256 * ticks * p * (1 - p))
    if 0 < p < 1:
        order = np.argsort(line, kind="stable")
        gaps = np.diff(tick[order])[np.diff(line[order]) == 0]
        edges = np.unique([1, 2, *stats.geom.ppf([0.1, 0.3, 0.5, 0.7, 0.9], p) + 1])
        found = np.histogram(gaps, [*edges, np.inf])[0]
        expected = -np.diff([*stats.geom.sf(edges - 1, p), 0]) * len(gaps)
        assert stats.chisquare(found, expected).pvalue > 1e-4


@pytest.mark.long
@pytest.mark.parametrize("source", ["neuron", "input"])
def test_a_hundredth_of_a_hertz_at_a_tenth_of_a_millisecond(source):
    tick, _ = poisson_events(source, "fixed", 0.01, 0.1, 4096, 10_000_000)
    assert len(tick) == pytest.approx(40_960, rel=0.015)
