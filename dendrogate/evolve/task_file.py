"""The task file: which of the user's files hold which label."""

import glob
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located
from dendrogate.evolve.encoder import Encoder
from dendrogate.evolve.signal_file import read_signal
from dendrogate.evolve.task import HELD_OUT_SHARE, Task, draw_held_out
from dendrogate.formats.spikes import read_spikes
from dendrogate.network import Cell, Input, Network, Population, Soma, values
from dendrogate.network.reader import build_from_table, read_toml

log = logging.getLogger(__name__)

_FILES_TO_HOLD_ONE_OUT = 3
_MOST_VALUES = 1 << 30
_RATE_TOLERANCE = 0.005
"""Rounded times give a rate that is a little off."""


@dataclass(frozen=True, kw_only=True, eq=False)
class SpikeTrains(values.Description):
    """``ticks`` is how long each file lasts."""

    lines: int
    ticks: int
    tick_ms: float

    def __post_init__(self) -> None:
        self._check("lines", values.integer, least=1)
        self._check("ticks", values.integer, least=1, most=_MOST_VALUES // self.lines)
        self._check("tick_ms", values.number, least=1e-6)

    def read(self, path: Path) -> NDArray[np.bool_]:
        carrier = Network(
            tick_ms=self.tick_ms,
            inputs={"input": Input(size=self.lines)},
            cells={"cell": Cell(soma=Soma(firing="none"))},
            populations={"output": Population(cell="cell", size=1)},
        )
        spikes = read_spikes(path, carrier)
        if len(spikes) and spikes.tick[-1] >= self.ticks:
            raise InputError(f"{path} has an event in tick {spikes.tick[-1]}; raise ticks past it")
        return spikes.raster("input", self.ticks)


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples(values.Description):
    """The files that match a pattern, all with one label or time."""

    files: str
    label: str | int | None = None
    time_ms: float | None = None
    held_out: bool | None = None

    def __post_init__(self) -> None:
        self._check("files", values.instance, str)
        self._check("time_ms", values.number)
        self._check("held_out", values.flag)
        if (self.label is None) == (self.time_ms is None):
            raise InputError("give either label or time_ms")
        if self.label is not None:
            self._store("label", values.name("label", str(self.label)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Document(values.Description):
    examples: Any
    format: int = 1
    encoder: Any = None
    spikes: Any = None
    channels: Any = None
    window_ms: float | None = None

    def __post_init__(self) -> None:
        self._check("format", values.integer, least=1, most=1)
        self._check("window_ms", values.number, above=0)
        self._check("channels", values.instance, list)
        self._check("encoder", values.instance, dict)
        if self.spikes is not None:
            self._unused(["channels", "encoder"], "with [spikes]")
        if not isinstance(self.examples, list) or not self.examples:
            raise InputError("start each set of files with [[examples]], in double brackets")


def load_task(path: str | Path) -> Task:
    """Read a task file and the files that it names."""
    path = Path(path)
    with located(path):
        document = build_from_table(Document, read_toml(path), "", path.parent)
        files = _files(document, path.parent)
        if document.spikes is None:
            source, records = _signals(document, list(files), path.parent)
            tick_ms = 1000 / source.rate_hz
        else:
            source = build_from_table(SpikeTrains, document.spikes, "spikes", path.parent)
            records, tick_ms = [source.read(file) for file in files], source.tick_ms
        entries = list(files.values())
        timed = entries[0].time_ms is not None
        if any((entry.time_ms is not None) != timed for entry in entries):
            raise InputError("some examples have a label and some a time_ms; use one kind")
        if timed:
            document._unused(["window_ms"], "where times are estimated")
        trials = _cut(dict(zip(files, records, strict=True)), document.window_ms, tick_ms)
        counts = [len(windows) for windows in trials]
        answers = np.array([e.time_ms if timed else e.label for e in entries]).repeat(counts)
        options: dict[str, Any] = {"times_ms" if timed else "labels": answers}
        options["held_out"] = _held_out(entries, counts)
        if isinstance(source, Encoder):
            return Task.from_signals(np.concatenate(trials), source, **options)
        return Task.from_rasters(np.concatenate(trials), tick_ms=tick_ms, **options)


def _files(document: Document, folder: Path) -> dict[Path, Examples]:
    files: dict[Path, Examples] = {}
    seen = set()
    for i, table in enumerate(document.examples):
        entry = build_from_table(Examples, table, f"examples[{i}]", folder)
        names = [entry.files]
        if not (folder / entry.files).is_file():
            names = sorted(glob.glob(entry.files, root_dir=folder, recursive=True))  # noqa: PTH207
        if not (found := [folder / name for name in names if (folder / name).is_file()]):
            raise InputError(f"examples[{i}]: no file matches {entry.files!r} in {folder}")
        for file in found:
            if file.resolve() in seen:
                raise InputError(f"examples[{i}]: {file} is listed twice; list each file once")
            seen.add(file.resolve())
            files[file] = entry
    return files


def _signals(document: Document, files: list[Path], folder: Path) -> tuple[Encoder, list[Any]]:
    """The encoder, and each file's samples. The first file's channels are found in the others."""
    first = read_signal(files[0], document.channels)
    named = len(set(first.names)) == first.samples.shape[1] > 1
    if not document.channels and named:
        log.info(f"Channels: {', '.join(first.names)}.")
    channels = document.channels or (first.names if named else None)
    signals = [first, *(read_signal(file, channels) for file in files[1:])]
    settings = {} if document.encoder is None else document.encoder
    if "rate_hz" not in settings:
        for file, signal in zip(files, signals, strict=True):
            if signal.rate_hz is None:
                raise InputError(
                    f"{file} does not state its sampling rate; give rate_hz in [encoder], or a "
                    "column time_s or time_ms"
                )
        settings = {**settings, "rate_hz": float(f"{first.rate_hz:.6g}")}
    encoder = build_from_table(Encoder, settings, "encoder", folder)
    for file, signal in zip(files, signals, strict=True):
        if signal.rate_hz and abs(signal.rate_hz / encoder.rate_hz - 1) > _RATE_TOLERANCE:
            raise InputError(
                f"{file} is sampled at {signal.rate_hz:.6g} Hz, and the task at "
                f"{encoder.rate_hz:g} Hz; bring them to one rate"
            )
    return encoder, [signal.samples for signal in signals]


def _cut(records: dict[Path, NDArray[Any]], window_ms: float | None, tick_ms: float) -> list[Any]:
    """Each file's trials, by ticks by channels."""
    first, like = next(iter(records.items()))
    ticks = len(like) if window_ms is None else max(1, int(values.ticks(window_ms, tick_ms)))
    for path, record in records.items():
        if record.shape[1] != like.shape[1]:
            raise InputError(f"{path} has {record.shape[1]} channels, and {first} {like.shape[1]}")
        if window_ms is None and len(record) != ticks:
            raise InputError(
                f"{path} has {len(record):,} samples, and {first} {ticks:,}; set window_ms, which "
                "cuts files into trials of one length"
            )
        if len(record) < max(ticks, 1):
            raise InputError(f"{path} lasts {len(record) * tick_ms:g} ms; lower window_ms to that")
    if spare := sum(len(record) % ticks for record in records.values()):
        log.info(f"Samples after the last whole window of their file, not used: {spare:,}.")
    return [r[: len(r) - len(r) % ticks].reshape(-1, ticks, r.shape[1]) for r in records.values()]


def _held_out(entries: list[Examples], counts: list[int]) -> NDArray[np.bool_]:
    """As the file says; else whole files; else, for a label with few, the end of each file."""
    if any(entry.held_out is not None for entry in entries):
        return np.repeat([bool(entry.held_out) for entry in entries], counts)
    labels = np.array([str(entry.label) for entry in entries])
    parts = []
    for label, count, drawn in zip(labels, counts, draw_held_out(labels), strict=True):
        if np.sum(labels == label) >= _FILES_TO_HOLD_ONE_OUT or count == 1:
            parts.append(np.full(count, drawn))
        else:
            parts.append(np.arange(count) >= count - round(HELD_OUT_SHARE * count))
    return np.concatenate(parts)
