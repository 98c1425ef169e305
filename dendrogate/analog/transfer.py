"""A register on its test bench: the current of every code, and how straight that line is."""

from dataclasses import dataclass

import numpy as np

from dendrogate.analog.circuits.block import Deck
from dendrogate.analog.circuits.gates import inverter
from dendrogate.analog.circuits.register import RegisterSizes, add_bias, register
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.pdk import Conditions, Pdk

REST = 0.35
"""The membrane's resting level, as a share of the supply; registers are measured into it."""
OUTPUT = "vout#branch"
SUPPLY = "vmeter#branch"
PULSE_S = 1e-6
"""The bench's transient has three parts this long: idle, a pulse, and a pulse of the legs."""
_EDGE_S = 1e-9
_RELTOL = 1e-6
"""At the default tolerance a sweep accepts points before the mirror has followed the new code."""
DC_OPTIONS = f"reltol={_RELTOL} abstol=1e-13 gmin=1e-14 bypass=1 method=gear"


@dataclass(frozen=True)
class Transfer:
    """Current against code, on the last axis; any axes before it are samples.

    INL and DNL are measured against the line through the end points.
    """

    currents_a: Floats

    @property
    def lsb_a(self) -> Floats:
        return (self.currents_a[..., -1] - self.currents_a[..., 0]) / (self.codes - 1)

    @property
    def codes(self) -> int:
        return self.currents_a.shape[-1]

    @property
    def inl_by_code_lsb(self) -> Floats:
        rise = self.currents_a - self.currents_a[..., :1]
        return rise / self.lsb_a[..., None] - np.arange(self.codes)

    @property
    def dnl_by_step_lsb(self) -> Floats:
        return np.diff(self.inl_by_code_lsb)

    @property
    def inl_lsb(self) -> Floats:
        return np.abs(self.inl_by_code_lsb).max(axis=-1)

    @property
    def dnl_lsb(self) -> Floats:
        return np.abs(self.dnl_by_step_lsb).max(axis=-1)

    @property
    def monotonic(self) -> np.ndarray:
        return np.asarray((np.diff(self.currents_a) > 0).all(axis=-1))


def register_deck(pdk: Pdk, sizes: RegisterSizes, conditions: Conditions) -> Deck:
    """The register with its bias, and sources that turn the voltage ``code`` into its bits."""
    title = f"{sizes.bits}-bit {sizes.style} weight register on {pdk.name}"
    deck = Deck(pdk, title, conditions, DC_OPTIONS)
    add_bias(deck, sizes)
    deck.source("code", "code", f"dc {sizes.codes - 1}")
    deck.source("legs", "legs", f"dc 1 pulse(1 0 {2 * PULSE_S} {_EDGE_S} {_EDGE_S} {PULSE_S / 2})")
    deck.source("pulse", "pulse", f"dc 1 pulse(0 1 {PULSE_S} {_EDGE_S} {_EDGE_S} 1)")
    deck.source("out", "out", f"dc {REST * pdk.supply_v * conditions.supply:g}")
    deck.reference("dump", REST)
    deck.netlist.B("on", "on", "0", v="v(vdd)*v(pulse)")
    deck.bits("code", [f"leg{k}" for k in range(sizes.bits)], "v(vdd)*v(legs)")
    deck.netlist.V("meter", "vdd", "metered", "dc 0")
    deck.place("off", inverter(pdk, 2), a="on", y="off", vdd="metered")
    deck.place("register", register(pdk, sizes), vdd="metered")
    return deck


class RegisterBench:
    """A register loaded in ngspice at one corner. Supply and temperature change in place."""

    def __init__(
        self,
        pdk: Pdk,
        sizes: RegisterSizes = RegisterSizes(),
        conditions: Conditions = Conditions(),
    ) -> None:
        self.pdk, self.sizes, self.conditions = pdk, sizes, conditions
        self.deck = register_deck(pdk, sizes, conditions)
        self.simulation = self.deck.simulation()

    @property
    def supply_v(self) -> float:
        return self.pdk.supply_v * self.conditions.supply

    def move_to(self, supply: float, temperature_c: float) -> None:
        self.conditions = Conditions(self.conditions.corner, supply, temperature_c)
        self.simulation.alter({"@vdd[dc]": self.supply_v, "@vout[dc]": REST * self.supply_v})
        self.simulation.set_option("temp", temperature_c)

    def transfer(self) -> Transfer:
        return Transfer(self.simulation.sweep("vcode", 0, 1, self.sizes.codes, [OUTPUT])[0])

    def pulses(self, probes: list[str]) -> Floats:
        """The bench's transient at full scale; the first row is the time."""
        self.simulation.set_option("reltol", 1e-4)
        self.simulation.set_option("bypass", 0)  # It does not conserve charge.
        try:
            return self.simulation.transient(PULSE_S / 40, 3 * PULSE_S, probes)
        finally:
            self.simulation.set_option("reltol", _RELTOL)
            self.simulation.set_option("bypass", 1)


def register_netlist(pdk: Pdk, sizes: RegisterSizes, conditions: Conditions) -> str:
    """A deck for plain ngspice that prints every code's current, with each unit device drawn."""
    deck = register_deck(pdk.with_unit_devices(), sizes, conditions)
    return deck.text([f".dc vcode 0 {sizes.codes - 1} 1", ".print dc i(vout)"])
