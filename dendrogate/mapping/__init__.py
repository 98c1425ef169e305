"""From a network to integers: number formats, codes and tables, and what rounding cost."""

from dendrogate.mapping.mapped import MappedInput, MappedNetwork, MappedPopulation, map_network

__all__ = ["MappedInput", "MappedNetwork", "MappedPopulation", "map_network"]
