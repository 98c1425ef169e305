"""The delay of an echo in noise, found by dendrites that detect the coincidence of its cycles.

python -m examples.evolution.echo

The echo is a tone under a Gaussian envelope. The SNR is its energy over the noise's variance.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dendrogate as dg
from dendrogate.report import style
from examples.evolution.compare import Comparison, compare, to_bitstream

Floats = NDArray[np.float64]

TICK_MS = 0.01
TICKS, PERIOD, WIDTH = 128, 6, 6
"""The record, the tone's period and the envelope's standard deviation, in ticks."""
EARLIEST, LATEST = 20, 90
SNRS_DB = (8, 10, 12, 14, 16, 18, 20, 24, 30)
PHASES = np.radians([-120, -60, 0, 60, 120])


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
    noise = rng.standard_normal((len(delays), TICKS)) * 10 ** (-snrs_db[:, None] / 20)
    return pulses(delays) + noise, delays


def filtered(signals: Floats, phase: float = 0.0) -> Floats:
    """The delay at which a filter's output peaks, to a tenth of a tick. Phase 0 is matched."""
    tried = np.arange(EARLIEST - PERIOD, LATEST + PERIOD, 0.1)
    return tried[(signals @ pulses(tried, phase).T).argmax(axis=1)]


def phase_shifted(signals: Floats) -> Floats:
    """The mean of several filters' estimates, each less the bias that it has without noise.
    Different filters fall for different side lobes, so their errors partly cancel."""
    middle = np.array([(EARLIEST + LATEST) / 2])
    biases = [filtered(pulses(middle), phase) - middle for phase in PHASES]
    return np.mean([filtered(signals, p) - bias for p, bias in zip(PHASES, biases, strict=True)], 0)


def main(out: Path, generations: int = 120, trials: int = 600, **options: Any) -> Outcome:
    rng = np.random.default_rng(0)
    signals, delays = echoes(rng, rng.uniform(12, 24, trials))
    encoder = dg.Encoder(rate_hz=1000 / TICK_MS, measures=["level"], shares=[0.35, 0.15, 0.04])
    task = dg.Task.from_signals(signals, encoder, times_ms=delays * TICK_MS)
    comparison = compare(task, out, generations=generations, max_delay_ticks=24, **options)
    assert task.comparators is not None
    encode = task.comparators.encode
    methods = {
        "Evolved dendrites": lambda s: comparison.dendritic.best.predict(encode(s)) / TICK_MS,
        "Point neuron": lambda s: comparison.point.predict(encode(s)) / TICK_MS,
        "Matched filter": filtered,
        "Phase-shifted filters": phase_shifted,
    }
    signals, delays = echoes(rng, np.repeat(SNRS_DB, 4 * trials).astype(float))
    errors_us = {}
    for name, estimate in methods.items():
        errors = (estimate(signals) - delays).reshape(len(SNRS_DB), -1)
        errors_us[name] = 1000 * TICK_MS * np.sqrt(np.mean(errors**2, axis=1))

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
