from datetime import UTC, datetime

import numpy as np
import pytest

from dendrogate import InputError
from dendrogate.formats.recordings import read_recording

V = [-60.0, -61.5, -59.25, -60.5]


def table(tmp_path, header, row):
    path = tmp_path / "trace.csv"
    path.write_text(header + "\n".join(row(i, v) for i, v in enumerate(V)) + "\n")
    return path


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("time_ms,v_mv\n", lambda i, v: f"{i / 2},{v}", {}),
        ("I (pA);Vm (V);Time (s)\n", lambda i, v: f"3;{v / 1000};{i / 2000}".replace(".", ","), {}),
        ("", lambda i, v: f"{10 + i / 2}  {v}", {}),
        ("", lambda i, v: f"{v}", {"rate_hz": 2000}),
        ("Vm\n", lambda i, v: f"{v * 1000}", {"rate_hz": 2000, "unit": "uV"}),
        ("t_ms,a_mv,b_mv\n", lambda i, v: f"{i / 2},0,{v}", {"channel": "b_mv"}),
    ],
)
def test_tables(tmp_path, header, row, options):
    recording = read_recording(table(tmp_path, header, row), **options)
    assert recording.rate_hz == 2000
    assert recording.sweeps_mv[0] == pytest.approx(V)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("time,v\n", lambda i, v: f"{i},{v}", "name the column time_ms or time_s"),
        ("time_ms,V\n", lambda i, v: f"{i},{v}", "'V' has no unit"),
        ("time_ms,i_pA\n", lambda i, v: f"{i},{v}", "is in pA, not a voltage"),
        ("time_ms,v_mv\n", lambda i, v: f"{i},{v / 1000}", "within 0.2 mV of 0"),
        ("time_ms,v_v\n", lambda i, v: f"{i},{v}", "which no membrane does"),
        ("time_ms,a_mv,b_mv\n", lambda i, v: f"{i},{v},{v}", "pick one with --channel"),
        ("time_ms,v_mv\n", lambda i, v: f"{i // 2},{v}", "times must rise"),
        ("", lambda i, v: f"{i / 1000},{v}", "may be seconds"),
        ("", lambda i, v: f"{v}", "--rate-hz"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, header, row, message):
    with pytest.raises(InputError, match=f"trace.csv.*{message}"):
        read_recording(table(tmp_path, header, row))


def test_skipped_rows_are_gaps_and_restarts_are_sweeps():
    time = np.r_[np.arange(10), np.arange(13, 20), np.arange(12)]
    first, second = read_recording(np.column_stack([time, -60.0 - time])).sweeps_mv
    assert np.flatnonzero(np.isnan(first)).tolist() == [10, 11, 12]
    assert (first[19], len(second)) == (-79, 12)


def test_rounded_times_give_the_true_rate_and_uneven_ones_are_refused():
    time = np.round(np.arange(30_000) / 30, 2)
    recording = read_recording(np.array([time, np.full(len(time), -60)]))
    assert recording.rate_hz == pytest.approx(30_000, rel=1e-5)
    time = np.cumsum(np.random.default_rng(0).exponential(1, 1000))
    with pytest.raises(InputError, match="uneven"):
        read_recording(np.array([time, np.full(len(time), -60)]))


@pytest.mark.parametrize("suffix", ["abf", "nwb", "npy"])
def test_a_damaged_file(tmp_path, suffix):
    path = tmp_path / f"bad.{suffix}"
    path.write_bytes(b"ABF2" + bytes(200))
    with pytest.raises(InputError, match=f"bad.{suffix}: this is no whole"):
        read_recording(path)


def test_nwb_sweeps_are_scaled_and_the_current_is_passed_over(tmp_path):
    import pynwb

    file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    electrode = file.create_icephys_electrode(
        name="pipette", description="", device=file.create_device(name="amplifier")
    )
    for sweep in (10, 9):
        series = pynwb.icephys.CurrentClampSeries(
            name=f"sweep{sweep}",
            data=np.full(5, sweep, np.int16),
            electrode=electrode,
            gain=1.0,
            rate=5000.0,
            conversion=1e-4,
            offset=-0.06,
            sweep_number=np.uint32(sweep),
        )
        file.add_acquisition(series)
    file.add_acquisition(pynwb.TimeSeries(name="i", data=np.ones(5), unit="amperes", rate=1.0))
    with pynwb.NWBHDF5IO(tmp_path / "cell.nwb", "w") as io:
        io.write(file)
    recording = read_recording(tmp_path / "cell.nwb")
    assert recording.rate_hz == 5000
    assert [v[0] for v in recording.sweeps_mv] == pytest.approx([-59.1, -59.0])
    assert len(read_recording(tmp_path / "cell.nwb", channel="sweep9").sweeps_mv) == 1


def test_the_voltage_channel_of_an_abf_file_is_found(data):
    recording = read_recording(data / "vm" / "18425108.abf")
    assert (recording.channel, recording.rate_hz, recording.duration_s) == ("10_Vm", 25_000, 10)
    assert len(recording.part(1, 1.5).sweeps_mv[0]) == 12_500


def test_a_mislabelled_abf_file_needs_its_scale(data):
    path = data / "vm" / "opto_aps_bad_units.abf"
    with pytest.raises(InputError, match="is in pA"):
        read_recording(path)
    with pytest.raises(InputError, match="no membrane"):
        read_recording(path, unit="mV")
    assert len(read_recording(path, unit=0.05).sweeps_mv) == 3
