"""A neuron's digital record beside its transistor-level run: calibration and agreement."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.background import Background, background
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.neuron import Neuron, Scales, choose_scales
from dendrogate.analog.neuron_bench import AnalogTrace, NeuronBench
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import RegisterBench
from dendrogate.mapping import MappedNetwork

MATCH_TICKS = 3
"""Pulses that begin at most this far apart count as the same pulse."""
CALIBRATION_TICKS = 120


@dataclass(frozen=True)
class DigitalTrace:
    """A neuron's lines (ticks by lines), and its voltage and output at the end of each tick."""

    lines: NDArray[np.bool_]
    v_mv: Floats
    high: NDArray[np.bool_]
    background: Background

    @classmethod
    def of(
        cls,
        mapped: MappedNetwork,
        neuron: Neuron,
        seed: int,
        active: Mapping[str, NDArray[Any]],
        rasters: Mapping[str, NDArray[Any]],
        v_mv: Floats,
    ) -> "DigitalTrace":
        """From arrays by tick: its population's compartments and V, and all groups' lines."""
        lines = neuron.lines_in(np.arange(len(v_mv)), active, rasters)
        v_mv, high = v_mv[:, neuron.index], rasters[neuron.population][:, neuron.index] != 0
        return cls(lines, v_mv, high, background(mapped, neuron, seed, v_mv))


def onsets(neuron: Neuron, high: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The ticks in which pulses begin. Unless it fires in pulses, each high tick is one."""
    return np.flatnonzero(high & ~_before(high, False) if neuron.firing == "pulse" else high)


def _before(values: np.ndarray, first: float) -> np.ndarray:
    return np.concatenate([np.array([first], values.dtype), values[:-1]])


def _integrating(neuron: Neuron, high: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The ticks in which the input is not cut off."""
    cut = np.ones(1 if neuron.firing == "pulse" else neuron.refractory_ticks)
    return np.convolve(high, [0, *cut])[: len(high)] == 0


def match(digital: np.ndarray, analog: np.ndarray) -> NDArray[np.intp]:
    """Pair pulses one to one, the closest first, and give the analog one's delay in each pair."""
    delays = []
    for delay in sorted(range(-MATCH_TICKS, MATCH_TICKS + 1), key=abs):
        paired = np.intersect1d(digital, analog - delay)
        digital, analog = np.setdiff1d(digital, paired), np.setdiff1d(analog, paired + delay)
        delays += [delay] * len(paired)
    return np.array(delays, np.intp)


@dataclass(frozen=True)
class Agreement:
    """One stimulus in the RTL and on ``bench``."""

    bench: NeuronBench
    digital: DigitalTrace
    analog: AnalogTrace

    @property
    def digital_onsets(self) -> NDArray[np.intp]:
        return onsets(self.bench.neuron, self.digital.high)

    @property
    def analog_onsets(self) -> NDArray[np.intp]:
        return onsets(self.bench.neuron, self.analog.high)

    @property
    def count_error(self) -> float:
        """The difference in the number of pulses, as a share of the digital number."""
        digital = len(self.digital_onsets)
        return (len(self.analog_onsets) - digital) / max(digital, 1)

    @property
    def v_error_mv(self) -> Floats:
        """Analog less digital voltage. The RTL records a resetting neuron after its reset."""
        neuron = self.bench.neuron
        reset = self.analog.high & (neuron.firing == "reset")
        analog_mv = np.where(reset, neuron.rest_mv + neuron.lower_mv, self.analog.v_mv)
        return analog_mv - self.digital.v_mv

    def summary(self) -> dict[str, object]:
        """The single numbers, by name. Timing errors are in the model's time."""
        neuron, scales = self.bench.neuron, self.bench.scales
        digital, analog = self.digital_onsets, self.analog_onsets
        delays_ms = np.abs(match(digital, analog)) * neuron.tick_ms
        return {
            "neuron": str(neuron),
            "ticks": len(self.digital.high),
            "digital_pulses": len(digital),
            "analog_pulses": len(analog),
            "count_error": self.count_error,
            "missed": len(digital) - len(delays_ms),
            "extra": len(analog) - len(delays_ms),
            "mean_timing_error_ms": float(delays_ms.mean()) if len(delays_ms) else None,
            "max_timing_error_ms": float(delays_ms.max()) if len(delays_ms) else None,
            "median_v_error_mv": float(np.median(np.abs(self.v_error_mv))),
            "tick_s": scales.tick_s,
            "v_per_mv": scales.v_per_mv,
            "capacitance_f": scales.capacitance_f(neuron),
            "transistors": self.bench.transistors,
        }


def _unreset_mv(neuron: Neuron, trace: DigitalTrace) -> Floats:
    """The digital voltage from rest that the threshold was tested on, in each integrating tick."""
    start_mv = _before(trace.v_mv - neuron.rest_mv, neuron.initial_mv)
    end_mv = start_mv * neuron.kept + neuron.drive_mv(trace.lines) + trace.background.added_mv
    return end_mv.clip(neuron.floor_mv)[_integrating(neuron, trace.high)]


def _margin_mv(neuron: Neuron, tested_mv: Floats, fired: NDArray[np.bool_]) -> float:
    """Half the gap below the threshold that V never enters, up to 1% of its height.

    Where whole weights add up to the threshold exactly, the RTL fires, and so must the comparator.
    """
    gaps_mv = neuron.threshold_mv - tested_mv
    if not np.any(gaps_mv[fired] > -neuron.span_mv / 10_000):
        return 0.0
    return max(float(gaps_mv[~fired].min(initial=neuron.span_mv / 50)), 0.0) / 2


def _trimmed(bench: NeuronBench, lines: NDArray[np.bool_], background: Background) -> Scales:
    """Scales corrected for the gains, and for the fall or the reset, that a run shows."""
    neuron, scales, trace = bench.neuron, bench.scales, bench.replay(lines, background)
    end_mv = trace.v_mv - neuron.rest_mv
    start_mv = _before(end_mv, neuron.initial_mv)
    integrating = _integrating(neuron, trace.high)
    free = integrating & (end_mv > neuron.floor_mv + neuron.span_mv / 50)
    resumed = free & _before(trace.high | ~integrating, False) & (neuron.firing != "poisson")
    parts_mv = np.column_stack([neuron.weights_mv(lines, 1), neuron.weights_mv(lines, -1)])
    ideal_mv = neuron.drive_mv(lines) + background.added_mv
    used = free & ~resumed
    excess_mv = end_mv - start_mv * neuron.kept - ideal_mv
    errors = np.linalg.lstsq(parts_mv[used], excess_mv[used], rcond=0.01)[0].clip(-0.5, 1)
    excite, inhibit = map(float, 1 + errors[[0, int(parts_mv[used, 1].any())]])
    scales = replace(scales, lsb_a=scales.lsb_a * excite, inhibit_trim=excite / inhibit)
    if neuron.firing == "pulse" and not integrating.all():
        kept = end_mv[~integrating].sum() / start_mv[~integrating].sum()
        if 0.01 < kept < 0.99:
            scales = replace(scales, fall_trim=float(-np.log(kept)) * neuron.fall_ticks)
    elif neuron.firing == "reset" and resumed.any():
        missed_mv = neuron.lower_mv * neuron.kept - (end_mv - ideal_mv - parts_mv @ errors)
        scales = replace(scales, reset_trim_mv=float(missed_mv[resumed].mean()))
    return scales


def calibrated_bench(
    pdk: Pdk, sizes: RegisterSizes, neuron: Neuron, calibration: DigitalTrace
) -> NeuronBench:
    """Size the neuron for a digital record, and trim it on that record's busiest stretch.

    This is done once, at the typical corner.
    """
    tested_mv = _unreset_mv(neuron, calibration)
    lsb_a = float(RegisterBench(pdk, sizes).transfer().lsb_a)
    scales = choose_scales(neuron, pdk.supply_v, lsb_a, tested_mv)
    fired = calibration.high[_integrating(neuron, calibration.high)]
    if neuron.firing == "poisson":
        fired = tested_mv >= neuron.threshold_mv
    scales = replace(scales, margin_mv=_margin_mv(neuron, tested_mv, fired))
    bench = NeuronBench(pdk, sizes, Conditions(), neuron, scales)
    ticks = min(CALIBRATION_TICKS, len(calibration.high))
    start = int(np.convolve(calibration.high, np.ones(ticks), "valid").argmax())
    part = slice(start, start + ticks)
    scales = _trimmed(bench, calibration.lines[part], calibration.background[part])
    return replace(bench, scales=scales)
