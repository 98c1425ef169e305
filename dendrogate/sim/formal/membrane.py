"""Claims that a soma's arithmetic never wraps, from any state and for any drive of its network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Shape
from numpy.typing import NDArray

from dendrogate.hdl.core import design_for
from dendrogate.hdl.soma_step import SomaStep, soma_settings
from dendrogate.hdl.unrolled.network import Unrolled, waves
from dendrogate.hdl.unrolled.neuron import Neuron
from dendrogate.hdl.verilog import to_verilog
from dendrogate.hdl.verilog.text import Names
from dendrogate.mapping import MappedNetwork, MappedPopulation, map_network, noise
from dendrogate.mapping.learning import USE_BITS, ShortTermCodes
from dendrogate.network import load
from dendrogate.sim.formal.parts import parts
from dendrogate.sim.formal.proof import DESIGN, Claim, Proof, check

_ENGINE = "dsat -C 1000000"
_IN_CHECK = (
    *("drive", "level", "stimulus", "has_floor", "floor", "threshold", "rest", "reset"),
    *("pulse", "resets", "subtract", "weight_shift"),
    *(name + part for name in ("leak", "fall", "synapse") for part in ("", "_shift")),
)

Spans = Mapping[str, tuple[int, int]]
"""The least and the greatest value of each setting, and of ``total``."""


def totals(mapped: MappedNetwork, group: MappedPopulation) -> NDArray[np.int64]:
    """The least and the greatest sum of weights of each neuron: two rows."""
    network, found = mapped.network, np.zeros((2, group.size), np.int64)
    one, rule = 1 << group.steps.efficacy_bits, group.learning

    def add(target: Any, codes: Any, plastic: object, efficacy: int) -> None:
        ends = (rule.lowest, rule.highest) if plastic and rule else (codes, codes)
        for row, clip in enumerate((np.minimum, np.maximum)):
            np.add.at(found[row], target, clip(np.asarray(ends[row], np.int64), 0) * efficacy)

    for i, codes in mapped.weights.items():
        if (connection := network.connections[i]).population == group.name:
            most = _most_efficacy(mapped.short_term[i]) if i in mapped.short_term else one
            add(network.pairs[i].target, codes, connection.plasticity, most)
    for name, codes in group.compartment_weights.items():
        add(np.arange(group.size), codes, group.cell.compartments[name].plasticity, one)
    return found


def _most_efficacy(short: ShortTermCodes) -> int:
    """With all resources at hand, and the use as high as facilitation can take it."""
    use = 1 << USE_BITS if short.facilitation_decay.value.min() < 1 else short.use
    return (use * short.inverse_use + (1 << USE_BITS - 1)) >> USE_BITS


def spans(
    mapped: MappedNetwork, group: MappedPopulation, neurons: Sequence[int], weights: NDArray[Any]
) -> Iterator[Spans]:
    """Those of ``neurons``, apart for each set of shifts. ``weights`` is their `totals`."""
    codes = {name: np.array([value]) for name, value in SomaStep.DEFAULTS.items()}
    if group.soma.synapse is None:
        codes["synapse"] = np.array([-(1 << SomaStep.DEFAULTS["synapse_shift"])])
    codes |= soma_settings(group)
    own = {name: np.broadcast_to(np.ravel(c), group.size)[neurons] for name, c in codes.items()}
    shifts = np.stack([code for name, code in own.items() if name.endswith("shift")], axis=1)
    kinds = np.unique(shifts, axis=0, return_inverse=True)[1].ravel()
    for kind in range(kinds.max() + 1):
        found = {name: code[kinds == kind] for name, code in own.items()}
        found |= {name: wave.codes for name, wave in waves(group).items()}
        found["total"] = weights[:, neurons][:, kinds == kind]
        yield {name: (int(code.min()), int(code.max())) for name, code in found.items()}


def _number(value: int) -> str:
    return f"{'-' * (value < 0)}64'sd{abs(value)}"


def soma_claim(name: str, step: SomaStep, given: Spans) -> Claim:
    """Each setting that is a port of ``step`` is tied to its value, or free within its span."""
    v_bits = step.shape.width
    ports = [setting for setting, value in step.settings.items() if isinstance(value, range)]
    free = ["total", *(port for port in ports if given[port][0] < given[port][1])]
    most = {setting: high for setting, (_, high) in given.items()}
    unit = (
        1 << int(noise.jump_table().max()).bit_length() if most["exponential"] else noise.JUMP_UNIT
    )
    design = to_verilog(step, DESIGN)
    text = check(
        "soma",
        v_bits=v_bits,
        wide=max(v_bits, len(step.total) + most["weight_shift"], 24) + 4,
        clocked=step.latency > 0,
        inputs={
            Names().claim(port): getattr(step, port).shape()
            for port in (*step.state, *step.streams, *free)
        },
        tied={
            Names().claim(port): _number(step.encode(port, most[port]))
            for port in ports
            if port not in free
        },
        settings={s: s if s in free else _number(most[s]) for s in _IN_CHECK},
        bounds={Names().claim(port): tuple(map(_number, given[port])) for port in free},
        noise=((most["gain"] + 1) * noise.ROOT_ONE >> most["gain_shift"]) + 1
        if most["gain"]
        else 0,
        jump=most["jump_size"] * unit >> most["jump_shift"],
    )
    return Claim(name, design, text, _ENGINE, held=step.latency)


def unrolled_claims(mapped: MappedNetwork, components: Iterable[object]) -> Iterator[Claim]:
    """For the neurons among an unrolled design's ``components``; one for all that are alike."""
    alike: dict[tuple[str, str], list[Neuron]] = {}
    for neuron in (part for part in components if isinstance(part, Neuron)):
        step = neuron.soma.step
        key = neuron.population.name, repr((step.settings, step.total.shape()))
        alike.setdefault(key, []).append(neuron)
    weights = {name: totals(mapped, group) for name, group in mapped.populations.items()}
    for (name, _), (first, *others) in alike.items():
        indices = [neuron.index for neuron in (first, *others)]
        (given,) = spans(mapped, first.population, indices, weights[name])
        label = f"{name}[{first.index}]" + f" and {len(others):,} alike" * bool(others)
        yield soma_claim(f"{label}, unrolled", first.soma.step, given)


def core_claims(mapped: MappedNetwork, components: Iterable[object]) -> Iterator[Claim]:
    """For the soma among the ``components`` of a core, with each population's settings."""
    step = next(part for part in components if isinstance(part, SomaStep))
    for name, group in mapped.populations.items():
        for given in spans(mapped, group, list(range(group.size)), totals(mapped, group)):
            yield soma_claim(f"{name}, on the core", step, given)


def _examples() -> MappedNetwork:
    return map_network(load(Path(__file__).with_name("checks") / "somas.toml"))


def _broken() -> list[Claim]:
    """A soma with no leak, whose V does meet the ends of its range."""
    mapped = _examples()
    group = mapped.populations["integrator"]
    (given,) = spans(mapped, group, [0], totals(mapped, group))
    settings = {name: low for name, (low, _) in given.items() if name not in ("total", "synapse")}
    total = Shape.cast(range(given["total"][0], given["total"][1] + 1))
    claim = soma_claim(
        "integrator", SomaStep(v_bits=mapped.v_bits, total=total, settings=settings), given
    )
    return [
        claim.assigning("with no stop at the top", "too_high", "1'b0"),
        claim.assigning("with no stop at the bottom", "too_low", "1'b0"),
    ]


def membrane() -> Proof:
    """Of somas with every kind of firing and noise, in both architectures."""
    mapped = _examples()
    claims = [
        *unrolled_claims(mapped, parts(Unrolled(mapped))),
        *core_claims(mapped, parts(design_for(mapped).engine())),
    ]
    statement = "V and the synaptic current never wrap, with any kind of firing or noise"
    return Proof("membrane", statement, claims, _broken())


def own_membrane(claims: Iterable[Claim]) -> Proof:
    statement = "V and the synaptic current of the network's somas never wrap"
    return Proof("membrane", statement, list(claims), _broken())
