"""Transistor-level circuits, and how far they agree with the digital design.

This is the only package that imports PySpice, which is under the GPL, version 3.
"""
