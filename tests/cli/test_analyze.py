import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import dendrogate as dg
from dendrogate.analysis import cable as methods
from examples.infer_wiring import known_network

DEMO = Path(dg.__file__).with_name("demo_cell.swc")


@pytest.fixture
def analyze(cli):
    def call(*words):
        done = cli("analyze", *words, "--json")
        assert done.status == 0, done.stderr
        assert Path(done.json["figure"]).read_bytes().startswith(b"\x89PNG")
        return done.json

    return call


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_calcium_keeps_the_shape_and_the_names_of_a_table(analyze):
    spikes = np.arange(600) % 97 == 50
    y = lfilter([1], [1, -0.9], spikes) + np.random.default_rng(0).normal(0, 0.05, 600)
    lines = [f"{t / 20},{value:.4f},1" for t, value in enumerate(y)]
    Path("f.csv").write_text("\n".join(["time_s,$x^$,=1+1", *lines]))
    answer = analyze("calcium", "f.csv", "--rise-ms", 0)
    found = np.load(answer["spikes"])
    assert found.shape == (600, 2)
    np.testing.assert_array_equal(found[:, 0] > 0.5, spikes)
    assert answer["rate_hz"] == pytest.approx(20)
    assert [(row["cell"], row["flag"]) for row in rows(answer["parameters"])] == [
        ("$x^$", ""),
        ("'=1+1", "constant"),
    ]


def test_calcium_subtracts_the_neuropil_of_a_suite2p_bundle(analyze):
    glow = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, 500)))
    np.savez("all.npz", F=3 + 0.5 * glow, Fneu=glow)
    given = ("--neuropil", "all.npz:Fneu", "--neuropil-coefficient", 0.5)
    assert np.load(analyze("calcium", "all.npz", "--rate-hz", 30, *given)["spikes"]).max() < 1e-9


def test_a_real_population(analyze, data):
    path = data / "population/Calcium_traces_01.mat"
    answer = analyze("calcium", path, "--rate-hz", 7.5)
    assert np.load(answer["spikes"]).shape == (1005, 260)
    assert list(answer["flagged"].values()) == ["missing", "missing"]
    answer = analyze("spontaneous", path, "--components", 5)
    assert answer["dimensions"] >= 1
    assert np.load(answer["nmf_loadings"]).shape == (1005, 5)


def test_from_a_run_through_calcium_to_its_wiring(cli, analyze):
    known_network(15, weight_mv=2).save("net.toml")
    assert cli("run", "net.toml", "--ticks", 120_000, "--out", "run").status == 0
    answer = analyze("connectivity", "run", "--network", "net.toml", "--hide")
    assert answer["auc"] > 0.95
    assert len(rows(answer["connections"])) == answer["found"] > 0
    np.savetxt("mine.csv", np.load(answer["truth"]), delimiter=";")
    answer = analyze("connectivity", "run", "--network", "net.toml", "--compare", "mine.csv")
    assert answer["compared"]["mine.csv"]["auc"] == 1
    traces = analyze("fluorescence", "run", "--rate-hz", 50)["traces"]
    assert np.load(traces).shape == (15, 6000)
    assert analyze("connectivity", traces, "--rate-hz", 50, "--network", "net.toml")["auc"] > 0.85


def test_imaging_a_run_keeps_its_silent_neurons_and_its_silent_end(cli, analyze):
    soma = dg.Soma(rest_mv=0, threshold_mv=1, firing="reset")
    dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=1)},
        cells={"c": dg.Cell(soma=soma)},
        populations={name: dg.Population(cell="c", size=2) for name in "za"},
        connections=[dg.Connection(source="in", target="a", pairs=[[0, 0]], weight_mv=2)],
    ).save("net.toml")
    Path("in.csv").write_text("tick,index\n5,0\n")
    assert cli("run", "net.toml", "--ticks", 1000, "--input", "in.csv", "--out", "run").status == 0
    traces = np.load(analyze("fluorescence", "run", "--noise", 0)["traces"])
    assert traces.shape == (4, 30)
    assert (traces.max(axis=1) > 0.1).tolist() == [False, False, True, False]


def test_simulated_cable_experiments(analyze):
    tree = (DEMO, "--compartments", 60)
    answer = analyze("voltage", *tree, "--sites", 4, "--steps", 300)
    assert answer["covered"] == pytest.approx(0.95, abs=0.03)
    answer = analyze("sites", *tree, "--sites", 5)
    assert answer["error_mv"] < answer["random_error_mv"]
    answer = analyze("membrane", *tree, "--axial-ohm-cm", 200)
    assert answer["axial_ohm_cm"] == pytest.approx(200, rel=0.02)


def test_a_synapse_from_tables_of_positions_and_spikes(analyze):
    cable, counts = dg.analyze.load_cable(DEMO, 60), np.arange(200) % 23 == 5
    currents = np.outer(methods.synaptic_activity(counts, 3, 1), 80.0 * (np.arange(60) == 46))
    scan = methods.observe(cable.simulate(currents), 10, noise_mv=0.5)
    table = [
        np.arange(200).repeat(10),
        cable.tree.position_um[scan.sites.ravel()],
        scan.v_mv.ravel(),
    ]
    header = "time_ms,x_um,y_um,z_um,v_mv"
    np.savetxt("scan.csv", np.column_stack(table), delimiter=",", header=header, comments="")
    np.savetxt("pre.csv", np.flatnonzero(counts), header="time_ms", comments="")
    answer = analyze(
        "synapses", DEMO, "scan.csv", "--spikes", "pre.csv", "--noise-mv", 0.5, "--compartments", 60
    )
    weights = np.load(answer["weights_pa"])[0]
    assert weights[46] == pytest.approx(80, rel=0.1)
    assert np.abs(np.delete(weights, 46)).max() < 8


def test_geometry_commands(analyze):
    rng = np.random.default_rng(0)
    images, loadings = rng.normal(size=(200, 8, 8)), rng.normal(size=(150, 4))
    signal = np.maximum(loadings @ images[:, 3, 2:6].T, 0)
    np.save("both.npy", signal + rng.normal(0, 0.1, (2, 150, 200)))
    np.save("images.npy", images)
    np.save("rest.npy", loadings @ rng.normal(size=(4, 400)) + rng.normal(size=(150, 400)))
    assert analyze("dimensions", "both.npy")["rectified_dimensions"] == 4
    for name, repeat in zip("ab", np.load("both.npy"), strict=True):
        pd.DataFrame(repeat.T).add_prefix("n").to_csv(f"{name}.csv", index_label="stimulus")
    answer = analyze("dimensions", "a.csv", "b.csv", "--max-rank", 0)
    assert (answer["neurons"], answer["stimuli"]) == (150, 200)
    assert 0 < analyze("gabor", "both.npy", "--images", "images.npy")["signal_explained"] < 0.9
    assert analyze("overlap", "both.npy", "--spontaneous", "rest.npy")["shared_dimensions"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["calcium", "f.npy"], "f.npy: the frame rate is unknown"),
        (["calcium", "f.npy", "--rate-hz", "nan"], "rate_hz must be above 0"),
        (["calcium", "nothing.npy", "--rate-hz", 30], "there is no file nothing.npy"),
        (["connectivity", "f.npy"], "f.npy: the frame rate is unknown; give --rate-hz"),
        (["connectivity", "scan.csv", "--hide"], "needs --network"),
        (["dimensions", "f.npy"], "give a second repeat"),
        (["voltage", DEMO, "scan.csv"], "give --noise-mv"),
        (["voltage", DEMO, "scan.csv", "--noise-mv", 1], "row 2, column 'compartment'"),
        (["voltage", DEMO, "--steps", 10**9], "steps, not 1,000,000,000"),
        (["synapses", DEMO, "scan.csv"], "presynaptic --spikes"),
    ],
)
def test_bad_input_gets_one_message(cli, words, message):
    np.save("f.npy", np.ones((3, 50)))
    Path("scan.csv").write_text("time_ms,compartment,v_mv\n0,99999,-65\n")
    done = cli("analyze", *words)
    assert done.status == 2
    assert message in done.stderr
    assert not Path("build").exists()
