"""The corners of a compartment's rule: what stimuli aim at, and what coverage counts."""

from collections.abc import Iterator
from dataclasses import dataclass

from dendrogate.network import Cell


@dataclass(frozen=True)
class Goal:
    """``steps`` DEC children are active, and the count is ``margin`` above theta (0 or -1).

    Under a veto the count is k, and with subtraction it is k - l. ``inhibited`` is l > 0.
    """

    name: str
    steps: int
    margin: int
    inhibited: bool = False


def goals(cell: Cell, compartment: str) -> Iterator[Goal]:
    part = cell.compartments[compartment]
    children = len(cell.children(compartment, "dec"))
    for steps in range(children + 1):
        dec = f" with {steps} of {children} DEC steps" if children else ""
        yield Goal("at its threshold" + dec, steps, 0)
        yield Goal("one short of its threshold" + dec, steps, -1)
    if part.inhibition == "veto":
        yield Goal("vetoed at its threshold", 0, 0, inhibited=True)
    else:
        yield Goal("at its threshold after subtraction", 0, 0, inhibited=True)
        yield Goal("one short after subtraction", 0, -1, inhibited=True)
