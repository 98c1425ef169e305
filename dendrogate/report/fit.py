"""The figure of a membrane fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrogate.analysis.fit import MembraneFit
from dendrogate.analysis.fit.checks import measured_cdf
from dendrogate.models.cir import Floats
from dendrogate.report.style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, plain

_COLUMNS = 1500


def fit_figure(fit: MembraneFit, hardware_mv: Floats | None = None, name: str = "") -> Figure:
    """The trace; the recording's, model's and hardware's distributions; and the evidence."""
    figure = new_figure(11, 6.2)
    axes = figure.subplot_mosaic([["trace", "trace", "law"], ["drift", "diffusion", "lags"]])
    verdict = "neither CIR nor OU" if fit.membrane is None else fit.model.upper()
    figure.suptitle(f"{plain(name)}: {verdict}" if name else verdict)
    _trace(axes["trace"], fit)
    _law(axes["law"], fit, hardware_mv)
    _kernel(axes["drift"], axes["diffusion"], fit)
    _lags(axes["lags"], fit)
    return figure


def _trace(axes: Axes, fit: MembraneFit) -> None:
    """Each column of pixels shows its samples' range, so that no spike is lost."""
    trace = fit.trace
    starts = np.unique(np.linspace(0, len(trace.kept) - 1, _COLUMNS).astype(int))
    time_s = np.repeat(starts * trace.step_ms / 1000, 2)
    layers = [(np.where(trace.kept, trace.recorded_mv, np.nan), BLUE, "fitted")]
    if trace.cut_share:
        layers.insert(0, (trace.recorded_mv, ORANGE, f"cut out: {len(trace.onsets):,} spikes"))
    for v, colour, label in layers:
        ends = np.column_stack([np.fmin.reduceat(v, starts), np.fmax.reduceat(v, starts)])
        axes.plot(time_s, ends.ravel(), color=colour, lw=0.6, label=label)
    if fit.firing:
        axes.axhline(fit.firing.threshold_mv.value, color=RED, lw=1, ls="--", label="KE")
    if trace.cut_share:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, frameon=False)
    axes.set(xlabel="time (s)", ylabel="V (mV)")


def _law(axes: Axes, fit: MembraneFit, hardware_mv: Floats | None) -> None:
    """Model and hardware are blurred by the measurement noise, as the recording is."""
    v = fit.trace.v_mv[:: 1 + len(fit.trace.v_mv) // 2_000_000]
    low, high = np.quantile(v, [0.0002, 0.9998])
    levels = np.unique(v[:: 1 + len(v) // 100_000])
    grain = np.median(np.diff(levels)) if len(levels) > 1 else 1.0
    width = grain * max(1, round((high - low) / 60 / grain))
    edges = low - grain / 2 + width * np.arange(-3, (high - low) / width + 4)
    share = np.histogram(v, edges)[0] / len(v)
    axes.stairs(share / width, edges, fill=True, color=BLUE, alpha=0.35, label="recording")
    if fit.membrane and fit.noise_mv:
        density = np.diff(measured_cdf(edges, fit.membrane, fit.noise_mv.value)) / width
        axes.plot(edges[1:] - width / 2, density, color="black", label="model")
        if hardware_mv is not None:
            blurred = np.random.default_rng(0).normal(hardware_mv, fit.noise_mv.value)
            share = np.histogram(blurred, edges)[0] / blurred.size
            axes.stairs(share / width, edges, color=GREEN, lw=1.5, label="hardware (integer)")
    axes.locator_params("x", nbins=5)
    axes.set(xlabel="V between spikes (mV)", ylabel="density (1/mV)")
    axes.legend(frameon=False, fontsize="small")


def _kernel(drift: Axes, diffusion: Axes, fit: MembraneFit) -> None:
    kernel, trusted = fit.kernel, fit.kernel.trusted
    level, shown = kernel.level_mv, kernel.visits >= min(30, kernel.visits.max(initial=0))
    for axes, values, label in (
        (drift, kernel.drift_mv_per_s, "drift (mV/s)"),
        (diffusion, kernel.diffusion_mv2_per_s, "diffusion (mV²/s)"),
    ):
        axes.plot(level[shown & ~trusted], values[shown & ~trusted], ".", color=GREY, alpha=0.4)
        axes.plot(level[trusted], values[trusted], ".", color=BLUE, label="300 visits or more")
        axes.set(xlabel="V (mV)", ylabel=f"{label} over {kernel.lag_ms:.3g} ms")
        axes.locator_params("x", nbins=5)
    visits = drift.inset_axes((0, 0, 1, 0.2), sharex=drift, zorder=0)
    visits.fill_between(level[shown], kernel.visits[shown], color=GREY, alpha=0.2, lw=0)
    visits.set_axis_off()
    visits.text(0.02, 0.1, "visits", color=GREY, transform=visits.transAxes)
    if (membrane := fit.membrane) and fit.noise_mv:
        # What the estimators should find at this lag, through this much noise.
        noise, v, seconds = fit.noise_mv.value**2, level[shown], kernel.lag_ms / 1000
        trust = membrane.variance_mv2 / (membrane.variance_mv2 + noise)
        decay, mean = membrane.decay(kernel.lag_ms), membrane.mean_mv
        shift = (decay * trust - 1) * (v - mean)
        spread = membrane.step_variance(mean + trust * (v - mean), mean, kernel.lag_ms)
        square = spread + noise * (1 + decay**2 * trust) + shift**2
        drift.plot(v, shift / seconds, color="black")
        diffusion.plot(v, square / seconds, color="black", label="model and noise")
    diffusion.legend(frameon=False, fontsize="small")


def _lags(axes: Axes, fit: MembraneFit) -> None:
    axes.set(xlabel="lag (ms)", ylabel="tau (ms), with 95% intervals")
    rows = [(lag, tau.value, tau.low, tau.high) for lag, tau in fit.tau_by_lag_ms]
    if not rows:
        axes.text(0.5, 0.5, "no estimate", ha="center", color=GREY, transform=axes.transAxes)
        return
    lag, tau, low, high = np.array(rows).T
    axes.errorbar(lag, tau, [tau - low, high - tau], fmt="o", color=BLUE)
    if fit.tau_ms:
        axes.axhline(fit.tau_ms.value, color="black")
    axes.set(xscale="log", yscale="log", ylim=(tau.min() / 2, tau.max() * 2))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        low, high = axis.get_view_interval()
        marked = "25" if high < 100 * low else ""
        axis.set_minor_formatter(lambda x, _, m=marked: f"{x:g}" if f"{x:e}"[0] in m else "")
