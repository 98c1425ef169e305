"""The top of the unrolled design: inputs, delays, neurons and the ports that show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from dendrogate.errors import CheckFailed
from dendrogate.hdl.generator import PoissonSource
from dendrogate.hdl.logic import named, total
from dendrogate.hdl.names import identifiers
from dendrogate.hdl.pipeline import Timing
from dendrogate.hdl.soma_step import soma_settings
from dendrogate.hdl.unrolled.lines import Stretcher, Terminal
from dendrogate.hdl.unrolled.neuron import Neuron, Synapse, Wiring
from dendrogate.hdl.wave import WavePlayer
from dendrogate.mapping import MappedInput, MappedNetwork, MappedPopulation
from dendrogate.mapping.waves import Wave

TOP = "dendrogate_network"
LIMITS = {"neurons": 2048, "compartments": 16_384, "synapses": 131_072, "delayed bits": 1 << 18}


@dataclass(frozen=True)
class Probe:
    """An output port: ``count`` items of ``bits`` each, item 0 lowest, as of the last tick.

    ``signal`` is ``spike``, ``v``, ``current``, ``busy``, ``activity``, ``theta`` or
    ``modification`` of a population's neurons; ``active`` or ``weight`` of their ``compartment``;
    ``weight`` of the pairs of a ``connection``; ``line`` of an input; or ``saturations``.
    """

    port: str
    group: str
    signal: str
    count: int
    bits: int
    signed: bool
    compartment: str | None = None
    connection: int | None = None


def waves(population: MappedPopulation) -> dict[str, Wave]:
    """The soma's settings that change with time."""
    soma = population.soma
    found = {"stimulus": soma.stimulus, "jump_chance": soma.jumps and soma.jumps.chance}
    return {name: wave for name, wave in found.items() if isinstance(wave, Wave)}


def needs_pipeline(mapped: MappedNetwork) -> bool:
    """Whether the design has tables or hard multipliers, which need registers around them."""
    return bool(mapped.short_term) or any(
        group.learning or group.soma.noise or group.soma.jumps or group.soma.stimulus
        for group in mapped.populations.values()
    )


def longest_lags(mapped: MappedNetwork) -> dict[str, int]:
    """How many ticks of each group's past are kept."""
    lags = dict.fromkeys(mapped.network.sizes, 0)
    for projection in mapped.projections:
        lags[projection.source] = max(lags[projection.source], projection.lag)
    return lags


def check_size(mapped: MappedNetwork) -> None:
    network = mapped.network
    delayed = sum(network.sizes[name] * max(lag, 1) for name, lag in longest_lags(mapped).items())
    counts = (network.neurons, network.compartments, network.synapses, delayed)
    for (what, limit), count in zip(LIMITS.items(), counts, strict=True):
        if count > limit:
            raise CheckFailed(
                f"{count:,} {what} is past the unrolled architecture's limit of {limit:,}; "
                "use --arch core"
            )


class Unrolled(wiring.Component):
    """A whole network, with ``seed`` built in.

    Raise ``tick`` for one clock, with this tick's events on the ports of `input_ports`. After
    `clocks_per_tick` clocks ``done`` is high for one clock, the `probes` show the end of the tick,
    and ``tick`` may be high again. That is one clock, unless the design is ``pipelined``, which it
    is by default only with noise, waveforms or plasticity.
    """

    tick: Signal
    done: Signal
    saturations: Signal

    def __init__(self, mapped: MappedNetwork, seed: int = 0, *, pipelined: bool = False) -> None:
        check_size(mapped)
        self.mapped, self.seed = mapped, seed
        self.pipelined = pipelined or needs_pipeline(mapped)
        self._timing: Timing = "held" if self.pipelined else "combinational"
        self._stems = identifiers(mapped.network.sizes)
        self._m = m = Module()
        self._advance = Signal(name="advance")
        self._seen = {
            name: Signal(size, name=f"seen_{self._stems[name]}")
            for name, size in mapped.network.sizes.items()
        }
        self._terminal_latency = 0
        lines = self._wire()
        self._neurons = {
            name: self._population(group, lines[name]) for name, group in mapped.populations.items()
        }
        longest = max(neuron.latency for group in self._neurons.values() for neuron in group)
        self.clocks_per_tick = self._terminal_latency + longest + 2 if self.pipelined else 1

        self.input_ports = {n: f"in_{self._stems[n]}" for n in mapped.network.driven_inputs}
        self.probes: list[Probe] = []
        shown = self._watch()
        ports = {"tick": In(1), "done": Out(1)}
        ports |= {port: In(mapped.inputs[name].size) for name, port in self.input_ports.items()}
        super().__init__(ports | {p.port: Out(p.count * p.bits) for p in self.probes})
        m.d.comb += [getattr(self, port).eq(value) for port, value in shown.items()]
        self._sequence()
        for group in mapped.inputs.values():
            self._input(group)

    def elaborate(self, platform: Any) -> Module:
        return self._m

    def _sequence(self) -> None:
        m, strobe = self._m, self.tick
        if self.pipelined:
            progress = Signal(self.clocks_per_tick - 1)
            m.d.sync += progress.eq(Cat(self.tick, progress))
            strobe = progress[-1]
        m.d.comb += self._advance.eq(strobe)
        m.d.sync += self.done.eq(self._advance)

    def _input(self, group: MappedInput) -> None:
        m, stem = self._m, self._stems[group.name]
        if group.chance is not None:
            source = m.submodules[f"{stem}_source"] = PoissonSource(
                chances=np.broadcast_to(group.chance, group.size).tolist(),
                first_states=group.streams(self.seed).tolist(),
            )
            m.d.comb += source.tick.eq(self._advance)
            events = source.events
        else:
            events = getattr(self, self.input_ports[group.name])
        if self.pipelined:
            latched = Signal(group.size, name=f"latched_{stem}")
            with m.If(self.tick):
                m.d.sync += latched.eq(events)
            events = latched
        if group.pulse_ticks > 1:
            stretcher = Stretcher(size=group.size, ticks=group.pulse_ticks)
            m.submodules[f"{stem}_stretcher"] = stretcher
            m.d.comb += [stretcher.tick.eq(self._advance), stretcher.events.eq(events)]
            events = stretcher.lines
        m.d.comb += self._seen[group.name].eq(events)

    def _history(self, name: str, longest: int) -> Sequence[Value]:
        """A group's lines as they were 0, 1, ... ticks ago. A neuron's own register is 1 ago."""
        now, size = self._seen[name], len(self._seen[name])
        recent: list[Value] = [now] * (1 + (name in self.mapped.populations))
        kept = max(longest, 1) + 1 - len(recent)
        if not kept:
            return recent
        past = Signal(size * kept, name=f"past_{self._stems[name]}")
        with self._m.If(self._advance):
            self._m.d.sync += past.eq(Cat(now, past))
        return recent + [past.word_select(k, size) for k in range(kept)]

    def _wire(self) -> dict[str, list[Wiring]]:
        """The lines that end on each neuron."""
        mapped, m = self.mapped, self._m
        self._past = {name: self._history(name, lag) for name, lag in longest_lags(mapped).items()}
        lines = {name: [Wiring() for _ in range(g.size)] for name, g in mapped.populations.items()}
        for number, projection in enumerate(mapped.projections):
            seen, connection = self._past[projection.source][projection.lag], projection.connection
            sources = projection.source_index.tolist()
            efficacies = {}
            for source in sorted(set(sources)) if connection in mapped.short_term else ():
                terminal = Terminal(mapped.short_term[connection], self._timing)
                m.submodules[f"terminal{number}x{source}"] = terminal
                m.d.comb += [terminal.tick.eq(self._advance), terminal.line.eq(seen[source])]
                efficacies[source] = terminal.efficacy
                self._terminal_latency = max(self._terminal_latency, terminal.step.latency)
            pairs = np.arange(len(mapped.network.pairs[connection].source))[projection.pair]
            kind = "inhibit" if projection.inhibit else "excite"
            for source, target, pair in zip(sources, projection.target, pairs, strict=True):
                ends = lines[projection.population][target]
                if projection.compartment is None:
                    synapse = Synapse(seen[source], connection, int(pair), efficacies.get(source))
                    ends.soma.append(synapse)
                else:
                    key = projection.compartment, kind
                    ends.compartments.setdefault(key, []).append(seen[source])
        return lines

    def _population(self, group: MappedPopulation, lines: Sequence[Wiring]) -> list[Neuron]:
        m, stem = self._m, self._stems[group.name]
        players = {name: WavePlayer(wave) for name, wave in waves(group).items()}
        for name, player in players.items():
            m.submodules[f"{stem}_{name}"] = player
            m.d.comb += player.tick.eq(self._advance)
        varying = {
            name: range(min(int(w.codes.min()), 0), max(int(w.codes.max()), 1) + 1)
            for name, w in waves(group).items()
        }
        purposes = {"random": "membrane", "jump_random": "jumps", "learning": "learning"}
        streams = {name: group.streams(self.seed, purpose) for name, purpose in purposes.items()}
        codes, neurons = soma_settings(group), []
        for i in range(group.size):
            neuron = m.submodules[f"{stem}_neuron{i}"] = Neuron(
                self.mapped,
                group,
                i,
                lines=lines[i],
                settings={name: int(code[i % len(code)]) for name, code in codes.items()} | varying,
                first_states={name: int(states[i]) for name, states in streams.items()},
                timing=self._timing,
            )
            m.d.comb += neuron.tick.eq(self._advance)
            m.d.comb += [getattr(neuron, port).eq(value) for port, value in neuron.feeds.items()]
            for name, player in players.items():
                m.d.comb += getattr(neuron, name).eq(player.values[i % player.layout.length])
            neurons.append(neuron)
        m.d.comb += self._seen[group.name].eq(Cat(neuron.spike for neuron in neurons))
        return neurons

    def _watch(self) -> dict[str, Value]:
        """List the probes, and give what each shows."""
        items: dict[tuple[str, str, Any], dict[int, Value]] = {}
        flags = []
        for name in self.mapped.inputs:
            items[name, "line", None] = dict(enumerate(self._past[name][1]))
        for name, neurons in self._neurons.items():
            for i, neuron in enumerate(neurons):
                for (signal, owner), port in neuron.watched.items():
                    owner, item = owner if isinstance(owner, tuple) else (owner, i)
                    if signal == "saturated":
                        flags.append(getattr(neuron, port))
                    else:
                        items.setdefault((name, signal, owner), {})[item] = getattr(neuron, port)
        labels = {
            key: "_".join(
                str(part) for part in (key[1], self._stems[key[0]], key[2]) if part is not None
            )
            for key in items
        }
        ports = identifiers(f"{labels[key]}{' ' * n}" for n, key in enumerate(items))
        shown = {"saturations": self._count(flags)}
        for ((group, signal, owner), values), port in zip(
            items.items(), ports.values(), strict=True
        ):
            by_pair = isinstance(owner, int)
            count = len(values) if by_pair else self.mapped.network.sizes[group]
            shape = max((value.shape() for value in values.values()), key=lambda s: s.width)
            where = {"connection" if by_pair else "compartment": owner}
            self.probes.append(
                Probe(port, group, signal, count, shape.width, shape.signed, **where)
            )
            padded = (Cat(values.get(i, Cat()), *[0] * shape.width) for i in range(count))
            shown[port] = Cat(value[: shape.width] for value in padded)
        self.probes.append(Probe("saturations", "", "saturations", 1, 32, False))
        return shown

    def _count(self, flags: Sequence[Value]) -> Value:
        """The saturations so far, counted a tick late to keep the adder off the longest path."""
        earlier = Signal(32, name="earlier_saturations")
        count = named(self._m, "all_saturations", earlier + total(flags), 32)
        with self._m.If(self._advance):
            self._m.d.sync += earlier.eq(count)
        return count
