"""Driving an engine: events on two streams, and a bus for the program and the state."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.hdl.link import events
from dendrogate.hdl.link.interface import Program
from dendrogate.network import Network, Spikes
from dendrogate.sim.bench.build import Bench
from dendrogate.sim.bench.simulation import Results, Rows
from dendrogate.sim.signals import EVERYTHING, SATURATIONS, Key, Observed, Seen, Wanted, seen_in
from dendrogate.sim.stimulus import Block

Command = IntEnum("Command", "IDLE EVENT DRAIN WRITE READ RESET STALL", start=0)
Report = IntEnum("Report", "OUTPUT WATCH WORD CYCLES HUNG UNSTABLE UNKNOWN", start=0)

_STALLS = (0, 0, 0, 64, 128, 240)
"""The shares, out of 256, of clocks in which the output is refused."""
_STALL_TICKS = 24
_RESET_CLOCKS = 4
_PORTS = {
    "clk": "clk",
    "rst": "rst",
    "inputs__payload": "data",
    "bus__address": "address",
    "bus__write_data": "data",
    **{
        port: port.replace("__", "_")
        for port in (
            *("inputs__valid", "inputs__ready"),
            *("outputs__valid", "outputs__ready", "outputs__payload"),
            *("bus__start", "bus__write", "bus__done", "bus__read_data"),
        )
    },
}
_WAITING_FOR = {
    Command.EVENT: "take an input event",
    Command.DRAIN: "finish a tick",
    Command.WRITE: "answer a bus write",
    Command.READ: "answer a bus read",
}


def commands(command: Command, data: ArrayLike = 0, address: ArrayLike = 0) -> Rows:
    low, high = np.broadcast_arrays(
        np.atleast_1d(data), np.asarray(address, np.int64) | command << 29
    )
    return np.stack([low, high], axis=1).astype(np.uint32)


class Streamed:
    """A `Player`. ``watched`` is what the engine's ``watch`` port shows, in ``watch_rows`` a tick.

    What it does not show is read from the bus, for which the engine must stand still.
    """

    def __init__(
        self,
        network: Network,
        verilog: str,
        top: str,
        program: Program,
        wanted: Wanted = EVERYTHING,
        *,
        watch_rows: int = 0,
        watched: Sequence[Any] = (),
        watch_bits: int = 0,
        connections: Sequence[str] = (),
    ) -> None:
        self._network, self.program = network, program
        self._watched = [part for part in watched if part.signal in wanted.every_tick]
        self.watch_rows = watch_rows if self._watched else 0
        self._stop_always = "v" in wanted.every_tick and all(p.signal != "v" for p in self._watched)
        signals = {*wanted.at_end, *(["v"] if self._stop_always else [])}
        self._readouts: dict[Key, Any] = {SATURATIONS: program.saturations}
        if "v" in signals:
            self._readouts[Key("v", "")] = program.voltages
        for where, weights in program.weights.items() if "weight" in signals else ():
            group, owner = (
                (network.connections[where].population, where) if isinstance(where, int) else where
            )
            cell = network.cell_of(group)
            part = (
                network.connections[owner] if isinstance(owner, int) else cell.compartments[owner]
            )
            if part.plasticity is not None and len(weights.addresses):
                self._readouts[Key("weight", group, owner)] = weights
        self._addresses = np.unique(np.concatenate([r.addresses for r in self._readouts.values()]))
        self._neuron_of_line = np.full(int(program.output_lines.max()) + 2, -1, np.int32)
        self._neuron_of_line[program.output_lines] = np.arange(network.neurons)
        self._stops = np.empty(0, np.int64)

        lines = sum(network.sizes.values())
        work = lines + network.compartments + network.synapses
        self.clocks_per_tick = 24 + work // 8 + self._stop_always * 4 * len(self._addresses)
        ports = [f".{port}({wire})" for port, wire in _PORTS.items()] + [*connections]
        ports += [".watch_valid(watch_valid)", ".watch(watch)"] if self._watched else []
        unwatched = [] if self._watched else ["assign watch_valid = 0;", "assign watch = 0;"]
        watch_bits = watch_bits if self._watched else 1
        macros = {
            "DESIGN": "\n".join([*unwatched, f"{top} dut (", ",\n".join(ports), ");"]),
            "WATCH_BITS": watch_bits,
        }
        options = [f"+patience={min(8000 + 64 * work, 1 << 30)}"]
        self.bench = Bench(verilog, "streamed", 2, 1 + -(-watch_bits // 32), macros, options)

    def _loading(self, mid_run: bool) -> list[Rows]:
        """A reset, which in mid-run cuts a tick short, and the program."""
        begun = [commands(Command.EVENT, [0])] * mid_run
        reset = commands(Command.RESET, [0] * _RESET_CLOCKS)
        writes = [
            commands(Command.WRITE, words, first + np.arange(len(words)))
            for first, words in self.program.writes
        ]
        return [*begun, reset, commands(Command.STALL), *writes]

    def rows(self, block: Block, pressure: np.random.Generator | None) -> Rows:
        ticks, spikes = block.ticks, block.spikes
        words = events.encode(spikes.tick, self.program.input_lines[spikes.line], ticks)
        ends = np.flatnonzero(words >= events.LAST) + 1
        stops = np.arange(ticks) if self._stop_always else np.array([ticks - 1])
        places, extras = [], []
        if pressure is not None:
            some = pressure.integers(ticks, size=ticks // max(16, len(self._addresses) // 4))
            stops = np.union1d(stops, some)
            idle = np.repeat(places := pressure.integers(len(words), size=len(words) // 16), 3)
            idle = idle[pressure.random(len(idle)) < 0.5]
            empty, stalls = places[::3], np.arange(0, ticks - 1, _STALL_TICKS)
            places = [idle, empty, ends[stalls]]
            extras = [
                commands(Command.IDLE, pressure.integers(1 << 32, size=len(idle))),
                commands(Command.EVENT, words[empty] & 0x7FFF0000),
                commands(Command.STALL, pressure.choice(_STALLS, len(stalls))),
            ]
        self._stops = stops
        reading = [commands(Command.DRAIN), commands(Command.READ, 0, self._addresses)]
        reading = np.concatenate(reading)
        places = np.concatenate([np.repeat(ends[stops], len(reading)), *places])
        extras = np.concatenate([np.tile(reading, (len(stops), 1)), *extras])
        rows = np.insert(commands(Command.EVENT, words), places, extras, axis=0)
        return np.concatenate([*self._loading(block.start > 0), rows]) if block.reset else rows

    def read(self, block: Block, results: Results) -> Observed:
        kinds = results.values[:, 0]
        broken = kinds >= Report.HUNG
        if results.unknown is not None:
            broken |= (results.unknown[:, 1] != 0) & (kinds == Report.OUTPUT)
        violation = None
        if broken.any():
            first = int(broken.argmax())
            violation = _violation(*results.values[first, :2].tolist())
            results, kinds = results[:first], kinds[:first]
        words = results.values[:, 1][kinds == Report.OUTPUT]
        ticks = int(np.count_nonzero(words >= events.LAST))
        watch = results[kinds == Report.WATCH]
        if violation is None and ticks != block.ticks:
            violation = f"{ticks:,} ticks ended where {block.ticks:,} were begun"
        if violation is None and len(watch.values) != ticks * self.watch_rows:
            violation = f"watch gave {len(watch.values):,} rows in {ticks:,} ticks"
        if violation is not None:
            shown = len(watch.values) // self.watch_rows if self.watch_rows else ticks
            ticks = min(ticks, shown, block.ticks - 1)

        tick, line = events.decode(words)
        neuron = self._neuron_of_line.take(line, mode="clip")
        order = np.argsort(tick * self._network.neurons + neuron, kind="stable")
        tick, neuron = tick[order], neuron[order]
        twice = np.append(False, (np.diff(tick) == 0) & (np.diff(neuron) == 0))[: len(tick)]
        if (wrong := ((neuron < 0) | twice) & (tick < ticks)).any():
            first = int(wrong.argmax())
            how = "twice" if twice[first] else "which is no neuron"
            ticks, violation = int(tick[first]), f"the output named line {line[order][first]} {how}"
        spikes = Spikes(self._network.population_sizes, tick, neuron).between(0, ticks)
        seen = self._from_watch(watch, ticks) + self._from_bus(results[kinds == Report.WORD], ticks)
        cycles = int(results.values[:, 1][kinds == Report.CYCLES].sum(dtype=np.int64))
        return Observed(ticks, spikes, seen, cycles, violation)

    def _from_watch(self, watch: Results, ticks: int) -> list[Seen]:
        if not self._watched:
            return []
        by_tick = watch[: ticks * self.watch_rows].joined(self.watch_rows)
        return [
            seen_in(
                by_tick,
                Key(part.signal, part.group, part.compartment),
                32 * self.bench.result_words * np.asarray(part.row) + 32 + part.offset,
                part.bits,
                part.signed,
            )
            for part in self._watched
        ]

    def _from_bus(self, read: Results, ticks: int) -> list[Seen]:
        count = len(self._addresses)
        stops = self._stops[self._stops < ticks]
        stops = stops[: len(read.values) // count] if count else stops
        words = read.values[: len(stops) * count, 1].reshape(len(stops), count)
        blurred = (
            None if read.unknown is None else read.unknown[: words.size, 1].reshape(words.shape)
        )
        seen = []
        for key, readout in self._readouts.items():
            columns = np.searchsorted(self._addresses, readout.addresses)
            values, unknown = readout.decode(words[:, columns]), None
            if blurred is not None:
                unknown = values != readout.decode((words ^ blurred)[:, columns])
            seen += self._split(key, values, unknown, stops)
        return seen

    def _split(
        self, key: Key, values: NDArray[Any], unknown: NDArray[Any] | None, at: NDArray[np.int64]
    ) -> list[Seen]:
        """Saturations as one count, and V by population."""
        if key == SATURATIONS:
            blurred = None if unknown is None else unknown.sum(axis=1, keepdims=True)
            return [Seen(key, values.sum(axis=1, keepdims=True), blurred, at)]
        if key.signal != "v":
            return [Seen(key, values, unknown, at)]
        seen, first = [], 0
        for name, size in self._network.population_sizes.items():
            part, first = np.s_[:, first : first + size], first + size
            blurred = None if unknown is None else unknown[part]
            seen.append(Seen(Key("v", name), values[part], blurred, at))
        return seen


def _violation(kind: int, value: int) -> str:
    if kind == Report.HUNG:
        return f"the engine hung: it did not {_WAITING_FOR[Command(value)]}"
    if kind == Report.UNSTABLE:
        return f"the output event {value:#010x} changed or was withdrawn while it was refused"
    return "a handshake line is X" if kind == Report.UNKNOWN else "an output event has X bits"
