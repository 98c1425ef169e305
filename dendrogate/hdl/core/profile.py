"""A profile: all that a core is built from. Any network within it loads with no synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from dendrogate.errors import CheckFailed
from dendrogate.hdl.link.interface import CORE, IDENTITY_WORDS, LINES_PER_WORD
from dendrogate.network.hardware import FEATURES, PER_NEURON

VERSION = 2
"""Raised whenever a profile comes to mean other memories or addresses."""
FAMILIES = ("any", "ice40", "ecp5")


def _choice(bits: int, default: int = 0) -> Any:
    return field(default=default, metadata={"bits": bits})


def _capacity(bits: int, unit: str, default: int = 0) -> Any:
    return field(default=default, metadata={"bits": bits, "unit": unit})


def _subset(names: Sequence[str], unit: str) -> Any:
    return field(default=frozenset(), metadata={"bits": len(names), "names": names, "unit": unit})


@dataclass(frozen=True, kw_only=True)
class Profile:
    """How wide a core works, what it can hold, and which parts of the tick it has.

    Neurons lie in *tiles* of ``lanes``, and each population starts a new tile. An *axon* is one
    line, seen at one lag, by one population. Memories no deeper than ``logic_depth`` are made of
    logic cells. ``built_in_rule`` is 0, or the `settings.rule_code` of the only rule it has.
    """

    family: str = field(default="any", metadata={"bits": 2, "options": FAMILIES})
    lanes: int = _choice(9, 4)
    somas: int = _choice(5, 1)
    sparse_lanes: int = _choice(5, 1)
    input_lanes: int = _choice(5, 2)
    v_bits: int = _choice(6, 24)
    logic_depth: int = _choice(8)
    weights_in_spram: int = _choice(1)
    synapses_in_spram: int = _choice(1)
    built_in_rule: int = _choice(55)

    features: frozenset[str] = _subset(FEATURES, "the feature")
    per_neuron: frozenset[str] = _subset(PER_NEURON, "a value for each neuron of")

    weight_bits: int = _capacity(5, "bits in a weight", 8)
    sum_bits: int = _capacity(6, "bits in a sum of weights")
    excite_bits: int = _capacity(6, "bits in a compartment's count")
    inhibit_bits: int = _capacity(5, "bits in a compartment's count of inhibition")
    threshold_bits: int = _capacity(5, "bits in a compartment's threshold")
    busy_bits: int = _capacity(5, "bits in a refractory time")
    pulse_bits: int = _capacity(5, "bits in an input's pulse length")
    burst_bits: int = _capacity(5, "bits in the length of a sparse row")
    input_age_bits: int = _capacity(5, "bits in the delay from an input", 1)
    neuron_age_bits: int = _capacity(5, "bits in the delay from a neuron")

    populations: int = _capacity(11, "populations", 1)
    tiles: int = _capacity(20, "tiles of neurons", 1)
    input_words: int = _capacity(16, "words of input lines", 1)
    shaped_words: int = _capacity(16, "words of Poisson or pulsed input lines")
    scans: int = _capacity(20, "words of axons", 1)
    dense_axons: int = _capacity(20, "dense axons into one population")
    weight_rows: int = _capacity(22, "rows of weights")
    sparse_axons: int = _capacity(22, "sparse axons")
    synapse_rows: int = _capacity(22, "rows of sparse synapses")
    counter_rows: int = _capacity(20, "rows of counters in one population")
    compartments: int = _capacity(14, "compartments in a cell")
    steps: int = _capacity(18, "steps of dendrite programs")
    short_term_axons: int = _capacity(18, "axons with short-term plasticity")
    short_term_rules: int = _capacity(10, "connections with short-term plasticity")
    stimulus_rows: int = _capacity(20, "rows of stimulus tables")
    jump_rows: int = _capacity(20, "rows of jump-rate tables")

    def __contains__(self, feature: str) -> bool:
        if feature not in FEATURES:
            raise KeyError(feature)
        return feature in self.features

    @property
    def neurons(self) -> int:
        return self.tiles * self.lanes

    @property
    def neuron_words(self) -> int:
        return -(-self.neurons // LINES_PER_WORD)

    @property
    def rows_per_tile(self) -> int:
        """The clocks that the sweep takes over one tile."""
        return self.lanes // self.somas

    @property
    def learns(self) -> bool:
        return "learning" in self

    @property
    def clocks_per_slot(self) -> int:
        """An SPRAM has one port, so weights that learn there are read and written in turn."""
        return 2 if self.learns and self.weights_in_spram else 1

    @property
    def spare_registers(self) -> bool:
        """Whether a register costs no logic. On an iCE40 it takes a whole cell."""
        return self.family != "ice40"

    def lacks(self, needs: "Profile") -> list[str]:
        """What keeps a network with these ``needs`` from loading."""
        problems = []
        if needs.v_bits != self.v_bits:
            problems.append(f"v_bits = {needs.v_bits}, and the core's is {self.v_bits}")
        if self.built_in_rule and needs.learns and needs.built_in_rule != self.built_in_rule:
            problems.append("another rule, target_hz or time constant of learning than is built in")
        for name, unit in UNITS.items():
            needed, held = getattr(needs, name), getattr(self, name)
            if isinstance(held, frozenset):
                problems += [f"{unit} {missing!r}" for missing in sorted(needed - held)]
            elif needed > held:
                problems.append(f"{needed:,} {unit}, {needed - held:,} more than the core's")
        return problems

    def covering(self, other: "Profile") -> "Profile":
        """This profile, with room for all that ``other`` holds too."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in UNITS}
        wider = {n: a | b if isinstance(a, frozenset) else max(a, b) for n, (a, b) in pairs.items()}
        return replace(self, **wider)

    def excesses(self) -> list[str]:
        """The capacities that are past what any core can have."""
        return [
            f"{value:,} {item.metadata['unit']}, and a core has at most {most:,}"
            for item in fields(self)
            if isinstance(value := getattr(self, item.name), int)
            and value > (most := 2 ** item.metadata["bits"] - 1)
        ]

    @property
    def identity(self) -> tuple[int, ...]:
        """The words that a bitstream reports."""
        packed = 0
        for item in reversed(fields(self)):
            value, about = getattr(self, item.name), item.metadata
            if "names" in about:
                value = sum(1 << about["names"].index(name) for name in value)
            elif "options" in about:
                value = about["options"].index(value)
            packed = packed << about["bits"] | value
        packed = packed << 4 | VERSION
        return (CORE, *(packed >> 32 * i & 0xFFFF_FFFF for i in range(IDENTITY_WORDS - 1)))

    @classmethod
    def from_identity(cls, words: Sequence[int]) -> "Profile":
        packed, version = divmod(sum(int(word) << 32 * i for i, word in enumerate(words[1:])), 16)
        if words[0] != CORE or version != VERSION:
            raise CheckFailed(
                "the bitstream holds no core of this version; build it and flash it again"
            )
        values: dict[str, Any] = {}
        for item in fields(cls):
            about = item.metadata
            packed, value = divmod(packed, 1 << about["bits"])
            if "names" in about:
                value = frozenset(name for i, name in enumerate(about["names"]) if value >> i & 1)
            elif "options" in about:
                value = about["options"][value]
            values[item.name] = value
        return cls(**values)


UNITS: dict[str, str] = {
    f.name: f.metadata["unit"] for f in fields(Profile) if "unit" in f.metadata
}
"""The fields that a network must stay within, and what each counts."""
