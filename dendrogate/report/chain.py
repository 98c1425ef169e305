"""The report on the whole chain, one section for each step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dendrogate.analog.comparison import Comparison
from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.rounding import Rounding
from dendrogate.models.result import Result
from dendrogate.network.census import synapses_per_neuron
from dendrogate.report import analog_text
from dendrogate.report import description as tables
from dendrogate.report.activity import activity_figure
from dendrogate.report.cell import cell_figure
from dendrogate.report.html import Page
from dendrogate.report.style import PALETTE, new_figure

Facts = Mapping[str, Any]


def page(source: str | None, seed: int) -> Page:
    source = source or "A pyramidal-like cell, grown by a program and bundled with dendrogate"
    return Page(
        "From a morphology to a bitstream",
        f"{source}; seed {seed}. Every figure comes from simulation or from place and route: "
        "nothing here has run on a board or in silicon.",
    )


def morphology(page: Page, figure: Figure, notes: Sequence[str]) -> None:
    section = page.section("Morphology")
    section.figure(figure, "The dendrites, coloured by the compartment that stands for them.")
    section.text(*notes)


def description(page: Page, mapped: MappedNetwork, roundings: Sequence[Rounding]) -> None:
    network = mapped.network
    section = page.section("Cell").text(tables.headline(network) + ".")
    for name in network.populations:
        section.figure(
            cell_figure(network.cell_of(name), synapses_per_neuron(network, name)),
            "A compartment is active when θ of its synapses are. Its weight reaches the soma only "
            "while every compartment on the way is active too.",
        )
    section.table(tables.format_table(mapped))
    if roundings:
        section.text("What the hardware rounds:").table(tables.rounding_table(roundings))


def activity(page: Page, fixed: Result, exact: Result) -> None:
    gap_mv = max(float(np.abs(v - exact.v_mv[name]).max()) for name, v in fixed.v_mv.items())
    section = page.section("Activity").text(
        f"In {fixed.ticks:,} ticks the output is high in {fixed.spike_count:,} on the integer "
        f"model, and in {exact.spike_count:,} on the float model. Their voltages are at most "
        f"{gap_mv:.2g} mV apart."
    )
    section.figure(
        activity_figure(fixed.network, fixed.ticks, fixed.spikes, fixed.v_mv),
        "Output pulses and voltage on the integer model. The dashed line is the threshold.",
    )


def cosimulation(page: Page, runs: Sequence[Facts], figure: Figure) -> None:
    section = page.section("Model against RTL", passed=all(run["passed"] for run in runs))
    rows = [["simulator", "ticks that agree", "compared in every tick", "corners reached"]]
    for run in runs:
        corners = "{reached} of {total}".format(**run["coverage"])
        rows.append([run["simulator"], f"{run['ticks']:,}", ", ".join(run["signals"]), corners])
    section.table(rows).figure(figure, "The Verilog, under cocotb, over the integer model.")
    for run in runs:
        if run["repeat"]:
            section.code(run["repeat"])


def utilisation(page: Page, builds: Sequence[Facts]) -> None:
    section = page.section("Bitstreams", passed=True)
    rows = [["board", "architecture", "logic cells", "Fmax (MHz)", "clock (MHz)", "file"]]
    for made in builds:
        speeds = [f"{made[key]:.1f}" for key in ("fmax_mhz", "clock_mhz")]
        rows.append([made["board"], made["arch"], f"{made['cells']:,}", *speeds, made["bitstream"]])
    figure = new_figure(9, 2.1)
    panels = figure.subplots(1, len(builds), squeeze=False)[0]
    for axes, colour, made in zip(panels, PALETTE, builds, strict=False):
        used = [usage for usage in made["utilisation"] if usage["used"]]
        shares = [100 * usage["used"] / usage["available"] for usage in used]
        bars = axes.barh([usage["resource"] for usage in used], shares, color=colour, height=0.6)
        labels = ["{used:,} of {available:,}".format(**usage) for usage in used]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
        axes.set(title=made["board"], xlim=(0, 135), xticks=range(0, 101, 25), xlabel="used (%)")
        axes.invert_yaxis()
    section.table(rows).figure(figure, "Utilisation, with the UART link to the host.")


def transistors(page: Page, found: Comparison, figure: Figure) -> None:
    section = page.section("SPICE against digital", passed=found.passed)
    section.text(*analog_text.register_words(found))
    section.figure(figure, "The register's current for every code, against the digital weight.")
    section.table(analog_text.checks_table(found))
