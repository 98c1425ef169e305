"""Fluorescence, with the spikes that caused it or were inferred from it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.analysis.calcium import Deconvolution
from dendrogate.network import Spikes
from dendrogate.report.style import BLUE, GREY, RED, new_figure, plain

_CELLS, _FRAMES = 4, 1200


def _some(candidates: np.ndarray) -> np.ndarray:
    """A few of them, evenly spread."""
    return candidates[np.unique(np.linspace(0, len(candidates) - 1, _CELLS).astype(int))]


def _rows(cells: np.ndarray, names: Sequence[str]) -> tuple[Figure, list[Axes]]:
    figure = new_figure(9, 1.0 + 1.3 * len(cells))
    rows = list(figure.subplots(len(cells), 1, squeeze=False)[:, 0])
    for axes, cell in zip(rows, cells, strict=True):
        axes.set_ylabel(f"cell {plain(names[cell][:20])}")
        axes.margins(x=0)
    rows[-1].set_xlabel("time (s)")
    return figure, rows


def deconvolution_figure(traces: np.ndarray, fit: Deconvolution, names: Sequence[str]) -> Figure:
    """A few cells, from the clearest to a middling one, each around its largest spike."""
    clarity = np.nan_to_num(fit.spikes.max(axis=1) / (fit.noise + 1e-30))
    cells = _some(np.argsort(-clarity, kind="stable")[: max(_CELLS, len(clarity) // 2)])
    figure, rows = _rows(cells, names)
    for axes, cell in zip(rows, cells, strict=True):
        start = max(0, min(fit.spikes[cell].argmax() - _FRAMES // 2, traces.shape[1] - _FRAMES))
        frames = np.arange(start, min(start + _FRAMES, traces.shape[1]))
        time_s, spikes = frames / fit.rate_hz, fit.spikes[cell, frames]
        axes.plot(time_s, traces[cell, frames], color=GREY, lw=0.6, alpha=0.6, label="fluorescence")
        axes.plot(time_s, fit.denoised[cell, frames], color=BLUE, lw=1, label="fit")
        low, high = axes.get_ylim()
        room, fired = 0.35 * (high - low), spikes > 0
        tops = low - room + room * spikes[fired] / spikes.max(initial=1e-30)
        axes.vlines(time_s[fired], low - room, tops, color=RED, lw=0.8, label="spikes (own scale)")
    figure.legend(
        *rows[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def fluorescence_figure(
    traces: np.ndarray, rate_hz: float, spikes: Spikes, tick_ms: float, names: Sequence[str]
) -> Figure:
    """The start of a few simulated traces, above their true spikes."""
    cells, frames = _some(np.arange(len(traces))), min(_FRAMES // 3, traces.shape[1])
    figure, rows = _rows(cells, names)
    early = spikes.between(0, int(frames / rate_hz * 1000 / tick_ms))
    for axes, cell in zip(rows, cells, strict=True):
        axes.plot(
            np.arange(1, frames + 1) / rate_hz,
            traces[cell, :frames],
            color=BLUE,
            lw=0.8,
            label="dF/F",
        )
        fired_s = early.tick[early.line == cell] * tick_ms / 1000
        axes.plot(
            fired_s, np.full(len(fired_s), axes.get_ylim()[0]), "|", color=RED, label="spikes"
        )
    figure.legend(
        *rows[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure
