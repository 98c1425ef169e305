"""The programmable core: one time-multiplexed engine, with the network in its memories."""

from dendrogate.hdl.core.cost import Fit
from dendrogate.hdl.core.design import CoreDesign, design_for, design_on, fit
from dendrogate.hdl.core.engine import Core
from dendrogate.hdl.core.profile import Profile

__all__ = ["Core", "CoreDesign", "Fit", "Profile", "design_for", "design_on", "fit"]
