"""Reading and writing a design's pins, the same way under every simulator."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from cocotb.triggers import FallingEdge, ReadOnly, RisingEdge

from dendrogate.errors import InputError
from dendrogate.sim.bench.simulation import Results
from dendrogate.sim.designs import Subject

PlayerType = TypeVar("PlayerType")
PATIENCE_CLOCKS = 1 << 16
_HIGH = str.maketrans("XZUWLH-", "0000010")
_UNKNOWN = str.maketrans("01XZUWLH-", "001111001")


def player_of(design: Subject, kind: type[PlayerType]) -> PlayerType:
    player = design.player()
    if not isinstance(player, kind):
        prefix = "Core" if design.arch == "core" else "Tick"
        raise InputError(
            f"this is the {design.arch} architecture; use {prefix}Driver and {prefix}Monitor"
        )
    return player


async def sample(clock: Any, *pins: Any) -> list[str]:
    """Pass the next rising edge, and give the bits that the pins had before it.

    Simulators differ in what they show at the edge itself, so this looks half a clock earlier.
    """
    await settled(clock)
    bits = [str(pin.value) for pin in pins]
    await RisingEdge(clock)
    return bits


async def settled(clock: Any) -> None:
    await FallingEdge(clock)
    await ReadOnly()


def number(pin: Any) -> int:
    bits = str(pin.value)
    if bits.strip("01"):
        raise AssertionError(f"{pin._path} is {bits}")
    return int(bits, 2)


def results(rows: Sequence[str], words: int) -> Results:
    """From bits as text, highest first. A row that is too long goes on in the next."""

    def packed(table: dict[int, int]) -> Any:
        parts = [
            int(row.translate(table) or "0", 2).to_bytes(4 * words * count, "little")
            for row in rows
            for count in [max(1, -(-len(row) // (32 * words)))]
        ]
        return np.frombuffer(b"".join(parts), "<u4").reshape(-1, words)

    unknown = packed(_UNKNOWN)
    return Results(packed(_HIGH), unknown if unknown.any() else None)
