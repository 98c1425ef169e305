"""Finding, installing and running the external programs, and caching what they build."""

from dendrogate.tools.cache import cached
from dendrogate.tools.process import failure, run
from dendrogate.tools.programs import Tool, find, versions
from dendrogate.tools.spice import gf180_models, ngspice_library

__all__ = [
    "Tool",
    "cached",
    "failure",
    "find",
    "gf180_models",
    "ngspice_library",
    "run",
    "versions",
]
