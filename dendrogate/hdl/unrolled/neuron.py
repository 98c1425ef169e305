"""One neuron, as Wells draws it: compartments, weight registers and a soma."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.compartment import Compartment
from dendrogate.hdl.generator import Generator
from dendrogate.hdl.learning import LearningStep, learning_settings
from dendrogate.hdl.logic import Term, named, pick, total
from dendrogate.hdl.names import identifiers
from dendrogate.hdl.pipeline import Pipeline, Settings, Timing
from dendrogate.hdl.soma import Soma
from dendrogate.hdl.weight import WeightRegister
from dendrogate.mapping import MappedNetwork, MappedPopulation
from dendrogate.mapping.learning import USE_BITS


@dataclass(frozen=True)
class Synapse:
    """A synapse on the soma: pair ``pair`` of connection ``connection``."""

    line: Value
    connection: int
    pair: int
    efficacy: Value | None


@dataclass
class Wiring:
    """The lines that end on one neuron. Compartments go by name and kind of synapse."""

    soma: list[Synapse] = field(default_factory=list)
    compartments: dict[tuple[str, str], list[Value]] = field(default_factory=dict)


class Neuron(wiring.Component):
    """One neuron: its compartments, their weight registers and its soma.

    It has the ports of its `Soma`, and these:

    - ``synapses``, and ``<compartment>_excite`` and ``_inhibit``: the lines that end on it;
    - ``<compartment>_active``: a register that shows the last tick;
    - with learning, ``activity``, ``theta``, ``modification`` and each plastic weight.

    `feeds` pairs each input with what drives it, and `watched` names each output for the probes.
    """

    tick: Signal
    synapses: Signal
    activity: Signal
    theta: Signal
    modification: Signal

    def __init__(
        self,
        mapped: MappedNetwork,
        population: MappedPopulation,
        index: int,
        *,
        lines: Wiring,
        settings: Settings,
        first_states: Mapping[str, int],
        timing: Timing,
    ) -> None:
        self.mapped, self.population, self.index = mapped, population, index
        self.lines, self.first_states = lines, first_states
        self.timing: Timing = timing
        (stem,) = identifiers([mapped.network.populations[population.name].cell]).values()
        self.verilog_name = f"{stem}_cell"
        self.stems = identifiers(population.cell.compartments)
        self.soma = Soma(
            v_bits=mapped.v_bits,
            total=self._total_shape(),
            settings=settings,
            initial=int(population.soma.initial[index % len(population.soma.initial)]),
            first_states=first_states,
            timing=timing,
        )
        self.latency = self.soma.latency + (2 if timing == "held" else 0)
        self.feeds: dict[str, Value] = {}
        self.watched: dict[tuple[str, Any], str] = {}
        ports = {"tick": In(1)} | {
            name: self.soma.signature.members[name] for name in self.soma.varying
        }
        self._add_inputs()
        ports |= {name: In(len(value)) for name, value in self.feeds.items()}
        for name in ("spike", "saturated", *self.soma.step.state):
            self.watched[name, None] = name
            ports[name] = Out(getattr(self.soma, name).shape())
        for name, stem in self.stems.items():
            self.watched["active", name] = f"{stem}_active"
            ports[f"{stem}_active"] = Out(1)
        super().__init__(ports | self._learning_ports())

    def _add_inputs(self) -> None:
        if self.lines.soma:
            self.feeds["synapses"] = Cat(synapse.line for synapse in self.lines.soma)
        for i, synapse in enumerate(self.lines.soma):
            if synapse.efficacy is not None:
                self.feeds[f"efficacy{i}"] = synapse.efficacy
        for (name, kind), lines in self.lines.compartments.items():
            self.feeds[f"{self.stems[name]}_{kind}"] = Cat(lines)

    def _learning_ports(self) -> dict[str, wiring.Member]:
        codes, bits = self.population.learning, self.mapped.weight_bits
        if codes is None:
            return {}
        self.rule = rule = LearningStep(
            weight_bits=bits, settings=learning_settings(codes), timing=self.timing
        )
        self.latency += rule.latency
        ports = {
            "activity": Out(rule.activity.shape()),
            "theta": Out(rule.theta.shape(), init=codes.initial_theta),
            "modification": Out(rule.next_modification.shape()),
        }
        self.watched |= {(name, None): name for name in ports}
        weights: dict[Any, str] = {
            (synapse.connection, synapse.pair): f"weight{i}"
            for i, synapse in enumerate(self.lines.soma)
            if self._plastic(synapse)
        }
        for name, compartment in self.population.cell.compartments.items():
            if compartment.plasticity:
                weights[name] = f"{self.stems[name]}_weight"
        self.watched |= {("weight", owner): port for owner, port in weights.items()}
        return ports | {port: Out(Shape(bits, signed=True)) for port in weights.values()}

    def _plastic(self, synapse: Synapse) -> bool:
        return self.mapped.network.connections[synapse.connection].plasticity is not None

    def _code(self, synapse: Synapse) -> int:
        return int(self.mapped.weights[synapse.connection][synapse.pair])

    def _total_shape(self) -> Shape:
        """Wide enough for any sum of this neuron's weights."""
        population, codes = self.population, self.population.learning
        one = 1 << population.steps.efficacy_bits
        parts = [
            (self._code(s), self._plastic(s), one if s.efficacy is None else 1 << USE_BITS)
            for s in self.lines.soma
        ] + [
            (int(weights[self.index]), bool(population.cell.compartments[name].plasticity), one)
            for name, weights in population.compartment_weights.items()
        ]
        low = high = 0
        for code, plastic, most in parts:
            ends = (codes.lowest, codes.highest) if plastic and codes else (code,)
            low, high = low + min(0, *ends) * most, high + max(0, *ends) * most
        return Shape.cast(range(low, max(high, 1) + 1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = Pipeline(m, self.timing)
        active = self._dendrite(m)
        terms = self._compartment_weights(m, active)
        scale = self.population.steps.efficacy_bits
        terms, delivered = [term.shift_left(scale) for term in terms], []
        for i, synapse in enumerate(self.lines.soma):
            term = self._synapse_weight(m, i, synapse)
            if synapse.efficacy is not None:
                delivered.append(p.let(f"delivered{i}", term * getattr(self, f"efficacy{i}")))
            elif not isinstance(term, int):
                terms.append(term.shift_left(scale))
        p.step()
        terms += map(p, delivered)
        soma = m.submodules.soma = self.soma
        summed = p.let("summed", total(terms), soma.total.shape())
        p.step()
        m.d.comb += [soma.tick.eq(self.tick), soma.total.eq(p(summed))]
        m.d.comb += [getattr(soma, name).eq(getattr(self, name)) for name in soma.varying]
        for name in ("spike", "saturated", *soma.step.state):
            m.d.comb += getattr(self, name).eq(getattr(soma, name))
        with m.If(self.tick):
            for name, line in active.items():
                m.d.sync += getattr(self, self.watched["active", name]).eq(line)
        if self.population.learning is not None:
            self._learn(m)
        return m

    def _dendrite(self, m: Module) -> dict[str, Signal]:
        """Every compartment's output in this tick."""
        cell, active = self.population.cell, {}
        for name in cell.tips_first:
            described, stem = cell.compartments[name], self.stems[name]
            excite, inhibit = (getattr(self, f"{stem}_{k}", Cat()) for k in ("excite", "inhibit"))
            ports = {
                "excite": Cat(excite, *(active[child] for child in cell.children(name, "excite"))),
                "inhibit": inhibit,
                "dec": Cat(active[child] for child in cell.children(name, "dec")),
            }
            compartment = m.submodules[f"{stem}_compartment"] = Compartment(
                excitatory=len(ports["excite"]),
                inhibitory=len(ports["inhibit"]),
                decs=len(ports["dec"]),
                threshold=described.threshold,
                inhibition=described.inhibition,
                counter=described.counter,
            )
            m.d.comb += [getattr(compartment, k).eq(line) for k, line in ports.items() if len(line)]
            active[name] = named(m, f"{stem}_now", compartment.active)
        return active

    def _register(self, m: Module, name: str, code: int, port: str | None) -> WeightRegister:
        """A weight register, which learns if it has a ``port`` to show its weight."""
        codes = self.population.learning
        bounds = (codes.lowest, codes.highest) if port and codes else None
        register = WeightRegister(bits=self.mapped.weight_bits, weight=code, bounds=bounds)
        m.submodules[f"{name}_register"] = register
        if port:
            m.d.comb += [
                register.tick.eq(self.tick),
                register.modification.eq(self.modification),
                getattr(self, port).eq(register.weight),
            ]
        return register

    def _compartment_weights(self, m: Module, active: Mapping[str, Signal]) -> list[Term]:
        """The gain cascade, from the soma outward."""
        cell, reaches, terms = self.population.cell, {}, []
        for name in reversed(cell.tips_first):
            if name in self.population.compartment_weights:
                code, stem = (
                    int(self.population.compartment_weights[name][self.index]),
                    self.stems[name],
                )
                register = self._register(m, stem, code, self.watched.get(("weight", name)))
                parents = cell.compartments[name].parents
                m.d.comb += register.active.eq(active[name])
                m.d.comb += register.path.eq(reaches[parents[0]] if parents else 1)
                reaches[name] = named(m, f"{stem}_reaches", register.reaches)
                terms.append(named(m, f"{stem}_adds", register.contribution))
        return terms

    def _synapse_weight(self, m: Module, i: int, synapse: Synapse) -> Term:
        if not self._plastic(synapse):
            return pick(self.synapses[i], self._code(synapse), 0)
        register = self._register(m, f"synapse{i}_weight", self._code(synapse), f"weight{i}")
        m.d.comb += [register.active.eq(self.synapses[i]), register.path.eq(1)]
        return named(m, f"synapse{i}_gives", register.contribution)

    def _learn(self, m: Module) -> None:
        rule = m.submodules.rule = self.rule
        stream = m.submodules.learning_stream = Generator(self.first_states["learning"])
        m.d.comb += [
            stream.step.eq(self.tick),
            rule.random.eq(stream.state),
            rule.high.eq(self.soma.fires),
            rule.activity.eq(self.activity),
            rule.theta.eq(self.theta),
        ]
        with m.If(self.tick):
            m.d.sync += [
                self.activity.eq(rule.next_activity),
                self.theta.eq(rule.next_theta),
                self.modification.eq(rule.next_modification),
            ]
