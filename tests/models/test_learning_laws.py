"""Spiking plasticity in the integer and the float model, against what theory expects of it."""

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.models.rate_rules import selectivity
from tests.models.simulate import BOTH, population, start


def readout(short_term, lines=1, rate_hz=None):
    """V is the sum of all that the synapses have delivered."""
    return population(
        dg.Soma(rest_mv=0, tau_ms=np.inf, firing="none"),
        lines,
        inputs={"in": dg.Input(size=lines, rate_hz=rate_hz)},
        connections=[
            dg.Connection(
                source="in", target="p", pattern="one_to_one", weight_mv=0.5, short_term=short_term
            )
        ],
    )


@BOTH
@pytest.mark.parametrize("interval", [5, 20, 200])
@pytest.mark.parametrize(
    ("use", "depression", "facilitation"), [(0.5, 300, None), (0.05, None, 400), (0.15, 100, 600)]
)
def test_a_regular_train_settles_at_tsodyks_and_markrams_fixed_point(
    use, depression, facilitation, interval, backend
):
    synapse = dg.ShortTerm(use=use, depression_tau_ms=depression, facilitation_tau_ms=facilitation)
    ticks = np.arange(1, 200) * interval
    train = dg.Spikes.from_events({"in": 1}, {"in": (ticks, np.zeros_like(ticks))})
    v = start(readout(synapse), backend, record=["v"]).step(200 * interval, train).v_mv["p"][:, 0]
    delivered = (v[ticks] - v[ticks - 1]) / 0.5
    d, f = (np.exp(-interval / tau) if tau else 0 for tau in (depression, facilitation))
    second = (1 + (1 - use) * f) * (1 - use * d)
    u = use / (1 - (1 - use) * f)
    steady = u / use * (1 - d) / (1 - (1 - u) * d)
    assert delivered[[0, 1, -1]] == pytest.approx([1, second, steady], rel=0.002, abs=1 / 400)


@BOTH
@pytest.mark.parametrize("rate_hz", [5, 50])
def test_depression_makes_a_poisson_trains_drive_saturate(rate_hz, backend):
    network = readout(dg.ShortTerm(use=0.4, depression_tau_ms=200), 256, rate_hz)
    v = start(network, backend, record=["v"]).step(21_000).v_mv["p"]
    expected = 0.5 * rate_hz / (1 + 0.4 * rate_hz * 0.2)
    assert np.mean(v[-1] - v[999]) / 20 == pytest.approx(expected, rel=0.015)


def clamped(rule, output_hz, input_hz, on_compartment=False):
    """Neurons whose rate does not depend on their weights, which start at 5 mV."""
    soma = dg.Soma(firing="poisson", threshold_mv=-70, rate_hz=output_hz)
    learning = {"weight_mv": 5, "plasticity": rule}
    parts = {"twig": dg.Compartment(**learning)} if on_compartment else {}
    target = {"target": "p.twig"} if on_compartment else {"target": "p", **learning}
    return dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=256, rate_hz=input_hz)},
        cells={"cell": dg.Cell(soma=soma, compartments=parts)},
        populations={"p": dg.Population(cell="cell", size=256)},
        connections=[dg.Connection(source="in", pattern="one_to_one", **target)],
    )


def weights(model):
    found = model.weights()
    return found.connections_mv[0] if found.connections_mv else found.compartments_mv["p"]["twig"]


@BOTH
@pytest.mark.parametrize("on_compartment", [False, True])
def test_hebb_grows_with_the_product_of_the_rates_and_saturates(on_compartment, backend):
    rule = dg.Plasticity(rule="hebb", eta=0.002, max_mv=9)
    model = start(clamped(rule, 40, np.tile([30, 0], 128), on_compartment), backend)
    model.step(20_000)
    assert weights(model)[::2].mean() - 5 == pytest.approx(0.002 * 2 * 30 * 20, rel=0.05)
    model.step(60_000)
    assert weights(model).tolist() == [9, 5] * 128


@BOTH
@pytest.mark.parametrize("on_compartment", [False, True])
@pytest.mark.parametrize(("output_hz", "eta"), [(10, 0.004), (40, 0.0002)])
def test_bcm_potentiates_below_the_target_and_depresses_above(
    output_hz, eta, on_compartment, backend
):
    rule = dg.Plasticity(rule="bcm", eta=eta, max_mv=12, activity_tau_ms=50, theta_tau_ms=2000)
    model = start(clamped(rule, output_hz, 50, on_compartment), backend)
    model.step(10_000)
    before = weights(model).mean()
    model.step(40_000)
    # Campbell's theorem gives c a variance of c / (2 x 50 ms x 20 Hz), and theta is E[c^2].
    c = output_hz / 20
    theta = c**2 + c / 2
    assert weights(model).mean() - before == pytest.approx(eta * 2000 * theta * (1 - c), rel=0.12)


def learn(k, backend, seed, neurons=4, compartments=False):
    """Each neuron's rates for K groups of 8 inputs, in the last of 10 minutes of showing them."""
    rng = np.random.default_rng(seed)
    order = rng.integers(k, size=3000) if seed % 2 else np.arange(3000) % k
    tick, line = np.nonzero(rng.random((600_000, 8), np.float32) < 0.04)
    shown = dg.Spikes.from_events({"in": 8 * k}, {"in": (tick, line + 8 * order[tick // 200])})
    if compartments:
        rule = dg.Plasticity(rule="bcm")
        parts = {f"c{i}": dg.Compartment(weight_mv=2, plasticity=rule) for i in range(k)}
        wiring = [
            {
                "target": f"p.c{i}",
                "pairs": [(8 * i + j, n) for j in range(8) for n in range(neurons)],
            }
            for i in range(k)
        ]
    else:
        rule, parts = dg.Plasticity(rule="bcm"), {}
        wiring = [{"target": "p", "pattern": "all", "weight_mv": 2, "plasticity": rule}]
    soma = dg.Soma(rest_mv=-65, tau_ms=20, threshold_mv=-55, firing="reset")
    network = dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(weight_bits=8),
        inputs={"in": dg.Input(size=8 * k)},
        cells={"cell": dg.Cell(soma=soma, compartments=parts)},
        populations={"p": dg.Population(cell="cell", size=neurons)},
        connections=[dg.Connection(source="in", **keys) for keys in wiring],
    )
    fired = start(network, backend, seed).step(600_000, shown).spikes.raster("p", 600_000)
    rates = fired.reshape(3000, 200, neurons).sum(axis=1)[-300:] * 5
    return np.array([rates[order[-300:] == i].mean(axis=0) for i in range(k)])


@BOTH
@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_default_bcm_becomes_selective_at_the_rate_that_theory_gives(k, backend):
    rates = learn(k, backend, seed=2 * k)
    assert selectivity(rates).min() >= 0.97 * (1 - 1 / k)
    assert rates.max(axis=0) == pytest.approx(20 * k, rel=0.2)


@BOTH
def test_the_weights_of_compartments_become_selective_too(backend):
    assert selectivity(learn(3, backend, 1, compartments=True)).min() >= 0.9 * 2 / 3


@pytest.mark.long
@pytest.mark.parametrize(("backend", "neurons"), [("fixed", 8), ("float", 1)])
@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_default_bcm_over_many_seeds(k, backend, neurons):
    worst = min(selectivity(learn(k, backend, seed, neurons)).min() for seed in range(50))
    assert worst >= 0.97 * (1 - 1 / k)
