"""The delay of an echo in noise, found by dendrites that detect the coincidence of its cycles.

python -m examples.evolution.echo

The echo is a tone under a Gaussian envelope. The SNR is its energy over the variance of the
receiver's noise, which is the same in every trial.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.evolve import Encoder, Task
from dendrogate.report import style
from examples.evolution.compare import Comparison, compare, to_bitstream

Floats = NDArray[np.float64]

TICK_MS = 0.01
TICKS, PERIOD, WIDTH = 128, 6, 6
"""The record, the tone's period and the envelope's standard deviation, in ticks."""
EARLIEST, LATEST = 20, 90
SNRS_DB = (8, 10, 12, 14, 16, 18, 20, 24)
PHASES = np.radians([0, 30, 60, 90, 120, 150])


@dataclass(frozen=True)
class Outcome:
    """``errors_us`` has each method's RMS error at each of `SNRS_DB`."""

    comparison: Comparison
    errors_us: dict[str, Floats]
    bitstream: Path


def pulses(delays: Floats, phase: float = 0.0) -> Floats:
    """One row for each delay, with an energy of 1."""
    since = np.arange(TICKS) - delays[:, None]
    rows = np.exp(-0.5 * (since / WIDTH) ** 2) * np.cos(2 * np.pi * since / PERIOD + phase)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def echoes(rng: np.random.Generator, snrs_db: Floats) -> tuple[Floats, Floats]:
    """The received signals and their delays in ticks."""
    delays = rng.uniform(EARLIEST, LATEST, len(snrs_db))
    noise = rng.standard_normal((len(delays), TICKS))
    return pulses(delays) * 10 ** (snrs_db[:, None] / 20) + noise, delays


def filtered(signals: Floats, phase: float = 0.0) -> Floats:
    """The delay at which a filter's output peaks, to a tenth of a tick. Phase 0 is matched."""
    tried = np.arange(EARLIEST - PERIOD, LATEST + PERIOD, 0.1)
    return tried[(signals @ pulses(tried, phase).T).argmax(axis=1)]


def phase_shifted(signals: Floats, phase: float) -> Floats:
    """The mean estimate of two filters, shifted in opposite directions so that their biases
    cancel. They fall for different side lobes, which halves the error when only one does."""
    return (filtered(signals, phase) + filtered(signals, -phase)) / 2


def rms_us(estimates: Floats, delays: Floats) -> float:
    return 1000 * TICK_MS * float(np.sqrt(np.mean((estimates - delays) ** 2)))


def best_phase(signals: Floats, delays: Floats) -> float:
    return min(PHASES, key=lambda phase: rms_us(phase_shifted(signals, phase), delays))


def errors_at(snr_db: float, trials: int, comparison: Comparison) -> dict[str, float]:
    """Each method's error on new echoes. The phase shift is learned from others of this SNR."""
    rng, snrs_db = np.random.default_rng([1, round(snr_db)]), np.full(trials, snr_db)
    phase = best_phase(*echoes(rng, snrs_db))
    signals, delays = echoes(rng, snrs_db)
    estimates = {name: e.predict(signals) / TICK_MS for name, e in comparison.chosen.items()}
    estimates["Matched filter"] = filtered(signals)
    estimates["Phase-shifted filters"] = phase_shifted(signals, phase)
    estimates["Always the middle"] = np.full(trials, (EARLIEST + LATEST) / 2)
    return {name: rms_us(found, delays) for name, found in estimates.items()}


def main(out: Path, generations: int = 100, trials: int = 2000, **options: Any) -> Outcome:
    rng = np.random.default_rng(0)
    signals, delays = echoes(rng, rng.uniform(12, 24, trials))
    encoder = Encoder(rate_hz=1000 / TICK_MS, measures=["level"], shares=[0.35, 0.15, 0.04])
    task = Task.from_signals(signals, encoder, times_ms=delays * TICK_MS)
    comparison = compare(task, out, generations=generations, max_delay_ticks=24, **options)
    by_snr = [errors_at(snr_db, trials, comparison) for snr_db in SNRS_DB]
    errors_us = {name: np.array([errors[name] for errors in by_snr]) for name in by_snr[0]}

    comparison.print({})
    print("\n| RMS error (µs) at | " + " | ".join(f"{snr} dB" for snr in SNRS_DB) + " |")
    print("| --- " * (len(SNRS_DB) + 1) + "|")
    figure = style.new_figure(6, 3.6)
    axes = figure.subplots()
    for (name, errors), colour in zip(errors_us.items(), style.PALETTE, strict=False):
        print(f"| {name} | " + " | ".join(f"{error:.3g}" for error in errors) + " |")
        axes.semilogy(SNRS_DB, errors, "o-", color=colour, markersize=4, label=name)
    axes.set(xlabel="SNR (dB)", ylabel="RMS error of the delay (µs)")
    axes.legend(frameon=False)
    style.save(figure, out / "echo.png")
    return Outcome(comparison, errors_us, to_bitstream(comparison.dendritic, out))


if __name__ == "__main__":
    main(Path("build/echo"))
