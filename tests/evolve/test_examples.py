"""The three tasks, from the data to a co-simulated bitstream."""

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.evolve import Encoder, Task
from examples.evolution import echo, eyes, seizure


def test_a_short_search_tells_seizures_from_the_time_between(data):
    segments, labels = seizure.read_segments(data / "ieeg_bonn")
    task = Task.from_signals(segments, Encoder(rate_hz=seizure.RATE_HZ), labels=labels)
    evolved = dg.evolve_dendrites(task, generations=4, population=16, workers=1)
    assert evolved.best.held_out.accuracy >= 0.9


def test_the_matched_filter_meets_its_bound_and_phase_shifts_help_below_the_threshold():
    rng = np.random.default_rng(0)
    signals, delays = echo.echoes(rng, np.full(1000, 22.0))
    # Cramér and Rao: the deviation is 1 / (RMS angular frequency x the root of the SNR).
    bound_us = 1000 * echo.TICK_MS * echo.PERIOD / (2 * np.pi) / 10 ** (22 / 20)
    assert echo.rms_us(echo.filtered(signals), delays) == pytest.approx(bound_us, rel=0.15)
    phase = echo.best_phase(*echo.echoes(rng, np.full(2000, 14.0)))
    signals, delays = echo.echoes(rng, np.full(2000, 14.0))
    shifted, matched = echo.phase_shifted(signals, phase), echo.filtered(signals)
    assert echo.rms_us(shifted, delays) < echo.rms_us(matched, delays)


@pytest.mark.long
def test_seizures(data, tmp_path):
    outcome = seizure.main(tmp_path, data / "ieeg_bonn", seeds=1)
    assert outcome.comparison.dendritic.best.held_out.accuracy >= 0.95
    assert outcome.ridge_accuracy >= 0.95 and outcome.bitstream.stat().st_size > 100_000


@pytest.mark.long
def test_eyes(data, tmp_path):
    outcome = eyes.main(
        tmp_path, data / "eeg/S001R01.edf", data / "eeg/S001R02_repaired.edf", seeds=1
    )
    assert outcome.comparison.dendritic.best.held_out.accuracy >= 0.85
    assert 8 <= outcome.peak_hz <= 13 and outcome.bitstream.stat().st_size > 100_000


@pytest.mark.long
def test_echoes(tmp_path):
    outcome = echo.main(tmp_path, seeds=1)
    found, guessed = (outcome.errors_us[k] for k in ("Evolved dendrites", "Always the middle"))
    assert found[-1] < guessed[-1] / 5 and outcome.bitstream.stat().st_size > 100_000
