"""A register over process, supply and temperature: linearity, compliance, speed and energy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.ngspice import TURN, Floats
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import OUTPUT, PULSE_S, REST, SUPPLY, RegisterBench, Transfer
from dendrogate.executor import Executor

SUPPLIES = (0.9, 1.0, 1.1)
TEMPERATURES_C = (-40.0, 27.0, 125.0)
COMPLIANCE_ERROR = 0.01
_OUTPUT_STEPS = 40


@dataclass(frozen=True)
class Characteristics:
    """A register under one set of conditions. All but ``transfer`` are taken at full scale.

    ``compliance_v`` is the range of output voltages that keep the current within 1% of its value
    at rest. Settling is to half an LSB, after the synaptic switch closes and after all legs switch
    on; infinite if it takes over 0.5 us. The energy is what the register draws during a 1 us pulse.
    """

    conditions: Conditions
    transfer: Transfer
    output_v: Floats
    output_a: Floats
    compliance_v: tuple[float, float]
    switch_settling_s: float
    legs_settling_s: float
    energy_per_pulse_j: float

    @property
    def full_scale_a(self) -> float:
        return float(self.transfer.currents_a[-1])

    def summary(self) -> dict[str, object]:
        """The single numbers, by name."""
        return vars(self.conditions) | {
            "full_scale_a": self.full_scale_a,
            "inl_lsb": float(self.transfer.inl_lsb),
            "dnl_lsb": float(self.transfer.dnl_lsb),
            "monotonic": bool(self.transfer.monotonic),
            "compliance_low_v": self.compliance_v[0],
            "compliance_high_v": self.compliance_v[1],
            "switch_settling_s": self.switch_settling_s,
            "legs_settling_s": self.legs_settling_s,
            "energy_per_pulse_j": self.energy_per_pulse_j,
        }


def _crossing(x: Floats, excess: Floats) -> float:
    """Where ``excess`` first rises above zero along ``x``; the end of ``x`` if it never does."""
    over = np.flatnonzero(excess > 0)
    if not len(over):
        return float(x[-1])
    pair = slice(max(over[0] - 1, 0), over[0] + 1)
    return float(np.interp(0, excess[pair], x[pair]))


def _settling_s(time_s: Floats, excess: Floats, start_s: float) -> float:
    inside = (time_s >= start_s) & (time_s <= start_s + PULSE_S / 2)
    if excess[inside][-1] > 0:
        return np.inf
    return _crossing(time_s[inside][::-1], excess[inside][::-1]) - start_s


def characterise(bench: RegisterBench) -> Characteristics:
    """Measure the register under the bench's present conditions."""
    transfer = bench.transfer()
    full_a = transfer.currents_a[-1]
    step_v = bench.supply_v / _OUTPUT_STEPS
    output_v, output_a = bench.simulation.sweep("vout", 0, step_v, _OUTPUT_STEPS, ["out", OUTPUT])
    excess, rest = np.abs(output_a / full_a - 1) - COMPLIANCE_ERROR, round(REST * _OUTPUT_STEPS)
    low_v = _crossing(output_v[rest::-1], excess[rest::-1])
    high_v = _crossing(output_v[rest:], excess[rest:])

    time_s, out_a, drawn_a = bench.pulses([OUTPUT, SUPPLY])
    excess = np.abs(out_a - full_a) - transfer.lsb_a / 2
    pulse = (time_s >= PULSE_S * (1 - 1e-9)) & (time_s <= 2 * PULSE_S * (1 + 1e-9))
    return Characteristics(
        bench.conditions,
        transfer,
        output_v,
        output_a,
        (low_v, high_v),
        _settling_s(time_s, excess, PULSE_S),
        _settling_s(time_s, excess, 2.5 * PULSE_S),
        bench.supply_v * float(np.trapezoid(drawn_a[pulse], time_s[pulse])),
    )


def benches(pdk: Pdk, sizes: RegisterSizes, corner: str) -> Iterator[RegisterBench]:
    """One bench, moved through three supplies at three temperatures."""
    bench = RegisterBench(pdk, sizes, Conditions(corner))
    for temperature_c in TEMPERATURES_C:
        for supply in SUPPLIES:
            bench.move_to(supply, temperature_c)
            yield bench


def at_corner(pdk: Pdk, sizes: RegisterSizes, corner: str) -> list[Characteristics]:
    with TURN:
        return [characterise(bench) for bench in benches(pdk, sizes, corner)]


def over_conditions(
    pdk: Pdk, sizes: RegisterSizes, executor: Executor | None = None
) -> list[Characteristics]:
    """Every corner of the PDK, at three supplies and three temperatures."""
    corners = (executor or Executor()).map(partial(at_corner, pdk, sizes), pdk.corners)
    return [result for corner in corners for result in corner]
