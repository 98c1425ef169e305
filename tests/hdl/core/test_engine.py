"""The core's Verilog against the integer model, and its clocks against the architecture's."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth import Module, Mux, Signal
from amaranth.lib import memory

import dendrogate as dg
from dendrogate.hdl.chip import CHIPS
from dendrogate.hdl.core import design_for, design_on
from dendrogate.hdl.core.memories import Memories
from dendrogate.hdl.verilog import to_verilog
from dendrogate.sim.designs import ENGINE_TOP
from tests.hdl.core.networks import BCM, agree, layer, mapped, random_spikes, tree, whole_tick

UP5K, ECP5 = CHIPS["up5k"], CHIPS["lfe5u-25f"]


def shaped(network, lanes, somas=1, sparse_lanes=1, **profile):
    design = design_for(mapped(network, lanes=lanes, somas=somas, sparse_lanes=sparse_lanes))
    return replace(design, profile=replace(design.profile, **profile))


class Spoiling(memory.Memory):
    """Gives wrong bits for a row that is read as it is written, as a block RAM may."""

    def read_port(self, **options):
        self.real = super().read_port(**options)
        self.spoilt = Signal(self.shape)
        return SimpleNamespace(addr=self.real.addr, data=self.spoilt)

    def elaborate(self, platform):
        m = Module()
        m.submodules.rows = super().elaborate(platform)
        (write,), read = self.write_ports, self.real
        clash = write.en & (write.addr == read.addr)
        m.d.comb += self.spoilt.eq(Mux(clash, ~Signal.cast(read.data), read.data))
        return m


def spoilt(design):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("ram", "queue"):
            patch.setattr(f"dendrogate.hdl.core.{module}.memory", SimpleNamespace(Memory=Spoiling))
        return to_verilog(design.engine(), ENGINE_TOP)


@pytest.mark.parametrize(
    ("widths", "profile"),
    [
        ((2, 1, 2), {"family": "ice40", "weights_in_spram": 1, "synapses_in_spram": 1}),
        ((4, 2, 1), {"family": "ecp5", "logic_depth": 16}),
    ],
)
def test_the_whole_tick_needs_no_row_that_is_being_written(widths, profile):
    network = whole_tick()
    design = shaped(network, *widths, **profile)
    _, fired = agree(design, random_spikes(network, 45, 0.4), 45, verilog=spoilt(design))
    assert fired > 20


@pytest.mark.parametrize(
    ("lanes", "somas", "family"),
    [(2, 1, "ice40"), (4, 2, "any"), (16, 1, "ice40"), (64, 4, "ecp5"), (256, 8, "ecp5")],
)
def test_dense_rows_give_the_same_bits_at_any_width(lanes, somas, family):
    network = layer(20, lanes + 3)
    design = shaped(network, lanes, somas, family=family)
    assert agree(design, random_spikes(network, 8, 0.4), 8)[1]


@pytest.mark.parametrize(
    ("input_lanes", "rate_hz", "family"),
    [(2, 300, "ice40"), (4, np.arange(37) * 27, "ecp5"), (8, 1000, "any"), (16, 300, "ecp5")],
)
def test_poisson_and_pulsed_inputs_give_the_same_bits_at_any_width(input_lanes, rate_hz, family):
    inputs = {
        "in": dg.Input(size=18),
        "random": dg.Input(size=37, rate_hz=rate_hz),
        "held": dg.Input(size=19, pulse_ms=3),
        "both": dg.Input(size=3, rate_hz=100, pulse_ms=5),
    }
    weights = {name: np.arange(1, 1 + group.size) / 16 for name, group in inputs.items()}
    connections = [
        dg.Connection(source=name, target="out", pattern="all", weight_mv=weight_mv)
        for name, weight_mv in weights.items()
    ]
    network = replace(layer(18, 1), inputs=inputs, connections=connections)
    design = shaped(network, 2, family=family, input_lanes=input_lanes)
    assert ("input_rates" in design.profile) == bool(np.ndim(rate_hz))
    assert agree(design, random_spikes(network, 30, 0.15), 30, verilog=spoilt(design))[1]


def test_poisson_inputs_keep_up_with_the_lanes():
    """128 lines at 10% fill two tiles' 26 slots a tick; two lines a clock would take 64."""
    network = replace(layer(128, 16), inputs={"in": dg.Input(size=128, rate_hz=100)})
    design = design_for(mapped(network, lanes=8), ECP5)
    clocks, _ = agree(design, random_spikes(network, 50, 0), 50, pressure=False)
    assert clocks < 50 * 45


@pytest.mark.parametrize("widths", [(2, 1, 1), (8, 4, 8), (32, 16, 2)])
def test_compartments_give_the_same_bits_at_any_width(widths):
    network = tree(neurons=9) if widths[1] < 16 else tree(neurons=9).frozen()
    _, fired = agree(shaped(network, *widths), random_spikes(network, 24, 0.45), 24)
    assert fired


def test_no_spike_is_lost_with_every_line_high():
    """The list of axons is as full as it can be, and so is the queue of outputs."""
    network = layer(115, 70, weight_mv=1)
    design = shaped(network, 16, 8, family="ecp5", dense_axons=115)
    assert Memories(design.profile).rams["active"].depth == 128
    _, fired = agree(design, random_spikes(network, 60, 1), 60)
    assert fired == 60 * 70


def test_counters_keep_up_with_every_line_high():
    """Synapses hit one counter in successive clocks, from memories of several banks."""
    network = tree(inputs=100, neurons=9, fan_in=44).frozen()
    design = shaped(network, 2, family="ice40")
    assert Memories(design.profile).rams["synapses"].latency == 2
    for activity in (1, 0.05):
        agree(design, random_spikes(network, 4, activity), 4)


def test_sparse_weights_on_the_soma():
    weights = np.random.default_rng(2).uniform(-6, 9, 300)
    network = layer(150, 100, weight_mv=weights, fan_in=3)
    design = shaped(network, 4, 2, 2, family="ecp5")
    assert "sparse_weights" in design.profile
    assert agree(design, random_spikes(network, 12, 0.3), 12)[1]


@pytest.mark.parametrize("hardware", [{"weight_bits": 3}, {"weight_bits": 16, "v_bits": 32}])
def test_learning_with_its_rule_built_in(hardware):
    network = layer(6, 3, weight_mv=3, pattern="all", plasticity=replace(BCM, eta=1))
    design = design_for(mapped(network, **hardware))
    rule = design_for(mapped(network, weight_bits=8), UP5K).profile.built_in_rule
    assert rule
    design = replace(design, profile=replace(design.profile, built_in_rule=rule))
    assert agree(design, random_spikes(network, 150, 0.3), 150)[1]


def test_saturations_are_counted_for_neurons_that_exist():
    soma = {"tau_ms": np.inf, "firing": "none", "threshold_mv": None, "drive_mv": 1}
    network = layer(2, 3, soma, weight_mv=100)
    network = replace(network, hardware=dg.Hardware(v_bits=8))
    spikes = random_spikes(network, 20, 1)
    assert dg.run(network, 20, inputs=spikes).saturations > 20
    agree(shaped(network, 8, 2), spikes, 20)


def test_other_networks_load_on_one_core():
    features = ["refractory", "pulse", "learning", "inhibition", "neuron_sources", "stimulus"]
    room = {"inputs": 32, "neurons": 12, "populations": 2, "compartments": 6, "delay_ticks": 2}
    room |= {"weights": 400, "synapses": 200, "features": features, "lanes": 4}
    built = design_for(mapped(layer(2, 2), **room), ECP5)
    for network in (tree(), layer(30, 9, {"refractory_ms": 3}), layer(5, 2, {"firing": "pulse"})):
        design = design_on(mapped(network), built.identity)
        assert design.profile == built.profile
        assert agree(design, random_spikes(network, 20, 0.45), 20)[1]


def test_dense_delivery_wastes_one_clock_a_tick():
    network, ticks = layer(96, 32), 40
    spikes = random_spikes(network, ticks, 0.3)
    clocks, _ = agree(shaped(network, 8, family="ecp5"), spikes, ticks, pressure=False)
    slots = len(spikes) * 32 // 8
    assert slots < clocks < slots + ticks + 130


def test_sparse_delivery_overlaps_the_sweep():
    network, ticks = tree(inputs=64, neurons=24, fan_in=8).frozen(), 20
    network = replace(network, connections=network.connections[:-2])
    spikes = random_spikes(network, ticks, 0.3)
    clocks, _ = agree(shaped(network, 4, family="ecp5"), spikes, ticks, pressure=False)
    fan_out = sum(np.bincount(pairs.source, minlength=64) for pairs in network.pairs)
    deliveries = fan_out[spikes.line].sum()
    assert deliveries < clocks < 1.1 * deliveries
