"""Running generated hardware in simulators and checking it against the integer model."""
