"""Running a network on a board: loading it, streaming spikes, and reading its state."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError, located, suggestion
from dendrogate.fpga.link import Link, LinkError
from dendrogate.fpga.remote import Remote, events_command, read_command, write_command
from dendrogate.hdl.link import events
from dendrogate.hdl.link.interface import UNROLLED, Design, Fields, Readout, WeightKey, Words
from dendrogate.hdl.link.shell import ENGINE_BASE, Register
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.models.backend import Block, Weights
from dendrogate.network import Network, Spikes, load, values

_BLOCK_WORDS = 1 << 14
_BLOCK_MS = 250

Inputs = Spikes | Mapping[str, ArrayLike] | None
"""Events whose ticks count from tick 0; or for each input, an array of the next ticks by lines."""


def design_on(mapped: MappedNetwork, identity: tuple[int, ...], seed: int) -> Design:
    """The design for a bitstream of this identity; `CheckFailed` if it cannot hold the network."""
    if identity[0] == UNROLLED:
        design = UnrolledDesign(mapped, seed)
        design.check_identity(identity)
        return design
    from dendrogate.hdl import core

    return core.design_on(mapped, identity)


class Driver:
    """A network running on a board; a `dendrogate.models.backend.Backend`. Use `connect`.

    The board runs each tick as soon as its input arrives. With ``realtime`` it begins one every
    ``tick_ms`` by its own clock, counting from tick 0. A late tick, whether the engine or the host
    held it up, is counted in `missed_deadlines` and gives the same spikes.
    """

    def __init__(self, link: Link, *, record_v: bool, realtime: bool) -> None:
        self.link, self.record_v, self.realtime = link, record_v, realtime
        self.resources = ExitStack()
        """What `close` closes."""
        self.remote = Remote(link)
        self._broken = False
        self._queued: deque[int] = deque()
        """The lengths of the blocks that were sent and are not yet taken."""

    def load(self, network: Network | MappedNetwork | str | Path, seed: int = 0) -> None:
        """Put a network on the board, at tick 0. A core takes any that is within its profile."""
        seed = values.seed("seed", seed)
        network = load(network) if isinstance(network, str | Path) else network
        mapped = network if isinstance(network, MappedNetwork) else map_network(network)
        self.design = design_on(mapped, self.remote.identity, seed)
        self.mapped, self._program = mapped, self.design.program(seed)
        self._queued = deque()
        self._broken = True
        self.link.restart()
        self.remote.pace(mapped.network.tick_ms if self.realtime else None)
        for address, words in self._program.writes:
            self.link.send(write_command(ENGINE_BASE + address, words))
        if Remote(self.link).identity != self.remote.identity:
            raise LinkError(f"the bitstream on {self.link.port.name} has changed; connect again")
        self._broken = False
        self.tick = self.missed_deadlines = self._saturated = 0
        self._voltages = _Gather(self._program.voltages)
        self._saturations = _Gather(self._program.saturations)
        self._counters_command = self._saturations.command + read_command([Register.MISSED])
        lines = self._program.output_lines
        self._neuron_of = np.zeros(lines.max(initial=0) + 1, np.int32)
        self._neuron_of[lines] = np.arange(len(lines))

    @property
    def block_ticks(self) -> int:
        network = self.mapped.network
        words = 2 + network.neurons // (1 if self.record_v else 16)
        ticks = _BLOCK_WORDS // (words + sum(network.driven_inputs.values()) // 16)
        return max(1, min(ticks, int(_BLOCK_MS / network.tick_ms)) if self.realtime else ticks)

    @property
    def details(self) -> dict[str, object]:
        """What a run reports of the board and the link."""
        return {
            "arch": self.design.arch,
            "clock_mhz": self.remote.clock_mhz,
            "baud": self.link.port.baudrate,
            "retries": self.link.retries,
            **({"missed_deadlines": self.missed_deadlines} if self.realtime else {}),
        }

    def step(self, ticks: int = 1, inputs: Inputs = None) -> Block:
        """Run in step: ``ticks`` more ticks, after which the board waits."""
        ticks = values.integer("ticks", ticks, least=0)
        self._check_free()
        self._send(ticks, self._events(inputs, ticks))
        return self._take()

    def stream(
        self,
        ticks: int,
        inputs: Inputs = None,
        *,
        every: int | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> Iterator[Block]:
        """Run free: give a block for each ``every`` ticks, while the board goes on with the next.

        Once ``until()`` is true, only the block that is under way is still given. If the loop is
        left early, that block is run but not given; `tick` says where the board stands.
        """
        ticks = values.integer("ticks", ticks, least=0)
        every = self.block_ticks if every is None else values.integer("every", every, least=1)
        self._check_free()
        given, queued = self._events(inputs, ticks), self._queued
        try:
            for start in range(0, ticks, every):
                if until():
                    break
                self._send(min(every, ticks - start), given)
                if start:
                    yield self._take()
                    if queued is not self._queued:
                        raise InputError("another network was loaded, which ended this stream")
            if queued:
                yield self._take()
        except GeneratorExit:
            if queued is self._queued and queued and self.link.port.is_open:
                self._take()
            raise

    def _events(self, inputs: Inputs, ticks: int) -> Spikes:
        sizes = self.mapped.network.driven_inputs
        if not isinstance(inputs, Spikes | Mapping | None):
            raise InputError("inputs must be Spikes, or {input name: array of ticks by lines}")
        with located("inputs"):
            if isinstance(inputs, Spikes):
                return inputs.between(self.tick, self.tick + ticks).regrouped(sizes)
            if not inputs:
                return Spikes.none(sizes)
            given = Spikes.from_rasters(inputs).regrouped(sizes)
            if longer := [name for name, rows in inputs.items() if np.shape(rows)[0] > ticks]:
                raise InputError(f"{longer[0]!r} has more rows than the {ticks:,} ticks to run")
            return Spikes(sizes, given.tick + self.tick, given.line)

    def _send(self, ticks: int, inputs: Spikes) -> None:
        first = self.tick + sum(self._queued)
        given = inputs.between(first, first + ticks)
        sent = events.encode(given.tick - first, self._program.input_lines[given.line], ticks)
        with self._exchange():
            if self.record_v:
                for part in np.split(sent, np.flatnonzero(sent >= events.LAST) + 1)[:-1]:
                    self.link.send(events_command(part) + self._voltages.command)
            else:
                self.link.send(events_command(sent))
            self.link.send(self._counters_command)
            self._queued.append(ticks)

    def _take(self) -> Block:
        remote, first, before, v_mv = self.remote, self.tick, self._saturated, {}
        with self._exchange():
            ticks = self._queued.popleft()
            if self.record_v:
                parts = [np.zeros(0, np.uint32)]
                words = np.empty((ticks, self._voltages.count), np.uint32)
                for row in words:
                    parts.append(remote.take_ticks(1))
                    row[:] = remote.take_words(len(row))
                received, v_mv = np.concatenate(parts), self._to_mv(self._voltages.decode(words))
            else:
                received = remote.take_ticks(ticks)
            counters = remote.take_words(self._saturations.count + 1)
            self._saturated = int(self._saturations.decode(counters[:-1]).sum())
            self.missed_deadlines, self.tick = int(counters[-1]), first + ticks
        tick, line = events.decode(received)
        neuron = self._neuron_of[line]
        order = np.lexsort((neuron, tick))
        spikes = Spikes(self.mapped.network.population_sizes, tick[order] + first, neuron[order])
        return Block(spikes=spikes, v_mv=v_mv, saturations=self._saturated - before)

    def voltages(self) -> dict[str, NDArray[np.float64]]:
        """Each population's V in mV, at the end of the last tick."""
        return self._to_mv(self._read(self._voltages))

    def weights(self) -> Weights:
        """The weights as they are now."""
        connections, compartments = {}, {}
        for key, fields in self._program.weights.items():
            if isinstance(key, int):
                connections[key] = self._read(_Gather(fields))
            else:
                compartments.setdefault(key[0], {})[key[1]] = self._read(_Gather(fields))
        return Weights.from_codes(self.mapped, connections, compartments)

    def write_weights(self, owner: WeightKey | str, index: ArrayLike, weight_mv: ArrayLike) -> None:
        """Change weights on a core, between ticks. Each rounds to the nearest step.

        ``owner`` is a connection's number or name, and ``index`` counts its pairs; or it is a
        population and a compartment, and ``index`` counts neurons.
        """
        if self.design.arch != "core":
            raise InputError(
                "an unrolled design's weights cannot be written; build with --arch core"
            )
        fields, step_mv, (lowest, highest) = self._weights_of(owner)
        with located(f"weights of {owner!r}"):
            last = len(fields.addresses) - 1
            picked = values.array(
                "index", np.ravel(index), dimensions=(1,), whole=True, least=0, most=last
            )
            wanted = values.array(
                "weight_mv",
                weight_mv,
                dimensions=(0, 1),
                least=lowest * step_mv,
                most=highest * step_mv,
            )
            values.one_each("weight_mv", wanted, len(picked), "indices")
        codes = np.broadcast_to(np.rint(wanted / step_mv).astype(np.int64), len(picked))
        addresses, word = np.unique(fields.addresses[picked], return_inverse=True)
        self._check_free()
        with self._exchange():
            words, mask = self.remote.read(ENGINE_BASE + addresses).tolist(), (1 << fields.bits) - 1
            for i, offset, code in zip(
                word, fields.offsets[picked].tolist(), codes.tolist(), strict=True
            ):
                words[i] = words[i] & ~(mask << offset) | (code & mask) << offset
            self.remote.write(ENGINE_BASE + addresses, words)

    def close(self) -> None:
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _weights_of(self, owner: WeightKey | str) -> tuple[Fields, float, tuple[int, int]]:
        """Where they are, their step, and the codes that they may take."""
        connections, held = self.mapped.network.connections, self._program.weights
        named = {c.name: i for i, c in enumerate(connections) if c.name and i in held}
        key = named.get(owner, owner) if isinstance(owner, str) else owner
        if isinstance(key, str) or key not in held:
            known = suggestion(owner, [*named, *map(str, held)])
            raise InputError(f"the board holds no weights of {owner!r}; {known}")
        group = self.mapped.populations[
            connections[key].population if isinstance(key, int) else key[0]
        ]
        described = connections[key] if isinstance(key, int) else group.cell.compartments[key[1]]
        half = 1 << self.mapped.weight_bits - 1
        rule = group.learning if described.plasticity else None
        return (
            held[key],
            group.steps.weight_mv,
            (rule.lowest, rule.highest) if rule else (-half, half - 1),
        )

    def _read(self, gather: "_Gather") -> NDArray[np.int64]:
        self._check_free()
        with self._exchange():
            self.link.send(gather.command)
            return gather.decode(self.remote.take_words(gather.count))

    def _to_mv(self, codes: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
        return {
            name: group.to_mv(codes[..., group.first_neuron : group.first_neuron + group.size])
            for name, group in self.mapped.populations.items()
        }

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """After one that ends in an error, no reply could be matched with its request."""
        if self._broken:
            raise LinkError("an exchange with the board was cut short; load the network again")
        if not self.link.port.is_open:
            raise InputError("the connection to the board is closed; connect again")
        self._broken = True
        yield
        self._broken = False

    def _check_free(self) -> None:
        if self._queued and not self._broken:
            raise InputError("the board is running free; finish or close that stream first")


class _Gather:
    """Reads each word of a readout once, in order of address, which makes the longest bursts."""

    def __init__(self, readout: Readout | Fields) -> None:
        self._readout = readout
        addresses, self._place = np.unique(readout.addresses, return_inverse=True)
        self.command, self.count = read_command(ENGINE_BASE + addresses), len(addresses)

    def decode(self, words: Words) -> NDArray[np.int64]:
        return self._readout.decode(words[..., self._place])
