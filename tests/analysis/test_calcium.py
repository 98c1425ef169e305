import numpy as np
import pytest
from oasis.functions import deconvolve as oasis_deconvolve
from oasis.functions import onnls
from oasis.oasis_methods import oasisAR1
from scipy.linalg import toeplitz
from scipy.optimize import nnls
from scipy.signal import lfilter

from dendrogate import InputError, Spikes
from dendrogate.analysis import calcium
from dendrogate.formats.traces import read_variables

RATE_HZ = 30


def trace(decay=0.95, rise=0.0, frames=3000, rate=0.02, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    spikes = rng.poisson(rate, frames)
    return lfilter([1], np.poly([decay, rise]), spikes) + rng.normal(0, noise, frames), spikes


def solve(y, decay, rise, penalty):
    decay_ms, rise_ms = (-1000 / RATE_HZ / np.log(g) if g else 0 for g in (decay, rise))
    return calcium.deconvolve(
        y, RATE_HZ, decay_ms=decay_ms, rise_ms=rise_ms, baseline=0, penalty=penalty
    )


@pytest.mark.parametrize("penalty", [0, 2.4])
def test_ar1_gives_the_answer_of_oasis(penalty):
    y, _ = trace()
    fit, (denoised, spikes) = solve(y, 0.95, 0, penalty), oasisAR1(y, 0.95, penalty)
    np.testing.assert_allclose(fit.denoised, denoised, atol=1e-10)
    np.testing.assert_allclose(fit.spikes, spikes, atol=1e-10)


def test_ar2_gives_the_optimum_of_oasis():
    y, _ = trace(rise=0.5)
    fit, (denoised, _) = solve(y, 0.95, 0.5, 3), onnls(y, [1.45, -0.475], 3)
    ours, theirs = (
        np.sum((y - c) ** 2) / 2 + 3 * lfilter([1, -1.45, 0.475], [1], c).sum()
        for c in (fit.denoised, denoised)
    )
    assert ours == pytest.approx(theirs, rel=1e-5)  # onnls lets spikes go a little negative
    np.testing.assert_allclose(fit.denoised, denoised, atol=0.03)


@pytest.mark.parametrize(("decay", "rise"), [(0.9, 0), (0.9, 0.5), (0.8, 0.8), (0.995, 0.9)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_optimum_is_that_of_a_general_solver(decay, rise, missing):
    for seed in range(10):
        y, _ = trace(decay, rise, 120, rate=0.1, noise=1, seed=seed)
        seen = np.random.default_rng(seed + 99).random(120) >= missing
        kernel = lfilter([1], np.poly([decay, rise]), np.eye(120)[0])
        design = toeplitz(kernel, np.zeros(120))[np.ix_(seen, seen)]
        shift = 0.5 * np.linalg.solve(design.T, np.ones(seen.sum()))
        best = design @ nnls(design, y[seen] - shift, maxiter=10_000)[0]
        fit = solve(np.where(seen, y, np.nan), decay, rise, 0.5)
        np.testing.assert_allclose(fit.denoised[seen], best, atol=1e-5)


def test_gaps_in_a_tiny_trace_stay_local():
    y = np.array([np.nan, 0, 1, 0.9, np.nan, 0.729])
    fit = solve(y, 0.9, 0, 0)
    np.testing.assert_allclose(fit.spikes, [0, 0, 1, 0, 0, 0], atol=1e-9)
    assert fit.denoised[4] == pytest.approx(0.81)
    automatic = calcium.deconvolve(y, 10)
    assert np.flatnonzero(automatic.spikes > 0.1).tolist() == [2]
    assert np.isfinite(automatic.denoised).all()
    assert automatic.flags == ("short",)


@pytest.mark.parametrize("rise", [0, 0.5])
def test_a_long_gap_changes_nothing_far_from_it(rise):
    y, _ = trace(rise=rise)
    gapped = y.copy()
    gapped[1400:1500] = np.nan
    whole, fit = solve(y, 0.95, rise, 1), solve(gapped, 0.95, rise, 1)
    far = np.abs(np.arange(3000) - 1450) > 250
    np.testing.assert_allclose(fit.spikes[far], whole.spikes[far], atol=1e-6)
    assert not fit.spikes[1400:1500].any()
    assert fit.missing_frames == [100]


def test_constant_and_empty_traces_are_flagged_and_silent():
    y, _ = trace()
    fit = calcium.deconvolve([np.full(3000, 0.7), y, np.full(3000, np.nan)], RATE_HZ)
    assert fit.flags == ("constant", "", "missing")
    assert fit.spikes.any(axis=1).tolist() == [False, True, False]


def test_automatic_parameters_are_near_the_truth():
    y, spikes = trace(np.exp(-1 / 15), np.exp(-1 / 1.5), 20_000)
    fit = calcium.deconvolve(y + 5, RATE_HZ)
    assert fit.decay_ms[0] == pytest.approx(500, rel=0.2)
    assert fit.rise_ms[0] == pytest.approx(50, rel=0.3)
    assert fit.noise[0] == pytest.approx(0.3, rel=0.1)
    assert fit.baseline[0] == pytest.approx(5, abs=0.2)
    assert calcium.spike_correlation(fit.spikes, spikes, RATE_HZ) > 0.97


def test_units_precision_and_threads_do_not_change_the_answer():
    cells = np.array([trace(rise=0.4, frames=5000, seed=seed)[0] for seed in range(3)])
    plain = calcium.deconvolve(cells, RATE_HZ, threads=1)
    raw = calcium.deconvolve((cells * 400 + 2000).astype(np.float32), RATE_HZ, threads=2)
    assert raw.spikes.dtype == np.float32
    np.testing.assert_allclose(raw.spikes / 400, plain.spikes, atol=1e-3)


def test_bleaching_is_not_taken_for_firing():
    y, spikes = trace(frames=12_000, rate=0.01, noise=0.2)
    fit = calcium.deconvolve(y + 4 * np.exp(-np.arange(12_000) / 6000), RATE_HZ)
    assert calcium.spike_correlation(fit.spikes, spikes, RATE_HZ) > 0.95


def test_pure_noise_has_next_to_no_spikes():
    fit = calcium.deconvolve(np.random.default_rng(0).normal(size=(5, 5000)), RATE_HZ)
    assert np.mean(fit.spikes > 0) < 0.02


@pytest.mark.parametrize(
    "name",
    [
        "Theis16_set2_OGB_V1_cell_10",
        "Chen2013_GC6f_cell1C_full",
        "Theis16_set5_GCaMP6s_V1_1",
        "Theis16_set5_GCaMP6s_V1_3",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_defaults_do_as_well_as_oasis_on_real_cells(data, name):
    cell = read_variables(data / "calcium" / f"CAttached_{name}_mini.mat")
    y, times, events = (cell[f"CAttached.{k}"] for k in ("fluo_mean", "fluo_time", "events_AP"))
    rate_hz = 1 / np.diff(times).mean()
    true = np.histogram(events / 1e4, np.append(times[0] - 1 / rate_hz, times))[0]
    ours = calcium.spike_correlation(calcium.deconvolve(y, rate_hz).spikes, true, rate_hz)
    for rise in (None, 0):
        assert ours >= calcium.spike_correlation(oasis_deconvolve(y, tau_r=rise)[1], true, rate_hz)


def test_fluorescence_is_the_double_exponential_of_each_spike():
    spikes = Spikes.from_events({"a": 2}, {"a": ([105, 300], [1, 1])})
    dye = calcium.Indicator(decay_ms=400, rise_ms=30, amplitude=0.2, noise=0)
    traces = calcium.fluorescence(spikes, ticks=2000, tick_ms=1, rate_hz=50, indicator=dye)

    def kernel(ms):
        return np.exp(-ms.clip(0) / 400) - np.exp(-ms.clip(0) / 30)

    read_ms = 20.0 * np.arange(1, 101)
    expected = (kernel(read_ms - 105.5) + kernel(read_ms - 300.5)) / kernel(np.arange(400)).max()
    np.testing.assert_allclose(traces, [0 * expected, 0.2 * expected], atol=1e-5)


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_neuropil_share_is_recovered(share):
    rng = np.random.default_rng(1)
    cell, _ = trace(frames=20_000, noise=0.2)
    glow = 10 + lfilter([0.3], [1, -0.93], rng.normal(size=20_000))
    corrected, found = calcium.subtract_neuropil(
        cell + share * glow, glow + rng.normal(0, 0.1, 20_000), RATE_HZ
    )
    assert found[0] == pytest.approx(share, abs=0.04)
    assert np.corrcoef(corrected, cell)[0, 1] > 0.98


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, np.inf, 1], {}, r"inf at \[1\]"),
        (np.zeros((2, 2, 2)), {}, "cells by frames"),
        ([0, 1, 0], {"decay_ms": 0.4}, "milliseconds"),
        ([0, 1, 0], {"decay_ms": 100, "rise_ms": 200}, "longer than the decay"),
        ([0, 1, 0], {"penalty": -1}, "0 or more"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        calcium.deconvolve(y, RATE_HZ, **options)
