"""Figures of the transistor level against the digital design."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dendrogate.report.style import BLUE, GREEN, GREY, ORANGE, PALETTE, new_figure, plain

if TYPE_CHECKING:
    from dendrogate.analog.agreement import Agreement
    from dendrogate.analog.chips import ChipStudy
    from dendrogate.analog.register_study import RegisterStudy

_DETAIL_PULSES = 6


def _legend_above(axes: Axes, columns: int) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9)


def register_figure(study: RegisterStudy) -> Figure:
    """Current against digital weight, and its INL and DNL over corners and mismatch."""
    figure = new_figure(11, 3.5)
    current, inl, dnl = figure.subplots(1, 3)
    transfer = study.nominal.transfer
    codes = np.arange(transfer.codes)
    current.plot(codes, transfer.currents_a * 1e6, ".", color=BLUE, ms=5, label="SPICE")
    ideal_ua = (transfer.currents_a[0] + codes * transfer.lsb_a) * 1e6
    current.plot(codes, ideal_ua, color="black", lw=0.8, label="digital weight × LSB")
    current.set(xlabel="magnitude code", ylabel="current (µA)")
    _legend_above(current, 2)
    for axes, key, first in ((inl, "inl_by_code_lsb", 0), (dnl, "dnl_by_step_lsb", 1)):
        corners = np.array([getattr(found.transfer, key) for found in study.corners])
        bands = [(corners, ORANGE, "corners")]
        if study.samples is not None:
            bands.insert(0, (getattr(study.samples, key), GREY, "mismatch"))
        for rows, colour, label in bands:
            ends = rows.min(axis=0), rows.max(axis=0)
            axes.fill_between(codes[first:], *ends, color=colour, alpha=0.45, lw=0, label=label)
        label = study.nominal.conditions.corner
        axes.plot(codes[first:], getattr(transfer, key), color=BLUE, label=label)
        axes.set(xlabel="magnitude code", ylabel=f"{key[:3].upper()} (LSB)")
    _legend_above(inl, 3)
    return figure


def limits_figure(study: RegisterStudy) -> Figure:
    """Output compliance and full scale over the corners, and the INL of the mismatch samples."""
    figure = new_figure(11, 3.3)
    compliance, scale, *histogram = figure.subplots(1, 2 if study.samples is None else 3)
    colours = dict(zip(study.pdk.corners, PALETTE, strict=False))
    for found in study.corners:
        conditions = found.conditions
        colour, typical = colours[conditions.corner], conditions.supply == 1
        label = conditions.corner if typical and conditions.temperature_c == 27 else None
        if label:
            error = found.output_a / found.full_scale_a - 1
            compliance.plot(found.output_v, error, color=colour, lw=1, label=label)
        marker = "o" if typical else "^" if conditions.supply > 1 else "v"
        scale.plot(conditions.temperature_c, found.full_scale_a * 1e6, marker, c=colour, mfc="none")
    compliance.axhspan(-0.01, 0.01, color=GREY, alpha=0.15, lw=0)
    compliance.set(xlabel="output voltage (V)", ylabel="change of current", ylim=(-0.05, 0.03))
    compliance.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    compliance.legend(frameon=False, fontsize=9, loc="lower left")
    scale.set(xlabel="temperature (°C)", ylabel="full scale (µA)")
    scale.set_title("supply: ▽ -10%   ○ nominal   △ +10%", fontsize=9)
    if study.samples is not None:
        histogram[0].hist(study.samples.inl_lsb, bins=20, color=GREY)
        histogram[0].set(xlabel="INL with mismatch (LSB)", ylabel="samples")
    return figure


def neuron_figure(agreement: Agreement) -> Figure:
    """The transistor neuron's voltage and pulses on the RTL's: the whole run, and its start."""
    bench, digital, analog = agreement.bench, agreement.digital, agreement.analog
    neuron, scales = bench.neuron, bench.scales
    figure = new_figure(11, 5.2)
    pulses, whole, detail = figure.subplots(3, 1, height_ratios=[1, 3, 3])
    ends_ms = np.arange(1, len(digital.high) + 1) * neuron.tick_ms
    for row, high, colour in ((1, digital.high, "black"), (0, analog.high, ORANGE)):
        spans = [(end_ms, neuron.tick_ms) for end_ms in ends_ms[high]]
        pulses.broken_barh(spans, (row - 0.35, 0.7), color=colour, lw=0.5)
    pulses.set_yticks([0, 1], ["SPICE", "RTL"])
    pulses.set(xlim=(0, ends_ms[-1]), xticks=[])
    pulses.set_title(
        f"{plain(neuron)}: {neuron.tick_ms:g} ms is {scales.tick_s * 1e6:g} µs, "
        f"and 1 mV is {scales.v_per_mv * 1e3:g} mV on the chip",
        fontsize=10,
    )
    later = agreement.digital_onsets[_DETAIL_PULSES:]
    analog_ms = analog.time_s / scales.tick_s * neuron.tick_ms
    for axes, stop_ms in ((whole, ends_ms[-1]), (detail, ends_ms[later[0] if len(later) else -1])):
        axes.plot(analog_ms, bench.to_mv(analog.membrane_v), color=ORANGE, lw=1.5, label="SPICE")
        style = "." if axes is detail else "-"
        axes.plot(ends_ms, digital.v_mv, style, color="black", lw=0.5, ms=3, label="RTL")
        axes.axhline(neuron.rest_mv + neuron.threshold_mv, color=GREY, lw=0.8, ls="--")
        axes.set(xlim=(0, stop_ms), ylabel="V (mV)")
    _legend_above(detail, 2)
    detail.set_xlabel("the model's time (ms)")
    return figure


def chips_figure(study: ChipStudy) -> Figure:
    """The network's output on each chip, and how far its neurons are from the digital ones."""
    figure = new_figure(9, 3.2)
    totals, errors = figure.subplots(1, 2, sharey=True)
    colours = (ORANGE, BLUE, GREEN)
    for row, (spread, colour) in enumerate(zip(study.spreads.values(), colours, strict=False)):
        rows = row + np.linspace(-0.25, 0.25, len(spread.chips))
        totals.plot(spread.totals - 1, rows, ".", color=colour)
        errors.plot(spread.errors, rows, ".", color=colour)
    totals.axvline(0, color="black", lw=0.8)
    totals.set_yticks(range(len(study.spreads)), list(study.spreads))
    totals.invert_yaxis()
    totals.set_xlabel("a chip's whole output against the digital one")
    errors.set(xlabel="its error, neuron by neuron", xlim=(0, None))
    for axes in (totals, errors):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params(axis="x", nbins=5)
    return figure
