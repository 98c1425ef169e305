"""Inferred wiring, beside the true one where that is known."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.analysis.wiring import Scored, Wiring
from dendrogate.report.style import GREY, PALETTE, new_figure, plain


def _draw_matrix(axes: Axes, weights: np.ndarray, title: str) -> None:
    """Red excites and blue inhibits, each on a scale of its own."""
    shade = np.zeros(weights.shape)
    for kind in (weights > 0, weights < 0):
        if kind.any():
            size = np.abs(weights[kind])
            shade[kind] = np.sign(weights[kind]) * (0.3 + 0.7 * size / np.percentile(size, 95))
    axes.imshow(
        shade, cmap="bwr", vmin=-1, vmax=1, interpolation="nearest" if len(shade) < 250 else None
    )
    axes.locator_params(integer=True)
    axes.set(title=plain(title), xlabel="target", ylabel="source")


def _draw_roc(axes: Axes, methods: Mapping[str, Scored]) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for (name, scored), colour in zip(methods.items(), cycle(PALETTE)):
        score = scored.score
        label = f"AUC {score.auc:.3f}: {plain(name)}"
        axes.plot(score.false_rate, score.true_rate, color=colour, label=label)
    axes.set(title="Detection", xlabel="share of absent connections", ylabel="share of true ones")
    axes.legend(loc="lower right", frameon=False)


def _draw_hiding(axes: Axes, methods: Mapping[str, Scored]) -> None:
    for scored, colour in zip(methods.values(), cycle(PALETTE)):
        if hiding := scored.hiding:
            hidden = 100 * hiding.hidden_share
            axes.plot(hidden, hiding.auc, "o-", color=colour)
            axes.plot(hidden, hiding.average_precision, "s--", color=colour, mfc="white")
    axes.set(title="Among the neurons in view", xlabel="neurons hidden (%)", ylim=(0, 1.04))
    axes.legend(axes.lines[:2], ["AUC", "average precision"], loc="lower left", frameon=False)


def scores_figure(truth: np.ndarray, methods: Mapping[str, Scored]) -> Figure:
    """The true wiring and each method's, above how well they detect connections."""
    figure = new_figure(max(7.5, 3.3 * (1 + len(methods))), 6.6)
    rows = figure.add_gridspec(2)
    true, *inferred = rows[0].subgridspec(1, 1 + len(methods)).subplots(squeeze=False)[0]
    _draw_matrix(true, truth, "True (red excites)")
    for axes, (name, scored) in zip(inferred, methods.items(), strict=True):
        _draw_matrix(axes, _strongest(scored.wiring.weights, 2 * int(np.sum(truth != 0))), name)
    hidden = any(scored.hiding for scored in methods.values())
    detection, *rest = rows[1].subgridspec(1, 1 + hidden).subplots(squeeze=False)[0]
    _draw_roc(detection, methods)
    for axes in rest:
        _draw_hiding(axes, methods)
    return figure


def _strongest(weights: np.ndarray, count: int) -> np.ndarray:
    """A method that gives every pair a value would fill the picture."""
    size = np.abs(weights)
    return weights * (size >= np.sort(size, axis=None)[-min(count, size.size)])


def wiring_figure(wiring: Wiring) -> Figure:
    figure = new_figure(6.8, 3.5)
    inferred, pairs = figure.subplots(1, 2)
    _draw_matrix(inferred, wiring.weights, "Inferred (red excites)")
    pairs.hist(wiring.probability[np.isfinite(wiring.log_odds)], 20, (0, 1), log=True)
    pairs.set(title="Pairs of neurons", xlabel="probability of a connection")
    return figure
