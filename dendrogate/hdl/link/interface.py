"""The one interface that both architectures sit behind.

An *engine* is a component with the ports of `engine_ports`. It takes each tick's input lines as
a stream of events, gives each tick's output lines as another, and has a bus for all else.
The UART link, the AXI wrapper, the driver and the test benches know nothing more of it.

Events
    A tick is one or more `Event` words, of which only the final one has ``last`` set; a silent
    tick is one word with an empty mask. Empty masks are allowed anywhere. Within a tick a ``word``
    has a non-empty mask at most once, input words rise, and only lines that exist are named. An
    input line is given for each event; the engine holds it for its ``pulse_ms``. An engine may take
    the next ticks' input early, but finishes a tick without it. Either stream may stall at will.
Bus
    Used only while every tick that was begun has given its last output event. The engine may take
    any number of clocks to answer, but answers every address.
Reset
    The ``sync`` domain's reset abandons any tick. A reset and then a `Program`'s writes give the
    state before tick 0, whatever ran before.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

LINES_PER_WORD = 16
MAX_LINES = LINES_PER_WORD << 15
ADDRESS_BITS = 23
IDENTITY_WORDS = 16
UNROLLED, CORE = 1, 2
"""The first word of an identity."""

Words = NDArray[np.uint32]

Event = data.StructLayout({"mask": LINES_PER_WORD, "word": 15, "last": 1})
"""32 bits. Bit ``i`` of ``mask`` is line ``16 * word + i``; ``last`` ends the tick."""


class Bus(wiring.Signature):
    """One 32-bit access at a time, seen from the side that asks.

    ``start`` is high for one clock. ``write``, ``address`` and ``write_data`` hold from then until
    ``done``, which is high for one clock, at least one later, with ``read_data`` valid.
    """

    def __init__(self, address_bits: int = ADDRESS_BITS) -> None:
        super().__init__(
            {
                "start": Out(1),
                "write": Out(1),
                "address": Out(address_bits),
                "write_data": Out(32),
                "done": In(1),
                "read_data": In(32),
            }
        )


class BusPort(Protocol):
    """The signals of a `Bus`, for type checkers."""

    start: Signal
    write: Signal
    address: Signal
    write_data: Signal
    done: Signal
    read_data: Signal


def engine_ports(address_bits: int = ADDRESS_BITS) -> dict[str, wiring.Member]:
    return {
        "inputs": In(stream.Signature(Event)),
        "outputs": Out(stream.Signature(Event)),
        "bus": In(Bus(address_bits)),
    }


class Engine(wiring.Component):
    """Base of the components that have `engine_ports`."""

    inputs: Any
    outputs: Any
    bus: BusPort

    def __init__(self) -> None:
        super().__init__(engine_ports())

    def elaborate(self, platform: Any) -> Module:
        raise NotImplementedError


@dataclass(frozen=True)
class Readout:
    """Values that are read from the bus between ticks."""

    addresses: NDArray[np.int64]
    decode: Callable[[Words], NDArray[np.int64]]
    """From the words at `addresses` (the last axis) to values in the integer model's steps."""


@dataclass(frozen=True)
class Fields:
    """Signed values that can also be written: value ``i`` is ``bits`` wide, and starts at bit
    ``offsets[i]`` of the word at ``addresses[i]``. Values may share a word."""

    addresses: NDArray[np.int64]
    offsets: NDArray[np.int64]
    bits: int

    def decode(self, words: Words) -> NDArray[np.int64]:
        return words.astype(np.int64) << 64 - self.bits - self.offsets >> 64 - self.bits


WeightKey = int | tuple[str, str]
"""A connection's number, or a population and a compartment."""


@dataclass(frozen=True)
class Program:
    """What a host needs to run one network, with one seed, on one engine."""

    writes: Sequence[tuple[int, Words]]
    """In order, after a reset: a first address, and the words from there up."""
    input_lines: NDArray[np.int64]
    """The engine's line for each line of the network's driven inputs."""
    output_lines: NDArray[np.int64]
    """The engine's line for each neuron."""
    voltages: Fields
    """One for each neuron."""
    weights: Mapping[WeightKey, Fields]
    """All that learn, and any others that are in memory; in the order of pairs, or of neurons."""
    saturations: Readout
    """Counts, to be summed."""


class Design(Protocol):
    """A network, and the hardware chosen for it."""

    @property
    def arch(self) -> Literal["unrolled", "core"]: ...

    @property
    def identity(self) -> tuple[int, ...]:
        """Up to `IDENTITY_WORDS` words that the link reports for the engine: `UNROLLED` and a
        digest of the network, or `CORE` and the profile. Equal identities mean equal engines."""
        ...

    def engine(self) -> Engine: ...

    def program(self, seed: int) -> Program: ...
