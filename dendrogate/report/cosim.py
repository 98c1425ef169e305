"""Figures of co-simulation."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dendrogate.report.style import BLUE, ORANGE, RED, new_figure, plain
from dendrogate.sim.excerpt import Excerpt
from dendrogate.sim.scoreboard import Mismatch


def model_against_rtl(excerpt: Excerpt, mismatch: Mismatch | None = None) -> Figure:
    """Spikes of some neurons and V of one, from the integer model and from the simulator."""
    figure = new_figure(8, 4.2)
    raster, membrane = figure.subplots(2, sharex=True, height_ratios=[1, 2])
    ticks, neurons = np.array(excerpt.ticks), np.array(excerpt.neurons)
    column = int(excerpt.model_spikes.sum(axis=0).argmax())
    if mismatch is not None and mismatch.group == excerpt.population:
        column = int(np.argmin(abs(neurons - (mismatch.index or 0))))

    tick, neuron = np.nonzero(excerpt.model_spikes)
    raster.vlines(ticks[tick], neurons[neuron] - 0.4, neurons[neuron] + 0.4, color=BLUE, lw=1.2)
    tick, neuron = np.nonzero(excerpt.rtl_spikes)
    raster.plot(ticks[tick], neurons[neuron], ".", color=ORANGE, ms=4)
    raster.set(ylabel="neuron", ylim=(neurons[0] - 0.6, neurons[-1] + 0.6))
    raster.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))

    membrane.plot(ticks, excerpt.model_v_mv[:, column], color=BLUE, lw=1.2, label="integer model")
    membrane.plot(ticks, excerpt.rtl_v_mv[:, column], ".", color=ORANGE, ms=3, label="RTL")
    membrane.set(xlabel="tick", ylabel=plain(f"V of {excerpt.population}[{neurons[column]}] (mV)"))
    membrane.xaxis.set_major_locator(MaxNLocator(integer=True))
    if mismatch is not None:
        raster.axvline(mismatch.tick, color=RED, lw=1, ls="--")
        membrane.axvline(mismatch.tick, color=RED, lw=1, ls="--", label="first mismatch")
        raster.set_title(plain(mismatch), fontsize=9, loc="left", wrap=True)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
