from datetime import UTC, datetime

import neo
import numpy as np
import pynwb
import pytest
from pynwb import ophys

import dendrogate as dg
from dendrogate.api.analyze.recorded import as_recording
from dendrogate.formats.traces import read_traces

SECONDS = {3: [0.0102, 0.0104, 0.5], 17: [0.003]}
FRAMES = np.arange(12, dtype=np.int16).reshape(6, 2)


def nwb_file():
    return pynwb.NWBFile("a session", "1", datetime(2020, 1, 1, tzinfo=UTC))


def saved(file, path):
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def nwb_units(folder):
    file = nwb_file()
    for unit, times in SECONDS.items():
        file.add_unit(id=unit, spike_times=times)
    return saved(file, folder / "units.nwb")


def phy_folder(folder):
    np.save(folder / "spike_times.npy", np.array([[90], [100], [306], [312], [15_000]], np.uint64))
    np.save(folder / "spike_clusters.npy", np.array([17, 8, 3, 3, 3], np.int32))
    (folder / "params.py").write_text("dat_path = 'raw.bin'\nsample_rate = 30000.\n")
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tgood\n8\tnoise\n17\tmua\n")
    return folder


def neo_trains(_):
    return [
        neo.SpikeTrain(np.multiply(times, 1000), units="ms", t_stop=1000, name=str(unit))
        for unit, times in SECONDS.items()
    ]


@pytest.mark.parametrize("source", [nwb_units, phy_folder, neo_trains])
def test_sorted_units_come_in_milliseconds_with_their_names(tmp_path, source):
    recorded = as_recording(source(tmp_path), None, None)
    assert recorded.names == ("3", "17")
    assert recorded.spikes.tick.tolist() == [3, 10, 10, 500]
    assert recorded.spikes.line.tolist() == [1, 0, 0, 0]


def test_faults_name_the_file(tmp_path):
    (phy_folder(tmp_path) / "params.py").unlink()
    (tmp_path / "text.nwb").write_text("no HDF5")
    for source, message in (
        (tmp_path, "must give the sample_rate"),
        (tmp_path / "text.nwb", r"text\.nwb: this is not a whole NWB file"),
        (saved(nwb_file(), tmp_path / "empty.nwb"), r"empty\.nwb: it has no units"),
    ):
        with pytest.raises(dg.InputError, match=message):
            dg.analyze.connectivity(source)


def test_fluorescence_in_an_nwb_file(tmp_path):
    file = nwb_file()
    plane = file.create_imaging_plane(
        name="plane",
        optical_channel=ophys.OpticalChannel(
            name="green", description="GFP", emission_lambda=510.0
        ),
        description="layer 2",
        device=file.create_device("microscope"),
        excitation_lambda=920.0,
        indicator="GCaMP6f",
        location="V1",
    )
    module = file.create_processing_module("ophys", "imaging")
    module.add(segmentation := ophys.ImageSegmentation())
    cells = segmentation.create_plane_segmentation(description="cells", imaging_plane=plane)
    for _ in range(2):
        cells.add_roi(image_mask=np.ones((2, 2)))
    module.add(glow := ophys.Fluorescence())
    clocks = {"raw": {"rate": 15.0}, "timed": {"timestamps": np.array([0, 1, 2, 4, 5, 6]) / 20}}
    for name, clock in clocks.items():
        rois = cells.create_roi_table_region("all", region=[0, 1])
        glow.create_roi_response_series(
            name=name, data=FRAMES, rois=rois, unit="a.u.", conversion=0.5, **clock
        )
    path = saved(file, tmp_path / "imaging.nwb")
    with pytest.raises(dg.InputError, match="Fluorescence/raw, Fluorescence/timed; name one"):
        read_traces(path)
    raw, timed = read_traces(f"{path}:raw"), read_traces(f"{path}:Fluorescence/timed")
    assert (raw.rate_hz, timed.rate_hz) == (15, pytest.approx(20))
    np.testing.assert_array_equal(raw.cells, FRAMES.T / 2)
    np.testing.assert_array_equal(timed.cells, np.insert(FRAMES.T / 2, 3, np.nan, axis=1))
