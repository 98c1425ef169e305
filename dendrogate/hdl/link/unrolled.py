"""The unrolled architecture, behind the engine interface."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

import numpy as np
from amaranth import Cat, Module, Signal, Value
from amaranth.utils import ceil_log2

from dendrogate.errors import CheckFailed
from dendrogate.hdl.link.interface import (
    LINES_PER_WORD,
    UNROLLED,
    Engine,
    Fields,
    Program,
    Readout,
    WeightKey,
)
from dendrogate.hdl.logic import select
from dendrogate.hdl.unrolled import Probe, Unrolled
from dendrogate.mapping import MappedNetwork
from dendrogate.version import VERSION


def plastic_weights(mapped: MappedNetwork) -> dict[WeightKey, int]:
    """How many weights each connection or compartment that learns has."""
    connections = mapped.network.connections
    counts: dict[WeightKey, int] = {
        i: len(codes)
        for i, codes in mapped.weights.items()
        if connections[i].plasticity and len(codes)
    }
    for group in mapped.populations.values():
        for name, compartment in group.cell.compartments.items():
            if compartment.plasticity:
                counts[group.name, name] = group.size
    return counts


class UnrolledEngine(Engine):
    """Gathers a tick's events, strobes the network, and sends its spikes.

    The bus reads one value a word: the saturations, each neuron's V, then the `plastic_weights`.
    Writes have no effect.
    """

    def __init__(self, network: Unrolled) -> None:
        self.network = network
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        network = m.submodules.network = self.network
        lines = Cat(getattr(network, port) for port in network.input_ports.values())
        spikes = Cat(getattr(network, p.port) for p in self._of_populations("spike"))
        masks = _words(spikes) or [0]
        event, sent = self.inputs.payload, self.outputs.payload
        word = Signal(range(len(masks) + 1))

        m.d.sync += network.tick.eq(0)
        with m.If(self.inputs.valid & self.inputs.ready):
            for index, held in enumerate(_words(lines)):
                with m.If(event.word == index):
                    m.d.sync += held.eq(held | event.mask)
        with m.If(network.tick):
            m.d.sync += lines.eq(0)

        with m.FSM():
            with m.State("gather"):
                m.d.comb += self.inputs.ready.eq(1)
                with m.If(self.inputs.valid & event.last):
                    m.d.sync += [network.tick.eq(1), word.eq(0)]
                    m.next = "tick"
            with m.State("tick"):
                with m.If(network.done):
                    m.next = "look"
            with m.State("look"):
                m.d.sync += [
                    sent.mask.eq(select(word[: ceil_log2(len(masks))], masks)),
                    sent.word.eq(word),
                    sent.last.eq(word == len(masks) - 1),
                    word.eq(word + 1),
                ]
                m.next = "send"
            with m.State("send"):
                m.d.comb += self.outputs.valid.eq(sent.last | sent.mask.any())
                with m.If(sent.last & self.outputs.ready):
                    m.next = "gather"
                with m.Elif(~self.outputs.valid | self.outputs.ready):
                    m.next = "look"

        values = list(self._values())
        m.d.sync += self.bus.done.eq(self.bus.start)
        m.d.sync += self.bus.read_data.eq(
            select(self.bus.address[: ceil_log2(len(values))], values)
        )
        return m

    def _of_populations(self, signal: str) -> list[Probe]:
        probes = {p.group: p for p in self.network.probes if p.signal == signal}
        return [probes[name] for name in self.network.mapped.populations]

    def _values(self) -> Iterator[Value]:
        network = self.network
        weights = {
            (p.group, p.compartment) if p.connection is None else p.connection: p
            for p in network.probes
            if p.signal == "weight"
        }
        yield network.saturations
        for p in [
            *self._of_populations("v"),
            *map(weights.__getitem__, plastic_weights(network.mapped)),
        ]:
            yield from (getattr(network, p.port).word_select(i, p.bits) for i in range(p.count))


def _words(lines: Value) -> list[Any]:
    return [lines[i : i + LINES_PER_WORD] for i in range(0, len(lines), LINES_PER_WORD)]


@dataclass(frozen=True)
class UnrolledDesign:
    """A network and a seed, both built into the gates."""

    mapped: MappedNetwork
    seed: int = 0
    arch: Literal["unrolled"] = "unrolled"

    @property
    def identity(self) -> tuple[int, ...]:
        """`UNROLLED`, a digest of the network's codes, and the seed if it has any effect."""
        digest = hashlib.sha256(VERSION.encode())
        for field in fields(self.mapped):
            if field.name != "network":
                for part in _contents(getattr(self.mapped, field.name)):
                    digest.update(part + b"\0")
        digest.update(repr([bool(c.plasticity) for c in self.mapped.network.connections]).encode())
        seed = self.seed % 2**64 if _draws(self.mapped) else 0
        return (
            UNROLLED,
            *np.frombuffer(digest.digest()[:8], "<u4").tolist(),
            seed % 2**32,
            seed >> 32,
        )

    def engine(self) -> Engine:
        return UnrolledEngine(Unrolled(self.mapped, self.seed))

    def program(self, seed: int) -> Program:
        UnrolledDesign(self.mapped, seed).check_identity(self.identity)
        mapped, network = self.mapped, self.mapped.network

        def span(first: int, count: int, bits: int) -> Fields:
            return Fields(first + np.arange(count), np.zeros(count, np.int64), bits)

        voltages = span(1, network.neurons, mapped.v_bits)
        weights, first = {}, 1 + network.neurons
        for key, count in plastic_weights(mapped).items():
            weights[key], first = span(first, count, mapped.weight_bits), first + count
        return Program(
            writes=(),
            input_lines=np.arange(sum(network.driven_inputs.values())),
            output_lines=np.arange(network.neurons),
            voltages=voltages,
            weights=weights,
            saturations=Readout(np.zeros(1, np.int64), lambda words: words.astype(np.int64)),
        )

    def check_identity(self, reported: tuple[int, ...]) -> None:
        """Raise `CheckFailed` unless a bitstream that reports this identity is this design."""
        if reported[:3] != self.identity[:3]:
            raise CheckFailed(
                "the bitstream has another network built in; build and flash this one, or build "
                "with --arch core to load networks without synthesis"
            )
        if reported[3:5] != self.identity[3:]:
            raise CheckFailed(
                f"the bitstream has seed {reported[3] | reported[4] << 32} built in; run with that "
                f"seed, or build again with --seed {self.seed}, or with --arch core for any seed"
            )


def _draws(mapped: MappedNetwork) -> bool:
    return any(group.chance is not None for group in mapped.inputs.values()) or any(
        group.learning or group.soma.noise or group.soma.jumps or group.soma.firing == "poisson"
        for group in mapped.populations.values()
    )


def _contents(value: Any) -> Iterator[bytes]:
    """All that is in nested dataclasses, tables and arrays, the same on every machine."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        yield b"%d" % len(value)
        for item in value:
            yield from _contents(item)
    elif isinstance(value, np.ndarray | np.generic):
        yield from _contents(value.tolist())
    else:
        yield repr(value).encode()
