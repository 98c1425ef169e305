"""Spectra and subspaces of population activity."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.analysis import geometry
from dendrogate.analysis.geometry import matrices
from dendrogate.report.style import BLUE, GREEN, GREY, ORANGE, new_figure

_ROWS, _FRAMES = 1500, 1500


def draw_explained(axes: Axes, explained: np.ndarray, colour: str, label: str) -> None:
    axes.semilogx(np.arange(1, len(explained) + 1), 100 * explained, color=colour, label=label)
    axes.axhline(100 * matrices.ENOUGH, color=GREY, ls=":", lw=0.8)
    axes.set(xlabel="dimensions", ylabel="signal variance explained (%)")


def dimensions_figure(
    linear: geometry.SignalSpectrum,
    rectified: geometry.RectifiedModel | None,
    gabor: geometry.GaborModel | None = None,
) -> Figure:
    figure = new_figure(8.5, 3.5)
    spectrum, explained = figure.subplots(1, 2)
    above = np.flatnonzero(linear.variances > 0)
    spectrum.loglog(
        above + 1, linear.variances[above] / linear.signal_variance, ".", ms=3, color=BLUE
    )
    spectrum.set(xlabel="principal component", ylabel="share of the signal variance")
    draw_explained(explained, linear.explained, BLUE, f"linear model: {linear.dimensions}")
    if rectified is not None:
        label = f"rectified model: {rectified.dimensions or 'more'}"
        explained.plot(rectified.ranks, 100 * rectified.explained, "o-", color=ORANGE, label=label)
    if gabor is not None:
        draw_explained(explained, gabor.explained, GREEN, f"Gabor filters: {gabor.dimensions}")
    explained.legend(title="dimensions for 95%", loc="lower right", frameon=False)
    return figure


def spontaneous_figure(
    activity: np.ndarray,
    pca: geometry.Components,
    nmf: geometry.Components,
    correlations: geometry.CorrelationSpectrum,
) -> Figure:
    """The same neurons sorted two ways, and the dimensions of their correlations."""
    figure = new_figure(11, 3.6)
    *rasters, explained = figure.subplots(1, 3)
    orders = {
        "By the first principal component": np.argsort(-pca.loadings[:, 0]),
        "By NMF cluster": nmf.order,
    }
    for axes, (title, order) in zip(rasters, orders.items(), strict=True):
        scores = matrices.centred(activity[order[:: 1 + len(order) // _ROWS], :_FRAMES])
        scores *= matrices.inverse_deviation(scores)
        extent = (0, scores.shape[1], len(order), 0)
        axes.imshow(scores, cmap="gray_r", vmin=0, vmax=2, aspect="auto", extent=extent)
        axes.set(title=title, xlabel="frame", ylabel="neuron")
    explained.semilogx(
        np.arange(1, len(correlations.explained) + 1),
        100 * correlations.explained,
        ".-",
        color=BLUE,
    )
    explained.set(
        title=f"{correlations.dimensions} reliable dimensions",
        xlabel="dimensions",
        ylabel="held-out correlations explained (%)",
        ylim=(0, None),
    )
    return figure


def overlap_figure(overlap: geometry.Overlap) -> Figure:
    figure = new_figure(6, 3.5)
    axes = figure.subplots()
    axes.bar(np.arange(1, len(overlap.cosines) + 1), overlap.cosines, color=BLUE)
    axes.axhline(overlap.chance_cosine, color=ORANGE, ls="--", label="the largest by chance")
    axes.set(xlabel="principal angle between the subspaces", ylabel="cosine", ylim=(0, 1.02))
    axes.set_title(f"{overlap.shared_dimensions} dimensions shared with spontaneous activity")
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside lower center", frameon=False)
    return figure
