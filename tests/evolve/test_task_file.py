import csv
from pathlib import Path

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.evolve import Encoder, Task, load_task

SIGNALS = """
window_ms = 500
channels = ["b"]
encoder = { measures = ["level"], shares = [0.2] }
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
    assert load_task("task.toml").held_out.tolist() == ([False] * 7 + [True] * 3) * 2
    write_signals(10)
    by_file = load_task("task.toml").held_out.reshape(2, 10, 10).sum(axis=2)
    assert np.sort(by_file).tolist() == [[0] * 7 + [10] * 3] * 2


def test_files_give_their_rate_and_channels_are_matched_by_name(cli):
    write_signals(1)
    Path("task.toml").write_text("window_ms = 500\n" + SIGNALS.splitlines()[-1])
    task = load_task("task.toml")
    assert (task.tick_ms, task.lines) == (10, 12)

    ramp = np.arange(500)
    for name, header, columns in (
        ("calm", "a,b", (ramp % 7, ramp % 5)),
        ("wild", "b,a", (ramp % 5, ramp % 7)),
    ):
        rows = np.column_stack([ramp * 10, *columns])
        np.savetxt(f"{name}0.csv", rows, "%d", ",", header=f"time_ms,{header}", comments="")
    calm, wild = np.split(load_task("task.toml").rasters, 2)
    assert calm.any() and np.array_equal(calm, wild)


def test_a_skipped_sample_and_an_unknown_rate_are_refused(cli):
    write_signals(1)
    lines = Path("calm0.csv").read_text().splitlines()
    Path("calm0.csv").write_text("\n".join(lines[:100] + lines[101:]))
    with pytest.raises(dg.InputError, match="sample 100 of channel 0 is missing"):
        load_task("task.toml")
    Path("calm0.csv").write_text("\n".join(line.partition(",")[2] for line in lines))
    with pytest.raises(dg.InputError, match="does not state its sampling rate"):
        load_task("task.toml")


def test_edf_recordings(cli, data):
    Path("task.toml").write_text(
        'window_ms = 1000\nchannels = ["O1", "oz"]\n'
        f"[[examples]]\nlabel = 'open'\nfiles = '{data}/eeg/S001R01.edf'\n"
        f"[[examples]]\nlabel = 'closed'\nfiles = '{data}/eeg/S001R02_repaired.edf'\n"
    )
    task = load_task("task.toml")
    assert task.rasters.shape == (61 + 60, 160, 24) and task.tick_ms == 6.25


def test_the_encoders_levels_come_from_training_trials_alone():
    ramp = np.arange(101.0)
    encoder = Encoder(rate_hz=1000, measures=["level"], shares=[0.1])
    signals, held_out = [ramp, ramp, ramp + 1000, ramp - 1000], np.array([0, 0, 1, 1], bool)
    task = Task.from_signals(signals, encoder, labels=[0, 1, 0, 1], held_out=held_out)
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
        ("{ measures", "{ rate_hz = 128, measures", "sampled at 100 Hz"),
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
