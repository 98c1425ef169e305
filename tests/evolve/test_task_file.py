import csv
from pathlib import Path

import numpy as np
import pytest

import dendrogate as dg

SIGNALS = """
window_ms = 500
channels = ["b"]
encoder = { rate_hz = 100, measures = ["level"], shares = [0.2] }
examples = [{ label = "=calm", files = "calm*.csv" }, { label = "$wild$", files = "wild*.csv" }]
"""


def write_signals(files):
    rng = np.random.default_rng(0)
    for name, scale in (("calm", 1), ("wild", 4)):
        for i in range(files):
            rows = np.column_stack([np.arange(500) / 100, rng.normal(0, scale, 500)])
            np.savetxt(f"{name}{i}.csv", rows, delimiter=",", header="time_s,b", comments="")
    Path("task.toml").write_text(SIGNALS)


def test_the_command_writes_ordinary_networks_that_do_the_task(cli):
    write_signals(1)
    call = cli("evolve", "task.toml", "--generations", 3, "--population", 8, "--json")
    assert call.status == 0 and call.json["held_out_accuracy"] == 1
    rows = list(csv.DictReader(Path("build/evolve/front.csv").read_text().splitlines()))
    assert dg.load(Path("build/evolve", rows[-1]["file"])) == dg.load(call.json["network"])
    ran = cli("run", call.json["network"], "--ticks", 50, "--input", "build/evolve/trial.csv")
    assert ran.status == 0 and Path("build/evolve/front.png").exists()


def test_one_long_file_is_split_in_time_and_many_files_by_file(cli):
    write_signals(1)
    assert dg.load_task("task.toml").held_out.tolist() == ([False] * 7 + [True] * 3) * 2
    write_signals(10)
    by_file = dg.load_task("task.toml").held_out.reshape(2, 10, 10).sum(axis=2)
    assert np.sort(by_file).tolist() == [[0] * 7 + [10] * 3] * 2


def test_the_encoders_levels_come_from_training_trials_alone():
    ramp = np.arange(101.0)
    encoder = dg.Encoder(rate_hz=1000, measures=["level"], shares=[0.1])
    signals, held_out = [ramp, ramp, ramp + 1000, ramp - 1000], np.array([0, 0, 1, 1], bool)
    task = dg.Task.from_signals(signals, encoder, labels=[0, 1, 0, 1], held_out=held_out)
    assert task.comparators.rows() == [(0, 0, "level", "above", 90), (1, 0, "level", "below", 10)]
    assert task.rasters.sum(axis=1).tolist() == [[10, 10], [10, 10], [101, 0], [0, 101]]


def test_spike_files_with_times_to_estimate(cli):
    text = "spikes = { lines = 2, ticks = 30, tick_ms = 0.5 }\n"
    for tick in range(5, 25):
        Path(f"{tick}.csv").write_text(f"tick,index\n{tick},0\n{(7 * tick) % 30},1\n")
        text += f'[[examples]]\nfiles = "{tick}.csv"\ntime_ms = {tick / 2 - 1}\n'
    Path("task.toml").write_text(text)
    evolved = dg.evolve_dendrites("task.toml", generations=4, population=12, max_delay_ticks=2)
    assert evolved.best.held_out.rms_error_ms == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window_ms", "window", "did you mean 'window_ms'"),
        ("calm*", "quiet*", "no file matches 'quiet*.csv'"),
        ("wild*", "*", "listed twice"),
        ('channels = ["b"]', "", "column of times"),
        ('["b"]', '["c"]', "calm0.csv"),
        ("= 500", "= 9000", "lower window_ms"),
        ("window_ms = 500", "", "both for training and held out"),
        ("$wild$", "=calm", "different labels"),
        ("[0.2]", "[0.7]", "shares"),
    ],
)
def test_a_faulty_task_gets_one_message(cli, old, new, message):
    write_signals(1)
    Path("task.toml").write_text(SIGNALS.replace(old, new))
    call = cli("evolve", "task.toml")
    assert call.status == 2 and "task.toml" in call.stderr and message in call.stderr
