"""A cell as a tree of compartment symbols."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyBboxPatch

from dendrogate.network import Cell
from dendrogate.report.style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, plain

MOST_COMPARTMENTS = 64
_COLUMN_IN, _ROW_IN = 1.6, 0.72
_WIDTH_IN, _HEIGHT_IN = 1.12, 0.46
_SOMA_IN = 0.42
_EFFECTS: dict[str, tuple[str, Any, str]] = {
    "weight": (BLUE, "-", "adds its weight"),
    "dec": (ORANGE, "--", "lowers the threshold (DEC)"),
    "excite": (GREEN, ":", "counts as one input"),
}

Point = tuple[float, float]


def cell_figure(cell: Cell, synapses: Mapping[str, tuple[float, float]] | None = None) -> Figure:
    """Tips at the left and the soma at the right.

    ``synapses`` gives each compartment's numbers of excitatory and inhibitory synapses.
    """
    places = _layout(cell)
    xs, ys = zip(*places.values(), strict=True)
    left, right = min(min(xs), -1.5 * _COLUMN_IN) - 0.7, 1.1
    bottom, top = min(ys) - 0.9, max(ys) + 0.7
    figure = new_figure(max(right - left, 6.0), top - bottom + 0.3)
    axes = figure.add_subplot(aspect="equal", xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    _soma(axes, cell, places[None])
    effects = set()
    for name, at in places.items():
        if name is not None:
            compartment = cell.compartments[name]
            effects.add(compartment.effect)
            _symbol(axes, cell, name, at, (synapses or {}).get(name))
            for parent in compartment.parents or (None,):
                if parent in places:
                    _link(axes, at, places[parent], compartment.effect, to_soma=parent is None)
    handles = [
        Line2D([], [], color=colour, linestyle=style, label=label)
        for effect, (colour, style, label) in _EFFECTS.items()
        if effect in effects
    ]
    if synapses:
        handles.append(Line2D([], [], color=GREY, marker="v", ls="", label="excitatory synapses"))
    if synapses and any(inhibitory for _, inhibitory in synapses.values()):
        handles.append(Line2D([], [], color=RED, marker="o", ls="", label="inhibitory"))
    if handles:
        figure.legend(
            handles=handles, loc="outside lower center", ncols=5, fontsize=7, frameon=False
        )
    if hidden := len(cell.compartments) + 1 - len(places):
        axes.set_title(f"The {hidden:,} most distal compartments are not shown", fontsize=8)
    return figure


def _layout(cell: Cell) -> dict[str | None, Point]:
    """Each compartment hangs from its deepest parent, so that every link runs to the right."""
    depth: dict[str | None, int] = {None: 0}
    below: dict[str | None, list[str]] = {}
    for name in reversed(cell.tips_first):
        parent = max(cell.compartments[name].parents or (None,), key=depth.__getitem__)
        depth[name] = depth[parent] + 1
        below.setdefault(parent, []).append(name)
    shown: set[str | None] = set()
    waiting: deque[str | None] = deque([None])
    while waiting and len(shown) <= MOST_COMPARTMENTS:
        shown.add(waiting[0])
        waiting += below.get(waiting.popleft(), ())
    order = {name: i for i, name in enumerate(cell.compartments)}
    places: dict[str | None, Point] = {}
    tips = iter(range(len(shown)))

    def place(name: str | None) -> float:
        children = sorted((c for c in below.get(name, ()) if c in shown), key=order.__getitem__)
        rows = [place(child) for child in children] or [-next(tips) * _ROW_IN]
        places[name] = -depth[name] * _COLUMN_IN, (rows[0] + rows[-1]) / 2
        return places[name][1]

    place(None)
    return places


def _soma(axes: Axes, cell: Cell, at: Point) -> None:
    x, y = at
    axes.add_patch(Circle(at, _SOMA_IN, facecolor="#eef2f5", edgecolor="black", zorder=2))
    axes.text(x, y + 0.02, "soma", ha="center", va="bottom", fontsize=8, weight="bold")
    axes.text(x, y - 0.03, cell.soma.firing, ha="center", va="top", fontsize=7)
    if cell.soma.firing != "none":
        arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0}
        axes.annotate("", (x + _SOMA_IN + 0.5, y), (x + _SOMA_IN, y), arrowprops=arrow)


def _symbol(
    axes: Axes, cell: Cell, name: str, at: Point, synapses: tuple[float, float] | None
) -> None:
    (x, y), compartment = at, cell.compartments[name]
    top = y + _HEIGHT_IN / 2
    axes.add_patch(
        FancyBboxPatch(
            (x - _WIDTH_IN / 2, top - _HEIGHT_IN),
            _WIDTH_IN,
            _HEIGHT_IN,
            boxstyle="round,pad=0,rounding_size=0.07",
            facecolor="white",
            edgecolor=_EFFECTS[compartment.effect][0],
            linewidth=1.4,
            zorder=2,
        )
    )
    short = name if len(name) <= 14 else name[:13] + "…"
    rule = f"θ = {compartment.threshold}"
    if compartment.weight_mv:
        rule += f",  {compartment.weight_mv:.3g} mV" + "*" * bool(compartment.plasticity)
    axes.text(x, y + 0.01, plain(short), ha="center", va="bottom", fontsize=7.5, weight="bold")
    axes.text(x, y - 0.04, rule, ha="center", va="top", fontsize=7)
    excitatory, inhibitory = synapses or (0, 0)
    against = "veto" if compartment.inhibition == "veto" else "subtract"
    for count, offset, marker, colour, word in (
        (excitatory, -0.42, "v", GREY, ""),
        (inhibitory, -0.02, "o", RED, f" {against}"),
    ):
        if count:
            axes.plot(x + offset, top + 0.06, marker=marker, color=colour, markersize=5)
            axes.text(
                x + offset + 0.07, top + 0.03, f"{count:.3g}{word}", fontsize=6.5, color=colour
            )


def _link(axes: Axes, child: Point, parent: Point, effect: str, *, to_soma: bool) -> None:
    colour, style, _ = _EFFECTS[effect]
    start = child[0] + _WIDTH_IN / 2, child[1]
    end = parent if to_soma else (parent[0] - _WIDTH_IN / 2, parent[1])
    axes.plot(*zip(start, end, strict=True), color=colour, linestyle=style, linewidth=1.3, zorder=1)
