"""The optional ``[hardware]`` table."""

from collections.abc import Sequence
from dataclasses import dataclass

from dendrogate.errors import InputError
from dendrogate.network import limits, values

FEATURES = (
    *("pulse", "reset", "subtract", "refractory", "poisson", "floor", "drive", "current"),
    *("cir", "ou", "jumps", "exponential_jumps", "varying_jumps", "stimulus"),
    *("learning", "partial_learning", "short_term", "sparse_weights", "inhibition"),
    *("poisson_inputs", "input_rates", "input_pulses", "neuron_sources"),
)
"""The parts of the tick that a core may have."""

PER_NEURON = (
    *("tau", "fall_tau", "synapse_tau", "level", "rest", "floor", "drive", "threshold"),
    *("release", "reset", "refractory", "rate", "noise", "jump_rate", "jump_size"),
)
"""The settings that a core may hold for each neuron, and not only for each population."""

MOST_LANES = {"lanes": 256, "somas": 16, "sparse_lanes": 16}


@dataclass(frozen=True, kw_only=True, eq=False)
class Hardware(values.Description):
    """``weight_bits`` and ``v_bits`` are signed. Left out, they are 8 and 24, or more where needed.

    The other keys change no result. ``lanes``, ``somas`` and ``sparse_lanes`` set how many dense
    synapses, neurons and sparse synapses a core takes in a clock. The rest ask for room beyond this
    network's needs, so that other networks load on the same bitstream.
    """

    weight_bits: int | None = None
    v_bits: int | None = None
    lanes: int | None = None
    somas: int | None = None
    sparse_lanes: int | None = None
    inputs: int | None = None
    neurons: int | None = None
    populations: int | None = None
    compartments: int | None = None
    fan_in: int | None = None
    weights: int | None = None
    synapses: int | None = None
    delay_ticks: int | None = None
    features: Sequence[str] | None = None
    per_neuron: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self._check("weight_bits", values.integer, least=2, most=16)
        self._check("v_bits", values.integer, least=8, most=32)
        for key, most in MOST_LANES.items():
            self._check(key, _power_of_two, least=2 if key == "lanes" else 1, most=most)
        if self.lanes and (2 * (self.somas or 1) > self.lanes):
            raise InputError(
                f"somas is {self.somas}; give at most half of lanes, {self.lanes // 2}"
            )
        if self.lanes and (self.sparse_lanes or 1) > self.lanes:
            raise InputError(
                f"sparse_lanes is {self.sparse_lanes}; give at most lanes, {self.lanes}"
            )
        for key in ("inputs", "neurons", "populations", "fan_in"):
            self._check(key, values.integer, least=1, most=limits.LINES)
        self._check("compartments", values.integer, least=1, most=limits.COMPARTMENTS_PER_CELL)
        for key in ("weights", "synapses"):
            self._check(key, values.integer, least=1, most=limits.SYNAPSES)
        self._check("delay_ticks", values.integer, least=0, most=limits.DURATION_TICKS)
        self._check("features", _names, FEATURES)
        self._check("per_neuron", _names, PER_NEURON)


def _power_of_two(key: str, value: object, *, least: int, most: int) -> int:
    number = values.integer(key, value, least=least, most=most)
    if number & number - 1:
        below = 1 << number.bit_length() - 1
        raise InputError(f"{key} is {number}; give a power of two, such as {below} or {2 * below}")
    return number


def _names(key: str, value: object, known: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise InputError(f'{key} is {values.shown(value)}; give a list, such as ["{known[0]}"]')
    return tuple(values.choice(f"{key}[{i}]", name, known) for i, name in enumerate(value))
