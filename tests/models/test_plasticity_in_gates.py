"""Learning, short-term plasticity and noise in the Verilog, against the integer model."""

from dataclasses import replace

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.models.cir import LEVEL_10, Ou, soma_of
from examples import weight_bits

ARCHITECTURES = pytest.mark.parametrize("arch", ["unrolled", "core"])


def learners():
    """Each rule on a soma and on a compartment, and a synapse that facilitates and depresses."""
    rules = {
        "bcm": dg.Plasticity(rule="bcm", eta=0.05, theta_tau_ms=200),
        "hebb": dg.Plasticity(rule="hebb", eta=0.02),
    }
    soma = dg.Soma(threshold_mv=-55, firing="reset")
    fickle = dg.ShortTerm(use=0.2, depression_tau_ms=30, facilitation_tau_ms=80)
    return dg.Network(
        tick_ms=1,
        inputs={"lines": dg.Input(size=4, rate_hz=80)},
        cells={
            name: dg.Cell(
                soma=soma, compartments={"twig": dg.Compartment(weight_mv=2, plasticity=rule)}
            )
            for name, rule in rules.items()
        },
        populations={name: dg.Population(cell=name, size=2) for name in rules},
        connections=[
            dg.Connection(source="lines", **keys)
            for name, rule in rules.items()
            for keys in (
                {"target": name, "pattern": "all", "weight_mv": 2, "plasticity": rule},
                {"target": name, "fan_in": 2, "weight_mv": 1, "short_term": fickle},
                {"target": f"{name}.twig", "fan_in": 2},
            )
        ],
    )


def noisy():
    somas = {
        "cir": replace(
            soma_of(LEVEL_10, -37.3, 200),
            stimulus_mv=dg.Bell(peak=2, centre_ms=150, width_ms=40),
            jump_rate_hz=10,
            jump_mv=0.3,
        ),
        "ou": replace(
            soma_of(Ou(mean_mv=-60, tau_ms=20, sigma2=8), -59, 200),
            jump_rate_hz=dg.Periodic(amplitude=10, base=15, period_ms=90),
            jump_mv=1,
            jump_sizes="exponential",
        ),
    }
    return dg.Network(
        tick_ms=1,
        cells={name: dg.Cell(soma=soma) for name, soma in somas.items()},
        populations={name: dg.Population(cell=name, size=2) for name in somas},
    )


@ARCHITECTURES
def test_weights_that_change_agree_in_every_tick_under_cocotb(arch):
    network = learners()
    alone = dg.run(network, 600, seed=3, record="weights")
    for population, connection in (("bcm", 0), ("hebb", 3)):
        assert (alone.weights_mv(connection) != 2).mean() > 0.5
        assert (alone.compartment_weights_mv(population)["twig"] != 2).any()
    checked = dg.cosim(network, 600, seed=3, arch=arch, simulator="icarus")
    assert checked.passed, checked.mismatch
    assert checked.spikes > 20
    assert any("weight" in signal for signal in checked.signals)


@ARCHITECTURES
def test_noise_jumps_stimuli_and_poisson_firing_agree_under_cocotb(arch):
    checked = dg.cosim(noisy(), 300, seed=4, arch=arch, simulator="icarus")
    assert checked.passed, checked.mismatch
    assert checked.spikes > 20


@pytest.mark.long
@ARCHITECTURES
def test_default_bcm_learns_for_ten_minutes_on_the_rtl(arch):
    learner = weight_bits.network(4, 2, 8)
    rates = weight_bits.learn(learner, "rtl", 0, arch=arch)
    assert np.array_equal(rates, weight_bits.learn(learner, "fixed", 0))
    assert (1 - rates.mean(axis=0) / rates.max(axis=0) >= 0.9 * 3 / 4).all()
