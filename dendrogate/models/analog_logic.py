"""Wells' analog logic, c = (e1 (+) e2 (+) ...) (x) b, for graded signals between 0 and 1.

Wells asks only that the sum be sublinear and that the blocked value fall as b rises; the forms
are ours. Both have one ``sharpness``, and as it grows they become the binary compartment.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from dendrogate.errors import InputError, suggestion
from dendrogate.network import Cell

Floats = NDArray[np.float64]


def sublinear_sum(signals: ArrayLike, ceiling: ArrayLike, sharpness: float) -> Floats:
    """Sum along the last axis, below both the plain sum and ``ceiling``.

    With s the plain sum and p the sharpness it is s / (1 + (s / ceiling)^p)^(1/p): at p = 1 the
    saturation of conductances towards a reversal potential, and in the limit min(s, ceiling).
    """
    total = _signals(signals).sum(axis=-1)
    small, large = np.minimum(total, ceiling), np.maximum(total, ceiling)
    return small / (1 + (small / large) ** _sharp(sharpness)) ** (1 / sharpness)


def veto(activity: ArrayLike, inhibition: ArrayLike, sharpness: float) -> Floats:
    """Shunt: a / (1 + sharpness b). In the limit, a AND NOT b."""
    return _signals(activity) / (1 + _sharp(sharpness) * _signals(inhibition))


def compartment(
    excitation: ArrayLike,
    inhibition: ArrayLike,
    *,
    threshold: ArrayLike,
    sharpness: float,
    subtract: bool = False,
) -> Floats:
    """The activity, from 0 to 1, for synapses' signals along the last axis of each array."""
    blocking = _signals(inhibition).sum(axis=-1)
    needed = np.asarray(threshold, float) + (blocking if subtract else 0)
    total = sublinear_sum(excitation, 2 * needed, sharpness)
    # A Hill function, half on at half an input short of the threshold.
    with np.errstate(divide="ignore"):
        activity = special.expit(sharpness * np.log(total / (needed - 0.5)))
    return activity if subtract else veto(activity, blocking, sharpness)


@dataclass(frozen=True, eq=False)
class GradedDendrite:
    activity: dict[str, Floats]
    drive_mv: Floats


def dendrite(
    cell: Cell,
    excitation: Mapping[str, ArrayLike],
    inhibition: Mapping[str, ArrayLike] | None = None,
    *,
    sharpness: float,
) -> GradedDendrite:
    """A whole cell's tree, given each compartment's signals with its synapses on the last axis."""
    inhibition = inhibition or {}
    for name in (*excitation, *inhibition):
        if name not in cell.compartments:
            raise InputError(f"no compartment {name!r}; {suggestion(name, cell.compartments)}")
    activity: dict[str, Floats] = {}
    carried_mv: dict[str, Floats] = {}
    for name in cell.tips_first:
        part = cell.compartments[name]
        own = _signals(excitation.get(name, [])).sum(axis=-1)
        own = own + sum(activity[child] for child in cell.children(name, "excite"))
        lowered = part.threshold - sum(activity[child] for child in cell.children(name, "dec"))
        activity[name] = compartment(
            np.expand_dims(own, -1),
            inhibition.get(name, []),
            threshold=np.maximum(1, lowered),
            sharpness=sharpness,
            subtract=part.inhibition == "subtract",
        )
        upstream = sum(carried_mv[child] for child in cell.children(name))
        carried_mv[name] = activity[name] * ((part.weight_mv or 0.0) + upstream)
    return GradedDendrite(activity, np.asarray(sum(carried_mv[c] for c in cell.children(None))))


def _signals(given: ArrayLike) -> Floats:
    signals = np.asarray(given, float)
    if not (np.isfinite(signals) & (signals >= 0)).all():
        raise InputError("signals must be finite and 0 or more; inhibition has its own argument")
    return signals


def _sharp(sharpness: float) -> float:
    if not 1 <= sharpness < math.inf:
        raise InputError(f"sharpness must be 1 or more and finite, not {sharpness}")
    return sharpness
