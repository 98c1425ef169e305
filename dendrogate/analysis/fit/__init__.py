"""From a voltage recording to a CIR or OU membrane, or to the reasons why it is neither."""

from dendrogate.analysis.fit.estimate import Estimate
from dendrogate.analysis.fit.kernel import KernelEstimates, kernel_estimates
from dendrogate.analysis.fit.membrane import MembraneFit, fit_membrane
from dendrogate.analysis.fit.trace import Trace, cut_spikes

__all__ = [
    "Estimate",
    "KernelEstimates",
    "MembraneFit",
    "Trace",
    "cut_spikes",
    "fit_membrane",
    "kernel_estimates",
]
