"""Reference models: the float and integer ticks, membrane theory and plasticity rules."""
