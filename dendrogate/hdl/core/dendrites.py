"""A cell's tree as a program: steps that every lane of a tile takes together, one a clock."""

from dataclasses import dataclass
from enum import IntEnum

from dendrogate.network import Cell

DISTANCE = 7
"""A step may use the result of one that is at least this many steps before it."""


class Role(IntEnum):
    """What the earlier result that a step reads means to the step's compartment."""

    NONE = 0
    EXCITE = 1
    DEC = 2
    PARENT = 3


@dataclass(frozen=True)
class Step:
    """Reads the result of ``other``, and then decides ``compartment``, if it has one.

    A compartment's result is whether it is active or, where it has a weight, whether that reaches
    the soma. One that needs several results is led by steps that only read.
    """

    compartment: str | None = None
    role: Role = Role.NONE
    other: str | None = None


def compile_cell(cell: Cell) -> list[Step]:
    """Each compartment after those that it reads, with idle steps only where none is ready."""
    reads: dict[str, list[tuple[Role, str]]] = {}
    readers: dict[str, list[str]] = {name: [] for name in cell.compartments}
    for name, compartment in cell.compartments.items():
        reads[name] = [(Role.EXCITE, child) for child in cell.children(name, "excite")]
        reads[name] += [(Role.DEC, child) for child in cell.children(name, "dec")]
        if compartment.effect == "weight":
            reads[name] += [(Role.PARENT, parent) for parent in compartment.parents]
        for _, other in reads[name]:
            readers[other].append(name)

    steps: list[Step] = []
    waiting = {name: len(others) for name, others in reads.items()}
    ready = [(name, 0) for name in reads if not reads[name]]
    for name, earliest in ready:
        steps += [Step()] * (earliest - len(steps))
        *leading, last = reads[name] or [(Role.NONE, None)]
        steps += [*(Step(None, *read) for read in leading), Step(name, *last)]
        for reader in readers[name]:
            waiting[reader] -= 1
            if not waiting[reader]:
                ready.append((reader, len(steps) - 1 + DISTANCE))
    return steps
