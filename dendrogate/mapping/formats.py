"""The choice of number formats. It depends on the network alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located
from dendrogate.mapping.learning import EFFICACY_BITS
from dendrogate.mapping.numbers import power_above
from dendrogate.mapping.reach import Reach, reach
from dendrogate.network import Network

WEIGHT_BITS = range(8, 17)
V_BITS = range(24, 33)
_ALLOWED_WEIGHT_ERROR = 0.05
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Steps:
    """One population's steps, both powers of two.

    Sums of weights carry ``efficacy_bits`` more fraction bits where short-term plasticity scales
    them. With ``can_saturate``, the strongest drive, kept up, would leave the range of V.
    """

    weight_mv: float
    v_mv: float
    efficacy_bits: int
    can_saturate: bool

    @property
    def weight_shift(self) -> int:
        """The left shift that turns a sum of weights into steps of V."""
        return round(math.log2(self.weight_mv / self.v_mv)) - self.efficacy_bits


@dataclass(frozen=True)
class Formats:
    weight_bits: int
    v_bits: int
    steps: dict[str, Steps]


@dataclass(frozen=True)
class WeightSet:
    """The weights of one connection or one compartment, and where the file has them."""

    place: str
    weights_mv: NDArray[np.float64]
    plastic: bool

    def error(self, step_mv: float) -> float:
        """What rounding costs: the RMS error over the RMS weight."""
        if math.isinf(step_mv):
            return 0.0
        squared_error = squared = 0.0
        for start in range(0, len(self.weights_mv), _CHUNK):
            weights = self.weights_mv[start : start + _CHUNK]
            errors = np.rint(weights / step_mv) * step_mv - weights
            squared_error += float(np.square(errors).sum())
            squared += float(np.square(weights).sum())
        return math.sqrt(squared_error / squared) if squared else 0.0


def weight_sets(network: Network, name: str) -> Iterator[WeightSet]:
    for i in network.incoming[name]:
        connection = network.connections[i]
        if connection.compartment is None and len(network.pairs[i].source):
            weights = np.ravel(np.asarray(connection.weight_mv, float))
            yield WeightSet(network.place(i), weights, connection.plasticity is not None)
    for label, weights in network.compartment_weights_mv(name).items():
        plastic = network.cell_of(name).compartments[label].plasticity is not None
        yield WeightSet(f"{name}.{label}", weights, plastic)


def choose_formats(network: Network) -> Formats:
    """The least widths from the defaults up that serve every population, and the steps."""
    hardware, names = network.hardware, list(network.populations)
    reaches = {name: reach(network, name) for name in names}
    fraction = {
        name: EFFICACY_BITS * any(network.connections[i].short_term for i in network.incoming[name])
        for name in names
    }
    sets = {name: list(weight_sets(network, name)) for name in names}
    widest = hardware.v_bits or V_BITS[-1]

    @cache
    def weight_step(name: str, bits: int) -> float:
        finest = _covering(reaches[name].needed_mv, widest) * 2 ** fraction[name]
        return max(_weight_step(network, name, sets[name], bits), finest)

    def close_enough(bits: int) -> bool:
        return all(
            part.plastic or part.error(weight_step(name, bits)) <= _ALLOWED_WEIGHT_ERROR
            for name in names
            for part in sets[name]
        )

    weight_bits = hardware.weight_bits or next(filter(close_enough, WEIGHT_BITS), WEIGHT_BITS[-1])
    weight_steps = {name: weight_step(name, weight_bits) for name in names}
    wanted = {n: min(reaches[n].step_mv, weight_steps[n] / 2 ** fraction[n]) for n in names}
    v_bits = hardware.v_bits or next(
        (b for b in V_BITS if all(_covering(reaches[n].worst_mv, b) <= wanted[n] for n in names)),
        widest,
    )
    steps = {}
    for name in names:
        with located(f"populations.{name}"):
            v_step = _v_step(network, name, reaches[name], wanted[name], v_bits)
        weight_mv = weight_steps[name]
        if math.isinf(weight_mv):
            weight_mv = v_step * 2 ** fraction[name]
        _refuse_vanished(sets[name], weight_mv, weight_bits)
        saturates = v_step < _covering(reaches[name].worst_mv, v_bits)
        steps[name] = Steps(weight_mv, v_step, fraction[name], saturates)
    return Formats(weight_bits, v_bits, steps)


def _covering(reach_mv: float, bits: int) -> float:
    """The finest step at which signed ``bits`` hold ``reach_mv`` either way."""
    return power_above(reach_mv / (2 ** (bits - 1) - 2))


def _weight_step(network: Network, name: str, sets: list[WeightSet], bits: int) -> float:
    """The finest step that holds every weight and plastic bound; infinite where all are 0."""
    ends = [float(end(part.weights_mv)) for part in sets for end in (np.min, np.max)]
    if rule := network.rules.get(name):
        ends += [rule.min_mv, rule.max_mv or 0.0]
    half = 2 ** (bits - 1)
    step = max((end / (half - 1) if end > 0 else -end / half for end in ends), default=0)
    return power_above(step) if step else math.inf


def _v_step(network: Network, name: str, reach: Reach, wanted_mv: float, bits: int) -> float:
    """Range beyond what is needed gives way to precision; bits to spare go to precision too."""
    step = max(_covering(reach.needed_mv, bits), min(wanted_mv, _covering(reach.worst_mv, bits)))
    noisy = network.somas[name].noise is not None
    tolerated = reach.step_mv * (2 if noisy else 16)
    if step > tolerated and (noisy or network.hardware.v_bits is None):
        needed = bits + round(math.log2(step / tolerated))
        fix = (
            f"set v_bits = {needed} or more"
            if needed <= V_BITS[-1]
            else "use a longer tick, shorter time constants, smaller weights or the float backend"
        )
        raise InputError(
            f"V must reach {reach.needed_mv:.3g} mV in steps of {tolerated:.3g} mV, which takes "
            f"{needed} bits, more than {bits}; {fix}"
        )
    return step


def _refuse_vanished(sets: list[WeightSet], step_mv: float, bits: int) -> None:
    for part in sets:
        largest = max(float(part.weights_mv.max()), -float(part.weights_mv.min()))
        if 0 < largest <= step_mv / 2:
            raise InputError(
                f"{part.place}: every weight would round to 0, since the largest is {largest:g} mV "
                f"and this population's {bits}-bit weights have a step of {step_mv:g} mV; raise "
                "weight_bits or v_bits in [hardware], or bring its weights closer together"
            )
