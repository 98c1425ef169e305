"""``analyze calcium`` and ``analyze fluorescence``."""

from collections import Counter
from pathlib import Path

import numpy as np

from dendrogate.analysis import calcium as methods
from dendrogate.analysis.checks import positive
from dendrogate.api.analyze.common import Analysis, Source, figures, place, traces_of
from dendrogate.api.analyze.recorded import SpikeSource, as_network, as_recording
from dendrogate.errors import InputError, located
from dendrogate.formats.traces import Traces
from dendrogate.network import Network, values

MAX_SAMPLES = 2**29


def frame_rate(traces: Traces, rate_hz: float | None) -> float:
    if rate_hz is None:
        if traces.rate_hz is None:
            raise InputError("the frame rate is unknown; give --rate-hz, or a time_s column")
        return traces.rate_hz
    if traces.rate_hz is not None and abs(rate_hz / traces.rate_hz - 1) > 0.05:
        raise InputError(
            f"its times show {traces.rate_hz:.4g} frames a second, not {rate_hz:g}; leave "
            "--rate-hz out, or mend the times"
        )
    return rate_hz


def cell_names(traces: Traces) -> tuple[str, ...]:
    return traces.names or tuple(map(str, range(len(traces.cells))))


def calcium(
    traces: Source,
    rate_hz: float | None = None,
    *,
    neuropil: Source | None = None,
    neuropil_coefficient: float | None = None,
    decay_ms: float | None = None,
    rise_ms: float | None = None,
    baseline: float | None = None,
    penalty: float | None = None,
    time_axis: int | None = None,
    out: str | Path | None = None,
) -> Analysis[methods.Deconvolution]:
    """Infer spikes from fluorescence. ``result`` is cells by frames; files are shaped as given."""
    if neuropil is None and neuropil_coefficient is not None:
        raise InputError("a neuropil coefficient needs the neuropil's traces; give --neuropil")
    given = traces_of(traces, time_axis)
    cells, more = given.cells, {}
    with located(place(traces, "traces")):
        rate_hz = frame_rate(given, rate_hz)
    if neuropil is not None:
        around = traces_of(neuropil, given.time_axis if given.values.ndim == 2 else time_axis)
        with located(place(neuropil, "neuropil")):
            cells, more["neuropil_coefficient"] = methods.subtract_neuropil(
                cells, around.cells, rate_hz, neuropil_coefficient
            )
    options = {"decay_ms": decay_ms, "rise_ms": rise_ms, "baseline": baseline, "penalty": penalty}
    with located(place(traces, "traces")):
        fit = methods.deconvolve(cells, rate_hz, **options, threads=None)
    names, fitted = cell_names(given), np.isfinite(fit.decay_ms)
    decay, rise = (
        np.median(ms[fitted]) if fitted.any() else np.nan for ms in (fit.decay_ms, fit.rise_ms)
    )
    lines = [f"Cells: {len(cells):,}, of {cells.shape[1]:,} frames at {rate_hz:.4g} Hz."]
    if fitted.any():
        lines.append(f"Median decay {decay:.0f} ms, rise {rise:.0f} ms.")
    if gaps := int(fit.missing_frames.sum()):
        lines.append(f"{gaps:,} missing frames have no spikes.")
    for flag, count in Counter(filter(None, fit.flags)).items():
        first = names[fit.flags.index(flag)]
        lines.append(f"Flagged, as {methods.FLAGS[flag]}: {count:,}, first cell {first}.")
    fields = ("decay_ms", "rise_ms", "baseline", "noise", "penalty", "missing_frames")
    per_cell = {"cell": names} | {key: getattr(fit, key) for key in fields} | more
    summary = {
        "cells": len(cells),
        "frames": cells.shape[1],
        "rate_hz": rate_hz,
        "decay_ms": decay,
        "rise_ms": rise,
        "missing_frames": gaps,
        "flagged": {str(cell): flag for cell, flag in enumerate(fit.flags) if flag},
    }
    outputs = {
        "spikes": given.like_values(fit.spikes),
        "denoised": given.like_values(fit.denoised),
        "parameters": per_cell | {"flag": fit.flags},
    }
    return Analysis(
        "calcium",
        fit,
        "\n".join(lines),
        summary,
        lambda: figures("calcium").deconvolution_figure(cells, fit, names),
        outputs,
    ).saved(out, rate_hz=rate_hz, **options)


def fluorescence(
    spikes: SpikeSource,
    rate_hz: float = 30.0,
    *,
    network: Network | str | Path | None = None,
    tick_ms: float | None = None,
    ticks: int | None = None,
    indicator: methods.Indicator | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[np.ndarray]:
    """Image spikes as dF/F, cells by frames, for ``ticks``, the whole run, or to the last spike."""
    recorded = as_recording(spikes, as_network(network, spikes), tick_ms)
    events, tick_ms, cells = recorded.spikes, recorded.tick_ms, len(recorded.names)
    frame_ticks = 1000 / (positive("rate_hz", rate_hz) * tick_ms)
    seed, ticks = values.seed("seed", seed), recorded.ticks if ticks is None else ticks
    if ticks is None:
        ticks = int(np.ceil(np.ceil((events.tick.max(initial=0) + 1) / frame_ticks) * frame_ticks))
    if cells * ticks / frame_ticks > MAX_SAMPLES:
        raise InputError(
            f"{cells:,} cells of {ticks / frame_ticks:,.0f} frames are past the limit of "
            f"{MAX_SAMPLES:,} values; lower --rate-hz or --ticks"
        )
    traces = methods.fluorescence(
        events, ticks=ticks, tick_ms=tick_ms, rate_hz=rate_hz, indicator=indicator, seed=seed
    )
    shown = events.between(0, int(np.ceil(traces.shape[1] * frame_ticks - 0.5)))
    text = f"{len(shown):,} spikes as {cells:,} cells by {traces.shape[1]:,} frames."
    if late := len(events) - len(shown):
        text += f" {late:,} spikes come after the last frame."
    return Analysis(
        "fluorescence",
        traces,
        text,
        {"cells": cells, "frames": traces.shape[1], "rate_hz": rate_hz, "late_spikes": late},
        lambda: figures("calcium").fluorescence_figure(
            traces, rate_hz, shown, tick_ms, recorded.names
        ),
        {"traces": traces, "rows": {"row": range(cells), "cell": recorded.names}},
    ).saved(out, seed=seed, rate_hz=rate_hz, indicator=indicator or methods.Indicator())
