"""The tick, on both models. Every expected value is worked out from the tick's definition."""

import math

import numpy as np
import pytest

import dendrogate as dg
from dendrogate import Compartment, Connection, Plasticity

HALVING_MS = 1 / math.log(2)


@pytest.fixture(params=["fixed", "float"])
def backend(request):
    return request.param


def neuron(*connections, lines=4, compartments=None, tick_ms=1, pulse_ms=None, bits=None, **soma):
    """One neuron "n" that by default adds up its drive for ever, and an input "in"."""
    soma = {"rest_mv": 0, "tau_ms": math.inf, "firing": "none"} | soma
    return dg.Network(
        tick_ms=tick_ms,
        hardware=bits or dg.Hardware(),
        inputs={"in": dg.Input(size=lines, pulse_ms=pulse_ms)},
        cells={"c": dg.Cell(soma=dg.Soma(**soma), compartments=compartments or {})},
        populations={"n": dg.Population(cell="c", size=1)},
        connections=connections,
    )


def onto(target, *lines, source="in", **keys):
    return Connection(source=source, target=target, pairs=[[i, 0] for i in lines], **keys)


def run(network, backend, ticks, high=()):
    """``high`` lists the high lines of each tick."""
    raster = np.zeros((len(high), network.sizes["in"]), bool)
    for tick, lines in enumerate(high):
        raster[tick, list(lines)] = True
    return dg.run(network, ticks, inputs={"in": raster}, backend=backend, record="v,weights")


def v_of(result):
    return result.v_mv["n"][:, 0].tolist()


def drives(network, backend, high):
    return np.diff(v_of(run(network, backend, len(high), high)), prepend=0).tolist()


def test_an_input_is_seen_at_once_and_a_delay_adds_to_that(backend):
    network = neuron(onto("n", 0, 1, 1, weight_mv=[1, 2, 4], delay_ticks=[0, 2, 3]))
    assert drives(network, backend, [[0, 1], [], [], [], [0]]) == [1, 0, 2, 4, 1]


@pytest.mark.parametrize("delay", [0, 3])
def test_a_neuron_is_seen_one_tick_later(backend, delay):
    network = neuron(
        onto("n", 0, weight_mv=4),
        onto("n", 0, source="n", weight_mv=4, delay_ticks=delay),
        firing="reset",
        threshold_mv=4,
    )
    assert run(network, backend, 9, [[0]]).spikes.tick.tolist() == list(range(0, 9, delay + 1))


def test_a_pair_listed_twice_is_two_synapses(backend):
    tree = {"a": Compartment(threshold=2, weight_mv=8)}
    network = neuron(onto("n", 0, 0, weight_mv=1), onto("n.a", 0, 0), compartments=tree)
    assert drives(network, backend, [[0]]) == [10]


def test_a_pulse_holds_a_line_high_from_each_event(backend):
    network = neuron(onto("n", 0, weight_mv=1), pulse_ms=3)
    assert drives(network, backend, [[0], [0], [], [], [], [0]]) == [1, 1, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("inhibition", "expected"), [("veto", [0, 3, 0, 0, 0]), ("subtract", [0, 3, 0, 3, 0])]
)
def test_inhibition(backend, inhibition, expected):
    tree = {"a": Compartment(threshold=2, weight_mv=3, inhibition=inhibition)}
    network = neuron(onto("n.a", 0, 1, 2), onto("n.a", 3, kind="inhibit"), compartments=tree)
    assert drives(network, backend, [[0], [0, 1], [0, 1, 3], [0, 1, 2, 3], [3]]) == expected


def test_a_distal_weight_needs_everything_between_it_and_the_soma(backend):
    tree = {
        "near": Compartment(weight_mv=1),
        "middle": Compartment(parent="near", weight_mv=2),
        "far": Compartment(parent="middle", weight_mv=4),
    }
    network = neuron(*(onto(f"n.{name}", i) for i, name in enumerate(tree)), compartments=tree)
    assert drives(network, backend, [[0], [0, 1], [0, 2], [1, 2], [0, 1, 2]]) == [1, 3, 1, 0, 7]


def test_dec_children_lower_the_threshold_but_never_below_one(backend):
    tree = {"a": Compartment(threshold=2, weight_mv=1)}
    tree |= {f"d{i}": Compartment(parent="a", effect="dec") for i in (1, 2, 3)}
    wires = [onto("n.a", 0), *(onto(f"n.d{i}", i) for i in (1, 2, 3))]
    network = neuron(*wires, compartments=tree)
    assert drives(network, backend, [[0], [0, 1], [1], [1, 2, 3], [0, 1, 2, 3]]) == [0, 1, 0, 0, 1]


def test_an_excite_child_counts_in_each_of_its_parents(backend):
    tree = {
        "a": Compartment(threshold=2, weight_mv=1),
        "b": Compartment(weight_mv=2),
        "tip": Compartment(parent=["a", "b"], effect="excite"),
    }
    network = neuron(onto("n.a", 0), onto("n.tip", 1), compartments=tree)
    assert drives(network, backend, [[0], [1], [0, 1]]) == [0, 2, 3]


def test_a_compartment_counts_hundreds_of_synapses(backend):
    tree = {"a": Compartment(threshold=290, weight_mv=1)}
    network = neuron(onto("n.a", *range(300)), lines=300, compartments=tree)
    assert drives(network, backend, [range(289), range(290), range(300), range(34)]) == [0, 1, 1, 0]


def test_the_membrane_decays_to_rest_plus_bias_before_the_drive_is_added(backend):
    network = neuron(onto("n", 0, weight_mv=1), tau_ms=HALVING_MS, rest_mv=-64, bias_mv=8)
    assert v_of(run(network, backend, 3, [[], [0]])) == pytest.approx([-60, -57, -56.5])


def test_the_floor_holds_and_is_no_saturation(backend):
    result = run(neuron(onto("n", 0, weight_mv=-4), floor_mv=-5), backend, 3, [[0]] * 3)
    assert (v_of(result), result.saturations) == ([-4, -5, -5], 0)


def test_the_synaptic_current_goes_on_while_the_neuron_is_refractory(backend):
    network = neuron(
        onto("n", 0, weight_mv=8),
        synapse_tau_ms=HALVING_MS,
        firing="reset",
        threshold_mv=8,
        refractory_ms=2,
    )
    # The current is 8, 12, 6, 3, 1.5.
    assert v_of(run(network, backend, 5, [[0], [0]])) == pytest.approx([0, 0, 0, 3, 4.5])


def test_a_pulse_cuts_the_input_off_until_the_tick_after_its_release(backend):
    network = neuron(
        onto("n", 0, weight_mv=16),
        firing="pulse",
        threshold_mv=10,
        release_mv=3,
        fall_tau_ms=HALVING_MS,
    )
    result = run(network, backend, 5, [[0]] * 5)
    assert v_of(result) == pytest.approx([16, 8, 4, 2, 18])
    assert result.spikes.tick.tolist() == [0, 1, 2, 4]


def test_a_refractory_time_of_three_ticks_is_three_ticks_all_through_a_run(backend):
    network = neuron(tick_ms=0.1, drive_mv=1, firing="reset", threshold_mv=1, refractory_ms=0.3)
    assert run(network, backend, 50_000).spikes.tick.tolist() == list(range(0, 50_000, 4))


def test_a_subtractive_reset_keeps_the_remainder(backend):
    network = neuron(drive_mv=5, firing="reset", reset="subtract", threshold_mv=2)
    result = run(network, backend, 3)
    assert (v_of(result), len(result.spikes)) == ([3, 6, 9], 3)


def test_a_negative_voltage_is_below_a_positive_threshold(backend):
    result = run(neuron(initial_mv=-1, firing="reset", threshold_mv=5), backend, 2)
    assert (v_of(result), len(result.spikes)) == ([-1, -1], 0)


@pytest.mark.parametrize("steps", [127, -128])
def test_two_extreme_weights_add_up(backend, steps):
    network = neuron(onto("n", 0, 1, weight_mv=steps / 8), bits=dg.Hardware(weight_bits=8))
    assert drives(network, backend, [[0, 1]]) == [2 * steps / 8]


def test_poisson_firing_has_its_rate_and_leaves_the_voltage_alone(backend):
    network = neuron(onto("n", 0, weight_mv=2), firing="poisson", threshold_mv=2, rate_hz=200)
    result = run(network, backend, 21_000, [[]] * 1000 + [[0]])
    assert result.spikes.tick[0] >= 1000 and v_of(result)[-1] == 2
    assert len(result.spikes) == pytest.approx(4000, abs=4 * math.sqrt(20_000 * 0.2 * 0.8))


def test_a_stimulus_is_read_at_the_middle_of_the_tick(backend):
    ramp = dg.Table(times_ms=[0, 4], values=[0, 16])
    result = run(neuron(tau_ms=HALVING_MS, stimulus_mv=ramp), backend, 3)
    assert v_of(result) == pytest.approx([2 / 2, (1 + 6) / 2, (3.5 + 10) / 2])


def test_short_term_depression_and_facilitation(backend):
    short = dg.ShortTerm(use=0.5, depression_tau_ms=HALVING_MS, facilitation_tau_ms=HALVING_MS)
    network = neuron(onto("n", 0, weight_mv=8, short_term=short))
    # After the first spike u = 0.75 and x = 0.5; one tick later, 0.625 and 0.75.
    assert drives(network, backend, [[0], [0]]) == pytest.approx([8, 8 * 0.625 * 0.75 / 0.5])


@pytest.mark.parametrize("place", ["synapse", "compartment"])
@pytest.mark.parametrize(("rule", "change"), [("hebb", 2), ("bcm", 2 * (2 - 0.5))])
def test_a_spike_delivers_the_old_weight_and_then_learns(backend, place, rule, change):
    slide = {"theta_tau_ms": HALVING_MS} if rule == "bcm" else {}
    learns = Plasticity(rule=rule, eta=1, target_hz=250, activity_tau_ms=HALVING_MS, **slide)
    learned = {"weight_mv": 1, "plasticity": learns}
    network = neuron(
        onto("n", 0, weight_mv=8),
        onto("n", 1, **learned) if place == "synapse" else onto("n.a", 1),
        compartments={"a": Compartment(**learned)} if place == "compartment" else {},
        firing="reset",
        threshold_mv=8,
    )
    # Theta halves in tick 0. The spike of tick 1 makes c = 4 / 2, and is used in tick 2.
    result = run(network, backend, 3, [[], [0, 1], [1]])
    final = result.weights_mv(1) if place == "synapse" else result.compartment_weights_mv("n")["a"]
    assert v_of(result) == [0, 0, 1]
    assert final.tolist() == pytest.approx([1 + change])


def test_a_compartment_learns_only_while_it_reaches_the_soma_and_stops_at_its_bound(backend):
    learns = Plasticity(rule="hebb", eta=0.5, max_mv=3, target_hz=250)
    tree = {
        "near": Compartment(),
        "far": Compartment(parent="near", weight_mv=1, plasticity=learns),
    }
    wires = onto("n.near", 0), onto("n.far", 1)
    network = neuron(*wires, compartments=tree, drive_mv=4, firing="reset", threshold_mv=4)
    for high, expected in (([1], 1), ([0, 1], 3)):
        result = run(network, backend, 50, [high] * 50)
        assert result.compartment_weights_mv("n")["far"].tolist() == [expected]


@pytest.mark.parametrize("start_mv", [-1e-3, 1e-3])
def test_an_integer_voltage_does_reach_rest(start_mv):
    v = v_of(run(neuron(tau_ms=20, initial_mv=start_mv, threshold_mv=10), "fixed", 400))
    assert v[0] != 0 and v[-1] == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_an_integer_voltage_stops_at_the_end_of_its_range_and_this_is_counted(sign, caplog):
    network = neuron(onto("n", 0, weight_mv=sign), bits=dg.Hardware(weight_bits=4, v_bits=10))
    result = run(network, "fixed", 1000, [[0]] * 1000)
    v = sign * np.array(v_of(result))
    assert (np.diff(v) >= 0).all()
    assert result.saturations == np.sum(v < np.arange(1, 1001)) > 0
    assert "saturations" in caplog.text
