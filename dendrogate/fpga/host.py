"""Running a network on a board: loading it, streaming spikes, and reading its state."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError, located, suggestion
from dendrogate.fpga.link import Link, LinkError, open_port
from dendrogate.fpga.remote import Remote, events_command, read_command, write_command
from dendrogate.hdl.link import events
from dendrogate.hdl.link.interface import UNROLLED, Design, Fields, Readout, WeightKey, Words
from dendrogate.hdl.link.shell import ENGINE_BASE, Register
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.models.backend import Block, Weights
from dendrogate.network import Network, Spikes, values

log = logging.getLogger(__name__)

_BLOCK_WORDS = 1 << 16


def design_on(mapped: MappedNetwork, identity: tuple[int, ...], seed: int) -> Design:
    """The design for a bitstream of this identity; `CheckFailed` if it cannot hold the network."""
    if identity[0] == UNROLLED:
        design = UnrolledDesign(mapped, seed)
        design.check_identity(identity)
        return design
    from dendrogate.hdl import core

    return core.design_on(mapped, identity)


class Connection:
    """A network running on a board; a `dendrogate.models.backend.Backend`. Use `connect`.

    In step, the board runs each tick as soon as its input arrives. With ``realtime`` it begins one
    every ``tick_ms`` by its own clock, counting from tick 0. A late tick, whether the engine or
    the host held it up, is counted in `missed_deadlines` and gives the same spikes.
    """

    def __init__(self, link: Link, *, record_v: bool, realtime: bool) -> None:
        self.link, self.record_v, self.realtime = link, record_v, realtime
        self.resources = ExitStack()
        """What `close` closes."""
        self.remote = Remote(link)
        self._broken = False

    def load(self, network: Network | MappedNetwork, seed: int = 0) -> None:
        """Put a network on the board, at tick 0. A core takes any that is within its profile."""
        mapped = network if isinstance(network, MappedNetwork) else map_network(network)
        self.design = design_on(mapped, self.remote.identity, seed)
        self.mapped, self._program = mapped, self.design.program(seed)
        self._broken = True
        self.link.restart()
        self.remote.pace(mapped.network.tick_ms if self.realtime else None)
        for address, words in self._program.writes:
            self.link.send(write_command(ENGINE_BASE + address, words))
        self.remote.read([Register.MAGIC])
        self._broken = False
        self.tick = self.missed_deadlines = self._saturations = 0
        lines = self._program.output_lines
        self._neuron_of = np.zeros(lines.max(initial=0) + 1, np.int32)
        self._neuron_of[lines] = np.arange(len(lines))

    @property
    def block_ticks(self) -> int:
        """Long in real time, since the host's work between two blocks delays the board."""
        words = 2 + self.mapped.network.neurons // (1 if self.record_v else 16)
        return max(1, (256 if self.realtime else 1) * _BLOCK_WORDS // words)

    @property
    def details(self) -> dict[str, object]:
        """What a run reports of the board and the link."""
        found = {"arch": self.design.arch, "clock_mhz": self.remote.clock_mhz}
        found |= {"baud": self.link.port.baudrate, "retries": self.link.retries}
        return found | ({"missed_deadlines": self.missed_deadlines} if self.realtime else {})

    def step(self, ticks: int, inputs: Spikes | None = None) -> Block:
        """Run ``ticks`` more ticks. The ticks of ``inputs`` count from the start of the run."""
        self._check_usable()
        network, program = self.mapped.network, self._program
        ticks = values.integer("ticks", ticks, least=0)
        given = (inputs or Spikes.none({})).between(self.tick, self.tick + ticks)
        given = given.regrouped(network.driven_inputs)
        sent = events.encode(given.tick - self.tick, program.input_lines[given.line], ticks)

        self._broken = True
        voltages = _Gather(program.voltages)
        if self.record_v:
            for part in np.split(sent, np.flatnonzero(sent >= events.LAST) + 1)[:-1]:
                self.link.send(events_command(part) + voltages.command)
        else:
            self.link.send(events_command(sent))
        saturations = _Gather(program.saturations)
        self.link.send(saturations.command + read_command([Register.MISSED]))

        v_mv = {}
        if self.record_v:
            parts, words = [np.zeros(0, np.uint32)], np.empty((ticks, voltages.count), np.uint32)
            for row in words:
                parts.append(self.remote.take_ticks(1))
                row[:] = self.remote.take_words(voltages.count)
            received, v_mv = np.concatenate(parts), self._to_mv(voltages.decode(words))
        else:
            received = self.remote.take_ticks(ticks)
        before = self._saturations
        self._saturations = int(saturations.decode(self.remote.take_words(saturations.count)).sum())
        self.missed_deadlines = int(self.remote.take_words(1)[0])
        self._broken = False

        tick, line = events.decode(received)
        neuron = self._neuron_of[line]
        order = np.lexsort((neuron, tick))
        spikes = Spikes(network.population_sizes, tick[order] + self.tick, neuron[order])
        self.tick += ticks
        return Block(spikes=spikes, v_mv=v_mv, saturations=self._saturations - before)

    def voltages(self) -> dict[str, NDArray[np.float64]]:
        """Each population's V in mV, at the end of the last tick."""
        return self._to_mv(self._read(self._program.voltages))

    def weights(self) -> Weights:
        """The weights as they are now."""
        connections, compartments = {}, {}
        for key, fields in self._program.weights.items():
            if isinstance(key, int):
                connections[key] = self._read(fields)
            else:
                compartments.setdefault(key[0], {})[key[1]] = self._read(fields)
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
        self._check_usable()
        self._broken = True
        words, mask = self.remote.read(ENGINE_BASE + addresses).tolist(), (1 << fields.bits) - 1
        for i, offset, code in zip(
            word, fields.offsets[picked].tolist(), codes.tolist(), strict=True
        ):
            words[i] = words[i] & ~(mask << offset) | (code & mask) << offset
        self.link.send(write_command(ENGINE_BASE + addresses, words))
        self.remote.read([Register.MAGIC])
        self._broken = False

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
        key = named.get(owner, owner)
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

    def _read(self, readout: Readout | Fields) -> NDArray[np.int64]:
        self._check_usable()
        gather, self._broken = _Gather(readout), True
        self.link.send(gather.command)
        words = self.remote.take_words(gather.count)
        self._broken = False
        return gather.decode(words)

    def _to_mv(self, codes: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
        return {
            name: group.to_mv(codes[..., group.first_neuron : group.first_neuron + group.size])
            for name, group in self.mapped.populations.items()
        }

    def _check_usable(self) -> None:
        if self._broken:
            raise LinkError("an exchange with the board was cut short; load the network again")


class _Gather:
    """Reads each word of a readout once, in order of address, which makes the longest bursts."""

    def __init__(self, readout: Readout | Fields) -> None:
        self._readout = readout
        addresses, self._place = np.unique(readout.addresses, return_inverse=True)
        self.command, self.count = read_command(ENGINE_BASE + addresses), len(addresses)

    def decode(self, words: Words) -> NDArray[np.int64]:
        return self._readout.decode(words[..., self._place])


def connect(
    network: Network | MappedNetwork,
    port: str | Path | None,
    *,
    seed: int = 0,
    record_v: bool = False,
    realtime: bool = False,
    patience_s: float = 5.0,
) -> Connection:
    """Load ``network`` onto the board at the serial ``port``, whose bitstream must hold it."""
    if not port:
        raise InputError(
            "give the board's serial port with --port, such as /dev/ttyUSB1; "
            "--port virtual simulates a board"
        )
    with ExitStack() as stack:
        link = Link(stack.enter_context(open_port(str(port))), patience_s=patience_s)
        connection = Connection(link, record_v=record_v, realtime=realtime)
        connection.load(network, seed)
        log.info(
            "Board on %s: %s at %g MHz, %s baud",
            *(port, connection.design.arch, connection.remote.clock_mhz, f"{link.port.baudrate:,}"),
        )
        connection.resources = stack.pop_all()
    return connection
