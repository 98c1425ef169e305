"""Co-simulation of many networks, and the shrinking of those that fail."""
