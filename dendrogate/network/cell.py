"""A cell: a soma with a tree of compartments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import limits, values
from dendrogate.network.plasticity import Plasticity
from dendrogate.network.soma import Soma
from dendrogate.pictured import Pictured


@dataclass(frozen=True, kw_only=True, eq=False)
class Compartment(values.Description):
    """A piece of dendrite that is active when enough of its synapses are.

    ``effect`` is what it does to its ``parent``: adds its weight while the parent is active,
    lowers the parent's threshold by one, or counts as one excitatory input. ``counter`` chooses
    the unrolled hardware: by default a sorting network up to 8 inputs, and an adder tree above.
    """

    parent: str | Sequence[str] | None = None
    effect: Literal["weight", "dec", "excite"] = "weight"
    threshold: int = 1
    inhibition: Literal["veto", "subtract"] = "veto"
    weight_mv: float | None = None
    plasticity: Plasticity | None = None
    counter: Literal["sorter", "adder"] | None = None

    def __post_init__(self) -> None:
        self._check("effect", values.choice, ("weight", "dec", "excite"))
        self._check("threshold", values.integer, least=1, most=limits.THRESHOLD)
        self._check("inhibition", values.choice, ("veto", "subtract"))
        self._check("weight_mv", values.number)
        self._check("plasticity", values.instance, Plasticity)
        self._check("counter", values.choice, ("sorter", "adder"))
        if isinstance(self.parent, list | tuple):
            self._store("parent", tuple(values.name("parent", name) for name in self.parent))
        else:
            self._check("parent", values.name)
        if len(set(self.parents)) < len(self.parents):
            raise InputError("parent lists a compartment twice; list it once")
        if self.effect != "weight":
            self._unused(["weight_mv", "plasticity"], f'with effect = "{self.effect}"')
            if not self.parents:
                raise InputError(f'effect = "{self.effect}" acts on a compartment; give a parent')
        elif len(self.parents) > 1:
            raise InputError('only effect = "dec" or "excite" may have several parents')

    @property
    def parents(self) -> tuple[str, ...]:
        """The parents' names; none for a compartment that sits on the soma."""
        return (self.parent,) if isinstance(self.parent, str) else tuple(self.parent or ())


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell(values.Description, Pictured):
    """A kind of neuron."""

    soma: Soma
    compartments: dict[str, Compartment] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check("soma", values.instance, Soma)
        self._check("compartments", values.named, Compartment)
        if len(self.compartments) > limits.COMPARTMENTS_PER_CELL:
            raise InputError(
                f"{len(self.compartments):,} compartments is past the limit of "
                f"{limits.COMPARTMENTS_PER_CELL:,} a cell"
            )
        _ = self.tips_first
        for name, compartment in self.compartments.items():
            with located(f"compartments.{name}"):
                self._check_parents(compartment)

    def _check_parents(self, compartment: Compartment) -> None:
        for parent in compartment.parents:
            if parent not in self.compartments:
                fix = (
                    "leave parent out to sit on the soma"
                    if parent == "soma"
                    else suggestion(parent, self.compartments)
                )
                raise InputError(f"parent {parent!r} is not a compartment of this cell; {fix}")
            effect = self.compartments[parent].effect
            if compartment.effect == "weight" and effect != "weight":
                raise InputError(
                    f"its weight cannot reach the soma through {parent!r}, whose effect is "
                    f'"{effect}"; give it effect = "dec" or "excite", or another parent'
                )

    @cached_property
    def tips_first(self) -> tuple[str, ...]:
        """The compartments' names, each before its parents."""
        sorter = TopologicalSorter(dict.fromkeys(self.compartments, ()))
        for name, compartment in self.compartments.items():
            for parent in compartment.parents:
                sorter.add(parent, name)
        try:
            return tuple(sorter.static_order())
        except CycleError as error:
            ring = " -> ".join(error.args[1])
            raise InputError(
                f"compartments form a cycle ({ring}); every chain of parents must end at the soma"
            ) from None

    @cached_property
    def _children(self) -> dict[tuple[str | None, str], list[str]]:
        children: dict[tuple[str | None, str], list[str]] = {}
        for name, compartment in self.compartments.items():
            for parent in compartment.parents or (None,):
                children.setdefault((parent, compartment.effect), []).append(name)
        return children

    def children(self, parent: str | None, effect: str = "weight") -> tuple[str, ...]:
        """The compartments that have ``effect`` on ``parent``; ``None`` is the soma."""
        return tuple(self._children.get((parent, effect), ()))
