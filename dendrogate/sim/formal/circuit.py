"""Circuits of AND gates and registers, as in AIGER files, and questions about them.

A literal is twice a node's number, plus 1 where it is inverted. Literal 0 is false and 1 is true.
"""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

Ports = dict[str, list[int]]
"""Each port's literals, lowest bit first."""


class Register(NamedTuple):
    """``initial`` is ``None`` where the register may start with either value."""

    literal: int
    next: int
    initial: int | None


@dataclass(frozen=True)
class Circuit:
    """A module as Yosys writes it. ``gates`` are (output, input, input), each after its inputs."""

    nodes: int
    inputs: Ports
    outputs: Ports
    registers: list[Register]
    gates: list[tuple[int, ...]]

    @classmethod
    def read(cls, path: Path) -> "Circuit":
        """From ASCII AIGER with symbols."""
        header, *lines = path.read_text().splitlines()
        nodes, *counts = map(int, header.split()[1:6])
        rest = iter(lines)
        inputs, registers, outputs, gates = (
            [tuple(map(int, next(rest).split())) for _ in range(count)] for count in counts
        )
        ports: dict[str, dict[str, dict[int, int]]] = {"i": {}, "o": {}}
        for line in rest:
            if symbol := re.fullmatch(r"([io])(\d+) (.+?)(?:\[(\d+)\])?", line):
                way, number, name, bit = symbol.groups()
                (literal,) = (inputs if way == "i" else outputs)[int(number)]
                ports[way].setdefault(name, {})[int(bit or 0)] = literal
        unnamed = {literal for (literal,) in inputs}.difference(
            *map(dict.values, ports["i"].values())
        )
        ports["i"][".undefined"] = dict(enumerate(sorted(unnamed)))
        named = (
            {name: [bits[i] for i in sorted(bits)] for name, bits in ports[way].items()}
            for way in "io"
        )
        state = [
            Register(literal, after, None if first == [literal] else sum(first))
            for literal, after, *first in registers
        ]
        return cls(nodes + 1, next(named), next(named), state, gates)

    def cut(self, outputs: Iterable[str]) -> "Circuit":
        """These outputs stay as they are, but what reads their values reads new inputs instead."""
        nodes = {literal & ~1 for name in outputs for literal in self.outputs[name]}
        nodes = sorted(nodes.difference([0], *self.inputs.values()))
        free = {node: 2 * number for number, node in enumerate(nodes, self.nodes)}

        def read(literal: int) -> int:
            return free.get(literal & ~1, literal & ~1) | literal & 1

        return replace(
            self,
            nodes=self.nodes + len(free),
            inputs={**self.inputs, ".cut": list(free.values())},
            registers=[register._replace(next=read(register.next)) for register in self.registers],
            gates=[(gate, read(a), read(b)) for gate, a, b in self.gates],
        )

    def without(self, registers: Collection[Register]) -> "Circuit":
        """With wires in place of these registers. Raises `graphlib.CycleError` on a loop."""
        gates = {gate[0]: gate for gate in [*self.gates, *((*r[:2], 1) for r in registers)]}
        order = TopologicalSorter({out: (a & ~1, b & ~1) for out, a, b in gates.values()})
        return replace(
            self,
            registers=[register for register in self.registers if register not in registers],
            gates=[gates[literal] for literal in order.static_order() if literal in gates],
        )

    @functools.cached_property
    def _readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in range(self.nodes)]
        for gate, *sources in [*self.gates, *(r[:2] for r in self.registers)]:
            for source in sources:
                readers[source >> 1].append(gate >> 1)
        return readers

    def downstream(self, registers: Iterable[Register]) -> list[Register]:
        """These registers, and all whose values can come to depend on them."""
        pending = [register.literal >> 1 for register in registers]
        reached = set(pending)
        for node in pending:
            for reader in self._readers[node]:
                if reader not in reached:
                    reached.add(reader)
                    pending.append(reader)
        return [register for register in self.registers if register.literal >> 1 in reached]


@dataclass(frozen=True)
class Copy:
    """A circuit within a `Logic`: the literal there of each of its own literals."""

    circuit: Circuit
    literals: list[int]

    def port(self, name: str) -> list[int]:
        ports = self.circuit.outputs if name in self.circuit.outputs else self.circuit.inputs
        return [self.literals[literal] for literal in ports[name]]


def _place(literals: list[int], literal: int, value: int) -> None:
    literals[literal], literals[literal ^ 1] = value, value ^ 1


class Logic:
    """A circuit under construction, in which equal gates are one and constants are folded."""

    def __init__(self) -> None:
        self._sources: list[tuple[int, ...]] = [()]
        self._gates: dict[tuple[int, int], int] = {}
        self._next: dict[int, int] = {}
        self._started = self.register(0)
        self.drive(self._started, 1)

    def free(self) -> int:
        """A new input."""
        self._sources.append(())
        return 2 * len(self._sources) - 2

    def register(self, initial: int) -> int:
        """A new register, to be given to `drive`. ``initial`` is 0 or 1."""
        literal = self.free()
        self._next[literal] = 0
        return literal ^ initial

    def drive(self, register: int, value: int) -> None:
        self._next[register & ~1] = value ^ register & 1

    def both(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a < 2 or a >> 1 == b >> 1:
            return b if a in (1, b) else 0
        if (gate := self._gates.get((a, b))) is None:
            gate = self._gates[a, b] = 2 * len(self._sources)
            self._sources.append((a, b))
        return gate

    def all(self, literals: Iterable[int]) -> int:
        return functools.reduce(self.both, literals, 1)

    def any(self, literals: Iterable[int]) -> int:
        return self.all(literal ^ 1 for literal in literals) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.any([self.both(a, b ^ 1), self.both(a ^ 1, b)])

    def so_far(self, literal: int) -> int:
        """True while ``literal`` has been true in every clock."""
        if literal == 1:
            return 1
        before = self.register(1)
        self.drive(before, now := self.both(before, literal))
        return now

    def copy(
        self,
        circuit: Circuit,
        fixed: Mapping[str, int] | None = None,
        beside: Copy | None = None,
        own: Sequence[Register] = (),
    ) -> Copy:
        """Add ``circuit``, with the values of ``fixed`` on those inputs.

        ``beside`` an earlier copy, it has that one's inputs and, but for its ``own``, registers.
        """
        at = [0, 1] * circuit.nodes if beside is None else beside.literals.copy()
        for name, literals in circuit.inputs.items():
            for bit, literal in enumerate(literals):
                if fixed and name in fixed:
                    _place(at, literal, fixed[name] >> bit & 1)
                elif beside is None:
                    _place(at, literal, self.free())
        made = [(r, self.register(r.initial or 0)) for r in (own if beside else circuit.registers)]
        for register, value in made:
            if register.initial is None:
                first = at[register.literal] if beside else self.free()
                value = self.any([self.both(self._started ^ 1, first), value])
            _place(at, register.literal, value)
        self._add_gates(circuit, at, beside and beside.literals)
        for register, value in made:
            self.drive(value, at[register.next])
        return Copy(circuit, at)

    def unrolled(
        self, circuit: Circuit, clocks: int, *, held: bool = False, start: bool = False
    ) -> list[Copy]:
        """Add ``circuit`` in each of that many clocks, from any state or else from its ``start``.

        With ``held``, the inputs stay as they are in the first clock.
        """
        state = [
            r.initial if start and r.initial is not None else self.free() for r in circuit.registers
        ]
        copies: list[Copy] = []
        for _ in range(clocks):
            before = copies[-1].literals if copies else None
            at = before.copy() if before else [0, 1] * circuit.nodes
            for literal in () if before and held else chain(*circuit.inputs.values()):
                _place(at, literal, self.free())
            for register, value in zip(circuit.registers, state, strict=True):
                _place(at, register.literal, value)
            self._add_gates(circuit, at, before)
            state = [at[register.next] for register in circuit.registers]
            copies.append(Copy(circuit, at))
        return copies

    def _add_gates(self, circuit: Circuit, at: list[int], before: list[int] | None) -> None:
        """Work out the gates in ``at``; where it began as ``before``, only those that change."""
        for gate, a, b in circuit.gates:
            if not before or at[a] != before[a] or at[b] != before[b]:
                at[gate] = value = self.both(at[a], at[b])
                at[gate + 1] = value ^ 1

    def question(self, *targets: int) -> "Question":
        """Can ``targets`` ever be true? It takes only the logic on which they depend."""
        needed = {0, *(target & ~1 for target in targets)}
        pending = list(needed)
        for literal in pending:
            after = self._next.get(literal)
            for source in self._sources[literal >> 1] if after is None else (after,):
                if source & ~1 not in needed:
                    needed.add(source & ~1)
                    pending.append(source & ~1)
        ordered = sorted(needed)[1:]
        gates = [literal for literal in ordered if self._sources[literal >> 1]]
        registers = [literal for literal in ordered if literal in self._next]
        inputs = sorted(needed.difference(gates, registers))[1:]
        at = {literal: 2 * i for i, literal in enumerate([0, *inputs, *registers, *gates])}

        def moved(literal: int) -> int:
            return at[literal & ~1] | literal & 1

        lines = [f"aig {len(at) - 1} {len(inputs)} {len(registers)} {len(targets)} {len(gates)}"]
        lines += map(str, map(moved, [*map(self._next.__getitem__, registers), *targets]))
        aiger = bytearray("\n".join(lines).encode() + b"\n")
        for gate in gates:
            low, high = sorted(map(moved, self._sources[gate >> 1]))
            for step in (at[gate] - high, high - low):
                while step > 127:
                    aiger.append(step & 127 | 128)
                    step >>= 7
                aiger.append(step)
        return Question(bytes(aiger), tuple(inputs), targets, len(registers))

    def replay(self, high: Sequence[set[int]], shown: Ports) -> list[dict[str, int]]:
        """The values of ``shown`` in each clock, given the inputs that are high in each."""
        rows, state = [], set[int]()
        for inputs in high:
            values = [0, 1]
            for node, sources in enumerate(self._sources[1:], 1):
                given = 2 * node in inputs or 2 * node in state
                value = values[sources[0]] & values[sources[1]] if sources else int(given)
                values += (value, value ^ 1)
            state = {register for register, after in self._next.items() if values[after]}
            rows.append(
                {
                    n: sum(values[bit] << i for i, bit in enumerate(bits))
                    for n, bits in shown.items()
                }
            )
        return rows


@dataclass(frozen=True)
class Question:
    """Can an output of ``aiger`` ever be high? Its literals here are those of the `Logic`."""

    aiger: bytes
    inputs: tuple[int, ...]
    targets: tuple[int, ...]
    registers: int
