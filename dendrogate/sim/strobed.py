"""Driving the unrolled architecture: a ``tick`` strobe in, and a port out for every signal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.hdl.unrolled import TOP, Probe
from dendrogate.network import Network, Spikes
from dendrogate.sim.bench.build import Bench
from dendrogate.sim.bench.simulation import Results, Rows
from dendrogate.sim.signals import EVERYTHING, Key, Observed, Seen, Wanted, seen_in
from dendrogate.sim.stimulus import Block, from_raster

_RESET, _TICK, _FIRST_INPUT = 1, 2, 2
_PAUSE_EVERY_TICKS = 64


@dataclass(frozen=True)
class Ports:
    """What a bench needs to know of an `Unrolled` design."""

    inputs: Mapping[str, str]
    probes: Sequence[Probe]
    clocks_per_tick: int


def key_of(probe: Probe) -> Key:
    owner = probe.compartment if probe.connection is None else probe.connection
    return Key(probe.signal, probe.group, owner)


def _words(bits: int) -> int:
    return max(1, -(-bits // 32))


def _bits(probes: Sequence[Probe]) -> int:
    return sum(probe.count * probe.bits for probe in probes)


def _concatenation(names: Sequence[str], used: int, words: int) -> str:
    padding = [f"{{{32 * words - used}{{1'b0}}}}"] if 32 * words > used else []
    return "{" + ",\n".join([*padding, *reversed(names)]) + "}"


class Strobed:
    """A `Player`. ``connections`` are more of the top module's ports, in Verilog.

    A result holds ``done`` and the probes of `every_tick`; those of `closing` end a block.
    """

    def __init__(
        self,
        network: Network,
        verilog: str,
        ports: Ports,
        wanted: Wanted = EVERYTHING,
        connections: Sequence[str] = (),
    ) -> None:
        self._network, self.ports, self.clocks_per_tick = network, ports, ports.clocks_per_tick
        spikes = {probe.group: probe for probe in ports.probes if probe.signal == "spike"}
        self._spikes = [spikes[name] for name in network.populations]
        others = [probe for probe in ports.probes if probe.signal != "spike"]
        self._each = [probe for probe in others if probe.signal in wanted.every_tick]
        self.closing = [p for p in others if p.signal in wanted.at_end and p not in self._each]
        self.every_tick = [*self._spikes, *self._each]
        words = _words(1 + _bits(self.every_tick))
        self._closing_rows = -(-_words(_bits(self.closing)) // words)

        wired = [f".{name}({name})" for name in ("clk", "rst", "tick", "done")]
        driven = Spikes.none(network.driven_inputs)
        for name, size in driven.sizes.items():
            wired.append(
                f".{ports.inputs[name]}(row[{_FIRST_INPUT + driven.first_line(name)}+:{size}])"
            )
        shown = [*self.every_tick, *self.closing]
        wired += [f".{probe.port}(probe_{probe.port})" for probe in shown] + [*connections]
        wires = [f"wire [{probe.count * probe.bits - 1}:0] probe_{probe.port};" for probe in shown]
        macros = {
            "DESIGN": "\n".join([*wires, f"{TOP} dut (", ",\n".join(wired), ");"]),
            "RESULT": _concatenation(
                ["done", *(f"probe_{p.port}" for p in self.every_tick)],
                1 + _bits(self.every_tick),
                words,
            ),
            "CLOSING": _concatenation(
                [f"probe_{p.port}" for p in self.closing],
                _bits(self.closing),
                self._closing_rows * words,
            ),
            "CLOSING_ROWS": self._closing_rows,
        }
        row_words = _words(_FIRST_INPUT + sum(driven.sizes.values()))
        self.bench = Bench(verilog, "strobed", row_words, words, macros)
        self._clocks = 0

    def rows(self, block: Block, pressure: np.random.Generator | None) -> Rows:
        words, spikes, period = self.bench.row_words, block.spikes, self.clocks_per_tick
        strobed = np.zeros((block.ticks, words), np.uint32)
        strobed[:, 0] = _TICK
        bit = spikes.line.astype(np.uint32) + _FIRST_INPUT
        word = spikes.tick if words == 1 else spikes.tick * words + (bit >> 5)
        np.add.at(strobed.ravel(), word, np.uint32(1) << (bit & 31))

        first, self._clocks = 2 * block.reset, block.ticks * period
        if pressure is None:
            rows = np.zeros((first + self._clocks + 1, words), np.uint32)
            rows[first:-1:period] = strobed
        else:
            lengths = np.full(block.ticks, period)
            paused = pressure.integers(block.ticks, size=block.ticks // _PAUSE_EVERY_TICKS + 2)
            lengths[paused] += pressure.integers(1, 4, len(paused))
            lengths[-1] = period
            ends = np.cumsum(lengths)
            self._clocks = int(ends[-1])
            rows = pressure.integers(
                1 << 32, size=(first + self._clocks + 1, words), dtype=np.uint32
            )
            rows[:, 0] &= ~np.uint32(_RESET | _TICK)
            rows[first + ends - lengths] = strobed
        if block.reset:
            # A reset in mid-run cuts a tick short.
            rows[0, 0] |= _TICK if block.start else _RESET
            rows[1, 0] |= _RESET | _TICK
        return rows

    def read(self, block: Block, results: Results) -> Observed:
        body = results[: -self._closing_rows]
        ticks, violation = min(len(body.values), block.ticks), None
        if body.unknown is not None and (blurred := body.unknown[:, 0] & 1).any():
            ticks, violation = min(ticks, int(blurred.argmax())), "done is X"
        elif len(body.values) != block.ticks:
            violation = f"done was high {len(body.values):,} times for {block.ticks:,} ticks"
            ticks = min(ticks, block.ticks - 1)
        body = body[:ticks]
        neurons = self._network.neurons
        seen = self._unpack(body, self._each, 1 + neurons)
        if body.unknown is not None:
            seen += self._unpack(body, self._spikes, 1)
        if violation is None:
            closing = results[-self._closing_rows :].joined(self._closing_rows)
            seen += self._unpack(closing, self.closing, 0, np.array([ticks - 1]))
        return Observed(ticks, self._spikes_of(body.values), seen, self._clocks, violation)

    def _spikes_of(self, rows: Rows) -> Spikes:
        neurons = self._network.neurons
        words = rows[:, : _words(1 + neurons)] & self._spike_mask(neurons)
        firing = np.flatnonzero(words if words.shape[1] == 1 else words.any(axis=1))
        bits = np.unpackbits(words[firing].view(np.uint8), 1, 1 + neurons, "little")
        spikes = from_raster(self._network.population_sizes, bits[:, 1:].view(bool))
        return Spikes(spikes.sizes, firing[spikes.tick], spikes.line)

    @staticmethod
    def _spike_mask(neurons: int) -> NDArray[np.uint32]:
        mask = ((1 << neurons) - 1) << 1
        return np.frombuffer(mask.to_bytes(4 * _words(1 + neurons), "little"), "<u4")

    @staticmethod
    def _unpack(
        results: Results, probes: Sequence[Probe], first: int, at: NDArray[np.int64] | None = None
    ) -> list[Seen]:
        seen = []
        for probe in probes:
            offsets = first + probe.bits * np.arange(probe.count)
            seen.append(seen_in(results, key_of(probe), offsets, probe.bits, probe.signed, at))
            first += probe.count * probe.bits
        return seen
