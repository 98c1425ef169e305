"""A network as boxes for its groups and arrows for its connections."""

from collections import Counter, defaultdict

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from dendrogate.formats.nir.timing import Edge, walk
from dendrogate.network import Network
from dendrogate.report.style import BLUE, GREEN, GREY, RED, new_figure, plain
from dendrogate.text import counted

MOST_GROUPS = 40
_COLUMN_IN, _ROW_IN = 2.7, 1.5
_BOX_IN = (1.45, 0.66)


def network_figure(network: Network) -> Figure:
    """Inputs at the left, and each population to the right of what feeds it."""
    joined: dict[Edge, list[int]] = defaultdict(list)
    for at, connection in enumerate(network.connections):
        joined[connection.source, connection.population].append(at)
    centres = _layout(network, list(joined))
    width = max(x for x, _ in centres.values()) + _COLUMN_IN
    height = 2 * max(y for _, y in centres.values()) + 2.4
    figure = new_figure(max(width, 4.5), height + 0.3)
    axes = figure.add_subplot(aspect="equal", ylim=(-height / 2, height / 2))
    axes.set_xlim(-_COLUMN_IN / 2, width - _COLUMN_IN / 2)
    axes.set_axis_off()
    hidden = len(network.sizes) - len(centres)
    axes.set_title(
        f"Neurons: {network.neurons:,}    Compartments: {network.compartments:,}    "
        f"Synapses: {network.synapses:,}" + (f"    Groups not shown: {hidden}" if hidden else ""),
        fontsize=9,
    )
    boxes = {name: _box(axes, network, name, centre) for name, centre in centres.items()}
    for (source, target), numbers in joined.items():
        if source in centres and target in centres:
            colour = RED if all(_inhibits(network, at) for at in numbers) else BLUE
            start, end, bend, label_at = _route(centres[source], centres[target])
            axes.add_patch(
                FancyArrowPatch(
                    start,
                    end,
                    patchA=boxes[source],
                    patchB=boxes[target],
                    connectionstyle=f"arc3,rad={bend}",
                    arrowstyle="-|>",
                    mutation_scale=13,
                    color=colour,
                    zorder=1,
                )
            )
            label = _connections_text(network, numbers)
            axes.text(*label_at, label, ha="center", va="bottom", fontsize=7, color=colour)
    return figure


def _layout(network: Network, edges: list[Edge]) -> dict[str, tuple[float, float]]:
    order, feedback = walk(network.inputs, network.populations, edges)
    after = defaultdict(list)
    for source, target in set(edges) - feedback:
        after[source].append(target)
    depth = dict.fromkeys(network.sizes, 0)
    for source in order:
        for target in after[source]:
            depth[target] = max(depth[target], depth[source] + 1)
    shown = sorted(depth, key=depth.__getitem__)[:MOST_GROUPS]
    rows, placed, centres = Counter(depth[name] for name in shown), Counter(), {}
    for name in shown:
        column = depth[name]
        centres[name] = (column * _COLUMN_IN, ((rows[column] - 1) / 2 - placed[column]) * _ROW_IN)
        placed[column] += 1
    return centres


def _box(axes: Axes, network: Network, name: str, centre: tuple[float, float]) -> FancyBboxPatch:
    (x, y), (width, height), size = centre, _BOX_IN, network.sizes[name]
    if name in network.inputs:
        kind, colour = "input" if name in network.driven_inputs else "Poisson input", GREY
    else:
        parts = len(network.cell_of(name).compartments)
        kind, colour = f"{parts}-compartment cell" if parts else "point neuron", GREEN
    box = FancyBboxPatch(
        (x - width / 2, y - height / 2),
        width,
        height,
        boxstyle="round,pad=0,rounding_size=0.1",
        facecolor="white",
        edgecolor=colour,
        linewidth=1.5,
        zorder=2,
    )
    axes.add_patch(box)
    short = name if len(name) <= 16 else name[:15] + "…"
    axes.text(x, y + 0.04, plain(short), ha="center", va="bottom", fontsize=9, weight="bold")
    axes.text(x, y - 0.06, f"{size:,} × {kind}", ha="center", va="top", fontsize=7)
    return box


def _route(
    source: tuple[float, float], target: tuple[float, float]
) -> tuple[tuple[float, float], tuple[float, float], float, tuple[float, float]]:
    """An arrow's ends and bend, and the place of its label. Only neighbours are joined straight."""
    (x0, y0), (x1, y1) = source, target
    if source == target:
        top = y0 + _BOX_IN[1] / 2
        return (x0 + 0.3, top), (x0 - 0.3, top), 0.9, (x0, top + 0.3)
    across = x1 - x0
    bend = 0.0 if 0 < across < 1.5 * _COLUMN_IN else (1.9 if across > 0 else -1.2) / abs(across)
    x, y = (x0 + x1 + bend * (y1 - y0)) / 2, (y0 + y1 - bend * across) / 2
    return source, target, bend, (x, y + 0.04 + 0.4 * min(1, abs((y1 - y0) / across)))


def _inhibits(network: Network, number: int) -> bool:
    connection = network.connections[number]
    if connection.compartment is not None:
        return connection.kind == "inhibit"
    return bool(network.weights_mv(number).max(initial=-1) < 0)


def _connections_text(network: Network, numbers: list[int]) -> str:
    connections = [network.connections[at] for at in numbers]
    count = sum(len(network.pairs[at].source) for at in numbers)
    lines = [counted(count, "synapse")]
    lines += ["on dendrites"] * all(c.compartment is not None for c in connections)
    lines += ["plastic"] * any(c.plasticity is not None for c in connections)
    return "\n".join(lines)
