"""The engine at the far end of a link: its bus and its streams of events."""

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.errors import InputError
from dendrogate.fpga.link import Link, LinkError
from dendrogate.hdl.link.commands import EVENTS, MAX_WORDS, READ, WRITE, Header
from dendrogate.hdl.link.events import LAST
from dendrogate.hdl.link.interface import IDENTITY_WORDS, Words
from dendrogate.hdl.link.shell import LEAST_PERIOD, MAGIC, PERIOD_BITS, Register


def write_command(address: ArrayLike, words: ArrayLike, operation: int = WRITE) -> bytes:
    """Commands that write ``words`` from ``address`` up, or each to an address of its own."""
    words = np.asarray(words, "<u4")
    starts, headers = _bursts(
        np.add(address, 0 if np.ndim(address) else np.arange(len(words))), operation
    )
    return np.insert(words, starts, headers).tobytes()


def events_command(events: Words) -> bytes:
    return write_command(0, events, EVENTS)


def read_command(addresses: ArrayLike) -> bytes:
    """Commands that read these addresses, in this order."""
    return _bursts(np.asarray(addresses, np.int64), READ)[1].tobytes()


def _bursts(addresses: np.ndarray, operation: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of rising addresses starts, within one block, and its header."""
    starts = np.flatnonzero((np.diff(addresses, prepend=-2) != 1) | (addresses % MAX_WORDS == 0))
    finals = np.roll(addresses, 1)[np.roll(starts, -1)] % MAX_WORDS
    headers = addresses[starts] % (1 << Header["final"].offset) | finals << Header["final"].offset
    return starts, (headers | operation << Header["operation"].offset).astype("<u4")


class Remote:
    """Addresses here are the shell's: add ``ENGINE_BASE`` to an engine's own.

    Send commands with ``link.send``, then collect what they return, in order, with `take_words`
    and `take_ticks`; `read` and `write` do both.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self._tick_s = 0.0
        identity = range(Register.IDENTITY, Register.IDENTITY + IDENTITY_WORDS)
        magic, clock_khz, *words = self.read(
            [Register.MAGIC, Register.CLOCK_KHZ, *identity]
        ).tolist()
        if magic != MAGIC:
            raise LinkError(
                f"the bitstream on {link.port.name} speaks protocol {magic:#x}, and this version "
                f"of dendrogate {MAGIC:#x}; build and flash it again"
            )
        self.clock_mhz: float = clock_khz / 1000
        self.identity: tuple[int, ...] = tuple(words)

    def read(self, addresses: ArrayLike) -> Words:
        self.link.send(read_command(addresses))
        return self.take_words(np.size(addresses))

    def write(self, address: ArrayLike, words: ArrayLike) -> None:
        """Write, and return once the board has done so."""
        self.link.send(write_command(address, words))
        self.read([Register.MAGIC])

    def pace(self, tick_ms: float | None) -> None:
        """Have the board begin a tick every ``tick_ms``, or with None as soon as it can."""
        clocks_per_ms, longest = self.clock_mhz * 1000, (1 << PERIOD_BITS) - 1
        if tick_ms is not None and not LEAST_PERIOD <= tick_ms * clocks_per_ms <= longest:
            raise InputError(
                f"at {self.clock_mhz:g} MHz the board can pace ticks of "
                f"{LEAST_PERIOD / clocks_per_ms:.2g} to {longest // clocks_per_ms:.0f} ms, "
                f"not {tick_ms:g} ms; run it in step"
            )
        self._tick_s = (tick_ms or 0) / 1000
        self.link.send(write_command(Register.PERIOD, [round((tick_ms or 0) * clocks_per_ms)]))

    def take_words(self, count: int) -> Words:
        self.link.wait(4 * count, extra_s=self._tick_s)
        words = np.frombuffer(self.link.incoming[: 4 * count], "<u4")
        del self.link.incoming[: 4 * count]
        return words

    def take_ticks(self, count: int) -> Words:
        """The output events of the next ``count`` ticks."""
        parts = [np.zeros(0, np.uint32)]
        while count:
            self.link.wait(4, extra_s=self._tick_s)
            words = np.frombuffer(self.link.incoming[: len(self.link.incoming) & ~3], "<u4")
            ends = np.flatnonzero(words >= LAST)[:count]
            count -= len(ends)
            parts.append(self.take_words(len(words) if count else ends[-1] + 1))
        return np.concatenate(parts)
