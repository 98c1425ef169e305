"""A connection's synapses from a list of pairs or from a matrix."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.tables.names import key
from dendrogate.tables.table import Table, read_table

Synapses = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64] | None]

_SOURCE = ("source", "source_index", "source_id", "src", "pre", "pre_id", "from")
_TARGET = ("target", "target_index", "target_id", "dst", "post", "post_id", "to")


def read_weights(path: str | Path, sources: int, targets: int) -> Synapses:
    """Each synapse's source index, target index and, if the file has them, weight in mV.

    The file has the columns ``source,target[,weight_mv]``, kept in their order, or is a matrix
    with a row for each source and a column for each target, whose zeros are no synapse.
    """
    table = read_table(path)
    if table.find(*_SOURCE) is not None and table.find(*_TARGET) is not None:
        return _pairs(table, sources, targets)
    matrix = _matrix(table, sources, targets)
    source, target = np.nonzero(matrix)
    return source, target, matrix[source, target]


def _pairs(table: Table, sources: int, targets: int) -> Synapses:
    ends = []
    for names, size in (_SOURCE, sources), (_TARGET, targets):
        column = table.column(*names)
        index = table.integers(column)
        if (outside := (index < 0) | (index >= size)).any():
            row = int(outside.argmax())
            raise table.error(
                row, column, f"index {index[row]} is out of range; use 0 to {size - 1}"
            )
        ends.append(index)
    for name in table.names:
        if key(name).startswith("delay"):
            raise InputError(
                f"{table.path}: the column {name!r} would have no effect; remove it, and set "
                "delay_ticks on the connection"
            )
    if (weights := table.find("weight_mv", "weights_mv", "w_mv")) is not None:
        return ends[0], ends[1], table.numbers(weights)
    for name in table.names:
        if key(name) == "w" or key(name).startswith(("weigh", "strength")):
            raise InputError(
                f"{table.path}: the column {name!r} is not known to be in mV; if it is, call it "
                "weight_mv"
            )
    table.note_unread(*_SOURCE, *_TARGET)
    return ends[0], ends[1], None


def _matrix(table: Table, sources: int, targets: int) -> NDArray[np.float64]:
    if table.find(*_SOURCE, *_TARGET, "weight_mv") is not None and table.width != targets + 1:
        table.column(*_SOURCE)
        table.column(*_TARGET)
    labelled = table.width == targets + 1 and (
        not table.holds_numbers(0) or (bool(table.names) and _counts(table.numbers(0)))
    )
    matrix = table.matrix(first_column=int(labelled))
    if len(matrix) == sources - 1 and table.names and all(map(str.isdecimal, table.names)):
        matrix = np.vstack([np.array(table.names, dtype=float), matrix])
    elif matrix.shape == (sources + 1, targets) and targets > 1 and _counts(matrix[0]):
        matrix = matrix[1:]
    if matrix.shape != (sources, targets):
        turned = matrix.shape == (targets, sources)
        raise InputError(
            f"{table.path}: the matrix is {matrix.shape[0]} x {matrix.shape[1]}, but the "
            f"connection has {sources} sources (rows) and {targets} targets (columns); "
            + ("transpose it" if turned else "or head a list of pairs with source,target,weight_mv")
        )
    return matrix


def _counts(values: NDArray[np.float64]) -> bool:
    return any(np.array_equal(values, np.arange(len(values)) + start) for start in (0, 1))
