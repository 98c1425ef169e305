"""The description of a network: its parts, their checks, and the network file."""

from dendrogate.network.cell import Cell, Compartment
from dendrogate.network.connection import Connection
from dendrogate.network.groups import Input, Population
from dendrogate.network.hardware import Hardware
from dendrogate.network.network import Network
from dendrogate.network.plasticity import Plasticity, ShortTerm
from dendrogate.network.reader import load
from dendrogate.network.soma import Soma
from dendrogate.network.spikes import Spikes
from dendrogate.network.waveform import Array, Bell, Periodic, Table, Waveform

__all__ = [
    "Array",
    "Bell",
    "Cell",
    "Compartment",
    "Connection",
    "Hardware",
    "Input",
    "Network",
    "Periodic",
    "Plasticity",
    "Population",
    "ShortTerm",
    "Soma",
    "Spikes",
    "Table",
    "Waveform",
    "load",
]
