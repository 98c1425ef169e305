"""Spikes for a network's inputs, from tables, rasters and event arrays."""

import logging
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located, suggestion
from dendrogate.formats.spike_writer import as_text
from dendrogate.network import Network, Spikes
from dendrogate.network.arrays import read_array
from dendrogate.tables import Table, read_table
from dendrogate.text import counted

log = logging.getLogger(__name__)

MAX_TICK = 2**38
_MS_PER_UNIT = {"time_ms": 1.0, "time_s": 1000.0, "time_us": 0.001}
_INDEX = ("index", "neuron", "neuron_index", "neuron_id", "channel", "line", "unit")
_GROUP = ("group", "input", "population")

Fault = Callable[[int, str], InputError]
"""Makes the error for a problem with the n-th event."""


def read_spikes(path: str | Path, network: Network, *, merge: bool = False) -> Spikes:
    """Read the events on ``network``'s driven inputs.

    The file is a table of ``tick,group,index``, a raster of ticks by lines (a table without a
    header, or ``.npy``), or a ``.npy`` event array in Tonic's layout. Two events of one line in
    one tick are refused unless ``merge`` is set.
    """
    path = Path(path)
    if not network.driven_inputs:
        raise InputError(
            f"{path}: this network has no input that takes spikes; remove rate_hz from the "
            "input that the file is for, or leave the file out"
        )
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        with located(path):
            if array.dtype.names:
                return from_tonic(array, network, merge=merge)
            return Spikes.from_rasters({_only_input(network): array}).regrouped(
                network.driven_inputs
            )
    table = read_table(path)
    if not table.names and table.width == sum(network.driven_inputs.values()) > 3:
        raster = table.matrix()
        if np.isin(raster, (0, 1)).all():
            tick, line = np.nonzero(raster)
            return Spikes(network.driven_inputs, tick, line.astype(np.int32))
    tick, line = table_ticks(table, network.tick_ms), _lines(table, network)
    table.note_unread("tick", "ticks", *_MS_PER_UNIT, *_INDEX, *_GROUP)
    return _ordered(
        network,
        tick,
        line,
        merge,
        fault=lambda row, problem: table.error(row, None, problem),
        place=lambda row: f"row {table.line(row)}",
    )


def ticks_containing(times: NDArray[Any], tick: float) -> NDArray[Any]:
    """The tick in which each time falls, as floats. 0.3 / 0.1 is just under 3, and gives 3."""
    ticks = np.divide(times, tick, dtype=np.float64)
    slack = np.abs(ticks) * 4e-14 + 2e-7
    if _were_single_precision(times):
        slack += np.spacing(np.abs(times).astype(np.float32)) * (0.6 / tick)
    return np.floor(ticks + np.minimum(slack, 0.25))


def _were_single_precision(times: NDArray[Any]) -> bool:
    """Whether the times were kept as 32-bit floats, which write 0.0007 as 0.000699999975."""
    sample = times[:: 1 + len(times) // 1000]
    if not (np.abs(times) < 1e30).all() or not (sample % 1).any():
        return False
    return np.allclose(sample.astype(np.float32), sample, rtol=5e-9, atol=0)


def _in_range(tick: NDArray[Any], fault: Fault) -> NDArray[np.int64]:
    if (bad := ~((tick >= 0) & (tick < MAX_TICK))).any():
        row = int(bad.argmax())
        raise fault(
            row,
            f"this event falls in tick {tick[row]:.0f}; count time from the start of the run, "
            "from tick 0 to below 2^38",
        )
    return tick.astype(np.int64)


def table_ticks(table: Table, tick_ms: float) -> NDArray[np.int64]:
    """Each row's tick, from a column of ticks or of times."""
    found = {
        name: ticks_containing(table.numbers(name), tick_ms / unit)
        for name, unit in _MS_PER_UNIT.items()
        if table.find(name) is not None
    }
    if (column := table.find("tick", "ticks")) is not None:
        found = {"tick": table.integers(column), **found}
    if not found and table.find("time") is not None:
        raise InputError(f"{table.path}: the time column has no unit; call it time_ms or time_s")
    if not found:
        table.column("tick", *_MS_PER_UNIT)
    (name, tick), *others = found.items()
    for other, same in others:
        if (differs := tick != same).any():
            raise table.error(
                int(differs.argmax()),
                None,
                f"{name} and {other} disagree at a tick of {tick_ms:g} ms; keep one of the columns",
            )
    return _in_range(tick, lambda row, problem: table.error(row, None, problem))


def _only_input(network: Network) -> str:
    if len(network.driven_inputs) != 1:
        raise InputError(
            "the events do not say which input they are for; give them a group, one of "
            + ", ".join(map(repr, network.driven_inputs))
        )
    return next(iter(network.driven_inputs))


def _lines(table: Table, network: Network) -> NDArray[np.int64]:
    sizes = network.driven_inputs
    column, group = table.find(*_INDEX), table.find(*_GROUP)
    column = table.column("index") if column is None else column
    index = table.integers(column)
    if group is None:
        with located(table.path):
            codes, groups = np.zeros(len(table), np.int32), [_only_input(network)]
    else:
        spelled = {as_text(name): name for name in sizes}
        spelled |= {unicodedata.normalize("NFC", name): name for name in sizes}
        if len(sizes) == 1:
            spelled[""] = _only_input(network)
        codes, labels = table.labels(group)
        for code, label in enumerate(labels):
            if label not in spelled:
                kind = "a Poisson input, which takes no spikes" if label in network.inputs else ""
                problem = f"{label!r} is {kind or 'not an input'}; {suggestion(label, sizes)}"
                raise table.error(int(np.argmax(codes == code)), group, problem)
        groups = [spelled[label] for label in labels]
    size = np.array([sizes[name] for name in groups], np.int64)[codes]
    if (outside := (index < 0) | (index >= size)).any():
        row = int(outside.argmax())
        raise table.error(
            row,
            column,
            f"index {index[row]} is out of range: {groups[codes[row]]!r} has indices 0 to "
            f"{size[row] - 1}",
        )
    first = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    return index + np.array([first[name] for name in groups], np.int64)[codes]


def _ordered(
    network: Network,
    tick: NDArray[np.int64],
    line: NDArray[np.int64],
    merge: bool,
    *,
    fault: Fault,
    place: Callable[[int], str],
) -> Spikes:
    sizes = network.driven_inputs
    lines = sum(sizes.values())
    given = tick * lines + line
    events = np.sort(given)
    again = events[1:] == events[:-1]
    if again.any():
        if not merge:
            first, second = np.flatnonzero(given == events[again.argmax()])[:2].tolist()
            twice = Spikes(sizes, tick[[first]], line[[first]].astype(np.int32))
            raise fault(
                second,
                f"{list(sizes)[twice.group[0]]}[{twice.index[0]}] already has an event in tick "
                f"{tick[first]}, from {place(first)}; use a shorter tick, or give --merge to "
                "count them as one",
            )
        merged = counted(int(again.sum()), "event")
        log.warning("Merged %s into others on the same line in the same tick.", merged)
        events = events[np.append(True, ~again)]
    return Spikes(sizes, events // lines, (events % lines).astype(np.int32))


def from_tonic(
    events: Any,
    network: Network,
    *,
    sensor_size: tuple[int, int, int] | None = None,
    group: str | None = None,
    merge: bool = False,
) -> Spikes:
    """Spikes from a structured array with ``t`` in microseconds, ``x``, and maybe ``y`` and ``p``.

    ``sensor_size`` is Tonic's (width, height, polarities); by default it comes from the input's
    ``shape``. Lines count through polarity, then y, then x, as in Tonic's frames.
    """
    fields = getattr(getattr(events, "dtype", None), "names", None) or ()
    if not {"t", "x"} <= set(fields) or events.ndim != 1:
        raise InputError("an event array needs the fields t (us) and x, and may have y and p")
    group = _only_input(network) if group is None else group
    first = Spikes.none(network.driven_inputs).first_line(group)

    def fault(row: int, problem: str) -> InputError:
        return InputError(f"event {row}: {problem}")

    place = {name: events[name] if name in fields else np.zeros(len(events), int) for name in "xyp"}
    if sensor_size is None:
        sensor_size = _sensor_size(network, group, place)
    if np.prod(sensor_size) != network.sizes[group] or len(sensor_size) != 3:
        raise InputError(
            f"a sensor of {sensor_size} (width, height, polarities) does not have the "
            f"{network.sizes[group]} lines of {group!r}"
        )
    if sensor_size[2] == 1 and len(np.unique(place["p"])) == 1:
        place["p"] = np.zeros(len(events), int)  # Tonic's audio sets mark every event with 1
    elif place["p"].min(initial=0) == -1 and place["p"].all():
        place["p"] = np.maximum(place["p"], 0)
    for (name, value), size in zip(place.items(), sensor_size, strict=True):
        if (bad := (value < 0) | (value >= size) | (value != value.astype(np.int64))).any():
            row = int(bad.argmax())
            raise fault(row, f"{name} is {value[row]}; the sensor has 0 to {size - 1}")
    index = np.ravel_multi_index([place[n].astype(np.int64) for n in "pyx"], sensor_size[::-1])
    tick = _in_range(ticks_containing(events["t"], network.tick_ms * 1000), fault)
    return _ordered(
        network, tick, first + index, merge, fault=fault, place=lambda row: f"event {row}"
    )


def _sensor_size(network: Network, group: str, place: dict[str, Any]) -> tuple[int, int, int]:
    size, shape = network.sizes[group], network.inputs[group].shape
    if shape is not None and len(shape) == 3:
        return shape[2], shape[1], shape[0]
    polarities = len(np.unique(place["p"]))
    if not place["y"].any() and polarities <= 1:
        return size, 1, 1
    seen = int(place["x"].max()) + 1, int(place["y"].max()) + 1, polarities
    if np.prod(seen) != size:
        raise InputError(
            f"the events do not show how the sensor's pixels map onto the {size} lines of "
            f"{group!r}; give that input shape = [polarities, height, width]"
        )
    return seen
