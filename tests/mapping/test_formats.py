import numpy as np
import pytest

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.mapping.noise import JUMP_UNIT, jump_table
from dendrogate.mapping.numbers import decay
from dendrogate.mapping.waves import tabulate


def network(*weights, tick_ms=1, hardware=None, **soma):
    return dg.Network(
        tick_ms=tick_ms,
        hardware=dg.Hardware(**hardware or {}),
        inputs={"in": dg.Input(size=2)},
        cells={"c": dg.Cell(soma=dg.Soma(**{"threshold_mv": -55, "firing": "reset"} | soma))},
        populations={"out": dg.Population(cell="c", size=1)},
        connections=[
            dg.Connection(source="in", target="out", pattern="all", weight_mv=w) for w in weights
        ],
    )


@pytest.mark.parametrize(
    ("weights", "codes"),
    [([3, 0.25], [96, 8]), ([127, -128], [127, -128]), ([128, -128], [64, -64]), ([0, 0], [0, 0])],
)
def test_the_weight_step_is_the_finest_power_of_two(weights, codes):
    mapped = map_network(network(weights))
    assert (mapped.weight_bits, mapped.weights[0].tolist()) == (8, codes)


def test_weights_widen_by_default_and_are_refused_when_they_would_vanish():
    mapped = map_network(network(10, 0.01))
    assert mapped.weights[1][0] * mapped.weight_step_mv(1) == pytest.approx(0.01, rel=0.05)
    with pytest.raises(dg.InputError, match=r"connections\[1\].*round to 0.*raise weight_bits"):
        map_network(network(10, 0.01, hardware={"weight_bits": 8}))


@pytest.mark.parametrize("tick_ms", [1, 0.1, 0.01])
@pytest.mark.parametrize("tau_ms", [0.5, 20, 1000])
def test_a_decay_follows_the_exponential(tick_ms, tau_ms):
    ticks = int(3 * tau_ms / tick_ms) + 1
    result = dg.run(network(tick_ms=tick_ms, tau_ms=tau_ms, initial_mv=-57), ticks, record="v")
    exact = -65 + 8 * np.exp(-np.arange(1, ticks + 1) * tick_ms / tau_ms)
    assert np.abs(result.v_mv["out"][:, 0] - exact).max() < 8 / 256


def test_decay_factors_are_within_their_stated_error():
    tau_ms = np.geomspace(0.01, 1e6, 2000)
    assert decay(tau_ms, 1).value == pytest.approx(-np.expm1(-1 / tau_ms), rel=3e-4)


def test_the_range_holds_the_strongest_inhibition():
    inhibited = network([-100, -100], tau_ms=100)
    result = dg.run(inhibited, 2000, inputs={"in": np.ones((2000, 2))}, record="v")
    assert result.saturations == 0
    assert result.v_mv["out"][-1, 0] == pytest.approx(-65 - 200 / -np.expm1(-0.01), rel=1e-3)


def test_a_narrow_membrane_saturates_and_says_so():
    narrow = network([-10, -10], tau_ms=np.inf, hardware={"v_bits": 12})
    assert dg.check(narrow).facts["populations"]["out"]["can_saturate"]
    result = dg.run(narrow, 100, inputs={"in": np.ones((100, 2))}, record="v")
    assert result.saturations > 0
    assert np.all(np.diff(result.v_mv["out"][:, 0]) <= 0)


def test_a_threshold_between_two_codes_is_not_crossed_early():
    for threshold_mv, spikes in ((-55.0, 1), (-55 + 1e-8, 0)):
        close = network(5, threshold_mv=threshold_mv, tau_ms=np.inf)
        assert dg.run(close, 3, inputs={"in": [[1, 1]]}).spike_count == spikes


def test_jump_sizes_have_the_moments_of_the_exponential_law():
    sizes = jump_table() / JUMP_UNIT
    assert (sizes.mean(), np.mean(sizes**2)) == pytest.approx((1, 2), rel=0.003)


@pytest.mark.parametrize("tick_ms", [1, 0.1])
@pytest.mark.parametrize(
    "waveform",
    [
        dg.Bell(peak=2, centre_ms=3000, width_ms=40, base=-1),
        dg.Bell(peak=-2, centre_ms=500, width_ms=900),
        dg.Periodic(amplitude=1, period_ms=7.3, phase_deg=30),
        dg.Periodic(amplitude=1, period_ms=2345.6),
        dg.Table(times_ms=[100, 1003, 1003, 4000], values=[0, 1, -1, 0.5]),
        dg.Table(times_ms=[0, 30, 30, 101], values=[0, 1, -1, 0], repeat=True),
        dg.Array(values=[1, -1, 0.5], step_ms=333),
        dg.Array(values=[[1, 0], [0, 2]], step_ms=3, repeat=True),
    ],
)
def test_a_table_follows_its_waveform(waveform, tick_ms):
    ticks = np.arange(int(6000 / tick_ms))
    wave = tabulate(waveform, tick_ms, lambda value: np.rint(value * 2**20).astype(int))
    exact = waveform((ticks + 0.5) * tick_ms).reshape(len(ticks), -1)
    error = np.abs(wave.codes[wave.rows(ticks)] / 2**20 - exact).max()
    assert error <= np.ptp(waveform.bounds) / 250
