"""Codes for the learning rules and for short-term plasticity."""

import math
from dataclasses import dataclass

from dendrogate.errors import InputError
from dendrogate.mapping.numbers import Factor, ceiling, decay, factor, lost_per_tick
from dendrogate.network import Plasticity, ShortTerm

ACTIVITY_BITS = 28
RATE_BITS = 16
THETA_BITS = 32
THETA_RANDOM_BITS = 24
ETA_RANDOM_BITS = 40
MANTISSA_BITS = 6

EFFICACY_BITS = 8
TRACE_BITS = 24
USE_BITS = 15


@dataclass(frozen=True)
class LearningCodes:
    """One population's rule. A neuron at the target rate has a ``rate`` of ``2**unit_bits``."""

    bcm: bool
    unit_bits: int
    activity_decay: Factor
    increment: int
    theta_decay: Factor
    initial_theta: int
    eta: Factor
    lowest: int
    highest: int


@dataclass(frozen=True)
class ShortTermCodes:
    use: int
    inverse_use: int
    facilitation_decay: Factor
    depression_decay: Factor


def _short_factor(value: float, most_shift: int, problem: str) -> Factor:
    """A factor with a short mantissa, so that it needs no hard multiplier."""
    most = (1 << MANTISSA_BITS) - 1
    found = factor(value, most, range(most_shift + 1))
    if found.mantissa[0] > most or abs(found.value[0] - value) > 0.03 * value:
        raise InputError(f"plasticity: {problem}, or use the float backend")
    return found


def map_rule(rule: Plasticity, tick_ms: float, weight_step_mv: float) -> LearningCodes:
    assert rule.max_mv is not None and rule.eta is not None
    ceiling_rate = 1000 / tick_ms / rule.target_hz
    unit_bits = RATE_BITS - 1 - math.floor(math.log2(ceiling_rate))
    if unit_bits < 5:
        raise InputError(
            f"plasticity: target_hz = {rule.target_hz:g} is too small a share of the tick rate for "
            f"the hardware; raise it, or use tick_ms = {0.5 / rule.target_hz:.3g} or more"
        )
    activity, theta = (
        _short_factor(
            lost_per_tick(tau_ms or math.inf, tick_ms)[0],
            THETA_RANDOM_BITS,
            f"{key} is too many ticks for the hardware; shorten it or lengthen the tick",
        )
        for key, tau_ms in (
            ("activity_tau_ms", rule.activity_tau_ms),
            ("theta_tau_ms", rule.theta_tau_ms),
        )
    )
    steps = rule.eta / weight_step_mv
    eta = _short_factor(
        steps / 4**unit_bits,
        ETA_RANDOM_BITS,
        f"eta is too {'large' if steps > 1 else 'small'} beside the weight step of "
        f"{weight_step_mv:g} mV; change eta or weight_bits",
    )
    full_activity = ceiling_rate * 2 ** (unit_bits + ACTIVITY_BITS - RATE_BITS)
    return LearningCodes(
        bcm=rule.rule == "bcm",
        unit_bits=unit_bits,
        activity_decay=activity,
        increment=math.floor(activity.value[0] * full_activity),
        theta_decay=theta,
        initial_theta=4**unit_bits if rule.rule == "bcm" else 0,
        eta=eta,
        lowest=int(ceiling(rule.min_mv / weight_step_mv)[0]),
        highest=-int(ceiling(-rule.max_mv / weight_step_mv)[0]),
    )


def map_short_term(short_term: ShortTerm, tick_ms: float) -> ShortTermCodes:
    use = round(short_term.use * 2**USE_BITS)
    at_once = tick_ms / 1000
    return ShortTermCodes(
        use=use,
        inverse_use=round(2 ** (USE_BITS + EFFICACY_BITS) / use),
        facilitation_decay=decay(short_term.facilitation_tau_ms or at_once, tick_ms),
        depression_decay=decay(short_term.depression_tau_ms or at_once, tick_ms),
    )
