"""Each neuron's activity, its sliding threshold, and the value that its weights change by."""

from typing import NamedTuple

from dendrogate.models.fixed.arithmetic import bits, clamp, part
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.sources import xorshift
from dendrogate.models.machine.structs import Bytes, Int32s, Int64s, Words


class Rule(NamedTuple):
    activity: Int32s
    theta: Int64s
    modification: Int32s
    stream: Words
    bcm: bool
    unit_bits: int
    weight_bits: int
    increment: int
    activity_m: int
    activity_s: int
    theta_m: int
    theta_s: int
    eta_m: int
    eta_s: int


@kernel
def _rounded(x: int, shift: int, random: int) -> int:
    """``x / 2**shift``, rounded at random so that it is right on average."""
    return (x + (random & ((1 << shift) - 1))) >> shift


@kernel
def learn(rule: Rule, high: Bytes, size: int) -> None:
    most = 1 << rule.weight_bits
    for i in range(size):
        r, theta, activity = rule.stream[i], rule.theta[i], rule.activity[i]
        activity += high[i] * rule.increment - part(activity, rule.activity_m, rule.activity_s)
        rate = activity >> 12
        factor = rate - (theta >> rule.unit_bits) if rule.bcm else 1 << rule.unit_bits
        modification = _rounded(rate * factor * rule.eta_m, rule.eta_s, bits(r, 24, 64))
        theta += _rounded((rate * rate - theta) * rule.theta_m, rule.theta_s, bits(r, 0, 24))
        rule.activity[i], rule.theta[i] = activity, theta
        rule.modification[i] = clamp(modification, -most, most - 1)
        rule.stream[i] = xorshift(r)
