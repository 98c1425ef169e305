"""Small inputs that break tools of this kind, each with its right result.

The ticks here run in the Verilog as well as in the integer model. The other pitfalls are beside
their topics: Poisson rates in network/test_file.py and mapping/test_fidelity.py, failing
co-simulations in sim/test_cosim.py, SPICE runs in analog/test_ngspice.py, somas in
formats/test_swc.py, ABF channels in formats/test_recordings.py, and weights written over the pins
in fpga/test_host.py.
"""

import math
from pathlib import Path

import numpy as np
import pytest

import dendrogate as dg

TICKS = 400
SUMS = {"rest_mv": 0, "tau_ms": math.inf}
RESETS = SUMS | {"firing": "reset"}
SOMAS = {
    "refractory": dg.Soma(**RESETS, threshold_mv=1, drive_mv=1, refractory_ms=0.3),
    "subtracts": dg.Soma(**RESETS, threshold_mv=2, drive_mv=5, reset="subtract"),
    "adds": dg.Soma(**SUMS, firing="none"),
    "decays": dg.Soma(rest_mv=0, tau_ms=2, initial_mv=-1, threshold_mv=5, firing="reset"),
    "below": dg.Soma(**RESETS, initial_mv=-1, threshold_mv=5),
    "gated": dg.Soma(**RESETS, threshold_mv=1),
    "relay": dg.Soma(**RESETS, threshold_mv=1),
    "never": dg.Soma(**SUMS, firing="poisson", threshold_mv=-1, rate_hz=0),
}
TIPS = ("a", "b", "c")
DEC_TREE = {"trunk": dg.Compartment(threshold=1, weight_mv=1)} | {
    tip: dg.Compartment(parent="trunk", effect="dec") for tip in TIPS
}


def onto(target, *lines, source="lines", **keys):
    return dg.Connection(source=source, target=target, pairs=[[i, 0] for i in lines], **keys)


NETWORK = dg.Network(
    tick_ms=0.1,
    hardware=dg.Hardware(weight_bits=8),
    inputs={"lines": dg.Input(size=5), "silent": dg.Input(size=1, rate_hz=0)},
    cells={
        name: dg.Cell(soma=soma, compartments=DEC_TREE if name == "gated" else {})
        for name, soma in SOMAS.items()
    },
    populations={name: dg.Population(cell=name, size=1) for name in SOMAS},
    connections=[
        onto("adds", 0, 0, 1, 1, weight_mv=[127, 127, -128, -128]),
        *(onto(f"gated.{tip}", 2) for tip in TIPS),
        onto("gated.trunk", 3),
        onto("relay", 4, weight_mv=1),
        onto("relay", 0, source="silent", weight_mv=1),
    ],
)
EVENTS = [(0, 4), (5, 0), (6, 1), (7, 1), (10, 2), (20, 2), (20, 3), (TICKS - 1, 4)]
BACKENDS = {
    "fixed": {},
    "icarus": {"backend": "rtl", "simulator": "icarus", "arch": "unrolled"},
    "verilator": {"backend": "rtl", "simulator": "verilator", "arch": "unrolled"},
    "core": {"backend": "rtl", "simulator": "icarus", "arch": "core"},
}


def run(**options):
    inputs = dg.Spikes.from_events(NETWORK.driven_inputs, {"lines": np.transpose(EVENTS)})
    return dg.run(NETWORK, TICKS, inputs=inputs, record="v", **options)


@pytest.fixture(scope="module", params=BACKENDS)
def result(request):
    return run(**BACKENDS[request.param])


def fired(result, name):
    return result.spikes.of(name)[0].tolist()


def v_mv(result, name):
    return result.v_mv[name][:, 0]


def test_a_refractory_time_of_three_ticks_is_three_ticks_early_and_late(result):
    assert fired(result, "refractory") == list(range(0, TICKS, 4))


def test_a_subtractive_reset_fires_once_a_tick_and_keeps_the_remainder(result):
    assert fired(result, "subtracts") == list(range(TICKS))
    assert v_mv(result, "subtracts").tolist() == list(range(3, 3 * TICKS + 1, 3))


def test_two_extreme_weights_never_wrap(result):
    assert v_mv(result, "adds")[4:8].tolist() == [0, 254, -2, -258]
    assert result.saturations == 0


def test_a_voltage_one_step_below_rest_reaches_it_in_the_same_bits(result):
    v = v_mv(result, "decays")
    steps = np.diff(v)
    assert v[-1] == 0
    assert steps.min() >= 0
    assert v[v < 0][-1] == -steps[steps > 0].min()
    assert np.array_equal(v, v_mv(run(), "decays"))


def test_a_negative_voltage_does_not_cross_a_positive_threshold(result):
    assert set(v_mv(result, "below")) == {-1}
    assert fired(result, "below") == []


def test_dec_children_alone_do_not_fire_a_threshold_of_one(result):
    assert fired(result, "gated") == [20]


def test_spikes_in_the_first_and_last_tick_arrive_and_a_rate_of_zero_never_fires(result):
    assert fired(result, "relay") == [0, TICKS - 1]
    assert fired(result, "never") == []


@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_all_zero_input_leaves_no_unknown_bits_under_icarus(arch):
    quiet = dg.Spikes.none(NETWORK.driven_inputs)
    checked = dg.cosim(NETWORK, 10, inputs=quiet, simulator="icarus", arch=arch)
    assert (checked.mismatch, checked.ticks) == (None, 10)


@pytest.mark.parametrize("backend", ["fixed", "float"])
@pytest.mark.parametrize("tick_ms", [1, 0.1, 0.01])
def test_a_cir_membrane_has_the_same_variance_at_any_tick(tick_ms, backend):
    soma = dg.Soma(rest_mv=10, floor_mv=0, tau_ms=10, noise="cir", sigma2=2, firing="none")
    network = dg.Network(
        tick_ms=tick_ms,
        cells={"cell": dg.Cell(soma=soma)},
        populations={"all": dg.Population(cell="cell", size=round(3000 * tick_ms**0.4))},
    )
    v = dg.run(network, round(150 / tick_ms), backend=backend, record="v").v_mv["all"]
    assert v[len(v) // 5 :].var() == pytest.approx(10, rel=0.07)


@pytest.mark.parametrize(
    ("ticks", "error"),
    [(40_000, 0.15), pytest.param(6_000_000, 0.01, marks=pytest.mark.long)],
)
def test_a_very_low_poisson_rate_is_realised(ticks, error):
    soma = dg.Soma(**SUMS, firing="poisson", threshold_mv=-1, rate_hz=0.01)
    network = dg.Network(
        tick_ms=0.1,
        cells={"cell": dg.Cell(soma=soma)},
        populations={"all": dg.Population(cell="cell", size=10_000)},
    )
    rate_hz = dg.run(network, ticks).rates_hz("all").mean()
    assert rate_hz == pytest.approx(0.01, rel=error)


def test_gaps_in_a_trace_stay_local_and_a_constant_one_is_flagged(cli):
    Path("f.csv").write_text("gaps,flat\nnan,2\n0,2\n1,2\n0.9,2\nnan,2\n0.73,2\n")
    answer = cli("analyze", "calcium", "f.csv", "--rate-hz", 10, "--json").json
    spikes, denoised = np.load(answer["spikes"]), np.load(answer["denoised"])
    assert np.flatnonzero(spikes[:, 0] > 0.1).tolist() == [2]
    assert denoised[3, 0] > denoised[4, 0] > denoised[5, 0] > denoised[1, 0]
    assert answer["flagged"]["1"] == "constant"
    assert not spikes[:, 1].any()
