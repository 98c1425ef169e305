"""Evolutionary design of dendrites."""
