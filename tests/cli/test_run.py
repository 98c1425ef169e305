import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dendrogate as dg
from benchmarks import workloads
from dendrogate.models.fixed import FixedModel

RELAY = """
format = 1
tick_ms = 0.5
inputs.in.size = 2
cells.c.soma = { rest_mv = 0, tau_ms = inf, threshold_mv = 2, firing = "reset" }
populations."a b" = { cell = "c", size = 2 }

[[connections]]
name = "relay"
source = "in"
target = "a b"
pattern = "one_to_one"
weight_mv = [2, 1]
"""


@pytest.fixture
def relay(cli):
    Path("relay.toml").write_text(RELAY)
    Path("in.csv").write_text("tick,index\n0,0\n0,1\n3,1\n4,0\n9,1\n")
    return "relay.toml", "--input", "in.csv", "--ticks", 4


@pytest.mark.parametrize("backend", ["fixed", "float"])
def test_the_files_and_fields_of_a_run(cli, relay, backend):
    call = cli("run", *relay, "--backend", backend, "--record", "v,weights", "--json")
    assert (call.status, call.json["spikes"], call.json["late_inputs"]) == (0, 2, 2)
    assert "past the last tick" in call.stderr
    rows = list(csv.reader(Path("build/run/spikes.csv").read_text().splitlines()))
    assert rows == [
        ["tick", "group", "index", "time_ms"],
        ["0", "a b", "0", "0.0"],
        ["3", "a b", "1", "1.5"],
    ]
    with np.load("build/run/traces.npz") as traces:
        assert {name: traces[name].tolist() for name in traces} == {
            "a b.v": [[0, 1], [0, 1], [0, 1], [0, 0]],
            "weights.0": [2, 1],
            "weights.relay": [2, 1],
        }


def test_a_later_run_leaves_no_stale_traces(cli, relay):
    cli("run", *relay, "--record", "v")
    assert cli("run", *relay).status == 0 and not Path("build/run/traces.npz").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--record", "weight"], "did you mean 'weights'"),
        (["--save", "frozen"], "does not learn"),
        (["--sim", "icarus"], "no effect with the fixed backend"),
        (["--board", "icebraker"], "icebreaker"),
        (["--ticks", "0"], "whole number"),
        (["--input", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(cli, relay, words, message):
    call = cli("run", *relay, *words)
    assert call.status == 2 and message in call.stderr
    assert not Path("build").exists()


def test_the_api_writes_nothing_unless_it_is_given_a_folder(cli, relay):
    assert dg.run("relay.toml", 4, inputs="in.csv").rates_hz("a b").tolist() == [500, 500]
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "relay.toml"]


@pytest.mark.parametrize("save", ["learned", "frozen"])
def test_the_learned_network_is_saved_with_its_final_weights(cli, save):
    path = workloads.learning(inputs=32, neurons=32).save("start.toml")
    call = cli("run", path, "--ticks", 3000, "--record", "weights", "--save", save, "--json")
    network = dg.load(call.json["network"])
    with np.load("build/run/traces.npz") as traces:
        assert np.array_equal(network.weights_mv(0), traces["weights.0"])
    assert not np.array_equal(network.weights_mv(0), dg.load(path).weights_mv(0))
    assert bool(network.rules) == (save == "learned")


def test_ctrl_c_keeps_the_ticks_that_were_done(tmp_path, monkeypatch):
    network, step = workloads.membranes(neurons=3000), FixedModel.step

    def interrupted_in_the_second_block(self, ticks, inputs):
        if self.tick:
            signal.raise_signal(signal.SIGINT)
        return step(self, ticks, inputs)

    with monkeypatch.context() as patch, pytest.raises(dg.Interrupted) as caught:
        patch.setattr(FixedModel, "step", interrupted_in_the_second_block)
        dg.run(network, 10**9, record="v", out=tmp_path, keep=False)
    ticks = caught.value.result.ticks
    expected = dg.run(network, ticks, record="v")
    with np.load(tmp_path / "traces.npz") as traces:
        assert np.array_equal(traces["neurons.v"], expected.v_mv["neurons"])
    assert (tmp_path / "spikes.csv").read_text().count("\n") == expected.spike_count + 1
    record = json.loads((tmp_path / "dendrogate.json").read_text())["runs"]["run"]
    assert (record["ticks"], record["interrupted"]) == (ticks, True)


def test_a_long_run_shows_progress_and_ends_cleanly_on_ctrl_c(tmp_path):
    path = workloads.dense(neurons=4).save(tmp_path / "n.toml")
    words = [
        sys.executable,
        "-m",
        "dendrogate",
        "run",
        path,
        f"--ticks={10**11}",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        shown = next(line for line in process.stderr if "left" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert "of 100,000,000,000 ticks" in shown
    assert process.returncode == 130 and "Stopped after" in rest and "Traceback" not in rest
    assert (tmp_path / "spikes.csv").read_text().count("\n") > 1000


def test_a_compiled_model_runs_without_importing_numba():
    dg.run(workloads.dense(), 1)
    script = (
        "import sys, dendrogate as dg; from benchmarks.workloads import dense; "
        "print(dg.run(dense(), 100).spike_count > 0, 'numba' in sys.modules)"
    )
    root = Path(workloads.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).split() == [
        b"True",
        b"False",
    ]
