"""Voltages, chosen sites and synapses, drawn on a dendritic tree."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dendrogate.analysis.cable import Cable, Membrane, Sites, SynapseMap, Tree, Voltage
from dendrogate.report.style import BLUE, GREY, ORANGE, RED, new_figure

_STEPS = 300


def _flat(tree: Tree) -> np.ndarray:
    """Positions along the two axes that the cell spans most, the longer one upright."""
    return tree.position_um[:, np.argsort(np.ptp(tree.position_um, axis=0))[1:]]


def draw_tree(
    axes: Axes, tree: Tree, title: str, values: np.ndarray | None = None
) -> LineCollection:
    points = _flat(tree)
    segments = list(np.stack([points[tree.parent[1:]], points[1:]], axis=1))
    if values is None:
        lines = LineCollection(segments, colors=GREY, linewidths=0.6, alpha=0.6)
    else:
        lines = LineCollection(segments, array=values[1:], cmap="viridis", linewidths=1.5)
    axes.add_collection(lines)
    axes.autoscale()
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()
    return lines


def voltage_figure(cable: Cable, voltage: Voltage, true_mv: np.ndarray | None) -> Figure:
    """One moment on the tree, and the time course at the soma and at the farthest tip."""
    figure, tree, moment = new_figure(11, 4.2), cable.tree, len(voltage.v_mv) // 2
    panels = figure.subplot_mosaic("vsa;vsb", width_ratios=[1, 1, 1.9])
    when = f"At {moment * cable.step_ms:g} ms (mV)"
    for key, title, values in (
        ("v", when, voltage.v_mv),
        ("s", "Its error bar (mV)", voltage.sd_mv),
    ):
        figure.colorbar(draw_tree(panels[key], tree, title, values[moment]), shrink=0.6)
    time_ms = np.arange(min(_STEPS, len(voltage.v_mv))) * cable.step_ms
    for key, name, site in (("a", "farthest tip", tree.distance_um.argmax()), ("b", "soma", 0)):
        axes, mean, sd = panels[key], voltage.v_mv[:_STEPS, site], voltage.sd_mv[:_STEPS, site]
        axes.fill_between(time_ms, mean - 1.96 * sd, mean + 1.96 * sd, color=BLUE, alpha=0.2, lw=0)
        axes.plot(time_ms, mean, color=BLUE, lw=1, label="estimate, with its 95% interval")
        if true_mv is not None:
            axes.plot(time_ms, true_mv[:_STEPS, site], color=RED, lw=0.6, label="truth")
        axes.set_ylabel(f"{name} (mV)")
    panels["a"].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    panels["b"].set_xlabel("time (ms)")
    return figure


def sites_figure(tree: Tree, chosen: Sites, random: Sites) -> Figure:
    figure = new_figure(8, 4.2)
    where, error = figure.subplots(1, 2)
    draw_tree(where, tree, "Chosen sites (larger comes earlier)")
    sizes = np.linspace(50, 8, len(chosen.compartments))
    where.scatter(*_flat(tree)[chosen.compartments].T, s=sizes, color=BLUE, zorder=3)
    error.plot(chosen.error_mv, color=BLUE, label="chosen")
    error.plot(random.error_mv, color=ORANGE, label="at random")
    error.set(xlabel="sites", ylabel="error of the smoother (mV)", ylim=(0, None))
    error.locator_params("x", integer=True)
    error.legend(frameon=False)
    return figure


def membrane_figure(fit: Membrane, v_mv: np.ndarray, currents_pa: np.ndarray | None) -> Figure:
    """The leak by region, and the soma's voltage beside that of the fitted cable."""
    figure = new_figure(9, 3.2)
    leak, soma = figure.subplots(1, 2, width_ratios=[1, 2])
    leak.bar(list(fit.leak_ms_cm2), list(fit.leak_ms_cm2.values()), color=BLUE)
    leak.set(ylabel="leak (mS/cm²)", title=f"Axial resistivity {fit.axial_ohm_cm:.0f} Ω cm")
    currents = np.zeros(v_mv[:_STEPS].shape) if currents_pa is None else currents_pa[:_STEPS]
    time_ms = np.arange(len(currents)) * fit.cable.step_ms
    soma.plot(time_ms, v_mv[:_STEPS, 0], color=GREY, label="recorded")
    model = fit.cable.simulate(currents, rest_mv=fit.rest_mv, seed=None)
    soma.plot(time_ms, model[:, 0], color=BLUE, lw=1, label="fitted cable, without noise")
    soma.set(xlabel="time (ms)", ylabel="soma (mV)")
    soma.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return figure


def draw_synapses(
    axes: Axes, tree: Tree, weights_pa: np.ndarray, true_pa: np.ndarray | None, title: str
) -> None:
    """Dots are inferred weights and rings true ones, with areas in proportion."""
    draw_tree(axes, tree, title)
    points, (source, site) = _flat(tree), np.nonzero(weights_pa)
    weights = weights_pa[source, site]
    scale = 90 / np.abs(weights if true_pa is None else true_pa).max(initial=1.0)
    colours = np.where(weights > 0, RED, BLUE)
    axes.scatter(*points[site].T, s=scale * np.abs(weights), c=colours, alpha=0.7, lw=0, zorder=3)
    if true_pa is not None:
        axes.scatter(*points.T, s=scale * np.abs(true_pa), fc="none", ec="black", lw=0.7, zorder=4)


def synapses_figure(tree: Tree, found: SynapseMap, true_pa: np.ndarray | None) -> Figure:
    figure = new_figure(9, 4.8)
    where, path = figure.subplots(1, 2)
    title = "Synapses (red excites" + (")" if true_pa is None else "; rings are true)")
    draw_synapses(where, tree, found.weights_pa, true_pa, title)
    excess = found.path_cp - found.path_cp.min()
    path.plot(excess, color=BLUE)
    path.axvline(int(excess.argmin()), color=GREY, ls=":")
    path.set_yscale("symlog", linthresh=10)
    path.set(title="Lasso path", xlabel="knot", ylabel="Cp above its minimum", ylim=(0, None))
    return figure
