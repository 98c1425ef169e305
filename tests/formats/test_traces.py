import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.signal import lfilter

from dendrogate import InputError
from dendrogate.formats.recorded_events import read_recorded_spikes
from dendrogate.formats.traces import read_traces

CELLS = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(30, 60))).round(4)
TIMES = np.arange(60) / 20


def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["dff"] = CELLS.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "rows.npy": lambda path: np.save(path, CELLS),
    "columns.npy": lambda path: np.save(path, CELLS.T),
    "one.npz": lambda path: np.savez(path, anything=CELLS),
    "suite2p.mat": lambda path: savemat(path, {"F": CELLS, "Fneu": 2 * CELLS, "ops": {"fs": 20}}),
    "large.mat": matlab_73,
    "rows.csv": lambda path: np.savetxt(path, CELLS, delimiter=","),
    "columns.txt": lambda path: np.savetxt(path, CELLS.T),
    "timed.txt": lambda path: np.savetxt(path, np.column_stack([TIMES, CELLS.T])),
    "pandas.csv": lambda path: pd.DataFrame(CELLS.T).add_prefix("roi").to_csv(path),
    "numbered.csv": lambda path: pd.DataFrame(CELLS.T).to_csv(path),
    "numbered_rows.csv": lambda path: pd.DataFrame(CELLS).to_csv(path),
    "numbered_only.csv": lambda path: pd.DataFrame(CELLS.T).to_csv(path, index=False),
    "named_rows.csv": lambda path: pd.DataFrame(CELLS, [f"c{k}" for k in range(30)]).to_csv(path),
    "remarks.csv": lambda path: (
        pd.DataFrame(CELLS.T, pd.Index(TIMES / 60, name="minutes"))
        .add_prefix("roi")
        .assign(note="ok")
        .to_csv(path)
    ),
    "german.csv": lambda path: (
        pd.DataFrame(CELLS.T, pd.Index(TIMES, name="Time (s)"))
        .add_prefix("roi")
        .to_csv(path, sep=";", decimal=",")
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_cells(tmp_path, name):
    WRITERS[name](tmp_path / name)
    traces = read_traces(tmp_path / name)
    np.testing.assert_allclose(traces.cells, CELLS)
    np.testing.assert_array_equal(traces.like_values(traces.cells), traces.values)
    assert traces.rate_hz == (pytest.approx(20) if name == "german.csv" else None)


def test_real_files_are_read_the_right_way_round(data):
    assert read_traces(data / "population/Calcium_traces_01.mat").cells.shape == (1005, 260)
    cell = read_traces(data / "calcium/CAttached_Chen2013_GC6f_cell1C_full_mini.mat")
    assert cell.values.shape == (11000,)
    assert cell.rate_hz == pytest.approx(60.06, abs=0.01)


def test_one_of_several_variables_must_be_named(tmp_path):
    savemat(tmp_path / "two.mat", {"first": CELLS, "second": -CELLS})
    with pytest.raises(InputError, match=r"first \(30, 60\), second.*two\.mat:first"):
        read_traces(tmp_path / "two.mat")
    with pytest.raises(InputError, match="did you mean 'second'"):
        read_traces(f"{tmp_path}/two.mat:secnd")
    np.testing.assert_array_equal(read_traces(f"{tmp_path}/two.mat:second").cells, -CELLS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "time_s,a\n0,1\n0.1,2\n0.2,1\n0.5,3\n", "jump from 0.2 to 0.5"),
        ("a.csv", "a\n1\n2\n\n3\n", "row 5.*write NaN"),
        ("a.csv", "a,b\n1,2\n3,x\n4,5\n", "row 3, column 'b'"),
        ("a.csv", "time_s\n0\n1\n", "no column of data"),
        ("a.mat", "not matlab", "save it again"),
        ("a.npz", "not numpy", "save it again"),
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_traces(tmp_path / name)


def test_sorted_units_are_put_side_by_side(tmp_path):
    (tmp_path / "units.csv").write_text("Time (s),cluster\n0.0301,900\n0.0102,17\n0.0104,17\n")
    recorded = read_recorded_spikes(tmp_path / "units.csv")
    assert recorded.names == ("17", "900")
    assert recorded.spikes.tick.tolist() == [10, 10, 30]
    assert recorded.spikes.line.tolist() == [0, 0, 1]


def test_a_runs_file_shows_its_tick_and_follows_the_networks_order(tmp_path):
    (tmp_path / "spikes.csv").write_text("tick,group,index,time_ms\n3,a,1,0.3\n70,b,0,7.0\n")
    assert read_recorded_spikes(tmp_path).tick_ms == 0.1
    assert read_recorded_spikes(tmp_path, sizes={"b": 4, "a": 2}).spikes.line.tolist() == [5, 0]
    with pytest.raises(InputError, match=r"row 2.*1 is not from 0 to 0"):
        read_recorded_spikes(tmp_path, sizes={"b": 4, "a": 1})
