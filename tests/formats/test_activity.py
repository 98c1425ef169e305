import sys

import numpy as np
import pynwb
import pytest
import quantities as pq
from elephant.conversion import BinnedSpikeTrain
from elephant.statistics import isi, mean_firing_rate

import dendrogate as dg
from dendrogate.formats.activity import Activity
from dendrogate.network import Cell, Network, Population, Soma, Spikes

V_MV = np.linspace(-70, -50, 200).reshape(100, 2)
ACTIVITY = Activity(
    spikes=Spikes.from_events(
        {"a/b": 2, "quiet": 1, "c": 1}, {"a/b": ([0, 3, 4, 99], [1, 1, 1, 1]), "c": ([5], [0])}
    ),
    tick_ms=0.5,
    ticks=100,
    v_mv={"a/b": V_MV},
)
ROWS = [
    (0, "a/b", 1, 0),
    (3, "a/b", 1, 1.5),
    (4, "a/b", 1, 2),
    (5, "c", 0, 2.5),
    (99, "a/b", 1, 49.5),
]


def counting(drive_mv):
    soma = Soma(firing="reset", tau_ms=np.inf, threshold_mv=-55, drive_mv=drive_mv)
    return Network(
        tick_ms=1, cells={"c": Cell(soma=soma)}, populations={"=out": Population(cell="c", size=1)}
    )


def test_numpy_and_pandas_have_the_spike_files_columns():
    array, frame = ACTIVITY.to_numpy(), ACTIVITY.to_pandas()
    assert array.dtype.names == tuple(frame.columns) == ("tick", "group", "index", "time_ms")
    assert array.tolist() == list(frame.itertuples(index=False, name=None)) == ROWS


def test_onsets_keep_the_first_tick_of_each_pulse():
    assert ACTIVITY.onsets().spikes.tick.tolist() == [0, 3, 5, 99]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_elephant_accepts_the_spike_trains():
    segment = ACTIVITY.to_neo()
    trains = list(segment.spiketrains)
    assert [train.name for train in trains] == ["a/b[0]", "a/b[1]", "quiet[0]", "c[0]"]
    assert mean_firing_rate(trains[1]).rescale("Hz").item() == pytest.approx(80)
    assert isi(trains[1]).magnitude.tolist() == [1.5, 0.5, 47.5]
    binned = BinnedSpikeTrain(trains, bin_size=0.5 * pq.ms).to_bool_array()
    assert np.array_equal(binned[:2].T, ACTIVITY.spikes.raster("a/b", 100))
    assert segment.analogsignals[0].t_stop == 50 * pq.ms


def test_nwb_is_valid_and_in_si_units(tmp_path):
    path = ACTIVITY.to_nwb(tmp_path / "run.nwb")
    assert pynwb.validate(path=str(path)) == []
    with pynwb.NWBHDF5IO(path) as io:
        file = io.read()
        units = file.units.to_dataframe()
        assert list(units["population"]) == ["a/b", "a/b", "quiet", "c"]
        assert [len(times) for times in units["spike_times"]] == [0, 4, 0, 1]
        assert units["spike_times"][1] == pytest.approx([0, 0.0015, 0.002, 0.0495])
        (v,) = file.acquisition.values()
        assert (v.unit, v.rate) == ("volts", 2000)
        assert v.get_data_in_units() == pytest.approx(V_MV / 1000)
    with pytest.raises(dg.InputError, match="exists"):
        ACTIVITY.to_nwb(path)


@pytest.mark.parametrize(("drive_mv", "times_s"), [(4, [0.002, 0.005, 0.008]), (0, [])])
def test_a_runs_folder_is_exported_as_nwb(cli, drive_mv, times_s):
    cli("run", counting(drive_mv).save("net.toml"), "--ticks", 10, "--record", "v", "--out", "done")
    path = cli("export", "done", "--json").json["nwb"]
    assert pynwb.validate(path=path) == []
    with pynwb.NWBHDF5IO(path) as io:
        file = io.read()
        assert list(file.units["spike_times"][0]) == pytest.approx(times_s)
        assert file.acquisition["=out.v"].data[0, 0] == -65 + drive_mv
    assert "holds no run" in cli("export", ".").stderr


@pytest.mark.parametrize("keep", [True, False])
def test_a_result_converts_itself_even_if_it_only_wrote_files(tmp_path, keep):
    result = dg.run(counting(4), ticks=10, record="v", out=tmp_path, keep=keep)
    assert result.to_pandas()["tick"].tolist() == result.to_numpy()["tick"].tolist() == [2, 5, 8]
    assert result.to_neo().analogsignals[0].magnitude[:3, 0].tolist() == [-61, -57, -65]
    assert pynwb.validate(path=str(result.to_nwb(tmp_path / "run.nwb"))) == []


@pytest.mark.parametrize(("package", "extra"), [("neo", "neo"), ("pynwb", "nwb")])
def test_a_missing_extra_says_what_to_install(monkeypatch, tmp_path, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(dg.ToolError, match=rf"pip install .*\[{extra}\]"):
        ACTIVITY.to_neo() if extra == "neo" else ACTIVITY.to_nwb(tmp_path / "run.nwb")
