"""Fitting and inference from recorded activity."""
