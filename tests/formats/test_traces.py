import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    clock=st.sampled_from([("Time (sec)", 1), ("t_ms", 1000), ("Time [min]", 1 / 60)]),
    marks=st.sampled_from([",.", ";,", "\t.", "\t,"]),
    dropped=st.sets(st.integers(1, 58), max_size=12),
    long_form=st.booleans(),
)
def test_timed_rows_may_be_shuffled_dropped_or_listed_cell_by_cell(
    tmp_path_factory, seed, clock, marks, dropped, long_form
):
    path, (name, per_second) = tmp_path_factory.getbasetemp() / "timed.csv", clock
    table = pd.DataFrame(CELLS[:3].T, columns=list("abc")).assign(**{name: TIMES * per_second})
    table = table.drop(index=list(dropped))
    if long_form:
        table = table.melt(name, var_name="cell", value_name="dff")
    table = table.sample(frac=1, random_state=seed)
    table.to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    traces, expected = read_traces(path), CELLS[:3].copy()
    expected[:, list(dropped)] = np.nan
    np.testing.assert_allclose(traces.cells[np.argsort(traces.names)], expected)
    assert traces.rate_hz == pytest.approx(20)
    assert traces.like_values(traces.cells).shape == (60 - len(dropped), 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,512\n1,011\n0,498\n", [[0.512, 1.011, 0.498]]),
        ("a,b\n1,2\n\n3,4\n5,6\n", [[1, 3, 5], [2, 4, 6]]),
        ("time_s,a\n0.00,1\n0.02,2\n0.03,3\n0.05,4\n0.07,5\n0.08,6\n", [[1, 2, 3, 4, 5, 6]]),
    ],
    ids=["decimal commas alone", "an empty line", "rounded times"],
)
def test_small_tables(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text)
    assert read_traces(tmp_path / "a.csv").cells.tolist() == expected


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
        ("a.csv", "time_s,a\n0,1\n0.1,2\n0.2,1\n5,3\n", "jump from 0.2 to 5"),
        ("a.csv", "time_s,a\n0,1\n0.1,2\n0.1,1\n", "two rows have the time 0.1"),
        ("a.csv", "frame,roi,f\n0,a,1\n1,a,2\n0,a,3\n", "row 4.*a value at this time already"),
        ("a.csv", "a,b\n1,2\n,\n3,4\n5,6\n", "row 4.*write NaN"),
        ("a.csv", "1,5\n2,25\n1,75\n", "two whole numbers, or one with a decimal comma"),
        ("a.csv", "dff\n#DIV/0!\n1\n2\n", "row 2, column 'dff'"),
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
