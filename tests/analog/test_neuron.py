from dataclasses import replace

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.analog.agreement import Agreement, calibrated_bench, match
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.neuron import describe
from dendrogate.analog.pdk import Conditions
from dendrogate.analog.stimulus import plan_neuron
from dendrogate.mapping import map_network
from dendrogate.sim import mixed

SIZES = RegisterSizes(7)


def network(soma, compartments=(), connections=(), size=1):
    return dg.Network(
        tick_ms=1,
        inputs={"noise": dg.Input(size=6, rate_hz=300)},
        cells={
            "cell": dg.Cell(soma=dg.Soma(threshold_mv=-55, **soma), compartments=dict(compartments))
        },
        populations={"a b": dg.Population(cell="cell", size=size)},
        connections=list(connections),
    )


def direct(*weights_mv, **options):
    pairs = [[k, 0] for k in range(len(weights_mv))]
    return dg.Connection(
        source="noise", target="a b", pairs=pairs, weight_mv=list(weights_mv), **options
    )


def dendritic(**soma):
    compartments = {
        "trunk": dg.Compartment(weight_mv=2.75),
        "branch": dg.Compartment(parent="trunk", weight_mv=1.5),
        "tip": dg.Compartment(parent="branch", weight_mv=3.25),
    }
    wires = [
        dg.Connection(source="noise", target=f"a b.{name}", pairs=[[2 * k, 0], [2 * k + 1, 0]])
        for k, name in enumerate(compartments)
    ]
    return network(soma, compartments, [*wires, direct(-1.25, delay_ticks=2)])


def compared(pdk, net, ticks, seed=0):
    plan = plan_neuron(map_network(net), None, None, ticks, seed)
    digital = mixed.record(plan, "icarus")
    bench = calibrated_bench(pdk, SIZES, plan.neuron, plan.calibration)
    assert not np.array_equal(plan.calibration.v_mv, digital.v_mv)
    return plan, Agreement(bench, digital, bench.replay(digital.lines, digital.background))


def test_pulses_are_paired_one_to_one_and_closest_first():
    delays = match(np.array([10, 12, 30, 50]), np.array([12, 13, 29, 40]))
    assert sorted(delays) == [-1, 0, 3]


def test_a_dendritic_neuron_follows_the_rtl_and_its_deck_runs_alone(pdk, plain_ngspice, tmp_path):
    _, run = compared(pdk, dendritic(bias_mv=2), 160)
    found = run.summary()
    assert found["digital_pulses"] >= 20
    assert abs(found["count_error"]) <= 0.05
    assert found["median_v_error_mv"] < 0.05

    netlist = run.bench.netlist(run.digital.lines[:12], run.digital.background[:12])
    assert "* line2 is compartment 'trunk'" in netlist
    (deck := tmp_path / "neuron.cir").write_text(netlist)
    time_s, membrane_v, _ = plain_ngspice(deck).T
    at_ends = np.interp(np.arange(1, 13) * run.bench.scales.tick_s, time_s, membrane_v)
    assert run.bench.to_mv(at_ends) == pytest.approx(run.digital.v_mv[:12], abs=0.15)


@pytest.mark.parametrize("refractory_ms", [0, 3])
def test_a_resetting_neuron_fires_when_its_weights_just_reach_the_threshold(pdk, refractory_ms):
    soma = {"firing": "reset", "tau_ms": np.inf, "refractory_ms": refractory_ms, "reset_mv": -62.5}
    _, run = compared(pdk, network(soma, connections=[direct(2.5, 2.5)]), 60)
    assert run.digital.high.sum() >= 5
    assert np.array_equal(run.analog.high, run.digital.high)


def test_in_a_closed_loop_the_transistors_pulses_reach_the_rtl(pdk):
    # Neuron 0 excites neuron 1, which inhibits it in turn.
    ring = dg.Connection(source="a b", target="a b", pairs=[[0, 1], [1, 0]], weight_mv=[11, -4])
    net = network({"firing": "reset", "tau_ms": np.inf}, connections=[direct(5), ring], size=2)
    plan = plan_neuron(map_network(net), "a b[0]", None, 60, 0)
    digital = mixed.record(plan, "icarus")
    bench = calibrated_bench(pdk, SIZES, plan.neuron, plan.calibration)
    run = mixed.close_loop(plan, bench, digital, "icarus")
    assert digital.lines[:, 1].sum() >= 4
    assert np.array_equal(run.analog.high, digital.high)
    assert np.abs(run.v_error_mv).max() < 0.3

    # A soma that cannot fire wakes no partner, so it is never inhibited; in a replay it would be.
    deaf = replace(bench, scales=replace(bench.scales, margin_mv=-1e3))
    silent = mixed.close_loop(replace(plan, ticks=20), deaf, digital, "icarus").analog
    assert digital.lines[:20, 1].any() and not silent.high.any()
    assert np.diff(silent.v_mv).min() > -1


@pytest.mark.long
@pytest.mark.parametrize("corner", ["typical", "ff", "ss", "fs", "sf"])
@pytest.mark.parametrize(
    "soma", [{}, {"firing": "reset", "refractory_ms": 2}], ids=["pulse", "reset"]
)
def test_counts_agree_at_every_corner(pdk, soma, corner):
    plan, run = compared(pdk, dendritic(**soma), None, seed=5)
    bench = replace(run.bench, conditions=Conditions(corner))
    assert abs(mixed.close_loop(plan, bench, run.digital, "icarus").count_error) <= 0.05


@pytest.mark.parametrize(
    ("soma", "said"),
    [
        ({"firing": "reset", "reset": "subtract"}, 'has reset = "subtract"'),
        ({"synapse_tau_ms": 5}, "has synapse_tau_ms"),
    ],
)
def test_what_the_circuit_lacks_is_refused(soma, said):
    with pytest.raises(dg.InputError, match=said):
        describe(map_network(network(soma, connections=[direct(2)])), "a b", 0)


CIR = {"noise": "cir", "sigma2": 1, "floor_mv": -70, "bias_mv": 9}
BELL = dg.Bell(peak=3, centre_ms=30, width_ms=20)
NOISY = {
    "ou": {"noise": "ou", "sigma2": 20, "bias_mv": 6, "firing": "reset", "refractory_ms": 2},
    "jumps": CIR | {"jump_rate_hz": 10, "jump_mv": 2, "jump_sizes": "exponential"},
    "poisson": CIR | {"firing": "poisson", "rate_hz": 400, "stimulus_mv": BELL},
}


@pytest.mark.parametrize("soma", NOISY.values(), ids=NOISY)
def test_the_background_explains_every_step_of_a_noisy_membrane(soma):
    plan = plan_neuron(map_network(network(soma, size=3)), "a b[2]", None, 3000, 4)
    trace, neuron = plan.calibration, plan.neuron
    v_mv = trace.v_mv - neuron.rest_mv
    steps_mv = v_mv[1:] - v_mv[:-1] * neuron.kept - neuron.constant_mv
    free = np.convolve(trace.high, np.ones(3))[1:3000] == 0
    assert free.sum() > 300 and steps_mv[free].std() > 0.3
    assert trace.background.added_mv[1:][free] == pytest.approx(steps_mv[free], abs=0.02)
    if neuron.firing == "poisson":
        assert np.array_equal(trace.high, trace.background.may_fire & (trace.v_mv >= -55))


@pytest.mark.parametrize(
    "net",
    [network(NOISY["poisson"]), network({"floor_mv": -66}, connections=[direct(9, -6)])],
    ids=["poisson", "floor"],
)
def test_noise_poisson_draws_and_a_floor_reach_the_transistor_soma(pdk, net):
    _, run = compared(pdk, net, 60)
    assert run.digital.high.sum() >= 3
    assert np.array_equal(run.analog.high, run.digital.high)
    assert np.abs(run.v_error_mv).max() < 0.3


def test_a_silent_neuron_is_refused():
    with pytest.raises(dg.InputError, match=r"a b\[0\] does not fire in 200 ticks"):
        plan_neuron(map_network(network({}, connections=[direct(0.1)])), None, None, 200, 0)
