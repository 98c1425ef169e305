"""Dendrites: the distal legs and cascade of Wells' figures 6 and 7, figure 8, and the summing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dendrogate.analog.circuits.block import Block, Size
from dendrogate.analog.circuits.gates import and_gate, inverter
from dendrogate.analog.circuits.register import RegisterSizes, fingers, weight_source
from dendrogate.analog.pdk import Pdk


@dataclass(frozen=True)
class Branch:
    """A compartment, or a synapse on the soma, whose output is the node ``line<line>``.

    ``code`` is its signed weight in unit legs; ``distal`` are the compartments that add to it.
    """

    line: int
    code: int
    distal: tuple["Branch", ...] = ()

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.distal:
            yield from child.walk()

    def delivered(self, lines: Any, sign: int = 0) -> Any:
        """The digital weight that reaches the soma; with a ``sign``, from weights of that sign.

        ``lines[k]`` is line k, or an array of its values.
        """
        beyond = sum(child.delivered(lines, sign) for child in self.distal)
        return lines[self.line] * (self.code * (self.code * sign >= 0) + beyond)


def dendrite(pdk: Pdk, sizes: RegisterSizes, proximal: Branch) -> Block:
    """A proximal compartment's register, with legs for everything distal to it.

    A compartment next to the proximal one drives its legs directly (figure 6), and one farther out
    through an AND gate with its parent (figure 7). The proximal line closes the synaptic switch
    while ``window`` is high. Positive and negative weights have a mirror each, which feed
    ``excite`` and ``inhibit``. Of a stored code, only the legs that it switches on are drawn.
    """
    lines = " ".join(f"line{branch.line}" for branch in proximal.walk())
    name = f"dendrite{proximal.line}"
    block = Block(pdk, name, f"{lines} window excite inhibit dump bias vdd")
    gates = {proximal.line: "vdd"} | {near.line: f"line{near.line}" for near in proximal.distal}
    for parent in list(proximal.walk())[1:]:
        for child in parent.distal:
            k = child.line
            gates[k] = f"cascade{k}"
            gate = and_gate(pdk, fingers(abs(child.code)))
            block.place(gates[k], gate, a=f"line{k}", b=gates[parent.line], y=gates[k], y_n=f"n{k}")
    block.place("on", and_gate(pdk, 2), a=f"line{proximal.line}", b="window", y="on", y_n="off")
    for bus, sign in (("excite", 1), ("inhibit", -1)):
        if legs := [branch for branch in proximal.walk() if branch.code * sign > 0]:
            source = weight_source(pdk, sizes, f"{name}_{bus}", [abs(leg.code) for leg in legs])
            nodes = {f"leg{k}": gates[leg.line] for k, leg in enumerate(legs)}
            block.place(bus, source, out=bus, **nodes)
    return block


def summing(pdk: Pdk, units: int, gain: float = 1.0, finger: Size = Size(3, 4)) -> Block:
    """Takes the current that enters ``inhibit``, up to ``units`` legs' worth, out of ``excite``."""
    block = Block(pdk, "summing", "excite inhibit")
    block.nmos("diode", "inhibit inhibit 0", finger, fingers(units))
    block.nmos(
        "sink", "excite inhibit 0", Size(gain * finger.width_um, finger.length_um), fingers(units)
    )
    return block


@dataclass(frozen=True)
class SummationSizes:
    """Figure 8. The diodes set the two shares; ``floor_units`` unit legs set the least current."""

    gate: Size = Size(2, 0.5)
    far_diode: Size = Size(0.5, 12)
    near_diode: Size = Size(0.5, 6)
    resistor: Size = Size(2, 8)
    source: Size = Size(2, 8)
    floor_units: int = 16


def analog_summation(pdk: Pdk, register: RegisterSizes, sizes: SummationSizes) -> Block:
    """Figure 8: the outputs of a far and a near distal compartment raise a weight by their sum.

    The far one passes the gate M1 only while the near one is active. Each current passes a diode M2
    into the resistor M3, whose voltage sets the current of M4 and also holds back the diodes: the
    sum is less than its parts. M5 is the floor, and M6 the mirror that feeds ``out``.
    """
    block = Block(pdk, "analog_summation", "far near out bias vdd")
    block.place("near_n", inverter(pdk), a="near", y="near_n")
    block.nmos("m1_n", "far near passed", sizes.gate)
    block.pmos("m1_p", "far near_n passed", sizes.gate)
    block.nmos("m2_far", "passed passed total", sizes.far_diode)
    block.nmos("m2_near", "near near total", sizes.near_diode)
    block.nmos("m3", "total total 0", sizes.resistor)
    block.nmos("m4", "sum total 0", sizes.source)
    block.nmos("m5", "sum bias 0", register.unit, sizes.floor_units)
    block.pmos("m6", "sum sum vdd", register.mirror, 2)
    block.pmos("weight", "out sum vdd", register.mirror, 2)
    return block
