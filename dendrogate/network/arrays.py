"""Arrays that live in files beside a network, or come as matrices."""

import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located
from dendrogate.network import limits, values
from dendrogate.network.connection import Connection


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    return path


def read_array(path: Path) -> NDArray[Any]:
    """The array in a ``.npy`` file."""
    try:
        return np.asarray(np.lib.format.open_memmap(_existing(path), mode="r"))
    except InputError:
        raise
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"{path} is not a NumPy file of numbers ({error})") from None


def write_array(file: IO[bytes], array: NDArray[Any]) -> None:
    """As ``np.save``, which writes to a real file through C and can miss that the disk is full."""
    np.save(cast(IO[bytes], SimpleNamespace(write=file.write)), array)


def _read_sparse(path: Path) -> Any:
    import scipy.sparse

    _existing(path)
    try:
        return scipy.sparse.load_npz(path)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} was not written by scipy.sparse.save_npz ({error})") from None


def _dense(matrix: Any) -> Any:
    with suppress(ValueError):
        if (given := np.asarray(matrix)).dtype == bool:
            return given
    return values.array("matrix", matrix, dimensions=(2,))


def _entries(matrix: Any, sources: int, targets: int) -> tuple[Any, Any, Any]:
    """The source, target and value of each non-zero entry; no values for true and false."""
    sparse = hasattr(matrix, "tocsr")
    if not sparse:
        matrix = _dense(matrix)
    if matrix.shape != (sources, targets):
        raise InputError(
            f"the matrix has shape {matrix.shape}; give {sources} rows (sources) by {targets} "
            "columns (targets)"
        )
    if sparse:
        rows = matrix.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        listed = rows.tocoo()
        source, target, value = listed.row, listed.col, listed.data
    else:
        source, target = np.nonzero(matrix)
        value = matrix[source, target]
    return source, target, None if value.dtype == bool else value


def with_listed_pairs(connection: Connection, sources: int, targets: int) -> Connection:
    """The connection with its ``file`` or ``matrix`` turned into pairs and weights."""
    if connection.file is not None:
        path = Path(connection.file)
        if path.suffix.lower() in (".npy", ".npz"):
            matrix = read_array(path) if path.suffix.lower() == ".npy" else _read_sparse(path)
            with located(path):
                source, target, value = _entries(matrix, sources, targets)
        else:
            from dendrogate.tables import read_weights

            source, target, value = read_weights(_existing(path), sources, targets)
    elif connection.matrix is not None:
        source, target, value = _entries(connection.matrix, sources, targets)
    else:
        return connection
    pairs, weight = np.stack([source, target], axis=1), connection.weight_mv
    if value is not None and connection.compartment is not None:
        key = "a compartment's synapses have no weights, and the count of synapses"
        counts = values.array(key, value, whole=True, least=0, most=limits.THRESHOLD)
        if counts.sum() > limits.SYNAPSES:
            raise InputError(f"the counts add up to more than {limits.SYNAPSES:,} synapses")
        pairs = np.repeat(pairs, counts, axis=0)
    elif value is not None and weight is None:
        weight = value
    elif value is not None and np.any(value != 1):
        raise InputError("weight_mv is set, and the file or matrix has weights too; keep one")
    return replace(connection, file=None, matrix=None, pairs=pairs, weight_mv=weight)
