"""What to drive a network with, and which of its neurons to look at."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from dendrogate.analog.agreement import DigitalTrace, onsets
from dendrogate.analog.neuron import Neuron, describe, obstacle
from dendrogate.analog.weights import frozen
from dendrogate.errors import InputError, suggestion
from dendrogate.mapping import MappedNetwork
from dendrogate.models.fixed import FixedModel
from dendrogate.network import Spikes

log = logging.getLogger(__name__)

MAX_NEURON_TICKS = 50_000
MAX_RTL_PARTS = 10_000
NOTHING_TO_COMPARE = "so there is nothing to compare; give a stronger --input, or more --ticks"
_NEURON_TICKS = 3000
_TAIL_TICKS = 20
_MAX_EVENTS = 50_000_000
_DENSITIES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.8)
_TRIAL_TICKS = 1000
_LIVELY = 0.1
"""The share of ticks in which a neuron is high, once it gives enough pulses to compare."""
_WANTED_PULSES = 50


def random_events(mapped: MappedNetwork, ticks: int, density: float, seed: int) -> Spikes:
    """Each driven line has an event in a share ``density`` of the ticks."""
    sizes = mapped.network.driven_inputs
    lines, rng = sum(sizes.values()), np.random.default_rng([seed, 1])
    expected = ticks * lines * density
    if expected > _MAX_EVENTS:
        raise InputError(f"random input would take {expected:,.0f} events; give fewer --ticks")
    places = np.cumsum(rng.geometric(density, int(expected + 8 * expected**0.5 + 8))) - 1
    tick, line = np.divmod(places[places < ticks * lines], max(lines, 1))
    return Spikes(sizes, tick, line.astype(np.int32))


def shuffled(events: Spikes, ticks: int, seed: int) -> Spikes:
    """Another stimulus of the same kind: the same ticks' events, in a random order."""
    events = events.between(0, ticks)
    tick = np.random.default_rng([seed, 2]).permutation(ticks)[events.tick]
    order = np.argsort(tick, kind="stable")
    return Spikes(events.sizes, tick[order], events.line[order])


def lively_density(mapped: MappedNetwork, seed: int, neuron: tuple[str, int] | None) -> float:
    """The least density of random events that makes the neuron, or each population, fire well."""
    levels = []
    for density in _DENSITIES if mapped.network.driven_inputs else _DENSITIES[:1]:
        events = random_events(mapped, _TRIAL_TICKS, density, seed)
        spikes = FixedModel(mapped, seed=seed).step(_TRIAL_TICKS, events).spikes
        counts = [spikes.counts(name).mean() for name in spikes.sizes]
        if neuron:
            counts = [spikes.counts(neuron[0])[neuron[1]]]
        levels.append(np.minimum(np.array(counts) / _TRIAL_TICKS, _LIVELY).sum())
    return _DENSITIES[int(np.argmax(levels))]


def length(events: Spikes | None) -> int:
    """The ticks that the user's events take, with a few more for their effects; 0 for none."""
    return int(events.tick[-1]) + _TAIL_TICKS if events else 0


def stimulus(
    mapped: MappedNetwork,
    given: Spikes | None,
    ticks: int,
    seed: int,
    neuron: tuple[str, int] | None = None,
) -> Spikes:
    """The user's events, or else random ones."""
    if given is None:
        density = lively_density(mapped, seed, neuron)
        if mapped.network.driven_inputs:
            log.info("No --input: each line has a random event in %.0f%% of ticks", 100 * density)
        return random_events(mapped, ticks, density, seed)
    if late := len(given) - len(given.between(0, ticks)):
        log.info("%d input events lie past the %d ticks of the run", late, ticks)
    return given.regrouped(mapped.network.driven_inputs)


def named_neuron(mapped: MappedNetwork, text: str) -> tuple[str, int]:
    """The neuron that ``population`` or ``population[index]`` names."""
    sizes = mapped.network.population_sizes
    indexed = None if text in sizes else re.fullmatch(r"(.+)\[(\d{1,12})\]", text)
    name, index = (indexed[1], int(indexed[2])) if indexed else (text, 0)
    if name not in sizes:
        raise InputError(f"--neuron names no population; {suggestion(name, sizes)}")
    if index >= sizes[name]:
        raise InputError(f"--neuron is {text}; give an index below {sizes[name]}")
    return name, index


def busiest_neuron(mapped: MappedNetwork, spikes: Spikes) -> tuple[str, int]:
    """Of the neurons that the circuit can stand for, the one that is high most often."""
    reasons = {name: obstacle(mapped, name) for name in mapped.populations}
    counts = {name: spikes.counts(name) for name, reason in reasons.items() if not reason}
    if not counts:
        listed = "; ".join(f"{name!r} {reason}" for name, reason in list(reasons.items())[:3])
        raise InputError(
            f"the transistor neuron can stand for no population here ({listed}); "
            "leave the neuron and loop levels out"
        )
    name = max(counts, key=lambda name: counts[name].max())
    return name, int(counts[name].argmax())


@dataclass(frozen=True)
class NeuronPlan:
    """A neuron, the run on which to judge it, and its record of another run, to calibrate on."""

    mapped: MappedNetwork
    neuron: Neuron
    inputs: Spikes
    ticks: int
    seed: int
    calibration: DigitalTrace


def _modelled(
    mapped: MappedNetwork, neuron: Neuron, inputs: Spikes, ticks: int, seed: int
) -> DigitalTrace:
    block = FixedModel(mapped, seed=seed, record=("v", "active", "inputs")).step(ticks, inputs)
    groups = [(name, spikes) for spikes in (block.inputs, block.spikes) for name in spikes.sizes]
    rasters = {name: spikes.raster(name, ticks) for name, spikes in groups}
    active = block.active.get(neuron.population, {})
    return DigitalTrace.of(mapped, neuron, seed, active, rasters, block.v_mv[neuron.population])


def plan_neuron(
    mapped: MappedNetwork, name: str | None, given: Spikes | None, ticks: int | None, seed: int
) -> NeuronPlan:
    """Without ``ticks``, the run lasts for about fifty pulses. Weights do not learn during it."""
    network, mapped = mapped.network, frozen(mapped)
    if ticks and ticks > MAX_NEURON_TICKS:
        raise InputError(f"a transistor neuron runs for at most {MAX_NEURON_TICKS:,} --ticks")
    if max(network.synapses, network.compartments, 10 * network.neurons) > MAX_RTL_PARTS:
        raise InputError(
            f"the neuron and loop levels simulate the whole RTL, up to {MAX_RTL_PARTS:,} synapses "
            f"or compartments and {MAX_RTL_PARTS // 10:,} neurons; use a part of the network"
        )
    chosen = None if name is None else named_neuron(mapped, name)
    longest = ticks or min(length(given) or _NEURON_TICKS, _NEURON_TICKS)
    inputs = stimulus(mapped, given, longest, seed, chosen)
    chosen = chosen or busiest_neuron(
        mapped, FixedModel(mapped, seed=seed).step(longest, inputs).spikes
    )
    neuron = describe(mapped, *chosen)
    starts = onsets(neuron, _modelled(mapped, neuron, inputs, longest, seed).high)
    if not len(starts):
        raise InputError(f"{neuron} does not fire in {longest:,} ticks, {NOTHING_TO_COMPARE}")
    if ticks is None and len(starts) > _WANTED_PULSES:
        ticks = int(starts[_WANTED_PULSES - 1] + starts[_WANTED_PULSES] + 1) // 2
    calibration = _modelled(mapped, neuron, shuffled(inputs, longest, seed), longest, seed + 1)
    return NeuronPlan(mapped, neuron, inputs, ticks or longest, seed, calibration)
