"""The weight register of Wells' figure 5, as drawn and with biased legs, and its bias generator.

Bits switch the legs M3. Their summed current flows in the diode-connected M1 and is mirrored by M2
as the weight, which the synaptic switch steers to the soma. The sizes are this project's own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dendrogate.analog.circuits.block import Block, Deck, Size
from dendrogate.analog.circuits.gates import changeover
from dendrogate.analog.pdk import Pdk
from dendrogate.errors import InputError, suggestion

Style = Literal["biased", "drawn"]
STYLES = ("biased", "drawn")
MAX_BITS = 8
UNITS_PER_FINGER = 16
"""Each finger of a mirror carries the current of this many unit legs at full scale."""


@dataclass(frozen=True)
class RegisterSizes:
    """A register of ``bits`` magnitude bits. Bit k switches 2^k legs of size ``unit``.

    In the ``"drawn"`` style a bit drives the gates of its legs, so ``unit`` and the supply set the
    current and ``lsb_a`` plays no part. In the ``"biased"`` style a leg is a current source of
    ``lsb_a`` under a switch. ``mirror`` is one finger of M1 and M2.
    """

    bits: int = 6
    style: Style = "biased"
    unit: Size = Size(0.5, 12)
    mirror: Size = Size(6, 3)
    lsb_a: float = 200e-9

    def __post_init__(self) -> None:
        if not 1 <= self.bits <= MAX_BITS:
            raise InputError(f"a register has 1 to {MAX_BITS} magnitude bits, not {self.bits}")
        if self.style not in STYLES:
            raise InputError(f"no register is {self.style!r}; {suggestion(self.style, STYLES)}")
        if not 1e-9 <= self.lsb_a <= 1e-4:
            raise InputError(f"the LSB current is {self.lsb_a:g} A; give 1 nA to 100 uA")

    @classmethod
    def drawn(cls, bits: int = 6) -> "RegisterSizes":
        """Figure 5 taken literally, with long legs and a wide mirror to suit their current."""
        return cls(bits, "drawn", Size(0.42, 40), Size(40, 1))

    @property
    def codes(self) -> int:
        return 1 << self.bits


def fingers(units: int) -> int:
    return max(1, math.ceil(units / UNITS_PER_FINGER))


def weight_source(pdk: Pdk, sizes: RegisterSizes, name: str, legs: Sequence[int]) -> Block:
    """Legs of ``legs[k]`` units, switched by ``leg<k>``, with their mirror and synaptic switch.

    The current leaves by ``out`` while ``on``, and else by ``dump``, so the mirror stays ready.
    """
    gates = " ".join(f"leg{k}" for k in range(len(legs)))
    block = Block(pdk, name, f"{gates} on off out dump bias vdd")
    wide = fingers(max(sum(legs), sizes.codes - 1))
    for k, units in enumerate(legs):
        if sizes.style == "drawn":
            block.nmos(f"m3_{k}", f"sum leg{k} 0", sizes.unit, units)
        else:
            block.nmos(f"select{k}", f"sum leg{k} source{k}", units=units)
            # An idle leg is kept conducting, or its channel charge would jolt the shared bias.
            block.pmos(f"idle{k}", f"source{k} leg{k} vdd", block.logic(1), units)
            block.nmos(f"m3_{k}", f"source{k} bias 0", sizes.unit, units)
    block.pmos("m1", "sum sum vdd", sizes.mirror, wide)
    block.pmos("m2", "weight sum vdd", sizes.mirror, wide)
    strength = wide * 4 if sizes.style == "drawn" else math.ceil(wide / 4)
    block.place("synapse", changeover(pdk, strength), common="weight", high="out", low="dump")
    return block


def register(pdk: Pdk, sizes: RegisterSizes) -> Block:
    """Figure 5: ``leg<k>`` is bit k of the weight's magnitude."""
    return weight_source(pdk, sizes, "register", [1 << k for k in range(sizes.bits)])


def bias_generator(pdk: Pdk, sizes: RegisterSizes) -> Block:
    """Makes ``bias`` for the legs; a chip needs one.

    An amplifier holds half the supply across a resistor, and a copy of that current flows in
    diode-connected unit legs. So the current follows the supply, as the soma's thresholds do, and
    neither corner nor temperature. There is no zero-current state to start up from.
    """
    block = Block(pdk, "bias_generator", "bias vdd")
    current_a, half_v = UNITS_PER_FINGER * sizes.lsb_a, pdk.supply_v / 2
    block.resistor("upper", "vdd half", 1e6)
    block.resistor("lower", "half 0", 1e6)
    block.resistor("set", "sensed 0", half_v / current_a)
    block.resistor("tail", "tail 0", 300e3)
    pair, load = Size(16, 4), Size(8, 8)
    block.nmos("plus", "load sensed tail", pair)
    block.nmos("minus", "drive half tail", pair)
    block.pmos("load1", "load load vdd", load)
    block.pmos("load2", "drive load vdd", load)
    copies = math.ceil(current_a / 2e-6)
    block.pmos("sensed", "sensed drive vdd", load, copies)
    block.pmos("copy", "bias drive vdd", load, copies)
    block.capacitor("miller", "drive sensed", 2e-12)
    block.nmos("diode", "bias bias 0", sizes.unit, UNITS_PER_FINGER)
    block.capacitor("bias", "bias 0", 50e-12)
    return block


def add_bias(deck: Deck, sizes: RegisterSizes) -> None:
    """Give the deck its node ``bias``, which the drawn style leaves unused."""
    if sizes.style == "biased":
        deck.place("bias", bias_generator(deck.pdk, sizes))
    else:
        deck.reference("bias", 0)
