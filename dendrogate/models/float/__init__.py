"""The floating-point reference: the tick in millivolts, straight from the description."""

from dendrogate.models.float.model import FloatModel

__all__ = ["FloatModel"]
