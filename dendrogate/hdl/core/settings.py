"""The settings of the shared datapaths in a core: which are ports, and what a population gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from amaranth import Shape

from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.learning import learning_settings
from dendrogate.hdl.soma_step import soma_settings
from dendrogate.mapping import MappedPopulation, learning
from dendrogate.mapping.noise import JUMP_SHIFTS, NOISE_SHIFTS
from dendrogate.mapping.numbers import CHANCE_BITS, DECAY_SHIFTS, Codes

Ports = dict[str, range]

FLAG = range(2)
CHANCE = range((1 << CHANCE_BITS) + 1)
_DECAY = range(-(1 << 15), 1)
_MANTISSA = range(1 << 15)
_SHORT_MANTISSA = range(1 << learning.MANTISSA_BITS)
_RULE: Ports = {
    "bcm": FLAG,
    "increment": range(1 << learning.ACTIVITY_BITS),
    "unit_shift": range(5, learning.RATE_BITS),
    **dict.fromkeys(("activity_decay", "theta_decay"), _SHORT_MANTISSA),
    **dict.fromkeys(("activity_shift", "theta_shift"), range(learning.THETA_RANDOM_BITS + 1)),
}

GROUPS = {
    "tau": ("leak", "leak_shift"),
    "fall_tau": ("fall", "fall_shift"),
    "synapse_tau": ("synapse", "synapse_shift"),
    "rate": ("chance",),
    "noise": ("gain", "gain_shift"),
    "jump_rate": ("jump_chance",),
    "jump_size": ("jump_size", "jump_shift"),
    **{n: (n,) for n in ("level", "rest", "floor", "drive", "threshold", "release", "reset")},
    "refractory": ("refractory",),
}
"""The soma's settings behind each name in `hardware.PER_NEURON`."""

SHORT_TERM_PORTS: Ports = {
    "use": range((1 << learning.USE_BITS) + 1),
    "inverse_use": _MANTISSA,
    **dict.fromkeys(("facilitation", "depression"), _DECAY),
    **dict.fromkeys(("facilitation_shift", "depression_shift"), DECAY_SHIFTS),
}


def volts(profile: Profile) -> range:
    return range(-(1 << profile.v_bits - 1), 1 << profile.v_bits - 1)


def soma_ports(profile: Profile) -> Ports:
    """The settings of `SomaStep` that the profile's features need."""
    v = volts(profile)
    noise = {"gain": _MANTISSA, "gain_shift": NOISE_SHIFTS}
    by_feature: dict[str, Ports] = {
        "pulse": {
            "pulse": FLAG,
            "rest": v,
            "release": v,
            "fall": _DECAY,
            "fall_shift": DECAY_SHIFTS,
        },
        "reset": {"resets": FLAG, "reset": v},
        "subtract": {"subtract": FLAG},
        "refractory": {"refractory": range(1 << profile.busy_bits)},
        "poisson": {"poisson": FLAG, "chance": CHANCE},
        "floor": {"has_floor": FLAG, "floor": v},
        "drive": {"drive": v},
        "current": {"synapse": _DECAY, "synapse_shift": DECAY_SHIFTS},
        "ou": noise,
        "cir": noise | {"cir": FLAG if "ou" in profile else range(1, 2)},
        "jumps": {"jump_chance": CHANCE, "jump_size": _MANTISSA, "jump_shift": JUMP_SHIFTS},
        "exponential_jumps": {"exponential": FLAG},
        "stimulus": {"stimulus": v},
    }
    ports = {"weight_shift": range(profile.v_bits), "level": v, "threshold": v}
    ports |= {"leak": _DECAY, "leak_shift": DECAY_SHIFTS}
    for feature, own in by_feature.items():
        ports |= own if feature in profile else {}
    return ports


def learning_ports(profile: Profile) -> Ports:
    """The settings of `LearningStep`. Those of a built-in rule have one value."""
    if not profile.learns:
        return {}
    ports, code = dict(_RULE), profile.built_in_rule - 1
    if profile.built_in_rule:
        for name, allowed in _RULE.items():
            code, place = divmod(code, len(allowed))
            ports[name] = allowed[place : place + 1]
    return ports | {
        "eta": _SHORT_MANTISSA,
        "eta_shift": range(learning.ETA_RANDOM_BITS + 1),
    }


def rule_code(rule: learning.LearningCodes) -> int:
    """A number above 0 for a rule's kind, scale and time constants."""
    code, given = 0, learning_settings(rule)
    for name, allowed in reversed(_RULE.items()):
        code = code * len(allowed) + allowed.index(given[name])
    return code + 1


def waves(profile: Profile) -> dict[str, int]:
    """The soma's settings that come from tables, and the rows of each table."""
    found = {"stimulus": profile.stimulus_rows, "jump_chance": profile.jump_rows}
    return {name: rows for name, rows in found.items() if rows}


def neuron_ports(profile: Profile) -> dict[str, Ports]:
    """The soma's settings that have a value for each neuron, by group."""
    ports = soma_ports(profile)
    groups = {
        group: {
            name: ports[name] for name in GROUPS[group] if name in ports.keys() - waves(profile)
        }
        for group in sorted(profile.per_neuron)
    }
    return {group: own for group, own in groups.items() if own}


def population_ports(profile: Profile) -> Ports:
    """All other settings of the soma, and those of learning."""
    elsewhere = {name for own in neuron_ports(profile).values() for name in own} | {*waves(profile)}
    ports = soma_ports(profile) | learning_ports(profile)
    return {name: ports[name] for name in ports if name not in elsewhere and len(ports[name]) > 1}


def shapes(ports: Ports) -> dict[str, Shape]:
    """What holds each setting; a shift is held as its position among those allowed."""
    return {
        name: Shape.cast(range(len(allowed)) if name.endswith("shift") else allowed)
        for name, allowed in ports.items()
    }


def encode(ports: Ports, codes: Mapping[str, Any]) -> dict[str, Any]:
    """``codes`` as the ports take them. A setting that is not among them is 0."""
    return {
        name: (codes[name] - allowed.start) // allowed.step
        if name.endswith("shift")
        else codes[name]
        for name, allowed in ports.items()
        if name in codes
    }


def population_codes(population: MappedPopulation) -> dict[str, Codes]:
    """The settings of a population's soma and rule: one code, or one for each neuron."""
    # With no synaptic current, all of it is lost in each tick.
    codes: dict[str, Any] = {"synapse": _DECAY[0], "synapse_shift": DECAY_SHIFTS[0]}
    codes |= soma_settings(population)
    if population.learning is not None:
        codes |= learning_settings(population.learning)
    arrays = {name: np.array(value, np.int64, ndmin=1) for name, value in codes.items()}
    return {name: a if np.ptp(a) else a[:1] for name, a in arrays.items()}
