from dataclasses import replace

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.analog.chips import Chip, plan_chips
from dendrogate.analog.circuits.block import Size
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.mismatch import CurveModel, curve_model, monte_carlo
from dendrogate.analog.pdk import Conditions
from dendrogate.analog.transfer import RegisterBench
from dendrogate.analog.weights import count_unheld
from dendrogate.executor import Executor
from dendrogate.mapping import map_network
from examples import analog_chips

RAMP = np.arange(64.0)


def curves(gain=1.0, own=0.0, shared=0.0):
    return CurveModel(gain * RAMP, own * RAMP[None], shared * RAMP[None], 0.0)


def static(weights_mv):
    network = analog_chips.network()
    connection = dg.Connection(source="afferents", target="layer", fan_in=4, weight_mv=weights_mv)
    return map_network(replace(network, connections=[connection]))


def test_sampled_curves_have_the_spread_of_full_spice_samples(pdk):
    sizes = RegisterSizes(4, unit=Size(0.3, 3), mirror=Size(2, 1))
    model = curve_model(pdk, sizes, Conditions())
    spice = (
        monte_carlo(pdk, sizes, 300, seed=1).currents_a / RegisterBench(pdk, sizes).transfer().lsb_a
    )
    drawn = np.array([next(Chip(model, 0, n).curves(0, 1))[1][0] for n in range(2000)])
    assert drawn.mean(axis=0) == pytest.approx(spice.mean(axis=0), abs=0.05)
    assert drawn[:, 1:].std(axis=0) == pytest.approx(spice[:, 1:].std(axis=0), rel=0.15)
    assert 0 < model.error_lsb < 0.05


def test_every_weight_has_its_own_curve_and_a_chip_shares_its_bias():
    mapped = static(2.0)
    assert len(set(Chip(curves(own=0.1), 0, 0).transfer(mapped)[0])) == 64
    gains = [set(Chip(curves(shared=0.1), 0, n).transfer(mapped)[0]) for n in range(2)]
    assert [len(gain) for gain in gains] == [1, 1] and gains[0] != gains[1]


def test_calibration_picks_the_nearest_current_and_signs_are_kept():
    mapped = static([-8.0, -2.5, 0, 5.125] * 16)
    assert mapped.weights[0][:4].tolist() == [-64, -20, 0, 41]
    assert count_unheld(mapped) == 16
    chip = Chip(curves(gain=1.25), 0, 0)
    assert chip.transfer(mapped)[0][:4].tolist() == [-63 * 1.25, -25, 0, 51.25]
    assert chip.transfer(mapped, calibrated=True)[0][:4].tolist() == [-63.75, -20, 0, 41.25]


def test_ideal_chips_are_the_digital_network():
    plan = plan_chips(map_network(analog_chips.network()), None, 20_000, 0)
    for spread in plan.run(curves(), 2, Executor(1)).spreads.values():
        assert spread.digital.sum() > 1000
        assert not spread.errors.any()


def test_a_gain_error_acts_as_larger_weights_do():
    study = plan_chips(static(2.0), None, 5000, 0).run(curves(gain=1.25), 2, Executor(1))
    stronger = dg.run(static(2.5).network, 5000).spikes.counts("layer")
    assert np.abs(study.uncalibrated.chips[0] - stronger).sum() <= 0.002 * stronger.sum()
    assert study.learning is None


def test_calibration_and_learning_win_back_most_of_the_error(tmp_path):
    study = analog_chips.main(tmp_path, chips=4).chips
    assert study.uncalibrated.errors.mean() > 0.03
    assert study.calibrated.errors.mean() < study.uncalibrated.errors.mean() / 2
    assert study.absorbed > 0.5
    assert np.load(tmp_path / "chips.npz")["learning.chips"].shape == (4, 16)


def test_a_silent_network_is_refused():
    with pytest.raises(dg.InputError, match="no neuron fires in 100 ticks"):
        plan_chips(static(0.01), None, 100, 0)
