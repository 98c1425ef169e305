"""Profiles, and the report of what fits."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from amaranth.back import rtlil

import dendrogate as dg
from benchmarks import workloads
from dendrogate.errors import CheckFailed, InputError
from dendrogate.fpga.synthesis import synthesise
from dendrogate.hdl.chip import CHIPS, LINK_BLOCK_RAMS, LINK_CELLS
from dendrogate.hdl.core import Profile, design_for, design_on, fit
from dendrogate.hdl.core.dendrites import DISTANCE, compile_cell
from dendrogate.hdl.core.memories import Memories
from dendrogate.hdl.core.needs import with_features
from dendrogate.hdl.core.settings import GROUPS
from dendrogate.hdl.link.interface import IDENTITY_WORDS
from dendrogate.hdl.link.shell import Shell
from dendrogate.network.hardware import FEATURES, PER_NEURON
from tests.hdl.core.networks import BCM, LEAKY, layer, mapped, tree, whole_tick

UP5K, ECP5 = CHIPS["up5k"], CHIPS["lfe5u-25f"]


@pytest.mark.parametrize("chip", [None, CHIPS["lfe5u-85f"]])
def test_a_profile_comes_back_from_its_identity(chip):
    profile = design_for(mapped(whole_tick()), chip).profile
    profile = replace(profile, built_in_rule=2**55 - 1, jump_rows=2**20 - 1)
    assert len(profile.identity) == IDENTITY_WORDS
    assert Profile.from_identity(profile.identity) == profile


def test_another_version_is_refused():
    identity = list(design_for(mapped(layer(2, 2))).identity)
    identity[1] += 1
    with pytest.raises(CheckFailed, match="no core of this version"):
        design_on(mapped(layer(2, 2)), identity)


def test_every_setting_that_may_vary_has_a_name():
    assert set(GROUPS) == set(PER_NEURON)


def test_weights_and_settings_do_not_change_the_profile():
    other = layer(16, 8, {"tau_ms": 7, "threshold_mv": 3, "bias_mv": 1}, weight_mv=-0.5)
    assert design_for(mapped(layer(16, 8))).identity == design_for(mapped(other)).identity


def test_a_plain_core_has_no_memory_for_other_features():
    rams = Memories(design_for(mapped(layer(16, 8))).profile).rams
    assert set(rams) == {"input_history", "scans", "active", "weights", "settings", "neurons"}


@cache
def bits_with(*features, compartments):
    """The wires of a core as Amaranth builds it, before any tool has pruned it."""
    network = layer(16, 8, {"firing": "none", "threshold_mv": None})
    room = {"inputs": 16, "lanes": 2, "features": features, "compartments": compartments}
    text = rtlil.convert(design_for(mapped(network, **room)).engine(), emit_src=False)
    return sum(map(int, re.findall(r"wire width (\d+)", text)))


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_is_built_only_where_the_profile_has_it(feature):
    """Were its logic there already, asking for a feature would add none."""
    implied = with_features(Profile(), [feature]).features - {feature}
    room = {"compartments": 1 if feature == "inhibition" else None}
    assert bits_with(feature, **room) > bits_with(*implied, **room)


@pytest.mark.parametrize(
    ("network", "hardware", "message"),
    [
        (layer(16, 9), {}, "3 tiles of neurons, 1 more than the core's"),
        (layer(16, 8, {"firing": "pulse"}), {}, "the feature 'pulse'"),
        (layer(16, 8), {"v_bits": 20}, "v_bits = 20, and the core's is 24"),
        (layer(16, 8), {"weight_bits": 9}, "9 bits in a weight"),
        (layer(16, 8, pattern="all", delay_ticks=1), {}, "delay from an input"),
        (layer(16, 8, {"tau_ms": np.arange(8) + 5}), {}, "a value for each neuron of 'tau'"),
    ],
)
def test_a_bitstream_says_what_it_lacks(network, hardware, message):
    identity = design_for(mapped(layer(16, 8), lanes=4)).identity
    with pytest.raises(CheckFailed, match=message):
        design_on(mapped(network, **hardware), identity)


def test_the_manuals_table_makes_room_for_a_recurrent_network(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "core.md").read_text(encoding="utf-8")
    path = tmp_path / "net.toml"
    layer(2, 2).save(path)
    path.write_text(path.read_text() + re.findall(r"```toml(.*?)```", page, re.DOTALL)[0])
    identity = design_for(mapped(dg.load(path)), ECP5).identity

    base = layer(128, 100, {"refractory_ms": 2, "threshold_mv": np.arange(100) + 50})
    back = dg.Connection(source="top", target="out", pattern="all", weight_mv=-1, delay_ticks=3)
    other = replace(
        base,
        cells=base.cells | {"plain": dg.Cell(soma=dg.Soma(**LEAKY))},
        populations=base.populations | {"top": dg.Population(cell="plain", size=156)},
        connections=[*base.connections, back, replace(back, source="out", target="top")],
    )
    assert design_on(mapped(other, v_bits=24), identity).identity == identity


def test_a_built_in_rule_takes_another_rate_but_no_other_target():
    def learner(**keys):
        return mapped(layer(4, 2, pattern="all", plasticity=replace(BCM, **keys)))

    identity = design_for(learner(), UP5K).identity
    assert design_on(learner(eta=0.003, max_mv=4), identity).identity == identity
    with pytest.raises(CheckFailed, match="target_hz"):
        design_on(learner(target_hz=21), identity)
    assert design_on(learner(target_hz=21), design_for(learner(), ECP5).identity)


def test_thin_weights_go_dense_on_a_core_without_sparse_rows():
    identity = design_for(mapped(layer(150, 100))).identity
    thin = mapped(layer(150, 100, weight_mv=1, fan_in=3))
    assert "sparse_weights" in design_for(thin).profile
    assert design_on(thin, identity).identity == identity


def test_an_overflow_names_the_memory_and_the_excess():
    """512 x 256 weights of 8 bits are 64 blocks of 512 x 32, or 57 with all 36 bits in use."""
    network = mapped(layer(512, 256), lanes=64, somas=1)
    report = fit(network, ECP5)
    assert not report.fits
    assert (report.memories[0].holds, report.memories[0].blocks) == ("weights", 64)
    excess = report.taken["block RAMs"] - 56
    with pytest.raises(CheckFailed, match=rf"{excess} more than the chip's 56 \(weights take 64"):
        design_for(network, ECP5)
    assert fit(network, CHIPS["lfe5u-85f"]).fits


def test_an_overflow_of_memory_is_not_blamed_on_logic():
    (problem,) = fit(mapped(workloads.dendritic(neurons=2048, fan_in=4)), ECP5).problems
    assert "(sparse synapses take" in problem


def test_the_sprams_are_filled_to_the_last_weight():
    assert fit(mapped(layer(512, 256)), UP5K).taken["SPRAMs"] == 4
    assert not fit(mapped(layer(513, 256)), UP5K).fits


@pytest.mark.parametrize(
    ("network", "chip", "lanes"),
    [
        (workloads.dense(driven=True), UP5K, 8),
        (workloads.dense(driven=True, weight_bits=4), UP5K, 16),
        (workloads.learning(driven=True), UP5K, 8),
        (layer(2, 2), ECP5, 2),
    ],
)
def test_the_width_is_what_the_memory_can_feed_and_the_network_can_use(network, chip, lanes):
    assert design_for(mapped(network), chip).profile.lanes == lanes


def test_somas_are_added_only_where_they_gain_more_speed_than_they_cost_cells():
    """In both, twice the somas save a fifth of the clocks; learning ones add a third in size."""
    networks = workloads.dense(driven=True), workloads.learning(driven=True)
    profiles = [design_for(mapped(network), ECP5).profile for network in networks]
    assert [profile.rows_per_tile for profile in profiles] == [16, 32]


@pytest.mark.parametrize(("board", "chip"), [("icebreaker", UP5K), ("ulx3s-25f", ECP5)])
def test_the_report_is_what_synthesis_finds(board, chip):
    network = mapped(tree(inputs=200, neurons=100, fan_in=4).frozen(), lanes=2)
    report, design = fit(network, chip), design_for(network, chip)
    netlist = synthesise(Shell(design.engine(), design.identity), board)
    cells = netlist.cell_counts
    assert cells["SB_RAM40_4K"] + cells["DP16KD"] == report.taken["block RAMs"] - LINK_BLOCK_RAMS
    assert cells["SB_SPRAM256KA"] == report.taken["SPRAMs"]
    assert cells["SB_MAC16"] + cells["MULT18X18D"] == report.multipliers
    assert 0.5 < netlist.luts / (report.cells - LINK_CELLS) < 1.3


def test_a_program_reads_only_results_that_are_ready():
    cell = tree().cells["cell"]
    steps = compile_cell(cell)
    decided = {step.compartment: i for i, step in enumerate(steps) if step.compartment}
    assert decided.keys() == cell.compartments.keys()
    reads = [(i, step.other) for i, step in enumerate(steps) if step.other]
    assert len(reads) == 7
    assert all(i - decided[other] >= DISTANCE for i, other in reads)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lanes": 12}, "lanes is 12; give a power of two, such as 8 or 16"),
        ({"lanes": 4, "somas": 4}, "somas is 4; give at most half of lanes, 2"),
        ({"lanes": 4, "sparse_lanes": 8}, "sparse_lanes is 8; give at most lanes, 4"),
        ({"features": ["lerning"]}, "did you mean 'learning'"),
        ({"features": "learning"}, "give a list"),
        ({"neurons": 0}, "1 or more"),
    ],
)
def test_bad_hardware_keys_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        dg.Hardware(**keys)
