"""What circuits are built from: sized transistors, blocks of them, and a deck to hold those."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySpice.Spice.Netlist import Circuit, SubCircuit

from dendrogate.analog.ngspice import Simulation
from dendrogate.analog.pdk import Conditions, Device, Pdk
from dendrogate.errors import InputError

_DIFFUSION_UM = 0.4
"""How far source and drain reach from the gate; it sets their junction capacitance."""
_LOGIC_LENGTH_UM = 0.28
"""Shorter switches leak: at 0.15 um and 125 C, one takes a quarter of a SKY130 leg's current."""


@dataclass(frozen=True)
class Size:
    """The drawn width and length of one transistor."""

    width_um: float
    length_um: float

    def __post_init__(self) -> None:
        if not all(0 < side <= 100 for side in (self.width_um, self.length_um)):
            raise InputError(f"{self} is no transistor; give a width and length of up to 100 um")

    def __str__(self) -> str:
        return f"{self.width_um:g}/{self.length_um:g}"

    @property
    def area_um2(self) -> float:
        return self.width_um * self.length_um


@dataclass(frozen=True)
class Transistor:
    """``units`` equal devices in parallel, at ``path`` in the hierarchy."""

    path: str
    device: Device
    size: Size
    units: int


class _Parts:
    """Adds transistors and blocks to a PySpice netlist, and keeps the list of all transistors."""

    def __init__(self, pdk: Pdk, netlist: Any) -> None:
        self.pdk, self.netlist = pdk, netlist
        self.transistors: list[Transistor] = []
        self.blocks: dict[str, Block] = {}

    def nmos(self, name: str, nodes: str, size: Size | None = None, units: int = 1) -> None:
        """``nodes`` is ``"drain gate source"``. Without a size, it is a small logic device."""
        self._transistor(name, self.pdk.nmos, f"{nodes} 0", size or self.logic(1), units)

    def pmos(self, name: str, nodes: str, size: Size | None = None, units: int = 1) -> None:
        self._transistor(name, self.pdk.pmos, f"{nodes} vdd", size or self.logic(2), units)

    def logic(self, width: float) -> Size:
        """A short device, ``width`` times as wide as the narrowest."""
        devices = self.pdk.nmos, self.pdk.pmos
        return Size(
            width * max(device.min_width_um for device in devices),
            max(_LOGIC_LENGTH_UM, *(device.min_length_um for device in devices)),
        )

    def _transistor(self, name: str, device: Device, nodes: str, size: Size, units: int) -> None:
        if self.pdk.unit_devices and units > 1:
            for unit in range(units):
                self._transistor(f"{name}_{unit}", device, nodes, size, 1)
            return
        if size.width_um < device.min_width_um or size.length_um < device.min_length_um:
            least = Size(device.min_width_um, device.min_length_um)
            raise InputError(f"{size} um is below the smallest {device.device}, {least} um")
        um = 1e-6 / self.pdk.scale
        width, reach = size.width_um * um, _DIFFUSION_UM * um
        area, edge = width * reach, 2 * (width + reach)
        values = {"w": width, "l": size.length_um * um, "ad": area, "as": area}
        values |= {"pd": edge, "ps": edge} | ({"m": units} if units > 1 else {})
        text = " ".join(f"{key}={value:.6g}" for key, value in values.items())
        if device.inner:
            self.netlist.X(name, f"{device.device} {text}", *nodes.split())
        else:
            self.netlist.M(name, *nodes.split(), model=device.device, raw_spice=text)
        path = f"x{name}.{device.inner}" if device.inner else f"m{name}"
        self.transistors.append(Transistor(path.lower(), device, size, units))

    def place(self, name: str, block: "Block", **nodes: str) -> None:
        """Add an instance. A port that ``nodes`` leaves out joins the node of its own name."""
        self.blocks |= block.blocks | {block.name: block}
        self.netlist.X(name, block.name, *(nodes.get(port, port) for port in block.ports))
        self.transistors += [replace(t, path=f"x{name}.{t.path}") for t in block.transistors]

    def resistor(self, name: str, nodes: str, ohm: float) -> None:
        if math.isfinite(ohm):
            self.netlist.R(name, *nodes.split(), f"{ohm:.7g}")

    def capacitor(self, name: str, nodes: str, farad: float) -> None:
        self.netlist.C(name, *nodes.split(), f"{farad:.7g}")

    @property
    def gate_area_um2(self) -> float:
        return sum(t.size.area_um2 * t.units for t in self.transistors)


class Block(_Parts):
    """A subcircuit; ``netlist`` is its ``PySpice.Spice.Netlist.SubCircuit``."""

    def __init__(self, pdk: Pdk, name: str, ports: str) -> None:
        self.name, self.ports = name, ports.split()
        super().__init__(pdk, SubCircuit(name, *self.ports))


class Deck(_Parts):
    """A whole circuit with its supply, ``vdd``; ``netlist`` is its PySpice ``Circuit``."""

    def __init__(self, pdk: Pdk, title: str, conditions: Conditions, options: str = "") -> None:
        super().__init__(pdk, Circuit(title))
        self.conditions, self.options = conditions, options
        self.cards: list[str] = []
        self.source("dd", "vdd", f"dc {pdk.supply_v * conditions.supply:g}")

    def source(self, name: str, node: str, value: str) -> None:
        """An ideal voltage source of the test bench, called ``v<name>``."""
        self.netlist.V(name, node, "0", value)

    def reference(self, node: str, share: float) -> None:
        """An ideal reference at a share of the supply."""
        self.netlist.VCVS(node, node, "0", "vdd", "0", f"{share:.7g}")

    def bits(self, number: str, nodes: Sequence[str], high: str) -> None:
        """Drive ``nodes`` with the bits of the voltage ``number``, from the lowest up."""
        for k, node in enumerate(nodes):
            bit = f"floor((v({number})+0.5)/{1 << k})-2*floor((v({number})+0.5)/{2 << k})"
            self.netlist.B(node, node, "0", v=f"{high}*({bit})")

    def text(self, analysis: Sequence[str] = (), *, pasted: bool = False) -> str:
        """The deck as ngspice reads it, ending in the cards of ``analysis``."""
        title, *elements = str(self.netlist).splitlines()
        return "\n".join(
            [
                title,
                *self.pdk.cards(self.conditions.corner, pasted=pasted),
                f".options temp={self.conditions.temperature_c:g} {self.options}",
                ".options num_threads=1",  # More threads crawl when the machine is busy.
                "",
                *(str(block.netlist) for block in self.blocks.values()),
                *elements,
                *self.cards,
                *analysis,
                ".end\n",
            ]
        )

    def simulation(self) -> Simulation:
        return Simulation(self.text(pasted=True), hspice=self.pdk.hspice)
