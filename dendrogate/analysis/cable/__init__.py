"""Voltage on a real dendritic tree: the cable model, and inference from scans of it."""

from dendrogate.analysis.cable.compartments import Tree, cut_tree
from dendrogate.analysis.cable.kalman import Voltage, filter_voltage, smooth_voltage
from dendrogate.analysis.cable.membrane import Channel, Membrane, fit_membrane
from dendrogate.analysis.cable.model import Cable, check_size
from dendrogate.analysis.cable.scans import Scan, observe
from dendrogate.analysis.cable.sites import Sites, choose_sites
from dendrogate.analysis.cable.synapses import SynapseMap, find_synapses, synaptic_activity

__all__ = [
    "Cable",
    "Channel",
    "Membrane",
    "Scan",
    "Sites",
    "SynapseMap",
    "Tree",
    "Voltage",
    "check_size",
    "choose_sites",
    "cut_tree",
    "filter_voltage",
    "find_synapses",
    "fit_membrane",
    "observe",
    "smooth_voltage",
    "synaptic_activity",
]
