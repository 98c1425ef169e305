"""Device mismatch: Monte Carlo in SPICE, its yield, and a linear model for whole chips.

Each transistor's threshold and gain are drawn by Pelgrom's law and set in the loaded circuit. Units
in parallel get the mean of their draws, whose spread is smaller by the root of their number.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dendrogate.analog.circuits.block import Transistor
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.ngspice import TURN, Floats
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import RegisterBench, Transfer
from dendrogate.executor import Executor
from dendrogate.network import values

CONFIDENCE = 0.95
_BATCH = 50
_PROBE = 0.25
"""The step, in standard deviations, by which the linear model's slopes are measured."""


def spread(transistor: Transistor, current_a: float = 0.0) -> tuple[float, float]:
    """The standard deviations of a transistor's threshold, in volts, and of its relative gain."""
    device, size = transistor.device, transistor.size
    width = size.width_um + device.mismatch_width_offset_um
    length = size.length_um + device.mismatch_length_offset_um
    root = math.sqrt(width * length * transistor.units)
    square_ua = 1e6 * abs(current_a) / transistor.units * size.length_um / size.width_um
    weak_mv_um = device.weak_inversion_mismatch_mv_um / (1 + square_ua / device.weak_inversion_ua)
    return (
        math.hypot(device.threshold_mv_um(size.width_um, size.length_um), weak_mv_um) / 1e3 / root,
        device.gain_mismatch_percent_um / 100 / root,
    )


class MismatchedBench(RegisterBench):
    """A register whose devices can be set off their nominal values."""

    @cached_property
    def spreads(self) -> Floats:
        """Each transistor's `spread`, at the current that it carries at full scale."""
        transistors = self.deck.transistors
        currents_a = self.simulation.operating_point([f"@m.{t.path}[id]" for t in transistors])
        return np.array(list(map(spread, transistors, currents_a)))

    def draws(self, seed: int, sample: int) -> Floats:
        """A sample's standard normal draws: transistors by threshold and gain."""
        return np.random.default_rng([seed, sample]).standard_normal(
            (len(self.deck.transistors), 2)
        )

    def transfer_with(self, draws: Floats) -> Transfer:
        changes = {}
        offsets = (draws * self.spreads).tolist()
        for transistor, (threshold_v, gain) in zip(self.deck.transistors, offsets, strict=True):
            changes[f"@m.{transistor.path}[delvto]"] = threshold_v
            changes[f"@m.{transistor.path}[mulu0]"] = 1 + gain
        self.simulation.alter(changes)
        return self.transfer()

    def sample(self, seed: int, sample: int) -> Transfer:
        return self.transfer_with(self.draws(seed, sample))


def sampled_currents(
    pdk: Pdk, sizes: RegisterSizes, conditions: Conditions, seed: int, samples: range
) -> Floats:
    bench = MismatchedBench(pdk, sizes, conditions)
    with TURN:
        return np.array([bench.sample(seed, sample).currents_a for sample in samples])


def is_good(transfer: Transfer, max_inl_lsb: float | None) -> np.ndarray:
    """Whether each sample is monotonic and, if there is a limit, within it."""
    return transfer.monotonic & (transfer.inl_lsb <= (max_inl_lsb or math.inf))


@dataclass(frozen=True)
class Yield:
    """``good`` of ``samples``."""

    good: int
    samples: int

    @property
    def share(self) -> float:
        return self.good / self.samples

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact 95% confidence interval."""
        from scipy.special import betaincinv

        tail, good, bad = (1 - CONFIDENCE) / 2, self.good, self.samples - self.good
        return (
            float(betaincinv(good, bad + 1, tail)) if good else 0.0,
            float(betaincinv(good + 1, bad, 1 - tail)) if bad else 1.0,
        )

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.good} of {self.samples} (95% interval {low:.1%} to {high:.1%})"


def yield_of(transfer: Transfer, max_inl_lsb: float | None = None) -> Yield:
    good = is_good(transfer, max_inl_lsb)
    return Yield(int(good.sum()), len(good))


def monte_carlo(
    pdk: Pdk,
    sizes: RegisterSizes,
    samples: int,
    *,
    conditions: Conditions = Conditions(),
    seed: int = 0,
    executor: Executor | None = None,
) -> Transfer:
    """Every code of ``samples`` mismatched registers. Sample i depends on the seed and i alone."""
    values.integer("samples", samples, least=1)
    job = partial(sampled_currents, pdk, sizes, conditions, seed)
    batches = [range(samples)[first : first + _BATCH] for first in range(0, samples, _BATCH)]
    unit = f"batches of {_BATCH} samples"
    return Transfer(np.concatenate((executor or Executor()).map(job, batches, unit=unit)))


@dataclass(frozen=True)
class CurveModel:
    """Transfer curves as a linear function of the devices' draws, in LSB of the typical corner.

    ``own`` has a row of slopes for each draw within a register, and ``shared`` for each draw in the
    bias generator, which scales all registers of a chip alike. ``error_lsb`` is the model's largest
    miss on a few full SPICE samples.
    """

    nominal: Floats
    own: Floats
    shared: Floats
    error_lsb: float

    def chip_gain(self, draws: Floats) -> float:
        return 1 + float(draws @ self.shared[:, -1]) / self.nominal[-1]


def curve_model(pdk: Pdk, sizes: RegisterSizes, conditions: Conditions) -> CurveModel:
    """Measure the slopes in SPICE, one draw at a time."""
    bench = MismatchedBench(pdk, sizes, conditions)
    nominal = bench.transfer()
    shared = np.repeat([t.path.startswith("xbias.") for t in bench.deck.transistors], 2)
    probes = _PROBE * np.eye(len(shared)).reshape(len(shared), -1, 2)
    moved = np.array([bench.transfer_with(probe).currents_a for probe in probes])
    lsb_a = RegisterBench(pdk, sizes).transfer().lsb_a
    slopes = (moved - nominal.currents_a) / (_PROBE * lsb_a)
    curve = nominal.currents_a / lsb_a
    model = CurveModel(curve, slopes[~shared], slopes[shared], 0.0)
    misses = []
    for sample in range(8):
        draws = bench.draws(0, sample).ravel()
        predicted = model.chip_gain(draws[shared]) * (curve + draws[~shared] @ model.own)
        misses.append(np.abs(bench.sample(0, sample).currents_a / lsb_a - predicted).max())
    # Most devices hardly matter. The principal components give the same law from fewer draws.
    _, strengths, components = np.linalg.svd(model.own, full_matrices=False)
    own = (strengths[:, None] * components)[strengths > 1e-3 * strengths[0]]
    return CurveModel(curve, own, model.shared, float(max(misses)))
