"""Transistor-level circuits and their comparison with the digital behaviour."""
