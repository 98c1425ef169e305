"""A connection: the synapses from one group to the soma or one compartment of a population."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.errors import InputError
from dendrogate.network import limits, values
from dendrogate.network.plasticity import Plasticity, ShortTerm

PATTERN_KEYS = ("pairs", "pattern", "fan_in", "probability", "file", "matrix")


@dataclass(frozen=True, kw_only=True, eq=False)
class Connection(values.Description):
    """Synapses from ``source`` to ``target``: ``"population"`` or ``"population.compartment"``.

    One of ``pairs``, ``pattern``, ``fan_in``, ``probability``, ``file`` and ``matrix`` says which
    lines are joined. ``matrix`` is a NumPy or SciPy array of sources by targets whose zeros are
    no synapse: weights in mV for the soma; true and false, or counts, for a compartment.
    ``weight_mv`` and ``delay_ticks`` are one number, or one for each pair.
    """

    source: str
    target: str
    name: str | None = None
    pairs: ArrayLike | None = None
    pattern: Literal["all", "one_to_one"] | None = None
    fan_in: int | None = None
    probability: float | None = None
    file: str | Path | None = None
    matrix: Any = None
    kind: Literal["excite", "inhibit"] | None = None
    weight_mv: ArrayLike | None = None
    delay_ticks: ArrayLike = 0
    plasticity: Plasticity | None = None
    short_term: ShortTerm | None = None

    def __post_init__(self) -> None:
        self._check("source", values.name)
        self._check("target", values.instance, str)
        self._check("name", values.name)
        if self.name is not None and self.name.isdecimal():
            raise InputError(
                f"name {self.name!r} would clash with connections' numbers; add a word"
            )
        given = [key for key in PATTERN_KEYS if getattr(self, key) is not None]
        if len(given) != 1:
            found = f"{' and '.join(given)} are both set" if given else "no pattern is set"
            raise InputError(f"{found}; give one of pairs, pattern, fan_in, probability and file")
        if isinstance(self.pairs, list | tuple) and not self.pairs:
            self._store("pairs", np.empty((0, 2), int))
        self._check("pairs", values.array, dimensions=(2,), whole=True, least=0, most=limits.LINES)
        if self.pairs is not None and np.shape(self.pairs)[1] != 2:
            raise InputError("each of pairs must be [source index, target index]")
        self._check("pattern", values.choice, ("all", "one_to_one"))
        self._check("fan_in", values.integer, least=1)
        self._check("probability", values.number, least=0, most=1)
        if not isinstance(self.file, Path):
            self._check("file", values.instance, str)
        self._check("kind", values.choice, ("excite", "inhibit"))
        self._check("weight_mv", values.array, dimensions=(0, 1, 2) if self.pattern else (0, 1))
        self._check("delay_ticks", values.array, whole=True, least=0, most=limits.DURATION_TICKS)
        self._check("plasticity", values.instance, Plasticity)
        self._check("short_term", values.instance, ShortTerm)

    def check_target(self) -> None:
        """Check the keys against what the target is."""
        if self.compartment is None:
            self._unused(["kind"], "on the soma, where a negative weight_mv inhibits")
            self._require(["weight_mv"], "on a connection to the soma")
        else:
            self._unused(
                ["weight_mv", "plasticity", "short_term"],
                "on a connection to a compartment, which counts its synapses and has one weight",
            )

    @property
    def population(self) -> str:
        return self.target.partition(".")[0]

    @property
    def compartment(self) -> str | None:
        """The target compartment's name, or ``None`` for the soma."""
        _, dot, name = self.target.partition(".")
        return name if dot else None
