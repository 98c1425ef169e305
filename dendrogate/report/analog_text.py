"""A transistor-level comparison in words and tables, for the terminal and the page alike."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dendrogate.text import aligned

if TYPE_CHECKING:
    from dendrogate.analog.agreement import Agreement
    from dendrogate.analog.characterise import Characteristics
    from dendrogate.analog.chips import ChipStudy
    from dendrogate.analog.comparison import Comparison

Rows = list[list[str]]
"""A table whose first row is its header."""


def _ns(time_s: float) -> str:
    return f"{time_s * 1e9:.3g}" if math.isfinite(time_s) else "over 500"


_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "full_scale_a": ("full scale (uA)", lambda a: f"{a * 1e6:.4g}"),
    "inl_lsb": ("INL (LSB)", "{:.3f}".format),
    "dnl_lsb": ("DNL (LSB)", "{:.3f}".format),
    "compliance_low_v": ("within 1% from (V)", "{:.2f}".format),
    "compliance_high_v": ("within 1% up to (V)", "{:.2f}".format),
    "switch_settling_s": ("switch settles (ns)", _ns),
    "legs_settling_s": ("legs settle (ns)", _ns),
    "energy_per_pulse_j": ("1 us pulse (pJ)", lambda j: f"{j * 1e12:.4g}"),
}


def register_words(found: Comparison) -> list[str]:
    study, sizes = found.register, found.register.sizes
    words = [
        f"A {sizes.style} register of a sign and {sizes.bits} magnitude bits on {study.pdk.name}: "
        f"legs {sizes.unit} um, mirror fingers {sizes.mirror} um, "
        f"{study.gate_area_um2:,.0f} um2 of gate."
    ]
    if found.sizing:
        words.append(
            f"These are the smallest devices that met the targets, of {found.sizing.tried} tried; "
            f"they passed {found.sizing.samples} mismatch samples in a row."
        )
    if found.unheld:
        words.append(
            f"Weights at code {-sizes.codes}, which a sign and a magnitude cannot hold, act as "
            f"{1 - sizes.codes} here; the network has {found.unheld:,}."
        )
    return words


def mismatch_words(found: Comparison) -> list[str]:
    numbers: Any = found.register.mismatch_summary(found.tolerances.max_inl_lsb)
    template = (
        "With mismatch, over {samples} samples: INL {mean_inl_lsb:.2f} LSB on average and "
        "{worst_inl_lsb:.2f} at worst; DNL {worst_dnl_lsb:.2f} at worst; gain SD {gain_sd:.2%}."
    )
    return [template.format(**numbers)] if numbers else []


def range_table(found: Comparison) -> Rows:
    nominal: Any = found.register.nominal.summary()
    corners: Any = [corner.summary() for corner in found.register.corners]
    changed = (nominal["supply"], nominal["temperature_c"]) != (1, 27)
    rows = [
        ["", "as chosen" if changed else nominal["corner"], f"least of {len(corners)}", "greatest"]
    ]
    for key, (label, shown) in _MEASURES.items():
        values = [corner[key] for corner in corners]
        rows.append([label, shown(nominal[key]), shown(min(values)), shown(max(values))])
    return rows


def corner_table(corners: list[Characteristics]) -> Rows:
    rows = [["conditions", *(label for label, _ in _MEASURES.values())]]
    for corner in corners:
        numbers: Any = corner.summary()
        rows.append([str(corner.conditions), *(f(numbers[k]) for k, (_, f) in _MEASURES.items())])
    return rows


def neuron_words(run: Agreement) -> list[str]:
    numbers: Any = run.summary()
    timing = (
        "Matched pulses differ by {mean_timing_error_ms:.2g} ms on average and "
        "{max_timing_error_ms:g} ms at most. "
    ) * (numbers["max_timing_error_ms"] is not None)
    scales = run.bench.scales
    return [
        "{neuron}, {ticks:,} ticks: {analog_pulses} pulses against {digital_pulses} in the RTL "
        "({count_error:+.1%}); {missed} missed, {extra} extra.".format(**numbers),
        (timing + "The median voltage error is {median_v_error_mv:.2g} mV.").format(**numbers),
        f"A tick is {scales.tick_s * 1e6:g} us and 1 mV is {scales.v_per_mv * 1e3:g} mV, on "
        f"{numbers['capacitance_f'] * 1e12:,.0f} pF with {numbers['transistors']:,} transistors.",
    ]


def chips_words(study: ChipStudy) -> list[str]:
    words = [
        f"{len(study.uncalibrated.chips)} chips, {study.ticks:,} ticks each. Every weight has its "
        f"own curve, from a model that was within {study.curve_error_lsb:.2g} LSB of SPICE."
    ]
    if study.learning is None:
        return [*words, "The network has no plasticity, so learning absorbs nothing."]
    if study.absorbed is None:
        return [*words, "There is no error for learning to absorb."]
    verb = "takes away" if study.absorbed >= 0 else "adds"
    return [*words, f"Learning on the chip {verb} {abs(study.absorbed):.0%} of the error."]


def chips_table(study: ChipStudy) -> Rows:
    rows = [["", "digital spikes", "chips' output", "its SD", "mean error", "worst error"]]
    for name, spread in study.spreads.items():
        spikes, *shares = spread.summary().values()
        rows.append([name, f"{spikes:,}", *(f"{share:.2%}" for share in shares)])
    return rows


def checks_table(found: Comparison) -> Rows:
    rows = [[c.name, "pass" if c.passed else "FAIL", c.limit, c.found] for c in found.checks]
    return [["check", "", "limit", "found"], *rows]


def _apart(rows: Rows) -> list[str]:
    return ["", *aligned(rows), ""]


def summary(found: Comparison) -> str:
    lines = [*register_words(found), *mismatch_words(found), *_apart(range_table(found))]
    for title, run in (("Neuron", found.neuron), ("Closed loop", found.loop)):
        if run:
            first, *others = neuron_words(run)
            lines += [f"{title}: {first}", *others, ""]
    if found.chips:
        lines += [*chips_words(found.chips), *_apart(chips_table(found.chips))]
    return "\n".join([*lines, *aligned(checks_table(found))])
