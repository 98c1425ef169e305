"""Amaranth components and the two architectures built from them."""
