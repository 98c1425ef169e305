"""How many weight bits a trained network needs."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dendrogate import randomness
from dendrogate.errors import InputError
from dendrogate.formats.spikes import read_spikes
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.models.float import FloatModel
from dendrogate.network import Hardware, Network, Spikes

WIDTHS = (16, 14, 12, 10, 8, 6, 4)
LEAST_BITS = 8
SPARE_BITS = 2
"""Added for the inputs that were not tried, unless no weight rounds at all."""

_DENSITIES = (0.02, 0.05, 0.1, 0.2, 0.5)
_WORK = 100_000_000
"""Synapses x ticks that one run on random input may take."""


@dataclass(frozen=True)
class Width:
    """``agreement`` is the spikes that both models fire over those that either does.

    It is None where the network cannot be mapped at this width.
    """

    weight_bits: int
    agreement: float | None
    differing_spikes: int | None


@dataclass(frozen=True)
class Comparison:
    widths: list[Width]
    enough_bits: int
    verdict: str


def compare_widths(network: Network, spikes: Spikes | str | Path | None = None) -> Comparison:
    """Run the float model, and the integer model at each width, on ``spikes`` or random ones."""
    if spikes is None:
        ticks = int(np.clip(_WORK // (network.synapses + network.neurons), 50, 2000))
        inputs, source = _random_spikes(network, ticks), "random"
    else:
        inputs = spikes if isinstance(spikes, Spikes) else read_spikes(spikes, network)
        ticks, source = int(inputs.tick.max(initial=0)) + 1 + len(network.populations), "your"
    inputs = inputs.regrouped(network.driven_inputs)
    expected = _events(FloatModel(network).step(ticks, inputs).spikes)

    widths, enough, unchanged = [], WIDTHS[0], len(expected) > 0
    for bits in WIDTHS:
        try:
            mapped = map_network(replace(network, hardware=Hardware(weight_bits=bits)))
        except InputError:
            widths.append(Width(bits, None, None))
            unchanged = False
            continue
        found = _events(FixedModel(mapped).step(ticks, inputs).spikes)
        both = len(np.intersect1d(expected, found, assume_unique=True))
        either = len(expected) + len(found) - both
        widths.append(Width(bits, both / either if either else 1.0, either - both))
        unchanged &= both == either
        if _weights_are_exact(network, mapped):
            enough = max(bits, LEAST_BITS)
        elif unchanged:
            enough = min(enough, max(bits + SPARE_BITS, LEAST_BITS))
    verdict = (
        f"Weights have {enough} bits, from {ticks:,} ticks of {source} input on which the float "
        f"model fires {len(expected):,} spikes."
    )
    if widths[0].agreement is None:
        verdict += " Even so it does not fit the integer formats; 'dendrogate check' says why."
    elif widths[0].differing_spikes:
        verdict += " No width gives them all; --backend float does."
    return Comparison(widths if len(expected) else [], enough, verdict)


def _random_spikes(network: Network, ticks: int) -> Spikes:
    """Stretches of sparse and of dense input, the same on every machine."""
    lines, key = sum(network.driven_inputs.values()), randomness.key(0, "weight widths")
    high = [
        np.flatnonzero(
            randomness.uniform(key, np.arange(lines) + tick * lines)
            < _DENSITIES[tick * len(_DENSITIES) // ticks]
        )
        for tick in range(ticks)
    ]
    tick = np.repeat(np.arange(ticks), list(map(len, high)))
    return Spikes(network.driven_inputs, tick, np.concatenate(high).astype(np.int32))


def _events(spikes: Spikes) -> NDArray[np.int64]:
    return spikes.tick * sum(spikes.sizes.values()) + spikes.line


def _weights_are_exact(network: Network, mapped: MappedNetwork) -> bool:
    return all(
        np.array_equal(codes * mapped.weight_step_mv(at), network.weights_mv(at))
        for at, codes in mapped.weights.items()
    )
