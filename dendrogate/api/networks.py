"""A network argument, which is a description or the path of a network file."""

from pathlib import Path
from typing import TypeAlias

from dendrogate.errors import located
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.network import Network, load

NetworkSource: TypeAlias = Network | str | Path


def loaded(network: NetworkSource) -> Network:
    return network if isinstance(network, Network) else load(network)


def mapped_network(network: NetworkSource) -> MappedNetwork:
    if isinstance(network, Network):
        return map_network(network)
    described = load(network)
    with located(network):
        return map_network(described)
