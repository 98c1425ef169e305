"""Argument handling. Each command is one call of the Python API."""
