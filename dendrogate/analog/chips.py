"""Whole networks on many simulated chips, with a transfer curve of its own for every weight."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.mismatch import CurveModel
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.stimulus import NOTHING_TO_COMPARE, length, stimulus
from dendrogate.analog.weights import Key, frozen, held, learns, stored_codes, with_codes
from dendrogate.errors import InputError
from dendrogate.executor import Executor
from dendrogate.mapping import MappedNetwork
from dendrogate.models.fixed import FixedModel
from dendrogate.network import Spikes

MAX_TABLE_VALUES = 1 << 26
_CHUNK = 1 << 14
_TICKS, _LEARNING_TICKS = 20_000, 200_000
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Chip:
    """Chip ``number`` of a seed. Its registers share one bias generator."""

    model: CurveModel
    seed: int
    number: int

    def curves(self, stream: int, count: int) -> Iterator[tuple[slice, Floats]]:
        """What ``count`` registers deliver for each magnitude, in weight steps, part by part."""
        model = self.model
        shared = np.random.default_rng([self.seed, self.number, 1]).standard_normal(
            len(model.shared)
        )
        rng = np.random.default_rng([self.seed, self.number, 2, stream])
        for start in range(0, count, _CHUNK):
            part = slice(start, min(start + _CHUNK, count))
            draws = rng.standard_normal((part.stop - start, len(model.own)))
            yield part, model.chip_gain(shared) * (model.nominal + draws @ model.own)

    def transfer(self, mapped: MappedNetwork, *, calibrated: bool = False) -> dict[Key, Floats]:
        """The tables that `FixedModel` takes: for weights that learn, a column for every code.

        Calibration stores, for each weight, the code whose measured current is nearest to it.
        """
        half, tables = 1 << (mapped.weight_bits - 1), {}
        for stream, (key, codes) in enumerate(stored_codes(mapped).items()):
            plastic = learns(mapped, key)
            table = np.empty((len(codes), 2 * half if plastic else 1))
            for part, curves in self.curves(stream, len(codes)):
                stored = codes[part, None].astype(int)
                wanted = stored if calibrated or not plastic else np.arange(-half, half)[None]
                magnitudes = np.abs(held(wanted, mapped.weight_bits - 1))
                if calibrated:
                    magnitudes = np.abs(curves - np.abs(wanted)).argmin(axis=1, keepdims=True)
                table[part] = np.sign(wanted) * np.take_along_axis(curves, magnitudes, axis=1)
            tables[key] = table if plastic else table[:, 0]
        return tables


@dataclass(frozen=True)
class Trial:
    """A run of ``ticks`` whose output is counted from tick ``settle`` on."""

    mapped: MappedNetwork
    inputs: Spikes
    ticks: int
    settle: int
    seed: int

    def counts(self, transfer: dict[Key, Floats] | None = None) -> Counts:
        """The number of ticks in which each neuron is high."""
        model = FixedModel(self.mapped, seed=self.seed, transfer=transfer)
        counts = np.zeros(self.mapped.network.neurons, np.int64)
        while (left := self.ticks - model.tick) > 0:
            spikes = model.step(min(left, model.block_ticks), self.inputs).spikes
            counts += np.bincount(spikes.line[spikes.tick >= self.settle], minlength=len(counts))
        return counts


@dataclass(frozen=True)
class Spread:
    """Each neuron's output in the digital network, and on each chip (chips by neurons)."""

    digital: Counts
    chips: Counts

    @property
    def totals(self) -> Floats:
        """Each chip's whole output, over the digital one."""
        return self.chips.sum(axis=1) / max(self.digital.sum(), 1)

    @property
    def errors(self) -> Floats:
        """Each chip's differences, neuron by neuron, as a share of the whole digital output."""
        return np.abs(self.chips - self.digital).sum(axis=1) / max(self.digital.sum(), 1)

    def summary(self) -> dict[str, float]:
        return {
            "digital_spikes": int(self.digital.sum()),
            "mean_total": float(self.totals.mean()),
            "total_sd": float(self.totals.std(ddof=1)),
            "mean_error": float(self.errors.mean()),
            "worst_error": float(self.errors.max()),
        }


@dataclass(frozen=True)
class ChipStudy:
    """``learning`` is for a network with plasticity; in the other two, weights stand still."""

    ticks: int
    curve_error_lsb: float
    uncalibrated: Spread
    calibrated: Spread
    learning: Spread | None

    @property
    def spreads(self) -> dict[str, Spread]:
        found = {"uncalibrated": self.uncalibrated, "calibrated": self.calibrated}
        return found | ({"learning": self.learning} if self.learning else {})

    @property
    def absorbed(self) -> float | None:
        """The share of the uncalibrated error that learning on the chip takes away."""
        before = self.uncalibrated.errors.mean()
        return float(1 - self.learning.errors.mean() / before) if self.learning and before else None

    def summary(self) -> dict[str, object]:
        return {
            "chips": len(self.uncalibrated.chips),
            "ticks": self.ticks,
            "curve_error_lsb": self.curve_error_lsb,
            **{name: spread.summary() for name, spread in self.spreads.items()},
            "absorbed_by_learning": self.absorbed,
        }


def _check_size(mapped: MappedNetwork) -> None:
    plastic = sum(len(codes) for key, codes in stored_codes(mapped).items() if learns(mapped, key))
    if plastic << mapped.weight_bits > MAX_TABLE_VALUES:
        raise InputError(
            f"{plastic:,} plastic weights is past the limit of "
            f"{MAX_TABLE_VALUES >> mapped.weight_bits:,} for a curve each; use a smaller network"
        )


def _trained(mapped: MappedNetwork, inputs: Spikes, ticks: int, seed: int) -> MappedNetwork:
    model = FixedModel(mapped, seed=seed)
    while (left := ticks - model.tick) > 0:
        model.step(min(left, model.block_ticks), inputs)
    codes = stored_codes(mapped) | model.weight_codes()
    for name, compartments in model.compartment_weight_codes().items():
        codes |= {(name, label): value for label, value in compartments.items()}
    return with_codes(mapped, codes)


@dataclass(frozen=True)
class ChipPlan:
    """The trials that every chip runs: with weights that stand still, and with learning."""

    still: Trial
    learning: Trial | None
    digital: Counts
    seed: int

    def on_chip(self, model: CurveModel, number: int) -> list[Counts]:
        chip, still = Chip(model, self.seed, number), self.still
        raw, trimmed = chip.transfer(still.mapped), chip.transfer(still.mapped, calibrated=True)
        learned = [self.learning.counts(raw)] if self.learning else []
        return [still.counts(raw), still.counts(trimmed), *learned]

    def run(self, model: CurveModel, chips: int, executor: Executor | None = None) -> ChipStudy:
        job = partial(self.on_chip, model)
        counts = np.array((executor or Executor()).map(job, range(chips), unit="chips"))
        return ChipStudy(
            self.still.ticks,
            model.error_lsb,
            Spread(self.digital, counts[:, 0]),
            Spread(self.digital, counts[:, 1]),
            self.learning and Spread(self.learning.counts(), counts[:, 2]),
        )


def plan_chips(
    mapped: MappedNetwork, inputs: Spikes | None, ticks: int | None, seed: int
) -> ChipPlan:
    """Every chip gets the same input as the digital network; random events, if none is given.

    A network with plasticity first learns digitally for ``ticks``. Those weights are then put on
    the chips, to stand still or to go on learning, and the second half of each run is counted.
    """
    _check_size(mapped)
    plastic = any(group.learning for group in mapped.populations.values())
    ticks = ticks or length(inputs) or (_LEARNING_TICKS if plastic else _TICKS)
    inputs = stimulus(mapped, inputs, ticks, seed)
    if plastic:
        mapped = _trained(mapped, inputs, ticks, seed)
        learning = Trial(mapped, inputs, ticks, ticks // 2, seed + 1)
        still = Trial(frozen(mapped), inputs, ticks, ticks // 2, seed + 1)
    else:
        learning, still = None, Trial(mapped, inputs, ticks, 0, seed)
    digital = still.counts()
    if not digital.any():
        raise InputError(f"no neuron fires in {ticks:,} ticks, {NOTHING_TO_COMPARE}")
    return ChipPlan(still, learning, digital, seed)
