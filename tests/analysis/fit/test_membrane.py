import numpy as np
import pytest
from scipy.signal import bessel, lfilter

from dendrogate.analysis.fit import cut_spikes, fit_membrane, kernel_estimates
from dendrogate.formats.recordings import Recording
from tests.analysis.fit.traces import NEITHER, cir, measured, ou, with_spikes


def fit(*sweeps, rate_hz=1000):
    return fit_membrane(cut_spikes(Recording(sweeps, rate_hz)))


@pytest.fixture(scope="module")
def neuron():
    """400 s with tau 40 ms, sigma2 1.2, and a mean 6 mV above a floor of -70 mV."""
    return cir(np.random.default_rng(0))


def assert_recovered(found):
    assert found.model == "cir", found.reasons
    assert found.tau_ms.value == pytest.approx(40, rel=0.1)
    assert found.sigma2.value == pytest.approx(1.2, rel=0.15)
    assert found.floor_mv.value == pytest.approx(-70, abs=0.8)
    assert found.mean_mv.value == pytest.approx(-64, abs=0.15)


@pytest.mark.parametrize("noise", [0, 0.2, 1.0])
def test_a_cir_neuron_is_recovered_through_measurement_noise(neuron, noise):
    found = fit(measured(np.random.default_rng(1), neuron, noise))
    assert_recovered(found)
    assert found.noise_mv.value == pytest.approx(noise, abs=0.03)
    assert found.comparison.cir_distance < 0.01 < found.comparison.ou_distance
    assert found.firing is None


def test_coarse_levels_filtered_noise_gaps_and_sweeps_do_no_harm(neuron):
    rng = np.random.default_rng(2)
    v = np.round(2 * (neuron + lfilter([1, 0.5], 1, rng.normal(0, 0.2, len(neuron))))) / 2
    v[rng.integers(len(v), size=300)] = np.nan
    assert_recovered(fit(*rng.permutation(v.reshape(200, -1))))


def test_an_amplifiers_filter_does_not_bias_the_floor():
    rng = np.random.default_rng(7)
    v = measured(rng, cir(rng, 100, tau=10, step=0.1), 0.4) + 64
    filtered = lfilter(*bessel(4, 300, fs=10_000, norm="mag"), v) - 64
    found = fit(filtered[::10])
    assert found.tau_ms.value == pytest.approx(10, rel=0.05)
    assert found.sigma2.value == pytest.approx(1.2, rel=0.1)
    assert found.floor_mv.value == pytest.approx(-70, abs=0.6)


@pytest.mark.parametrize(("hz", "sweeps"), [(50, 1), (60, 160)])
def test_mains_hum_is_taken_out(neuron, hz, sweeps):
    rng = np.random.default_rng(8)
    phase = 2 * np.pi * np.cumsum(hz + 0.05 * np.sin(np.arange(len(neuron)) / 9000)) / 1000
    v = measured(rng, neuron) + 0.6 * np.sin(phase) + 0.2 * np.sin(3 * phase)
    found = fit(*rng.permutation(v.reshape(sweeps, -1)))
    assert_recovered(found)
    assert found.trace.hum_mv == pytest.approx({hz: 0.6, 3 * hz: 0.2}, rel=0.1)
    assert not fit(measured(rng, neuron)).trace.hum_mv


@pytest.mark.parametrize(("threshold", "rate_hz"), [(-61, 10), (-62, 30), (-60, 100)])
def test_spikes_are_cut_out_and_give_ke_and_lambda(neuron, threshold, rate_hz):
    rng = np.random.default_rng(3)
    v, fired = with_spikes(rng, neuron, threshold, rate_hz)
    found = fit(measured(rng, v))
    assert_recovered(found)
    assert np.isin(fired[np.diff(fired, prepend=-9) > 8], found.trace.onsets).mean() > 0.99
    assert found.trace.v_mv.max() < -50
    assert found.firing.threshold_mv.value == pytest.approx(threshold, abs=0.15)
    assert found.firing.rate_hz.value == pytest.approx(rate_hz, rel=0.15)


@pytest.mark.parametrize("step", [1.0, 0.1])
def test_an_ou_neuron_is_told_from_cir(step):
    rng = np.random.default_rng(4)
    found = fit(measured(rng, ou(rng, 100, step=step)), rate_hz=1000 / step)
    assert (found.model, found.floor_mv) == ("ou", None)
    assert found.tau_ms.value == pytest.approx(20, rel=0.07)
    assert found.sigma2.value == pytest.approx(8, rel=0.07)


def test_the_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(5)
    truth = {"tau_ms": 20, "mean_mv": -64, "floor_mv": -70, "sigma2": 1.2, "noise_mv": 0.2}
    fits = [fit(measured(rng, cir(rng, 15, tau=20))) for _ in range(80)]
    assert {found.model for found in fits} == {"cir"}
    for key, value in truth.items():
        estimates = [getattr(found, key) for found in fits]
        assert np.mean([e.low < value < e.high for e in estimates]) >= 0.87, key
        half_width = np.mean([e.high - e.low for e in estimates]) / 2
        assert half_width < 2.7 * np.std([e.value for e in estimates]), key


@pytest.mark.parametrize("kind", NEITHER)
def test_a_trace_of_neither_kind_gets_reasons_and_no_parameters(kind):
    rng = np.random.default_rng(6)
    found = fit(measured(rng, NEITHER[kind](rng)))
    assert (found.model, found.tau_ms, found.sigma2, found.floor_mv) == ("none", None, None, None)
    assert found.reasons


@pytest.mark.parametrize(
    ("v", "reason"),
    [
        (np.full(5000, -60.0), "constant"),
        (np.array([-60.0]), "too short"),
        (np.arange(3.0), "short"),
    ],
)
def test_degenerate_traces(v, reason):
    assert reason in fit(v).reasons[0]


def test_the_kernel_estimates_are_the_papers_sums_and_give_its_lines(neuron):
    trace = cut_spikes(Recording((neuron,), 1000))
    kernel = kernel_estimates(trace, 2, 0.05)
    at = np.abs(kernel.level_mv + 63).argmin()
    weight = np.maximum(0, 1 - np.abs(neuron[:-2] - kernel.level_mv[at]) / 0.05)
    step = neuron[2:] - neuron[:-2]
    assert kernel.visits[at] == pytest.approx(weight.sum())
    assert kernel.drift_mv_per_s[at] == pytest.approx(np.average(step, weights=weight) / 0.002)
    level = kernel.level_mv[kernel.trusted]
    drift = np.polyfit(level, kernel.drift_mv_per_s[kernel.trusted], 1)
    diffusion = np.polyfit(level, kernel.diffusion_mv2_per_s[kernel.trusted], 1)
    assert (drift[0], diffusion[0]) == pytest.approx((-25, 25 * 1.2), rel=0.1)
    assert (*np.roots(drift), *np.roots(diffusion)) == pytest.approx((-64, -70), abs=0.4)


@pytest.mark.long
def test_the_recovery_and_the_refusals_hold_for_other_seeds():
    for seed in range(10, 30):
        rng = np.random.default_rng(seed)
        assert_recovered(fit(measured(rng, cir(rng))))
        assert fit(measured(rng, ou(rng))).model == "ou"
        assert [k for k, draw in NEITHER.items() if fit(measured(rng, draw(rng))).membrane] == []
