"""The calcium indicator: its response to a spike, and what a microscope makes of it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.calcium.ar2 import convolve
from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError
from dendrogate.network import Spikes


def per_frame(tau_ms: float, rate_hz: float) -> float:
    """What is left after one frame of something with this time constant."""
    return math.exp(-1000 / (tau_ms * rate_hz)) if tau_ms else 0.0


@dataclass(frozen=True)
class Indicator:
    """One spike lifts dF/F to a peak of ``amplitude``; ``noise`` is each frame's deviation."""

    decay_ms: float = 400.0
    rise_ms: float = 30.0
    amplitude: float = 0.2
    noise: float = 0.03

    def __post_init__(self) -> None:
        positive("decay_ms", self.decay_ms)
        positive("amplitude", self.amplitude)
        positive("noise", self.noise, or_zero=True)
        if positive("rise_ms", self.rise_ms, or_zero=True) >= self.decay_ms:
            raise InputError(f"rise_ms ({self.rise_ms}) must be below decay_ms ({self.decay_ms})")

    @property
    def _peak(self) -> float:
        """The largest value of ``exp(-t / decay) - exp(-t / rise)``."""
        ratio = self.rise_ms / self.decay_ms
        return (1 - ratio) * ratio ** (ratio / (1 - ratio))


def _frames_of(spikes: Spikes, tick_ms: float, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """The frame in which each spike falls, and the milliseconds until that frame is read."""
    time = (spikes.tick + 0.5) * (tick_ms * rate_hz / 1000)
    frame = time.astype(np.int64)
    return frame, (frame + 1 - time) * (1000 / rate_hz)


def fluorescence(
    spikes: Spikes,
    *,
    ticks: int,
    tick_ms: float,
    rate_hz: float = 30.0,
    indicator: Indicator | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Noisy dF/F, lines by frames. Each frame is read at its end, so spike times keep their say."""
    indicator = indicator or Indicator()
    frames = int(ticks * positive("tick_ms", tick_ms) * positive("rate_hz", rate_hz) / 1000 + 1e-9)
    if frames < 1:
        raise InputError(f"{ticks} ticks of {tick_ms} ms are less than one frame at {rate_hz} Hz")
    frame, wait_ms = _frames_of(spikes, tick_ms, rate_hz)
    inside = frame < frames
    place, wait_ms = spikes.line[inside].astype(np.int64) * frames + frame[inside], wait_ms[inside]
    lines = sum(spikes.sizes.values())
    traces = np.random.default_rng(seed).normal(0, indicator.noise, (lines, frames))
    tail = np.empty(frames)
    for sign, tau_ms in ((1, indicator.decay_ms), (-1, indicator.rise_ms)):
        if tau_ms:
            size = sign * indicator.amplitude / indicator._peak * np.exp(-wait_ms / tau_ms)
            jumps = np.bincount(place, size, lines * frames).astype(float).reshape(lines, frames)
            for trace, row in zip(traces, jumps, strict=True):
                convolve(row, per_frame(tau_ms, rate_hz), 0.0, tail)
                trace += tail
    return traces


def spike_correlation(inferred: ArrayLike, true: ArrayLike, rate_hz: float) -> float:
    """Correlation of two spike trains, given per frame, after a Gaussian of 100 ms."""
    from scipy.ndimage import gaussian_filter1d

    pair = [real_array("spikes", train, "one per frame", (1,)) for train in (inferred, true)]
    smooth = gaussian_filter1d(np.array(pair, float), 0.1 * rate_hz)
    return float(np.ravel(np.corrcoef(smooth))[1])
