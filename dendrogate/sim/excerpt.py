"""A short stretch of a co-simulation, kept for a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork
from dendrogate.sim.scoreboard import Expected, Mismatch, rasters
from dendrogate.sim.signals import Key, Observed

_TICKS, _TICKS_AFTER_MISMATCH, _NEURONS = 400, 40, 32


@dataclass(frozen=True)
class Excerpt:
    """Some neurons of one population, as arrays of ``ticks`` by ``neurons``.

    ``rtl_v_mv`` is NaN where the design showed no V, or X.
    """

    population: str
    neurons: range
    ticks: range
    model_v_mv: NDArray[np.float64]
    rtl_v_mv: NDArray[np.float64]
    model_spikes: NDArray[np.bool_]
    rtl_spikes: NDArray[np.bool_]


def excerpt(
    mapped: MappedNetwork, expected: Expected, observed: Observed, mismatch: Mismatch | None
) -> Excerpt:
    """The ticks and neurons around the mismatch, or else the last population's first."""
    name, first, start = [*mapped.populations][-1], 0, expected.block.start
    stop = min(_TICKS, observed.ticks)
    if mismatch is not None:
        stop = min(mismatch.tick - start + _TICKS_AFTER_MISMATCH, observed.ticks)
        if mismatch.group in mapped.populations:
            name, first = mismatch.group, (mismatch.index or 0) // _NEURONS * _NEURONS
    group = mapped.populations[name]
    ticks = range(max(0, stop - (_TICKS if mismatch is None else _TICKS // 3)), stop)
    neurons = range(first, min(first + _NEURONS, group.size))

    def part(trace: NDArray[Any]) -> NDArray[Any]:
        return trace[ticks.start : ticks.stop, neurons.start : neurons.stop].copy()

    v, spike = Key("v", name), Key("spike", name)
    shown = np.full((observed.ticks, group.size), np.nan)
    for seen in observed.seen:
        if seen.key == v:
            known = True if seen.unknown is None else seen.unknown == 0
            shown[slice(None) if seen.at is None else seen.at] = np.where(
                known, seen.values, np.nan
            )
    return Excerpt(
        population=name,
        neurons=neurons,
        ticks=range(start + ticks.start, start + ticks.stop),
        model_v_mv=part(group.to_mv(expected.trace[v])),
        rtl_v_mv=part(group.to_mv(shown)),
        model_spikes=part(expected.trace[spike]),
        rtl_spikes=part(rasters(observed.spikes, observed.ticks, "spike")[spike]),
    )
