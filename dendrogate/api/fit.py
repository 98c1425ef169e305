"""From a voltage recording to a cell that runs on hardware."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.analysis.fit import Estimate, MembraneFit, cut_spikes, fit_membrane
from dendrogate.analysis.fit.cell import POPULATION, fitted_network, matched_rate_hz
from dendrogate.analysis.fit.trace import CUT_MS
from dendrogate.errors import located
from dendrogate.formats.recordings import Recording, read_recording
from dendrogate.models.cir import Membrane
from dendrogate.network import Network, values
from dendrogate.output import output_folder
from dendrogate.pictured import Pictured

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NETWORK_FILE, PICTURE_FILE, KERNEL_FILE = ("network.toml", "fit.png", "kernel.csv")
_HARDWARE_VALUES = 4_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fitted(MembraneFit, Pictured):
    """A fit, with the cell that it gives unless the model is ``"none"``."""

    name: str
    recording: Recording
    network: Network | None = None
    matched_rate_hz: float | None = None
    """The cell's lambda, where the fitted one would not give the recording's mean rate."""
    hardware_refusal: str | None = None
    """Why the cell runs on the float backend only."""
    hardware_mv: NDArray[np.float64] | None = None
    """Voltages of the cell in the integer model, which the gates match bit for bit."""
    folder: Path | None = None

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        return {
            "tau_ms": self.tau_ms,
            "mean_mv": self.mean_mv,
            "floor_mv": self.floor_mv,
            "sigma2": self.sigma2,
            "noise_mv": self.noise_mv,
            "threshold_mv": self.firing and self.firing.threshold_mv,
            "rate_hz": self.firing and self.firing.rate_hz,
        }

    @property
    def files(self) -> dict[str, Path | None]:
        return {
            "network": self.folder and self.network and self.folder / NETWORK_FILE,
            "figure": self.folder and self.folder / PICTURE_FILE,
            "kernel": self.folder and self.folder / KERNEL_FILE,
        }

    @property
    def facts(self) -> dict[str, Any]:
        """What ``--json`` prints. Without a model, ``mean_mv`` is the plain mean between spikes."""
        best = {key: found and found.value for key, found in self.estimates.items()}
        return {
            "model": self.model,
            **best,
            "mean_mv": self.mean_mv.value if self.mean_mv else float(self.trace.v_mv.mean()),
            "intervals": {k: [e.low, e.high] for k, e in self.estimates.items() if e},
            "reasons": self.reasons,
            "checks": [
                {"name": c.name, "passed": c.passed, "value": c.value, "limit": c.limit}
                for c in self.checks
            ],
            "comparison": self.comparison and asdict(self.comparison),
            "tau_by_lag": [
                {"lag_ms": lag, "tau_ms": tau.value, "interval": [tau.low, tau.high]}
                for lag, tau in self.tau_by_lag_ms
            ],
            "channel": self.recording.channel,
            "sampling_hz": self.recording.rate_hz,
            "duration_s": self.recording.duration_s,
            "fitted_s": self.trace.kept_s,
            "spikes": len(self.trace.onsets),
            "firing_hz": self.trace.firing_hz,
            "matched_rate_hz": self.matched_rate_hz,
            "hum_mv": {str(hz): size for hz, size in self.trace.hum_mv.items()},
            "tick_ms": self.network and self.network.tick_ms,
            "hardware_refusal": self.hardware_refusal,
            **self.files,
        }

    @property
    def summary(self) -> str:
        recording, comparison = self.recording, self.comparison
        lines = [
            f"{self.name}: channel {recording.channel!r}, {recording.duration_s:,.4g} s at "
            f"{recording.rate_hz:,g} Hz; spikes cut out: {len(self.trace.onsets):,}",
            *(f"Hum taken out: {mv:.2g} mV at {hz} Hz" for hz, mv in self.trace.hum_mv.items()),
            f"Model: {self.model}",
            *(f"  - {reason}" for reason in self.reasons),
        ]
        if self.membrane is None:
            lines.append(f"The mean between spikes is {self.trace.v_mv.mean():.2f} mV.")
        if found := [f"  {key:<13}{value}" for key, value in self.estimates.items() if value]:
            what = "Estimates" if self.membrane else "Where and how readily spikes began"
            lines += [f"{what}, with 95% intervals:", *found]
        if self.membrane and comparison:
            evidence = f"{comparison.slope_standard_errors:.1f} standard errors"
            lines.append(
                f"CIR against OU: the diffusion rises with V by {evidence}; the stationary laws "
                f"miss by {comparison.cir_distance:.3f} and {comparison.ou_distance:.3f}."
                if self.model == "cir"
                else f"CIR against OU: no clear rise of the diffusion with V ({evidence}), so "
                "these data show no floor."
            )
        if self.matched_rate_hz:
            lines.append(
                "The spikes are not Poisson without a reset, as the cell's are. It has rate_hz = "
                f"{self.matched_rate_hz:.3g}, which gives the recording's mean rate of "
                f"{self.trace.firing_hz:.3g} Hz."
            )
        if self.network and not self.hardware_refusal:
            lines.append(f"The cell runs on hardware, at a tick of {self.network.tick_ms:g} ms.")
        if self.hardware_refusal:
            lines.append(f"The cell runs only with --backend float: {self.hardware_refusal}")
        lines += [f"{key.capitalize()}: {path}" for key, path in self.files.items() if path]
        return "\n".join(lines)

    def plot(self) -> Figure:
        from dendrogate.report.fit import fit_figure

        return fit_figure(self, self.hardware_mv, self.name)

    def __repr__(self) -> str:
        return self.summary


def fit(
    recording: str | Path | ArrayLike,
    *,
    channel: str | int | None = None,
    rate_hz: float | None = None,
    unit: str | float | None = None,
    sweep: int | None = None,
    start_s: float = 0.0,
    stop_s: float | None = None,
    spike_mv: float | None = None,
    cut_ms: float = CUT_MS,
    kernel_lag: int | None = None,
    bandwidth_mv: float | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Fitted:
    """Fit a CIR or OU membrane to a file, or to an array in mV sampled at ``rate_hz``.

    The options are those of ``dendrogate fit``. Files are written only with ``out``.
    """
    seed = values.seed("seed", seed)
    if kernel_lag is not None:
        values.integer("kernel_lag", kernel_lag, least=1)
    place = recording if isinstance(recording, str | Path) else "the array"
    read = read_recording(recording, channel=channel, rate_hz=rate_hz, unit=unit)
    with located(place):
        read = read.part(start_s, stop_s, sweep)
        trace = cut_spikes(read, spike_mv=spike_mv, cut_ms=cut_ms)
        found = fit_membrane(trace, kernel_lag=kernel_lag, bandwidth_mv=bandwidth_mv)
    fitted = Fitted(**vars(found), name=Path(place).name, recording=read)
    if found.membrane is not None:
        fitted = _with_cell(fitted, found.membrane, seed)
    return fitted if out is None else _write(fitted, Path(out), str(place), seed)


def _with_cell(fitted: Fitted, membrane: Membrane, seed: int) -> Fitted:
    threshold_mv, rate_hz, matched = None, 0.0, None
    if firing := fitted.firing:
        matched = matched_rate_hz(membrane, firing, fitted.trace)
        threshold_mv, rate_hz = firing.threshold_mv.value, matched or firing.rate_hz.value
    network, refusal = fitted_network(membrane, threshold_mv, rate_hz)
    return replace(
        fitted,
        network=network,
        matched_rate_hz=matched,
        hardware_refusal=refusal,
        hardware_mv=None if refusal else _hardware_mv(network, membrane.tau_ms, seed),
    )


def _hardware_mv(network: Network, tau_ms: float, seed: int) -> NDArray[np.float64]:
    """Many copies of the cell, sampled once they have forgotten their start."""
    from dendrogate.api.run import run

    tau_ticks = math.ceil(tau_ms / network.tick_ms)
    ticks = min(100 * tau_ticks, max(_HARDWARE_VALUES, 5 * tau_ticks))
    copies = replace(network.populations[POPULATION], size=max(1, _HARDWARE_VALUES // ticks))
    many = replace(network, populations={POPULATION: copies})
    v_mv = run(many, ticks=ticks, seed=seed, record=["v"]).v_mv[POPULATION]
    return v_mv[3 * tau_ticks :: 1 + tau_ticks // 8].ravel()


def _write(fitted: Fitted, out: Path, source: str, seed: int) -> Fitted:
    from dendrogate.report.style import save

    kernel = fitted.kernel
    columns = ("level_mv", "drift_mv_per_s", "diffusion_mv2_per_s", "visits")
    with output_folder(out, "fit", recording=source, seed=seed) as output:
        np.savetxt(
            output.staging / KERNEL_FILE,
            np.column_stack([getattr(kernel, column) for column in columns]),
            fmt="%.8g",
            delimiter=",",
            header=",".join(columns),
            comments="",
        )
        save(fitted.plot(), output.staging / PICTURE_FILE)
        if fitted.network is not None:
            fitted.network.save(output.staging / NETWORK_FILE)
    return replace(fitted, folder=out)
