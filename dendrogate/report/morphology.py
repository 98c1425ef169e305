"""A morphology, coloured by the compartment that each stretch of dendrite became."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from dendrogate.formats.swc.reduce import Reduction
from dendrogate.network import Cell, Compartment
from dendrogate.report.style import new_figure, plain

LEFT_OUT = "#d4d7dc"
_LEGEND_ROWS = 24
_GRID = 1500
"""Segments that join the same two cells of a grid this fine are drawn once."""
_MOST_INK = 1500
"""In widths of the picture. More cable than this is a solid blot, so a sample of it is drawn."""
_COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]


def morphology_figure(reduction: Reduction, cell: Cell | None = None, title: str = "") -> Figure:
    """The cell seen along its thinnest axis. With ``cell``, the legend says what each part does."""
    shape = reduction.morphology
    extent = np.ptp(shape.position_um, axis=0)
    plane = np.delete(np.arange(3), 2 - extent[::-1].argmin())
    position = shape.position_um[:, plane]
    segments = np.stack([position[shape.parent], position], axis=1)
    step_um = max(extent.max(), 1e-9) / _GRID
    left_out = shape.left_out_um[:, :, plane]
    ink = (shape.length_um.sum() + np.abs(np.diff(left_out, axis=1)).sum()) / (step_um * _GRID)
    every = 1 + int(ink / _MOST_INK)
    if every > 1:
        title += f" (one segment in {every:,} drawn)"

    figure = new_figure(8.0, 5.6)
    axes = figure.add_subplot(aspect="equal", adjustable="datalim")
    handles = []
    for at, region in enumerate(reduction.regions):
        colour = _COLOURS[at % len(_COLOURS)]
        _draw(axes, segments[reduction.region_of_point == at][::every], step_um, colour, 1.3)
        role = "" if cell is None else ", " + _role(cell.compartments[region.name])
        label = f"{region.name}: {region.distance_um:.0f} µm{role}"
        handles.append(Line2D([], [], color=colour, linewidth=3, label=label))
    if (more := len(handles) - _LEGEND_ROWS) > 0:
        handles[_LEGEND_ROWS:] = [Line2D([], [], linestyle="", label=f"and {more} more")]
    handles += axes.plot(*position[0], "o", color="black", markersize=8, label="soma")
    if len(left_out):
        _draw(axes, left_out[::every], step_um, LEFT_OUT, 0.7, layer=1)
        handles.append(Line2D([], [], color=LEFT_OUT, linewidth=3, label="left out"))
    axes.set(xlabel=f"{'xyz'[plane[0]]} (µm)", ylabel=f"{'xyz'[plane[1]]} (µm)", title=plain(title))
    figure.legend(
        handles=handles,
        loc="outside right center",
        title="Mean path to the soma",
        frameon=False,
        fontsize=8,
        title_fontsize=9,
    )
    return figure


def _role(compartment: Compartment) -> str:
    if compartment.effect == "weight":
        return f"{compartment.weight_mv or 0:.2g} mV"
    return f"{compartment.effect.upper()} on {', '.join(compartment.parents)}"


def _draw(
    axes: Axes,
    segments: NDArray[np.float64],
    step_um: float,
    colour: object,
    width: float,
    layer: int = 2,
) -> None:
    if len(segments) > 10 * _GRID:
        cells = np.rint(segments / step_um)
        cells = cells[(cells[:, 0] != cells[:, 1]).any(axis=1)]
        _, distinct = np.unique(cells.reshape(-1, 4) @ 8191.0 ** np.arange(4), return_index=True)
        segments = cells[distinct] * step_um
    for start in range(0, len(segments), 5000):
        some = segments[start : start + 5000]
        broken = np.concatenate([some, np.full((len(some), 1, 2), np.nan)], axis=1).reshape(-1, 2)
        axes.plot(*broken.T, color=colour, linewidth=width, solid_capstyle="round", zorder=layer)
