"""The soma of a tile of neurons: current, membrane, firing and the learning rule's state."""

from typing import NamedTuple

from dendrogate.models.float.draws import uniform
from dendrogate.models.float.membrane import Membrane, relax
from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Bytes, Floats, Int32s, Words, after, count

FIRINGS = ("none", "poisson", "reset", "pulse")
_POISSON, _RESET, _PULSE = 1, 2, 3


class Current(NamedTuple):
    current_mv: Floats
    decay: Floats


class Rule(NamedTuple):
    """``activity`` is in units of the target rate, of which a line that stays high is ``full``."""

    activity: Floats
    theta: Floats
    modification_mv: Floats
    bcm: bool
    eta: float
    full: float
    activity_decay: float
    theta_decay: float


class Soma(NamedTuple):
    """``input_mv`` gathers the tick's weights; ``held`` is the refractory ticks still to come."""

    size: int
    firing: int
    subtract: bool
    v_mv: Floats
    high: Bytes
    held: Int32s
    input_mv: Floats
    stream: Words
    drive_mv: Floats
    rest_mv: Floats
    threshold_mv: Floats
    release_mv: Floats
    reset_mv: Floats
    fall_decay: Floats
    refractory_ticks: Int32s
    probability: Floats
    membrane: list[Membrane]
    current: list[Current]
    rule: list[Rule]


@kernel
def _add_drive(s: Soma, floor_mv: Floats, free_mv: Floats) -> None:
    for i in range(s.size):
        s.input_mv[i] += s.drive_mv[i]
    if count(s.current):
        c = s.current[0]
        for i in range(s.size):
            s.input_mv[i] = c.current_mv[i] = c.current_mv[i] * c.decay[i] + s.input_mv[i]
    for i in range(s.size):
        v, floor = free_mv[i] + s.input_mv[i], floor_mv[i]
        free_mv[i] = v if v > floor else floor
        s.input_mv[i] = 0.0


@kernel
def _pulse(s: Soma, free_mv: Floats) -> None:
    for i in range(s.size):
        if s.high[i]:
            v = s.rest_mv[i] + (s.v_mv[i] - s.rest_mv[i]) * s.fall_decay[i]
            high = v >= s.release_mv[i]
        else:
            v = free_mv[i]
            high = v >= s.threshold_mv[i]
        s.v_mv[i], s.high[i] = v, high


@kernel
def _reset(s: Soma, free_mv: Floats) -> None:
    for i in range(s.size):
        v, held, threshold, reset = free_mv[i], s.held[i], s.threshold_mv[i], s.reset_mv[i]
        high = (held == 0) & (v >= threshold)
        if held:
            v, held = s.v_mv[i], held - 1
        elif high:
            v, held = v - (threshold - reset) if s.subtract else reset, s.refractory_ticks[i]
        s.v_mv[i], s.held[i], s.high[i] = v, held, high


@kernel
def _poisson(s: Soma, free_mv: Floats) -> None:
    for i in range(s.size):
        drawn = uniform(after(s.stream, i)) < s.probability[i]
        s.v_mv[i], s.high[i] = free_mv[i], drawn & (free_mv[i] >= s.threshold_mv[i])


@kernel
def _learn(rule: Rule, high: Bytes, size: int) -> None:
    for i in range(size):
        output, theta = high[i] * rule.full, rule.theta[i]
        c = output + (rule.activity[i] - output) * rule.activity_decay
        c = c if c > 1e-100 else 0.0  # a silent neuron stays clear of slow, subnormal numbers
        rule.activity[i] = c
        rule.modification_mv[i] = rule.eta * c * (c - theta if rule.bcm else 1.0)
        rule.theta[i] = c * c + (theta - c * c) * rule.theta_decay


@kernel
def update(s: Soma, step: int, free_mv: Floats) -> None:
    """One tick, the ``step``-th of its block. ``free_mv`` is scratch space."""
    membrane = s.membrane[0]
    relax(membrane, s.size, step, s.v_mv, free_mv)
    _add_drive(s, membrane.floor_mv, free_mv)
    if s.firing == _PULSE:
        _pulse(s, free_mv)
    elif s.firing == _RESET:
        _reset(s, free_mv)
    elif s.firing == _POISSON:
        _poisson(s, free_mv)
    else:
        for i in range(s.size):
            s.v_mv[i] = free_mv[i]
    if count(s.rule):
        _learn(s.rule[0], s.high, s.size)
