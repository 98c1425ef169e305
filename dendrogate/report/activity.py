"""A run's spikes and voltages."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dendrogate.network import Network, Spikes
from dendrogate.report.style import GREY, PALETTE, new_figure, plain

_MOST_MARKS = 50_000
_MOST_TRACES = 4
_MOST_POINTS = 4000


def activity_figure(
    network: Network,
    ticks: int,
    spikes: Spikes,
    v_mv: Mapping[str, NDArray[np.float64]] | None = None,
    inputs: Spikes | None = None,
) -> Figure:
    """A raster of the ``inputs`` where given, one of the neurons, and a few voltages."""
    rasters = [events for events in (inputs, spikes) if events is not None and events.sizes]
    heights = [min(2.2, 0.6 + 0.04 * sum(events.sizes.values())) for events in rasters]
    heights += [2.0] * bool(v_mv)
    figure = new_figure(9, sum(heights) + 0.7)
    rows = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, events in zip(rows, rasters, strict=False):
        _raster(axes, events, ticks, network.tick_ms, grey=events is inputs)
    if v_mv:
        _voltages(rows[-1], network, v_mv)
    rows[-1].set(xlabel="time (ms)", xlim=(0, max(ticks, 1) * network.tick_ms))
    return figure


def _raster(axes: Axes, spikes: Spikes, ticks: int, tick_ms: float, *, grey: bool) -> None:
    spikes, lines = spikes.between(0, ticks), sum(spikes.sizes.values())
    time_ms = (spikes.tick + 0.5) * tick_ms
    if len(spikes) > _MOST_MARKS:
        bins, spans = (min(ticks, 900), min(lines, 240)), ((0, ticks * tick_ms), (0, lines))
        counts = np.histogram2d(time_ms, spikes.line, bins, spans)[0].T
        extent = (0, ticks * tick_ms, -0.5, lines - 0.5)
        axes.imshow(counts, cmap="Greys", origin="lower", aspect="auto", extent=extent, vmin=0)
    else:
        colours = np.array([GREY] if grey else PALETTE[:-1])
        size = float(np.clip(90 / lines, 1.5, 12)) ** 2
        colour = colours[spikes.group % len(colours)]
        axes.scatter(time_ms, spikes.line, s=size, c=colour, marker="|", linewidths=0.9)
    named = list(spikes.sizes.items())[:12]
    axes.set_yticks(
        [spikes.first_line(name) + (size - 1) / 2 for name, size in named],
        [plain(name[:16]) + f" ({size:,})" * (size > 1) for name, size in named],
        fontsize=8,
    )
    axes.set_ylim(lines - 0.4, -0.6)


def _voltages(axes: Axes, network: Network, v_mv: Mapping[str, NDArray[np.float64]]) -> None:
    each = max(1, _MOST_TRACES // len(v_mv))
    shown = [(name, i) for name, v in v_mv.items() for i in range(min(each, v.shape[1]))]
    for colour, (name, i) in zip(PALETTE, shown[:_MOST_TRACES], strict=False):
        trace, label = v_mv[name][:, i], plain(f" {name[:16]}[{i}]")
        time_ms = (np.arange(len(trace)) + 1) * network.tick_ms
        if len(trace) > _MOST_POINTS:
            starts = np.linspace(0, len(trace), _MOST_POINTS // 2, endpoint=False).astype(int)
            low, high = (pick.reduceat(trace, starts) for pick in (np.minimum, np.maximum))
            time_ms, trace = np.repeat(time_ms[starts], 2), np.ravel([low, high], "F")
        axes.plot(time_ms, trace, color=colour, linewidth=1, label=label)
        if network.somas[name].firing != "none":
            threshold = network.somas[name].value("threshold_mv")
            axes.axhline(threshold[i % len(threshold)], color=GREY, linewidth=0.7, linestyle="--")
    axes.set_ylabel("V (mV)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
