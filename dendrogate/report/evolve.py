"""The Pareto front of a search."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.evolve.front import Design, Score
from dendrogate.report import style


def _height(score: Score) -> float:
    return score.rms_error_ms or 0.0 if score.accuracy is None else 100 * score.accuracy


def draw_fronts(axes: Axes, fronts: Mapping[str, Sequence[Design]]) -> None:
    """Each named front: a line for training, and dots for the held-out trials."""
    for (name, front), colour in zip(fronts.items(), style.PALETTE, strict=False):
        cells, prefix = [d.cells for d in front], f"{style.plain(name)}, " if name else ""
        training, held_out = (
            [_height(getattr(d, k)) for d in front] for k in ("training", "held_out")
        )
        axes.step(cells, training, where="post", color=colour, alpha=0.5, label=f"{prefix}training")
        axes.plot(cells, held_out, "o", color=colour, markersize=4, label=f"{prefix}held out")
        axes.set_ylabel("Accuracy (%)" if front[0].classes else "RMS error (ms)")
    axes.set_xlabel("Logic cells (estimated)")
    axes.legend(frameon=False, fontsize=8)


def front_figure(fronts: Mapping[str, Sequence[Design]]) -> Figure:
    figure = style.new_figure(6, 3.6)
    draw_fronts(figure.subplots(), fronts)
    return figure
