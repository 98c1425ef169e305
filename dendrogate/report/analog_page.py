"""The HTML report of a transistor-level comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dendrogate.report import analog as figures
from dendrogate.report import analog_text as text
from dendrogate.report.html import Page

if TYPE_CHECKING:
    from dendrogate.analog.comparison import Comparison
    from dendrogate.analog.register_study import RegisterStudy

_TABLES = {
    "figure6": "Wells' figure 6: the distal compartment A adds legs to the register of B.",
    "figure7": "Figure 7: A1 counts only while A2, which is nearer the soma, is active.",
    "summing": "Summing: an inhibitory weight beyond an excitatory one.",
    "figure8": "Figure 8: A2 and A1 are summed as currents, above a floor. It has no digital form.",
}
_RUNS = {
    "neuron": "The compartments' outputs, recorded from the RTL under cocotb, drive the transistor "
    "neuron. It was calibrated on another stimulus. Any noise, jumps or stimulus of the membrane "
    "enter as an ideal current, with the values that the RTL drew.",
    "loop": "RTL and transistors advance together, tick by tick, and the transistor soma's pulses "
    "take the digital soma's place in the network. The reference is the all-digital run.",
}


def _dendrites(page: Page, study: RegisterStudy) -> None:
    section, lsb_a = page.section("Distal compartments"), float(study.nominal.transfer.lsb_a)
    for table in study.tables:
        rows = [[*table.lines, "current (µA)", *(["in LSB", "digital"] if table.codes else [])]]
        for k, (state, current_a) in enumerate(zip(table.states, table.currents_a, strict=True)):
            weights = [f"{current_a / lsb_a:z.2f}", str(table.codes[k])] if table.codes else []
            rows.append([*(str(int(high)) for high in state), f"{current_a * 1e6:z.3f}", *weights])
        section.text(_TABLES[table.name]).table(rows)


def page(found: Comparison, name: str) -> Page:
    study = found.register
    report = Page(
        "SPICE against digital",
        f"{name} on {study.pdk.name}, at {study.nominal.conditions}. Schematic-level simulation, "
        "with ideal resistors, capacitors, clocks and reference levels; nothing has been made.",
    )
    report.section("Checks", passed=found.passed).table(text.checks_table(found))
    section = report.section("Register").text(*text.register_words(found))
    section.figure(
        figures.register_figure(study),
        "Every code's current. The bands span all corners, and all mismatch samples.",
    )
    section.table(text.range_table(found)).text(*text.mismatch_words(found))
    section.figure(figures.limits_figure(study), "Compliance and full scale at each corner.")
    for title, key, run in (
        ("Neuron", "neuron", found.neuron),
        ("Closed loop", "loop", found.loop),
    ):
        if run:
            section = report.section(title).text(_RUNS[key], " ".join(text.neuron_words(run)))
            section.figure(
                figures.neuron_figure(run), "Pulses and voltage: the whole run, and its start."
            )
    if found.chips:
        section = report.section("Network").text(" ".join(text.chips_words(found.chips)))
        section.figure(figures.chips_figure(found.chips), "Each dot is one chip.")
        section.table(text.chips_table(found.chips))
    if not (found.neuron and found.loop and found.chips):
        report.section("Other levels").text(
            "With --levels all, this page also compares a neuron, a closed loop and the network."
        )
    _dendrites(report, study)
    report.section("Every corner").table(text.corner_table(study.corners))
    return report
