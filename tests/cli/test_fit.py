from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import dendrogate as dg
from tests.analysis.fit.traces import cir, measured, resetting, with_spikes


def test_a_recording_becomes_a_cell_that_fires_like_it(cli):
    rng = np.random.default_rng(0)
    v, fired = with_spikes(rng, cir(rng, 200), -61.5, 20)
    table = np.column_stack([np.arange(len(v)), measured(rng, v)])
    np.savetxt("v.csv", table, "%.3f", ",", header="time_ms,v_mv", comments="")
    found = cli("fit", "v.csv", "--json").json
    assert found["model"] == "cir"
    assert found["intervals"]["tau_ms"][0] < 40 < found["intervals"]["tau_ms"][1]
    assert Path(found["figure"]).read_bytes().startswith(b"\x89PNG")
    assert np.genfromtxt(found["kernel"], delimiter=",", names=True)["visits"].max() > 300
    ran = cli("run", found["network"], "--ticks", 1_000_000, "--json").json
    tick_s = dg.load(found["network"]).tick_ms / 1000
    assert ran["spikes"] / (1e6 * tick_s) == pytest.approx(len(fired) / 200, rel=0.2)


def test_a_neuron_that_resets_gives_its_membrane_and_a_cell_with_its_mean_rate():
    rng = np.random.default_rng(3)
    v = resetting(rng, -60)
    fitted = dg.fit(measured(rng, v), rate_hz=1000)
    assert fitted.tau_ms.value == pytest.approx(40, rel=0.08)
    assert fitted.sigma2.value == pytest.approx(1.2, rel=0.15)
    assert "not Poisson" in fitted.summary
    spikes = dg.run(fitted.network, round(2e6 / fitted.network.tick_ms)).spike_count
    assert spikes / 2000 == pytest.approx(np.count_nonzero(v > 0) / 400, rel=0.1)


def test_the_hardware_distribution_is_the_fitted_law():
    fitted = dg.fit(cir(np.random.default_rng(1), 50), rate_hz=1000)
    assert stats.kstest(fitted.hardware_mv, fitted.membrane.cdf).statistic < 0.01
    assert "floor_mv" in fitted.summary


def test_a_quiet_minute_of_a_real_neuron_is_ou_and_so_is_its_hardware_cell(cli, data):
    recording = data / "vm" / "File_axon_2.abf"
    assert dg.fit(recording, stop_s=100).model == "none"  # It has a burst.
    fitted = dg.fit(recording, start_s=540, stop_s=600)
    assert list(fitted.trace.hum_mv) == [50]
    dg.run(fitted.network, 1_000_000, record="v", out="run")
    again = dg.fit("run/traces.npz", rate_hz=1000)
    assert (fitted.model, again.model, again.recording.channel) == ("ou", "ou", "fitted[0]")
    assert again.tau_ms.value == pytest.approx(fitted.tau_ms.value, rel=0.1)
    assert "--rate-hz" in cli("fit", "run/traces.npz").stderr


def test_a_cell_that_hardware_refuses_is_still_written_for_the_float_backend(cli):
    np.save("v.npy", cir(np.random.default_rng(2), 100, sigma2=4, height=1.2))
    found = cli("fit", "v.npy", "--rate-hz", 1000, "--json").json
    assert "Gamma shape" in found["hardware_refusal"]
    assert cli("run", found["network"], "--ticks", 10, "--backend", "float").status == 0


@pytest.mark.parametrize(
    ("name", "mean_mv", "reason"),
    [
        ("18425108.abf", -71, "too short"),
        ("2020_07_29_0062.abf", -45, "drifting"),
        ("File_axon_2.abf", -50, "drifting"),
        ("zero_ISI_log_slope_skip95824004.abf.csv", -71, "too short"),
    ],
)
def test_the_real_recordings_fit_neither_model(cli, data, name, mean_mv, reason):
    call = cli("fit", data / "vm" / name, "--json")
    found = call.json
    assert (call.status, found["model"], found["tau_ms"], found["network"]) == (
        0,
        "none",
        None,
        None,
    )
    assert found["mean_mv"] == pytest.approx(mean_mv, abs=1.5)
    assert reason in found["reasons"][0]


def test_a_current_is_refused(cli, data):
    call = cli("fit", data / "vm" / "opto_aps_bad_units.abf")
    assert call.status == 2
    assert "opto_aps_bad_units.abf: channel 'IN 0' is in pA" in call.stderr
