"""The integer model: the tick of docs/integers.md, bit for bit."""

from dendrogate.models.fixed.model import SIGNALS, FixedBlock, FixedModel

__all__ = ["SIGNALS", "FixedBlock", "FixedModel"]
