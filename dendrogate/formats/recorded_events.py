"""Tables of what was recorded and when: the spikes of neurons, and readings on a dendrite."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dendrogate.errors import InputError, suggestion
from dendrogate.formats.spike_writer import as_text
from dendrogate.formats.spikes import table_ticks
from dendrogate.network import Spikes, limits
from dendrogate.tables import Table, read_table

_NEURON_COLUMNS = (
    "index",
    "neuron",
    "unit",
    "cluster",
    "cell",
    "neuron_id",
    "unit_id",
    "cluster_id",
)
_UNIT_TICK_MS = 1.0


@dataclass(frozen=True)
class RecordedSpikes:
    """Unlike a run's, these may have several events of one line in a tick."""

    spikes: Spikes
    tick_ms: float
    names: tuple[str, ...]


def line_names(sizes: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(f"{group}[{index}]" for group, size in sizes.items() for index in range(size))


def _own_tick_ms(table: Table) -> float:
    """A run's file shows its tick; other times are cut into milliseconds."""
    tick, time = table.find("tick", "ticks"), table.find("time_ms")
    if tick is None:
        return _UNIT_TICK_MS
    ticks = table.integers(tick)
    if time is None or not ticks.any():
        raise InputError(f"{table.path}: how long is a tick? Give --tick-ms or --network")
    return float(f"{table.numbers(time)[ticks.argmax()] / ticks.max():.12g}")


def _lines(table: Table, sizes: Mapping[str, int] | None) -> tuple[np.ndarray, dict[str, int]]:
    column = table.column(*_NEURON_COLUMNS)
    index = table.integers(column)
    if table.find("group") is not None:
        codes, groups = table.labels("group")
        spelled = {as_text(name): name for name in sizes or ()}
        groups = [spelled.get(group, group) for group in groups]
    elif sizes is not None and len(sizes) > 1:
        raise InputError(f"{table.path}: add a group column that names each spike's population")
    else:
        codes, groups = np.zeros(len(table), np.int32), list(sizes or ["neuron"])
    if sizes is None:
        largest = np.zeros(len(groups), np.int64)
        np.maximum.at(largest, codes, index.clip(0, limits.LINES - 1))
        sizes = dict(sorted(zip(groups, (largest + 1).tolist(), strict=True)))
    for code, group in enumerate(groups):
        if group not in sizes:
            problem = f"{group!r} is no population; {suggestion(group, sizes)}"
            raise table.error(int(np.argmax(codes == code)), "group", problem)
    size = np.array([sizes[group] for group in groups])[codes]
    if (outside := (index < 0) | (index >= size)).any():
        row = int(outside.argmax())
        raise table.error(row, column, f"{index[row]} is not from 0 to {size[row] - 1}")
    first = np.array([Spikes.none(sizes).first_line(group) for group in groups])
    return index + first[codes], dict(sizes)


def read_recorded_spikes(
    path: str | Path, *, sizes: Mapping[str, int] | None = None, tick_ms: float | None = None
) -> RecordedSpikes:
    """A run's folder or ``spikes.csv``, or any table of times and neurons.

    Without ``sizes``, units that are named, or numbered far apart, are put in order side by side.
    """
    table = read_table(Path(path) / "spikes.csv" if Path(path).is_dir() else path)
    if not len(table):
        raise InputError(f"{table.path}: there are no spikes in it; record for longer")
    tick_ms = tick_ms or _own_tick_ms(table)
    tick, column = table_ticks(table, tick_ms), table.find(*_NEURON_COLUMNS)
    names = None
    if sizes is None and table.find("group") is None:
        if column is None and table.width == 1:
            names, line = np.array(["0"]), np.zeros(len(table), np.int64)
        elif not table.holds_numbers(column := table.column(*_NEURON_COLUMNS)):
            codes, labels = table.labels(column)
            names, rank = np.unique(labels, return_inverse=True)
            line = rank[codes]
        else:
            names, line = np.unique(table.integers(column), return_inverse=True)
        sizes = {"neuron": len(names)}
    else:
        line, sizes = _lines(table, sizes)
    order = np.argsort(tick, kind="stable")
    spikes = Spikes(dict(sizes), tick[order], line[order].astype(np.int32))
    return RecordedSpikes(
        spikes, tick_ms, line_names(sizes) if names is None else tuple(map(str, names))
    )


@dataclass(frozen=True)
class Readings:
    """Voltages read on a dendrite, each at a compartment or else at a position."""

    table: Table
    step: np.ndarray
    v_mv: np.ndarray
    compartment: np.ndarray | None
    position_um: np.ndarray | None


def read_readings(path: str | Path, step_ms: float) -> Readings:
    """A table of ``time_ms,v_mv`` with ``compartment``, or with ``x_um,y_um,z_um``."""
    table = read_table(path)
    if not len(table):
        raise InputError(f"{table.path}: there are no readings in it; export it again")
    step, v_mv = table_ticks(table, step_ms), table.numbers("v_mv", gaps=True)
    if table.find("x_um") is None:
        return Readings(
            table, step, v_mv, table.integers(table.column("compartment", "x_um")), None
        )
    position_um = np.column_stack([table.numbers(f"{axis}_um") for axis in "xyz"])
    return Readings(table, step, v_mv, None, position_um)
