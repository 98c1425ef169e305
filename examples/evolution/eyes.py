"""Eyes open against eyes closed, from each second of occipital EEG (PhysioNet's eegmmidb).

python -m examples.evolution.eyes OPEN.edf CLOSED.edf

The first 60% of each recording trains, and the rest is held out.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from dendrogate.evolve import Encoder, Task
from dendrogate.evolve.signal_file import read_signal
from dendrogate.report import style
from dendrogate.report.evolve import draw_fronts
from examples.evolution.compare import Comparison, compare, ridge, to_bitstream

CHANNELS = ("O1", "Oz", "O2")
SECONDS = 60
BAND_HZ = (1, 40)


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    ridge_accuracy: float
    peak_hz: float
    bitstream: Path


def read_seconds(path: Path) -> NDArray[np.float64]:
    """Seconds by samples by channels."""
    recording = read_signal(path, CHANNELS)
    rate_hz = round(recording.rate_hz)
    return recording.samples[: SECONDS * rate_hz].reshape(SECONDS, rate_hz, len(CHANNELS))


def main(out: Path, opened: Path, closed: Path, generations: int = 60, **options: Any) -> Outcome:
    seconds = np.concatenate([read_seconds(opened), read_seconds(closed)])
    rate_hz = seconds.shape[1]
    task = Task.from_signals(
        seconds,
        Encoder(rate_hz=rate_hz, band_hz=BAND_HZ, measures=["level"]),
        labels=np.repeat(["open", "closed"], SECONDS),
        held_out=np.tile(np.arange(SECONDS) >= 0.6 * SECONDS, 2),
    )
    comparison = compare(task, out, generations=generations, **options)

    hz, power = signal.periodogram(seconds, rate_hz, "hann", axis=1)
    inside = (hz >= BAND_HZ[0]) & (hz <= BAND_HZ[1])
    model, by_ridge = ridge(np.log(power[:, inside].mean(axis=2)), task)
    toward_closed = -np.ravel(model[-1].coef_)
    peak_hz = float(hz[inside][np.abs(toward_closed).argmax()])
    comparison.print({"Ridge on the spectrum": f"{by_ridge:.1%}"})
    print(f"\nThe ridge weights peak at {peak_hz:g} Hz.")

    figure = style.new_figure(9, 3.4)
    left, right = figure.subplots(1, 2)
    draw_fronts(left, comparison.fronts)
    right.axvspan(8, 13, color=style.GREY, alpha=0.15, linewidth=0, label="alpha band")
    right.plot(hz[inside], toward_closed, color=style.GREEN)
    right.set(xlabel="Frequency (Hz)", ylabel="Ridge weight, toward closed")
    right.legend(frameon=False, fontsize=8)
    style.save(figure, out / "eyes.png")
    return Outcome(comparison, by_ridge, peak_hz, to_bitstream(comparison.dendritic, out))


if __name__ == "__main__":
    main(Path("build/eyes"), Path(sys.argv[1]), Path(sys.argv[2]))
