"""What rounding to the number formats cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dendrogate.mapping.formats import weight_sets
from dendrogate.mapping.mapped import MappedNetwork, MappedPopulation
from dendrogate.mapping.numbers import CHANCE_BITS, Codes, time_constant_ms
from dendrogate.network import Network


@dataclass(frozen=True)
class Rounding:
    """A setting, where it is furthest from what the hardware uses.

    For a set of weights, ``rms_share`` is the RMS error over the RMS weight, and ``vanished`` is
    how many of them became 0.
    """

    place: str
    key: str
    given: float
    used: float
    rms_share: float | None = None
    vanished: int = 0


def _worst(place: str, key: str, given: Any, used: Any, **more: Any) -> Iterator[Rounding]:
    given, used = np.broadcast_arrays(np.ravel(given), np.ravel(used))
    errors = np.abs(np.subtract(used, given, where=used != given, out=np.zeros(len(used))))
    i = int(errors.argmax())
    if errors[i] > 1e-9 * max(abs(given[i]), 1e-3) or np.isinf(errors[i]):
        yield Rounding(place, key, float(given[i]), float(used[i]), **more)


def _hertz(chance: Codes, tick_ms: float) -> Any:
    return chance / 2.0**CHANCE_BITS * 1000 / tick_ms


def _soma(network: Network, group: MappedPopulation) -> Iterator[Rounding]:
    soma, codes, tick_ms = network.somas[group.name], group.soma, network.tick_ms
    step_mv, pulse, resets = group.steps.v_mv, soma.firing == "pulse", soma.firing == "reset"
    used = {
        "tau_ms": time_constant_ms(codes.leak, tick_ms),
        "synapse_tau_ms": codes.synapse and time_constant_ms(codes.synapse, tick_ms),
        "fall_tau_ms": time_constant_ms(codes.fall, tick_ms) if pulse else None,
        "initial_mv": group.to_mv(codes.initial),
        "bias_mv": group.to_mv(codes.level) - soma.value("rest_mv"),
        "drive_mv": codes.drive * step_mv,
        "floor_mv": group.to_mv(codes.floor) if codes.has_floor else None,
        "threshold_mv": None if soma.firing == "none" else group.to_mv(codes.threshold),
        "release_mv": group.to_mv(codes.release) if pulse else None,
        "reset_mv": group.to_mv(codes.reset) if resets and not codes.subtract else None,
        "refractory_ms": codes.refractory * tick_ms,
        "rate_hz": _hertz(codes.chance, tick_ms),
    }
    for key, value in used.items():
        if value is not None:
            yield from _worst(group.name, key, soma.value(key), value)


def _rule(network: Network, group: MappedPopulation) -> Iterator[Rounding]:
    if (codes := group.learning) is None:
        return
    rule, step_mv = network.rules[group.name], group.steps.weight_mv
    used = {
        "eta": codes.eta.value * 4**codes.unit_bits * step_mv,
        "min_mv": codes.lowest * step_mv,
        "max_mv": codes.highest * step_mv,
        "activity_tau_ms": time_constant_ms(codes.activity_decay, network.tick_ms),
        "theta_tau_ms": time_constant_ms(codes.theta_decay, network.tick_ms),
    }
    for key, value in used.items():
        if (given := getattr(rule, key)) is not None:
            yield from _worst(group.name, f"plasticity.{key}", given, value)


def roundings(mapped: MappedNetwork) -> Iterator[Rounding]:
    """Every setting that the hardware does not hold exactly."""
    network, tick_ms = mapped.network, mapped.network.tick_ms
    for name, group in mapped.inputs.items():
        given = network.inputs[name]
        if group.chance is not None:
            yield from _worst(name, "rate_hz", given.rate_hz, _hertz(group.chance, tick_ms))
        yield from _worst(name, "pulse_ms", given.pulse_ms or tick_ms, group.pulse_ticks * tick_ms)
    for name, group in mapped.populations.items():
        yield from _soma(network, group)
        yield from _rule(network, group)
        step_mv = group.steps.weight_mv
        for part in weight_sets(network, name):
            used = np.rint(part.weights_mv / step_mv) * step_mv
            vanished = int(np.count_nonzero(part.weights_mv) - np.count_nonzero(used))
            cost = {"rms_share": part.error(step_mv), "vanished": vanished}
            yield from _worst(part.place, "weight_mv", part.weights_mv, used, **cost)
