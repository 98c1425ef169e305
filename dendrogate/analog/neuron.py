"""One neuron of a network, and the scales and sizes that turn it into a circuit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.circuits.dendrite import Branch
from dendrogate.analog.circuits.soma import SomaSizes
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.transfer import REST
from dendrogate.analog.weights import held
from dendrogate.errors import InputError
from dendrogate.mapping import MappedNetwork
from dendrogate.network import Soma

MAX_LINES = 512
MAX_REFRACTORY_TICKS = 64
CLOCK_FALLS, WINDOW_OPENS, WINDOW_CLOSES = 0.08, 0.2, 0.95
"""Times within a tick. The clock's rise, at 0, latches the last tick's output. The lines change as
it falls, and the legs settle. Synapses conduct in the window, and then the comparator settles."""
_SWING = (0.12, 0.68)
"""The membrane's range, as shares of the supply, in which the mirrors remain current sources."""
_THRESHOLD_SHARE = 0.15
_LEAST_CAPACITANCE_F = 20e-12


@dataclass(frozen=True)
class Synapse:
    """A synapse on the soma: it sees line ``index`` of ``source``, ``lag`` ticks late."""

    source: str
    index: int
    lag: int


@dataclass(frozen=True)
class Neuron:
    """Its lines are the outputs of ``compartments`` and then ``synapses``; voltages are from rest.

    ``lower_mv`` is the release level of a pulse, and else the reset level.
    ``constant_mv`` is what bias and constant drive add in each tick.
    """

    population: str
    index: int
    compartments: tuple[str, ...]
    synapses: tuple[Synapse, ...]
    branches: tuple[Branch, ...]
    tick_ms: float
    weight_step_mv: float
    rest_mv: float
    initial_mv: float
    threshold_mv: float
    lower_mv: float
    constant_mv: float
    tau_ticks: float
    floor_mv: float
    firing: str
    fall_ticks: float
    refractory_ticks: int

    def __str__(self) -> str:
        return f"{self.population}[{self.index}]"

    @property
    def lines(self) -> int:
        return len(self.compartments) + len(self.synapses)

    @property
    def kept(self) -> float:
        """The share of V that outlasts a tick."""
        return math.exp(-1 / self.tau_ticks)

    @property
    def lost(self) -> float:
        return -math.expm1(-1 / self.tau_ticks)

    @property
    def span_mv(self) -> float:
        """The threshold's height above rest, or above the reset level if that is more."""
        return max(abs(self.threshold_mv), self.threshold_mv - self.lower_mv, self.weight_step_mv)

    def units(self, sign: int) -> int:
        """The unit legs that excite (+1) or inhibit (-1)."""
        return sum(max(part.code * sign, 0) for root in self.branches for part in root.walk())

    def lines_in(
        self,
        ticks: NDArray[np.int64],
        active: Mapping[str, NDArray[Any]],
        rasters: Mapping[str, NDArray[Any]],
    ) -> NDArray[np.bool_]:
        """Its lines in ``ticks``, from arrays by tick of each compartment and each group."""
        lines = [active[name][ticks, self.index] for name in self.compartments]
        for synapse in self.synapses:
            then = ticks - synapse.lag
            lines.append(rasters[synapse.source][then.clip(0), synapse.index] * (then >= 0))
        return np.array(lines, bool).reshape(self.lines, len(ticks)).T

    def weights_mv(self, lines: NDArray[np.bool_], sign: int) -> Floats:
        """What ideal registers of one sign would add in each tick, for ticks by lines."""
        codes = sum((root.delivered(lines.T, sign) for root in self.branches), np.zeros(len(lines)))
        return codes * self.weight_step_mv

    def drive_mv(self, lines: NDArray[np.bool_]) -> Floats:
        return self.weights_mv(lines, 1) + self.weights_mv(lines, -1) + self.constant_mv


def obstacle(mapped: MappedNetwork, population: str) -> str | None:
    """Why the transistor neuron cannot stand for this population's, if it cannot."""
    network = mapped.network
    soma = network.somas[population]
    if soma.firing == "none":
        return 'has firing = "none"'
    if soma.reset == "subtract":
        return 'has reset = "subtract"'
    if soma.synapse_tau_ms is not None:
        return "has synapse_tau_ms"
    if any(network.connections[i].short_term for i in network.incoming[population]):
        return "has short-term plasticity"
    if mapped.populations[population].soma.refractory.max() > MAX_REFRACTORY_TICKS:
        return f"is refractory for over {MAX_REFRACTORY_TICKS} ticks"
    return None


def own(values: np.ndarray, index: int) -> float:
    """A neuron's value, from one for each neuron or one for all."""
    return float(values[index if len(values) > 1 else 0])


def _wiring(
    mapped: MappedNetwork, name: str, index: int
) -> tuple[list[str], list[Synapse], list[Branch]]:
    population, bits = mapped.populations[name], mapped.weight_bits - 1
    compartments: list[str] = []

    def grow(parent: str | None) -> list[Branch]:
        branches = []
        for label in population.cell.children(parent):
            weights = population.compartment_weights.get(label)
            code, distal = 0 if weights is None else int(held(weights[index], bits)), grow(label)
            if code or distal:
                branches.append(Branch(len(compartments), code, tuple(distal)))
                compartments.append(label)
        return branches

    weighted = len(population.compartment_weights)
    direct = [p for p in mapped.projections if p.population == name and p.compartment is None]
    count = weighted + sum(np.count_nonzero(p.target == index) for p in direct)
    if count > MAX_LINES:
        raise InputError(
            f"{name}[{index}] has {count:,} weights, past the limit of {MAX_LINES} for a "
            "transistor neuron; choose another with --neuron"
        )
    branches, synapses = grow(None), []
    for projection in direct:
        mine = projection.target == index
        codes = held(mapped.weights[projection.connection][projection.pair][mine], bits)
        for source, code in zip(projection.source_index[mine], codes, strict=True):
            if code:
                branches.append(Branch(len(compartments) + len(synapses), int(code)))
                synapses.append(Synapse(projection.source, int(source), projection.lag))
    return compartments, synapses, branches


def describe(mapped: MappedNetwork, population: str, index: int) -> Neuron:
    """One neuron with its stored weights."""
    if reason := obstacle(mapped, population):
        raise InputError(
            f"{population!r} {reason}, which the transistor neuron lacks; "
            "choose another with --neuron, or leave this level out"
        )
    soma: Soma = mapped.network.somas[population]
    tick_ms, pulses = mapped.network.tick_ms, soma.firing == "pulse"

    def value(key: str) -> float:
        return own(soma.value(key), index)

    compartments, synapses, branches = _wiring(mapped, population, index)
    rest_mv, tau_ticks = value("rest_mv"), value("tau_ms") / tick_ms
    step_mv = mapped.populations[population].steps.weight_mv
    if not branches:  # Then the step sets only the size of the capacitor.
        step_mv = max(abs(value("threshold_mv") - rest_mv), 1) / 16
    return Neuron(
        population=population,
        index=index,
        compartments=tuple(compartments),
        synapses=tuple(synapses),
        branches=tuple(branches),
        tick_ms=tick_ms,
        weight_step_mv=step_mv,
        rest_mv=rest_mv,
        initial_mv=value("initial_mv") - rest_mv,
        threshold_mv=value("threshold_mv") - rest_mv,
        lower_mv=value("release_mv" if pulses else "reset_mv") - rest_mv,
        constant_mv=value("drive_mv") - value("bias_mv") * math.expm1(-1 / tau_ticks),
        tau_ticks=tau_ticks,
        floor_mv=value("floor_mv") - rest_mv,
        firing=soma.firing,
        fall_ticks=value("fall_tau_ms") / tick_ms,
        refractory_ticks=int(own(mapped.populations[population].soma.refractory, index)),
    )


@dataclass(frozen=True)
class Scales:
    """How the circuit stands for the model: a tick is ``tick_s``, and 1 mV is ``v_per_mv`` volts.

    Calibration sets the rest: ``lsb_a``, the current that a unit leg is taken to give; factors on
    the inhibitory mirror and the fall resistor; an addition to the reset level; and ``margin_mv``,
    which lowers the comparator's level.
    """

    tick_s: float
    v_per_mv: float
    lsb_a: float
    inhibit_trim: float = 1.0
    fall_trim: float = 1.0
    reset_trim_mv: float = 0.0
    margin_mv: float = 0.0

    def capacitance_f(self, neuron: Neuron) -> float:
        """The capacitor on which one leg leaves one weight step by the end of a tick."""
        window = WINDOW_CLOSES - WINDOW_OPENS
        leaked = window / neuron.tau_ticks
        left = -math.expm1(-leaked) / leaked if leaked else 1.0
        charge = self.lsb_a * window * self.tick_s * left * neuron.kept ** (1 - WINDOW_CLOSES)
        return charge / (neuron.weight_step_mv * self.v_per_mv)

    def soma(self, neuron: Neuron) -> SomaSizes:
        capacitance_f = self.capacitance_f(neuron)
        ohm_per_tick = self.tick_s / capacitance_f
        return SomaSizes(
            capacitance_f=capacitance_f,
            leak_ohm=neuron.tau_ticks * ohm_per_tick,
            firing=neuron.firing,
            fall_ohm=neuron.fall_ticks * ohm_per_tick * self.fall_trim,
            reset_ohm=CLOCK_FALLS / 8 * ohm_per_tick,
            refractory_ticks=neuron.refractory_ticks,
            input_units=max(neuron.units(1), neuron.units(-1), 48),
        )


def choose_scales(neuron: Neuron, supply_v: float, lsb_a: float, reached_mv: Floats) -> Scales:
    """Scales at which the voltages ``reached_mv``, and a quarter more, fit the circuit's range.

    A tick is 1 us, or as many as keep the capacitor large beside the switches' own capacitance.
    """
    reached_mv = np.append(reached_mv, [0, neuron.threshold_mv, neuron.lower_mv, neuron.initial_mv])
    mv_per_share = max(
        neuron.span_mv / _THRESHOLD_SHARE,
        1.25 * reached_mv.min() / (_SWING[0] - REST),
        1.25 * reached_mv.max() / (_SWING[1] - REST),
    )
    first = Scales(1e-6, float(f"{supply_v / mv_per_share:.2g}"), lsb_a)
    longer = math.ceil(_LEAST_CAPACITANCE_F / first.capacitance_f(neuron))
    return Scales(longer / 1e6, first.v_per_mv, lsb_a)
