"""A NIR graph with its subgraphs opened out."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.errors import InputError, optional_module

MAX_NODES = 10_000
MAX_NESTING = 32
MAX_VALUES = 400_000_000

SPIKING = ("IF", "LIF", "CubaLIF")
NEURONS = (*SPIKING, "I", "LI", "CubaLI")
LINEAR = ("Linear", "Affine", "Conv1d", "Conv2d", "SumPool2d", "AvgPool2d", "Flatten", "Scale")
SUPPORTED = ("Input", "Output", *LINEAR, "Delay", *NEURONS, "NIRGraph")


@dataclass(frozen=True)
class Node:
    kind: str
    """A NIR type, or "Port" for the input or output of a subgraph."""
    fields: dict[str, Any]

    def numbers(self, name: str, default: float | None = None) -> Any:
        """A field as finite floats."""
        value = self.fields.get(name, default)
        if value is None:
            raise InputError(f"{name} is missing; export the graph again")
        value = np.asarray(value)
        if value.dtype.kind not in "biuf" or not np.isfinite(value).all():
            raise InputError(f"{name} holds NaN, infinity or text; export the graph again")
        return value.astype(float)

    @property
    def metadata(self) -> dict[str, Any]:
        found = self.fields.get("metadata")
        return found if isinstance(found, dict) else {}


@dataclass
class Graph:
    """A subgraph's nodes are named ``outer.inner``."""

    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)


def read_graph(source: Any) -> Graph:
    """The graph in a ``.nir`` file or a ``nir.NIRGraph``.

    Files are read below the level of ``nir.read``, which rejects some that its own exporters
    wrote, and does not say which node it failed on.
    """
    optional_module("nir", "nir")
    if isinstance(source, str | Path):
        try:
            with optional_module("h5py", "nir").File(source, "r") as file:
                top = _Loader().load(file["node"], 0)
        except (OSError, KeyError, AttributeError, TypeError) as error:
            raise InputError(f"this is not a NIR file ({error}); save it with nir.write") from None
    elif hasattr(source, "to_dict"):
        top = source.to_dict()
    else:
        raise InputError("give the path of a .nir file, or a nir.NIRGraph")
    if top.get("type") != "NIRGraph":
        raise InputError("the file holds no graph; wrap its node with nir.NIRGraph.from_list")
    graph = Graph()
    _open_out(top, "", graph)
    return graph


class _Loader:
    """Reads HDF5 groups into dictionaries, within the limits."""

    def __init__(self) -> None:
        self.h5py = optional_module("h5py", "nir")
        self.items = self.values = 0

    def load(self, group: Any, depth: int) -> dict[str, Any]:
        if depth > 2 * MAX_NESTING + 4:
            raise InputError(f"subgraphs nest more than {MAX_NESTING} deep; flatten them")
        loaded = {}
        for name in group:
            self.items += 1
            if self.items > 20 * MAX_NODES:
                raise InputError(f"the graph is past the limit of {MAX_NODES:,} nodes")
            linked = isinstance(group.get(name, getlink=True), self.h5py.ExternalLink)
            item: Any = None if linked else group[name]
            if isinstance(item, self.h5py.Group):
                loaded[name] = self.load(item, depth + 1)
                continue
            if linked or item.external or item.is_virtual:
                raise InputError(f"{group.name}/{name} lies in another file; save it as one file")
            self.values += math.prod(item.shape)
            if self.values > MAX_VALUES:
                raise InputError(f"the graph is past the limit of {MAX_VALUES:,} parameters")
            loaded[name] = _text(item[()])
        return loaded


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _open_out(subgraph: dict[str, Any], prefix: str, graph: Graph, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"subgraphs nest more than {MAX_NESTING} deep; flatten them")
    nodes, edges = subgraph.get("nodes"), np.asarray(subgraph.get("edges", ()), object)
    whole = isinstance(nodes, dict) and all(isinstance(node, dict) for node in nodes.values())
    if not isinstance(nodes, dict) or not whole or (edges.size and edges.shape[1:] != (2,)):
        raise InputError(f"the graph {prefix[:-1]!r} lacks its nodes or edges; export it again")
    for name, fields in sorted(nodes.items()):
        kind = str(fields.get("type"))
        if kind not in SUPPORTED:
            raise InputError(
                f"node {prefix + name!r} is a {kind}, which is not supported; build the graph "
                f"from {', '.join(SUPPORTED)}"
            )
        if kind == "NIRGraph":
            _open_out(fields, f"{prefix}{name}.", graph, depth + 1)
        elif prefix + name in graph.nodes:
            raise InputError(f"two nodes are named {prefix + name!r}; rename one")
        else:
            port = bool(prefix) and kind in ("Input", "Output")
            graph.nodes[prefix + name] = Node("Port" if port else kind, fields)
    if len(graph.nodes) > MAX_NODES:
        raise InputError(f"the graph is past the limit of {MAX_NODES:,} nodes")

    def end(name: str, port: str) -> str:
        if nodes.get(name, {}).get("type") == "NIRGraph":
            ports = [k for k, node in nodes[name]["nodes"].items() if node["type"] == port]
            if len(ports) != 1:
                raise InputError(
                    f"the subgraph {prefix + name!r} has {len(ports)} {port} nodes; name one in "
                    f"each edge, as in '{name}.{port.lower()}'"
                )
            name = f"{name}.{ports[0]}"
        if prefix + name not in graph.nodes:
            raise InputError(f"an edge names {prefix + name!r}, which is no node; remove the edge")
        return prefix + name

    graph.edges += [(end(str(_text(a)), "Output"), end(str(_text(b)), "Input")) for a, b in edges]
