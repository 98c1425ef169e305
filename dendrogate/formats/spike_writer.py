"""Spike files out, block by block, with no Python step for each row."""

from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dendrogate.network import Spikes

HEADER = b"tick,group,index,time_ms\n"
_BLOCK_ROWS = 1 << 15


def as_text(name: str) -> str:
    """``name``, marked with an apostrophe where a spreadsheet would run it as a formula."""
    return "'" + name if name.startswith(("=", "+", "-", "@")) else name


def _cell(name: str) -> str:
    text = as_text(name)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',";#') else text


def _digits(values: NDArray[np.int64], end: bytes, decimals: int = 0) -> NDArray[np.bytes_]:
    """``values`` / 10^``decimals`` as text and then ``end``, padded in front with zero bytes."""
    places = max(len(str(values.max())), decimals + 1)
    text = np.empty((len(values), places + bool(decimals) + 1), np.uint8)
    text[:, -1] = ord(end)
    text[:, -2 - decimals] = ord(".")
    for place in range(places):
        rest = values // 10
        digit = values - 10 * rest + ord("0")
        column = -2 - place - (0 < decimals <= place)
        text[:, column] = digit if place <= decimals else digit * (values > 0)
        values = rest
    return text.view(f"S{text.shape[1]}")[:, 0]


class SpikeWriter:
    """Writes ``tick,group,index,time_ms``. Use it in a ``with`` block; ``rows`` counts the rows."""

    def __init__(self, path: str | Path, sizes: Mapping[str, int], tick_ms: float) -> None:
        self.rows = 0
        self._tick_ms = tick_ms
        self._sizes = dict(sizes)
        self._groups = np.array([f"{_cell(name)},".encode() for name in sizes])
        self._group_of_line = np.repeat(np.arange(len(sizes), dtype=np.int32), list(sizes.values()))
        self._indices = _digits(np.concatenate([np.arange(n) for n in sizes.values()]), b",")
        self._file = Path(path).open("wb")  # noqa: SIM115
        self._file.write(HEADER)

    def write(self, spikes: Spikes) -> None:
        """Append events, whose ticks count from the start of the run."""
        spikes = spikes.regrouped(self._sizes)
        for start in range(0, len(spikes), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            self._file.write(self._text(spikes.tick[block], spikes.line[block]))
        self.rows += len(spikes)

    def _text(self, tick: NDArray[np.int64], line: NDArray[np.int32]) -> bytes:
        starts = np.flatnonzero(np.diff(tick, prepend=-1))
        distinct, repeats = tick[starts].astype(np.int64), np.diff(starts, append=len(tick))
        columns = [
            _digits(distinct, b",").repeat(repeats),
            self._groups.take(self._group_of_line.take(line)),
            self._indices.take(line),
            self._times(distinct).repeat(repeats),
        ]
        return np.rec.fromarrays(columns).tobytes().translate(None, b"\0")

    def _times(self, tick: NDArray[np.int64]) -> NDArray[np.bytes_]:
        """Exact decimal products, so that tick 3 of 0.1 ms is 0.3."""
        step = Decimal(repr(float(self._tick_ms))).normalize()
        decimals = max(0, -int(step.as_tuple().exponent))
        whole_step = int(step.scaleb(decimals))
        if decimals <= 9 and whole_step * int(tick.max() + 1) < 2**63:
            return _digits(tick * whole_step, b"\n", decimals)
        return np.strings.add((tick * self._tick_ms).astype("S24"), b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._file.close()


def write_spikes(path: str | Path, spikes: Spikes, tick_ms: float) -> Path:
    """Write a whole spike file at once."""
    with SpikeWriter(path, spikes.sizes or {"none": 1}, tick_ms) as writer:
        writer.write(spikes)
    return Path(path)
