"""Groups of lines: inputs and populations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.errors import InputError, suggestion
from dendrogate.network import limits, values
from dendrogate.network.soma import OVERRIDABLE
from dendrogate.network.waveform import Array, Waveform


@dataclass(frozen=True, kw_only=True, eq=False)
class Input(values.Description):
    """Lines driven by the user's spikes or, with ``rate_hz``, by a Poisson source.

    Each event holds its line high for ``pulse_ms`` (default one tick). ``shape``, such as
    ``(2, 34, 34)``, says how a sensor's events are numbered; it does not change the run.
    """

    size: int
    rate_hz: ArrayLike | None = None
    pulse_ms: float | None = None
    shape: Sequence[int] | None = None

    def __post_init__(self) -> None:
        self._check("size", values.integer, least=1, most=limits.LINES)
        self._check("rate_hz", values.array, least=0)
        self._check("pulse_ms", values.number, above=0)
        values.one_each("rate_hz", self.rate_hz, self.size, "lines")
        if self.shape is not None:
            sides = values.array("shape", self.shape, dimensions=(1,), whole=True, least=1).tolist()
            self._store("shape", tuple(sides))
            if math.prod(sides) != self.size:
                raise InputError(
                    f"shape {sides} holds {math.prod(sides)} lines, but size is {self.size}"
                )

    def pulse_ticks(self, tick_ms: float) -> int:
        return 1 if self.pulse_ms is None else int(values.ticks(self.pulse_ms, tick_ms))


@dataclass(frozen=True, eq=False, init=False)
class Population(values.Description):
    """Neurons of one cell.

    Further keywords override numbers of the cell's soma, and ``weights_mv`` the weights of its
    compartments by name, each with one value or one for each neuron.
    """

    cell: str
    size: int
    weights_mv: dict[str, values.Numbers]
    soma: dict[str, Any]

    def __init__(
        self,
        *,
        cell: str,
        size: int,
        weights_mv: dict[str, Any] | None = None,
        soma: dict[str, Any] | None = None,
        **overrides: ArrayLike | Waveform,
    ) -> None:
        self._store("cell", values.name("cell", cell))
        self._store("size", values.integer("size", size, least=1, most=limits.LINES))
        given = values.instance("soma", {} if soma is None else soma, dict)
        if twice := given.keys() & overrides.keys():
            raise InputError(f"{min(twice)} is set twice, once under soma; keep one")
        for key in (*given, *overrides):
            if key not in OVERRIDABLE:
                known = ("cell", "size", "weights_mv", *OVERRIDABLE)
                raise InputError(f"unknown key {key!r}; {suggestion(key, known)}")
        self._store("soma", {k: self._each(k, v) for k, v in (given | overrides).items()})
        weights = values.instance("weights_mv", {} if weights_mv is None else weights_mv, dict)
        self._store("weights_mv", {k: self._each(f"weights_mv.{k}", v) for k, v in weights.items()})

    def _each(self, key: str, value: Any) -> Any:
        if not (isinstance(value, Waveform) and key in OVERRIDABLE):
            value = values.array(key, value, infinite=key == "tau_ms")
        check_per_neuron(key, value, self.size)
        return value


def check_per_neuron(key: str, value: Any, size: int) -> None:
    """Refuse a list, or a waveform with columns, that does not match the number of neurons."""
    if isinstance(value, Array):
        values.one_each(f"each row of {key}", np.asarray(value.values)[0], size, "neurons")
    elif isinstance(value, np.ndarray):
        values.one_each(key, value, size, "neurons")
