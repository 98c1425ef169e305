"""The geometry of population activity, after Pachitariu, Stringer and colleagues."""

from dendrogate.analysis.geometry.gabor import GaborModel, gabor_model
from dendrogate.analysis.geometry.matrices import usable
from dendrogate.analysis.geometry.rectified import RectifiedModel, rectified_model, zero_is_silence
from dendrogate.analysis.geometry.signal import SignalSpectrum, signal_spectrum
from dendrogate.analysis.geometry.spontaneous import (
    Components,
    CorrelationSpectrum,
    Overlap,
    correlation_spectrum,
    nonnegative_components,
    principal_components,
    subspace_overlap,
)

__all__ = [
    "Components",
    "CorrelationSpectrum",
    "GaborModel",
    "Overlap",
    "RectifiedModel",
    "SignalSpectrum",
    "correlation_spectrum",
    "gabor_model",
    "nonnegative_components",
    "principal_components",
    "rectified_model",
    "signal_spectrum",
    "subspace_overlap",
    "usable",
    "zero_is_silence",
]
