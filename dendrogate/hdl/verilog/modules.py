"""The text of each module. Instances that come out the same share one."""

from collections import Counter
from collections.abc import Iterator, Sequence

from amaranth.lib import wiring

from dendrogate.hdl.verilog.expressions import Expressions, declared, literal
from dendrogate.hdl.verilog.graph import Graph, Node
from dendrogate.hdl.verilog.hierarchy import Scope, elaborate
from dendrogate.hdl.verilog.memories import MemoryText
from dendrogate.hdl.verilog.statements import Set, Statement, assignments, split
from dendrogate.hdl.verilog.text import WIDTH, Names, lines


class _Module:
    """Writes one scope, once its children are written."""

    def __init__(self, graph: Graph, scope: Scope, children: Sequence["_Module"]) -> None:
        self.graph, self.scope, self.children = graph, scope, children
        self.name = ""
        self._pool, self._expressions = Names(), Expressions(graph, self._name_of, self._has_name)
        self._wishes = {
            signal: f"{child.scope.instance}_{child.names[signal]}"
            for child in children
            for signal in child.scope.ports
            if signal in child.scope.interface or child.scope.ports[signal] == "output"
        } | scope.interface
        self.names = {signal: self._pool.claim(self._wish(signal)) for signal in scope.ports}
        self._aliases = {
            value: signal
            for signal, value in reversed(scope.wires.items())
            if value.args and (value.width, value.signed) == (signal.width, signal.signed)
        }
        self._takers = Counter(signal for child in children for signal in child.scope.ports)
        self._declared, self._declarations, self._logic = set(scope.ports), [], []
        self._registers = set(scope.registers())
        self.text = self._write()

    def _wish(self, signal: Node) -> str:
        return self._wishes.get(signal) or signal.detail

    def _has_name(self, node: Node) -> bool:
        trivial = node.op in ("slice", "cast", "const") or (
            node.op == "~" and not node.args[0].args
        )
        return node in self.names or (self.scope.uses[node] > 1 and not trivial)

    def _name_of(self, node: Node) -> str:
        if node.op != "signal":
            if node in self._aliases:
                return self._name_of(self._aliases[node])
            if node not in self.names:
                definition = self._expressions.definition(node, node.width)
                self.names[node] = name = self._pool.claim("product" if node.op == "*" else "term")
                self._logic.append(lines(f"wire {declared(node)}{name} = {definition};"))
        elif node not in self._declared:
            self._declarations.append(lines(self._declare(node) + ";"))
        return self.names[node]

    def _declare(self, signal: Node) -> str:
        self._declared.add(signal)
        if signal not in self.names:
            self.names[signal] = self._pool.claim(self._wish(signal))
        if signal not in self._registers:
            return f"wire {declared(signal)}{self.names[signal]}"
        plain = f"reg {declared(signal)}{self.names[signal]}"
        read = any(port.data is signal for memory in self.scope.memories for port in memory.reads)
        return (
            plain if read else f"{plain} = {literal(self.graph.signals[signal].init, signal.width)}"
        )

    def _only_feeds_a_child(self, signal: Node) -> bool:
        scope = self.scope
        alone = self._takers[signal] == 1 and signal not in scope.uses and signal not in scope.ports
        value = scope.wires.get(signal)
        return (
            alone and value is not None and not (value in self._aliases and self._has_name(value))
        )

    def _value(self, signal: Node) -> str:
        value = self.scope.wires[signal]
        own = self._aliases.get(value) is signal
        return (self._expressions.definition if own else self._expressions.text)(
            value, signal.width
        )

    def _write(self) -> str:
        scope = self.scope
        header = [f"{way} {self._declare(signal)}" for signal, way in scope.ports.items()]
        for signal in scope.registers():
            self._name_of(signal)
        fed = {signal for signal in scope.wires if self._only_feeds_a_child(signal)}
        self._aliases = {v: signal for v, signal in self._aliases.items() if signal not in fed}
        for signal in scope.wires:
            if signal not in fed:
                value = self._value(signal)
                known = signal in self._declared
                start = f"assign {self.names[signal]}" if known else self._declare(signal)
                self._logic.append(lines(f"{start} = {value};"))
        blocks = [self._instance(child, fed) for child in self.children]
        blocks += [MemoryText(m, self._expressions, self._pool).text() for m in scope.memories]
        blocks += self._always()
        parts = ["".join(self._declarations), "".join(self._logic), *blocks]
        ports = "(\n" + ",\n".join(f"  {line}" for line in header) + "\n);\n"
        return ports + "\n".join(part for part in parts if part) + "endmodule\n"

    def _instance(self, child: "_Module", fed: set[Node]) -> str:
        ends = [
            f".{child.names[s]}({self._value(s) if s in fed else self._name_of(s)})"
            for s in child.scope.ports
        ]
        opening = f"{child.name} {self._pool.claim(child.scope.instance)} ("
        if len(whole := f"  {opening}{', '.join(ends)});\n") <= WIDTH:
            return whole
        listed = "".join(lines(end + ",", 2) for end in ends)
        return f"  {opening}\n{listed[:-2]}\n  );\n"

    def _always(self) -> Iterator[str]:
        signals = self.graph.signals
        for reset_less, body in split(self.scope.clocked, lambda s: signals[s].reset_less).items():
            if reset_less:
                text = self._statements(body, 2)
            else:
                cleared = [
                    Set(s, 0, s.width, self.graph.const(signals[s].init, s.width, s.signed))
                    for s in dict.fromkeys(step.signal for step in assignments(body))
                ]
                text = self._branches([(self.graph.reset, cleared), (self.graph.true, body)], 2)
            yield f"  always @(posedge {self._name_of(self.graph.clock)}) begin\n{text}  end\n"

    def _statements(self, statements: Sequence[Statement], depth: int) -> str:
        text = ""
        for step in statements:
            if isinstance(step, Set):
                target, width = self._name_of(step.signal), step.stop - step.start
                target += f"[{step.stop - 1}:{step.start}]" * (width < step.signal.width)
                text += lines(f"{target} <= {self._expressions.text(step.value, width)};", depth)
            else:
                text += self._branches(step.branches, depth)
        return text

    def _branches(self, branches: Sequence[tuple[Node, Sequence[Statement]]], depth: int) -> str:
        condition, last = branches[-1]
        if condition is self.graph.true and len(last) == 1 and not isinstance(last[0], Set):
            return self._branches([*branches[:-1], *last[0].branches], depth)
        text = ""
        for i, (condition, body) in enumerate(branches):
            always = condition is self.graph.true
            test = "" if always else f"if ({self._expressions.text(condition, 1)}) "
            text += lines(f"{'end else ' * (i > 0)}{test}begin", depth)
            text += self._statements(body, depth + 1)
        return text + lines("end", depth)


def to_verilog(component: wiring.Component, name: str) -> str:
    """One self-contained text. The top module is ``name``, and every other starts with it."""
    graph, pool = Graph(), Names()
    top = elaborate(graph, component)
    written: dict[Scope, _Module] = {}
    named: dict[tuple[str, str], str] = {}
    texts = []
    for scope in top.walk():
        module = written[scope] = _Module(graph, scope, [written[c] for c in scope.children])
        if (key := (scope.kind, module.text)) not in named:
            named[key] = name if scope is top else pool.claim(f"{name}_{scope.kind or 'part'}")
            comment = f"// {scope.summary}\n" * bool(scope.summary)
            texts.append(f"{comment}module {named[key]} {module.text}")
        module.name = named[key]
    return "\n".join(reversed(texts))
