import json
from pathlib import Path

import numpy as np
import pytest

NETWORK = """format = 1
tick_ms = 1.0

[hardware]
weight_bits = 4

[inputs.retina]
size = 2

[cells.cell.soma]
threshold_mv = -55

[populations."<b>"]
cell = "cell"
size = 1

[[connections]]
source = "retina"
target = "<b>"
pairs = [[0, 0], [1, 0]]
weight_mv = [7, -8]
"""


@pytest.fixture
def net(tmp_path):
    (path := tmp_path / "net.toml").write_text(NETWORK)
    return path


def test_the_contract(cli, net, plain_ngspice):
    call = cli(
        *("spice", net, "--corner", "ss", "--supply", 1.1, "--temperature", 85),
        *("--samples", 5, "--seed", 2, "--workers", 1, "--json"),
    )
    found = call.json
    assert (call.status, found["corner"], found["most_negative_weights"]) == (0, "ss", 1)
    assert found["currents_a"] == pytest.approx(220e-9 * np.arange(8), rel=0.03, abs=1e-10)
    assert 0 < found["inl_lsb"] < 0.25 and 0 < found["dnl_lsb"] < 0.25
    assert (len(found["corners"]), found["mismatch"]["samples"]) == (45, 5)
    netlist = Path(found["netlist"]).resolve()
    assert plain_ngspice(netlist)[:, 1] == pytest.approx(found["currents_a"], 1e-4, 1e-10)
    assert len(plain_ngspice(netlist.with_name("figure7.cir"))) == 8
    record = json.loads(netlist.with_name("dendrogate.json").read_text())["runs"]["spice"]
    assert record["seed"] == 2 and "ngspice" in record["tools"]


def test_all_levels_on_a_users_pdk_with_a_users_spikes(cli, net, toy_pdk, plain_ngspice):
    rows = [f"{tick},{int(tick == 49)}" for tick in range(1, 50, 2)]
    Path("in.csv").write_text("\n".join(["tick,index", *rows]))
    call = cli(
        *("spice", net, "--pdk", toy_pdk, "--samples", 3, "--levels", "all", "--chips", 2),
        *("--input", "in.csv", "--workers", 1, "--json"),
    )
    found = call.json
    assert (call.status, found["pdk"]) == (0, "Toy"), call.stderr
    assert found["neuron"]["analog_pulses"] == found["loop"]["digital_pulses"] >= 4
    assert found["network"]["chips"] == 2
    assert len(plain_ngspice(Path(found["netlist"]).resolve())) == 8
    page = Path(found["report"]).read_text()
    assert "&lt;b&gt;[0]" in page and "<b>[0]" not in page
    assert "act as -7 here" in page


def test_a_missed_tolerance_is_exit_1_with_the_results(cli, net, toy_pdk):
    call = cli("spice", net, "--pdk", toy_pdk, "--samples", 4, "--max-inl", 1e-4, "--json")
    assert (call.status, len(call.json["currents_a"])) == (1, 8)
    assert [check["passed"] for check in call.json["checks"]] == [False, True, True, False]


def test_a_bias_that_cannot_reach_its_current_fails_though_the_codes_are_even(cli, net, toy_pdk):
    call = cli(
        "spice",
        net,
        "--pdk",
        toy_pdk,
        "--samples",
        0,
        "--unit",
        "0.3/100",
        "--lsb-na",
        5000,
        "--json",
    )
    assert call.status == 1 and call.json["currents_a"][1] < 0.9 * 5e-6
    assert [check["name"] for check in call.json["checks"] if not check["passed"]] == [
        "LSB current"
    ]


def test_a_missing_model_is_exit_3_and_leaves_no_results(cli, net, toy_pdk):
    path = toy_pdk / "devices.toml"
    path.write_text(path.read_text().replace('"p"', '"absent"'))
    call = cli("spice", net, "--pdk", toy_pdk)
    assert call.status == 3 and "absent" in call.stderr
    assert not Path("build/spice/register.csv").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--levels", "nueron"], "did you mean 'neuron'"),
        (["--ticks", 5], "--ticks has no effect without --levels"),
        (["--unit", "3"], "not W/L"),
        (["--unit", "0.1/4"], "below the smallest nfet_03v3"),
        (["--bits", 9], "at most 8"),
        (["--search"], "--search needs a target"),
        (["--min-yield", 99], "--min-yield, a share, is 99.0; give at most 1"),
        (["--max-inl", "nan"], "--max-inl is nan"),
        (["--samples", 10**9], "at most 100,000"),
        (["--pdk", "nowhere"], "nowhere is no folder"),
        (["--levels", "neuron", "--neuron", "<b>[1]"], "give an index below 1"),
    ],
)
def test_bad_options_get_one_message(cli, net, words, said):
    call = cli("spice", net, *words)
    assert call.status == 2 and said in call.stderr


def test_wide_weights_are_refused_with_the_fix(cli, net):
    net.write_text(NETWORK.replace("weight_bits = 4", "weight_bits = 12"))
    call = cli("spice", net)
    assert call.status == 2 and "net.toml: its weights have 12 bits" in call.stderr


@pytest.mark.long
def test_a_real_morphology_agrees_at_every_level(cli, data):
    network = cli("import", data / "swc" / "pyramidal.swc", "--json").json["network"]
    call = cli("spice", network, "--levels", "all", "--json")
    assert call.status == 0 and call.json["neuron"]["digital_pulses"] == 50
