"""Inferred wiring, beside the true one where that is known."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.analysis.wiring import Hiding, Score, Wiring
from dendrogate.report.style import GREY, PALETTE, new_figure


def draw_matrix(axes: Axes, weights: np.ndarray, title: str) -> None:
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
    axes.set(title=title, xlabel="target", ylabel="source")


def draw_roc(axes: Axes, scores: Mapping[str, Score]) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for (name, score), colour in zip(scores.items(), PALETTE, strict=False):
        axes.plot(
            score.false_rate, score.true_rate, color=colour, label=f"{name}AUC {score.auc:.3f}"
        )
    axes.set(title="Detection", xlabel="share of absent connections", ylabel="share of true ones")
    axes.legend(loc="lower right", frameon=False)


def draw_hiding(axes: Axes, curves: Mapping[str, Hiding]) -> None:
    for (name, hiding), colour in zip(curves.items(), PALETTE, strict=False):
        hidden = 100 * hiding.hidden_share
        axes.plot(hidden, hiding.auc, "o-", color=colour, label=f"{name}AUC")
        axes.plot(
            hidden, hiding.precision, "s--", color=colour, mfc="white", label=f"{name}precision"
        )
    axes.set(title="Among the neurons in view", xlabel="neurons hidden (%)", ylim=(0, 1.04))
    axes.legend(loc="lower left", frameon=False)


def wiring_figure(
    wiring: Wiring, truth: np.ndarray | None, score: Score | None, hiding: Hiding | None
) -> Figure:
    panels = 2 + (score is not None) + (hiding is not None)
    figure = new_figure(3.4 * panels, 3.5)
    inferred, beside, *rest = figure.subplots(1, panels)
    draw_matrix(inferred, wiring.weights, "Inferred (red excites)")
    if truth is None or score is None:
        beside.hist(wiring.probability[np.isfinite(wiring.log_odds)], 20, (0, 1), log=True)
        beside.set(title="Pairs of neurons", xlabel="probability of a connection")
        return figure
    draw_matrix(beside, truth, "True")
    draw_roc(rest[0], {"": score})
    if hiding is not None:
        draw_hiding(rest[1], {"": hiding})
    return figure
