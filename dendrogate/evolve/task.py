"""A task: labelled trials, some of which are held out from the search."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate import randomness
from dendrogate.errors import InputError
from dendrogate.evolve.encoder import Comparators, Encoder, as_trials
from dendrogate.network import values

HELD_OUT_SHARE = 0.3
MOST_CLASSES = 32
MOST_TRIAL_LINES = 1 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """``rasters`` is trials by ticks by lines. Each trial starts from a network's initial state.

    Each trial has one of ``labels``, to be told apart, or one of ``times_ms``, to be estimated.
    ``held_out`` marks the trials that the search never sees.
    """

    rasters: NDArray[np.bool_]
    tick_ms: float
    held_out: NDArray[np.bool_]
    labels: NDArray[Any] | None = None
    times_ms: NDArray[np.float64] | None = None
    comparators: Comparators | None = None

    @classmethod
    def from_rasters(
        cls,
        rasters: ArrayLike,
        *,
        tick_ms: float,
        labels: ArrayLike | None = None,
        times_ms: ArrayLike | None = None,
        held_out: ArrayLike | None = None,
        comparators: Comparators | None = None,
    ) -> "Task":
        """By default, 30% of each class is held out, drawn at random."""
        rasters = as_rasters(rasters)
        names, times, unseen = _answers(len(rasters), labels, times_ms, held_out)
        return cls(
            rasters=rasters,
            tick_ms=values.number("tick_ms", tick_ms, least=1e-6),
            held_out=unseen,
            labels=names,
            times_ms=times,
            comparators=comparators,
        )

    @classmethod
    def from_signals(
        cls,
        signals: ArrayLike,
        encoder: Encoder,
        *,
        labels: ArrayLike | None = None,
        times_ms: ArrayLike | None = None,
        held_out: ArrayLike | None = None,
    ) -> "Task":
        """From trials by samples (by channels). Only training trials set the encoder's levels."""
        signals = as_trials(signals)
        unseen = _answers(len(signals), labels, times_ms, held_out)[2]
        comparators = encoder.fit(signals[~unseen])
        return cls.from_rasters(
            comparators.encode(signals),
            tick_ms=1000 / encoder.rate_hz,
            labels=labels,
            times_ms=times_ms,
            held_out=held_out,
            comparators=comparators,
        )

    @property
    def lines(self) -> int:
        return self.rasters.shape[2]

    @cached_property
    def classes(self) -> tuple[Any, ...]:
        """The labels, sorted; none where times are estimated."""
        return () if self.labels is None else tuple(np.unique(self.labels).tolist())

    @cached_property
    def targets(self) -> NDArray[Any]:
        """Each trial's place in `classes`, or its time in ticks."""
        if self.times_ms is not None:
            return self.times_ms / self.tick_ms
        return np.unique(np.asarray(self.labels), return_inverse=True)[1]

    @cached_property
    def digest(self) -> str:
        """Of all that the search sees."""
        seen = ~self.held_out
        digest = hashlib.sha256(repr((self.rasters[seen].shape, self.tick_ms)).encode())
        digest.update(np.packbits(self.rasters[seen]).tobytes() + self.targets[seen].tobytes())
        return digest.hexdigest()


def as_rasters(rasters: ArrayLike) -> NDArray[np.bool_]:
    given = np.asarray(rasters)
    if (
        given.ndim != 3
        or not given.size
        or (given.dtype != bool and not np.isin(given, (0, 1)).all())
    ):
        raise InputError("rasters must be an array of trials by ticks by lines, of 0 and 1")
    if given.shape[0] * given.shape[2] > MOST_TRIAL_LINES:
        raise InputError(f"trials x lines is past the limit of {MOST_TRIAL_LINES:,}; use fewer")
    return given.astype(bool, copy=False)


def draw_held_out(classes: NDArray[Any]) -> NDArray[np.bool_]:
    """The same 30% of each class, on any machine."""
    lots = randomness.draw(randomness.key(0, "held out"), np.arange(len(classes)))
    held_out = np.zeros(len(classes), bool)
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        held_out[members[lots[members].argsort()[: round(HELD_OUT_SHARE * len(members))]]] = True
    return held_out


def _answers(trials: int, labels: Any, times_ms: Any, held_out: Any) -> tuple[Any, Any, Any]:
    if (labels is None) == (times_ms is None):
        raise InputError("give either labels or times_ms, with one for each trial")
    if labels is None:
        times_ms = np.asarray(values.array("times_ms", times_ms, dimensions=(1,)), float)
    classes = np.zeros(len(times_ms)) if labels is None else np.asarray(labels)
    if classes.shape != (trials,):
        raise InputError(f"there are {trials} trials; give one label or time for each")
    held_out = draw_held_out(classes) if held_out is None else np.asarray(held_out)
    if held_out.shape != (trials,) or held_out.dtype != bool:
        raise InputError(f"held_out must be true or false for each of the {trials} trials")
    names = np.unique(classes).tolist()
    if labels is not None and not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(f"a task needs 2 to {MOST_CLASSES} different labels, not {len(names)}")
    for name in names:
        if len(np.unique(held_out[classes == name])) < 2:
            subject = "the task" if labels is None else f"the label {name!r}"
            raise InputError(f"{subject} needs trials both for training and held out; add some")
    return (None if labels is None else classes), times_ms, held_out
