"""Named tuples of NumPy arrays, laid out so that compiled code reads them as C structs.

A field is an ``int``, ``bool`` or ``float``; an ``NDArray``, which becomes a bare pointer; or a
``list`` of other structs, whose length `count` gives. So one compiled kernel serves every network,
works in place on ordinary arrays, and has no reference counts or index checks in its loops.
"""

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]

T = TypeVar("T")


def layout(hint: Any) -> Any:
    """An annotation as ``int``, ``float``, the dtype of an array, or a list of one struct class."""
    if get_origin(hint) is list:
        return list(get_args(hint))
    if get_origin(hint) is not None:
        element = get_args(hint)[-1]
        return np.dtype((get_args(element) or [element])[0])
    return float if hint is float else int


@cache
def fields(kind: type) -> list[Any]:
    return [layout(hint) for hint in get_type_hints(kind).values()]


class Packed:
    """A struct in memory at `address`. It keeps alive every array that it points to."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self._arrays: list[NDArray[Any]] = []
        self._tables: dict[int, int] = {}
        self.address = self._table([value])

    def _table(self, rows: Sequence[tuple[Any, ...]]) -> int:
        words = [len(rows)]
        for row in rows:
            words += map(self._word, row, fields(type(row)))
        self._arrays.append(np.array(words, np.int64))
        return self._arrays[-1].ctypes.data + 8

    def _word(self, value: Any, field: Any) -> int:
        if field is int:
            return int(value)
        if field is float:
            return struct.unpack("q", struct.pack("d", value))[0]
        if isinstance(field, list):
            if id(value) not in self._tables:
                self._tables[id(value)] = self._table(value)
            return self._tables[id(value)]
        if value.dtype != field or not value.flags.c_contiguous:
            raise TypeError(f"a struct needs a contiguous array of {field}, not of {value.dtype}")
        self._arrays.append(value)
        return value.ctypes.data


# The primitives of kernels. `compiler` gives them their bodies.


def unpack(kind: type[T], address: int) -> T:
    """The struct that `Packed` put at ``address``."""
    raise NotImplementedError


def count(table: list[Any]) -> int:
    """The length of a list of structs, which is stored in front of it."""
    raise NotImplementedError


def after(array: NDArray[Any], skipped: int) -> NDArray[Any]:
    """``array[skipped:]``."""
    raise NotImplementedError


def lowest_bit(word: int) -> int:
    """The position of the lowest bit that is set in a 64-bit word; 64 if none is."""
    raise NotImplementedError


def ones(word: int) -> int:
    """The number of bits that are set in a 64-bit word."""
    raise NotImplementedError


def count_bits(words: Int64s, chosen: Int32s, size: int, counts: Bytes) -> None:
    """For each of the 64 bits, count the words among ``words[chosen[:size]]`` that have it set."""
    raise NotImplementedError


def prefetch(array: NDArray[Any], index: int) -> None:
    """Ask for ``array[index]`` to be brought into the cache."""
    raise NotImplementedError


def acquire(array: Int64s, index: int) -> int:
    """``array[index]``, with all that the thread that released it wrote before."""
    raise NotImplementedError


def release(array: Int64s, index: int, value: int) -> None:
    """``array[index] = value``, for another thread to `acquire`."""
    raise NotImplementedError


def give_way() -> None:
    """Let another thread have this core, if one is waiting for it."""
    raise NotImplementedError


def as_bits(flags: Bytes) -> int:
    """64 bytes as one word, with a bit set for each that is not 0."""
    raise NotImplementedError


def zeros(shape: int | tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line and are followed by a spare one, for `as_bits` to read."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 128, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def filled(values: Any, size: int, dtype: Any) -> NDArray[Any]:
    """A new array like those of `zeros`, from one value or ``size`` of them."""
    array = zeros(size, dtype)
    array[:] = values
    return array
