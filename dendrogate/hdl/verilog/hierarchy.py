"""The tree of modules, and the ports that signals need in order to cross it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from amaranth import Fragment
from amaranth.lib import wiring

from dendrogate.hdl.verilog.graph import Graph, Node
from dendrogate.hdl.verilog.statements import Set, Statement, assignments, convert, folded, split


@dataclass(frozen=True)
class MemoryPort:
    """``through`` lists the write ports whose data a read port passes on at once."""

    address: Node
    data: Node
    enable: Node
    clocked: bool = True
    through: tuple[int, ...] = ()


@dataclass(frozen=True)
class Storage:
    name: str
    width: int
    contents: list[int]
    attributes: dict[str, Any]
    writes: list[MemoryPort]
    reads: list[MemoryPort]


@dataclass(eq=False)
class Scope:
    """One instance of a module."""

    instance: str
    parent: "Scope | None"
    kind: str = ""
    summary: str = ""
    interface: dict[Node, str] = field(default_factory=dict)
    wires: dict[Node, Node] = field(default_factory=dict)
    clocked: list[Statement] = field(default_factory=list)
    memories: list[Storage] = field(default_factory=list)
    children: list["Scope"] = field(default_factory=list)
    ports: dict[Node, str] = field(default_factory=dict)
    uses: Counter[Node] = field(default_factory=Counter)
    """How often each node is used here."""

    def registers(self) -> list[Node]:
        reads = [port.data for memory in self.memories for port in memory.reads if port.clocked]
        return list(dict.fromkeys([*(s.signal for s in assignments(self.clocked)), *reads]))

    def driven(self) -> list[Node]:
        reads = [port.data for memory in self.memories for port in memory.reads if not port.clocked]
        return [*self.wires, *self.registers(), *reads]

    def walk(self) -> Iterator["Scope"]:
        """This scope and all within it, children first."""
        for child in self.children:
            yield from child.walk()
        yield self

    def path(self) -> list["Scope"]:
        return [*(self.parent.path() if self.parent else ()), self]


def _roots(statements: Iterable[Statement]) -> Iterator[Node]:
    for statement in statements:
        if isinstance(statement, Set):
            yield statement.value
        else:
            for condition, body in statement.branches:
                yield condition
                yield from _roots(body)


def _storage(graph: Graph, name: str, memory: Any) -> Storage:
    def nodes(port: Any) -> tuple[Node, Node, Node]:
        return graph.value(port._addr), graph.value(port._data), graph.value(port._en)

    reads = [
        MemoryPort(*nodes(port), clocked=port._domain != "comb", through=port._transparent_for)
        for port in memory._read_ports
    ]
    writes = [MemoryPort(*nodes(port)) for port in memory._write_ports]
    width = (reads or writes)[0].data.width if reads or writes else 0
    return Storage(name, width, list(memory._data._init._raw), memory._attrs, writes, reads)


def _scope(graph: Graph, fragment: Any, instance: str, parent: Scope | None) -> Scope:
    if type(fragment).__name__ != "Fragment" or fragment.statements.keys() - {"comb", "sync"}:
        raise TypeError(f"{instance} needs more than plain logic and memories on one clock")
    scope = Scope(instance, parent)
    for origin in fragment.origins or ():
        if type(origin).__name__ not in ("Module", "TransformedElaboratable"):
            kind = re.sub("(?<=[a-z])(?=[A-Z])", "_", type(origin).__name__).lower()
            scope.kind = getattr(origin, "verilog_name", kind)
            scope.summary = (type(origin).__doc__ or "").partition("\n")[0].replace("`", "")
            if isinstance(origin, wiring.Component):
                members = origin.signature.flatten(origin)
                scope.interface = {graph.value(v): "__".join(map(str, p)) for p, _, v in members}
            break
    comb = split(convert(graph, fragment.statements.get("comb", ())), lambda signal: signal)
    scope.wires = {signal: folded(graph, signal, body) for signal, body in comb.items()}
    scope.clocked = convert(graph, fragment.statements.get("sync", ()))
    for number, (child, name, _) in enumerate(fragment.subfragments):
        if type(child).__name__ != "MemoryInstance":
            scope.children.append(_scope(graph, child, name or f"part{number}", scope))
        elif (storage := _storage(graph, name or f"memory{number}", child)).width:
            scope.memories.append(storage)
    scope.children = [c for c in scope.children if c.driven() or c.children or c.memories]
    pending = [*scope.wires.values(), *_roots(scope.clocked)]
    for memory in scope.memories:
        pending += [n for port in memory.reads + memory.writes for n in (port.address, port.enable)]
        pending += [port.data for port in memory.writes]
    if scope.registers() or any(memory.writes for memory in scope.memories):
        pending.append(graph.clock)
    if any(not graph.signals[s.signal].reset_less for s in assignments(scope.clocked)):
        pending.append(graph.reset)
    while pending:
        node = pending.pop()
        scope.uses[node] += 1
        if scope.uses[node] == 1:
            pending += dict.fromkeys(node.args) if node.op == "cat" else node.args
    return scope


def elaborate(graph: Graph, component: wiring.Component) -> Scope:
    """The tree of ``component``, with every port in place."""
    top = _scope(graph, Fragment.get(component, None), "top", None)
    drivers: dict[Node, Scope] = {}
    for scope in top.walk():
        for signal in scope.driven():
            if signal in drivers:
                raise TypeError(f"{signal.detail} is driven from two places; use two signals")
            drivers[signal] = scope
    if any(graph.clock in scope.uses for scope in top.walk()):
        top.ports = {graph.clock: "input", graph.reset: "input"}
    users = {}
    for _, member, value in component.signature.flatten(component):
        if (signal := graph.value(value)).width:
            top.ports[signal] = "input" if member.flow == wiring.In else "output"
            users[signal] = [top]
    drivers |= {signal: top for signal, way in top.ports.items() if way == "input"}
    for scope in top.walk():
        for node in scope.uses:
            if node.op == "signal":
                users.setdefault(node, []).append(scope)
    for signal, scopes in users.items():
        if signal not in drivers:
            for scope in scopes:
                scope.wires[signal] = graph.const(graph.signals[signal].init, signal.width)
            continue
        source = drivers[signal].path()
        for scope in scopes:
            path = scope.path()
            for inner in path:
                if inner not in source:
                    inner.ports[signal] = "input"
            for inner in source:
                if inner not in path:
                    inner.ports[signal] = "output"
    for scope in top.walk():
        order = {s: i for i, s in enumerate([graph.clock, graph.reset, *scope.interface])}
        scope.ports = dict(sorted(scope.ports.items(), key=lambda p: order.get(p[0], len(order))))
    return top
