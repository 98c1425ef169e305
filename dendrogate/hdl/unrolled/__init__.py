"""The unrolled architecture: every compartment and soma has its own gates."""

from dendrogate.hdl.unrolled.network import TOP, Probe, Unrolled

__all__ = ["TOP", "Probe", "Unrolled"]
