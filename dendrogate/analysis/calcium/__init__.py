"""Calcium imaging: spikes to fluorescence, and back."""

from dendrogate.analysis.calcium.deconvolution import FLAGS, Deconvolution, deconvolve
from dendrogate.analysis.calcium.indicator import Indicator, fluorescence, spike_correlation
from dendrogate.analysis.calcium.neuropil import subtract_neuropil

__all__ = [
    "FLAGS",
    "Deconvolution",
    "Indicator",
    "deconvolve",
    "fluorescence",
    "spike_correlation",
    "subtract_neuropil",
]
