"""The circuits, as PySpice subcircuits of transistors. Nothing outside `analog` imports PySpice."""
