"""Named tuples of NumPy arrays, laid out so that compiled code reads them as C structs.

A field is an ``int``, ``bool`` or ``float``; an ``NDArray``, which becomes a bare pointer; or a
``list`` of other structs, whose length `count` gives. So one compiled kernel serves every network,
works in place on ordinary arrays, and has no reference counts or index checks in its loops.
"""

import hashlib
import struct
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep its code on disk.

    Numba notices a change only in the function's own file, so the name under which the code is
    kept carries a digest of every file that it draws on.
    """
    folders = sorted({Path(__file__).parent, Path(function.__code__.co_filename).parent})
    sources = b"".join(path.read_bytes() for f in folders for path in sorted(f.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


@cache
def _fields(kind: type) -> list[Any]:
    """Each field as ``int``, ``float``, the dtype of an array, or a list of one struct class."""

    def describe(hint: Any) -> Any:
        if get_origin(hint) is list:
            return list(get_args(hint))
        if get_origin(hint) is not None:
            element = get_args(hint)[-1]
            return np.dtype((get_args(element) or [element])[0])
        return float if hint is float else int

    return [describe(hint) for hint in get_type_hints(kind).values()]


def _numba_type(kind: type) -> Any:
    def convert(field: Any) -> Any:
        if isinstance(field, list):
            return types.CPointer(_numba_type(field[0]))
        if isinstance(field, np.dtype):
            return types.CPointer(numba.from_dtype(field))
        return types.float64 if field is float else types.int64

    return types.NamedTuple([convert(field) for field in _fields(kind)], kind)


class Packed:
    """A struct in memory at `address`. It keeps alive every array that it points to."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self._arrays: list[NDArray[Any]] = []
        self._tables: dict[int, int] = {}
        self.address = self._table([value])

    def _table(self, rows: Sequence[tuple[Any, ...]]) -> int:
        words = [len(rows)]
        for row in rows:
            words += map(self._word, row, _fields(type(row)))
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


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


@_primitive
def unpack(_: Any, kind: Any, address: Any) -> Any:
    """The struct of class ``kind`` that `Packed` put at ``address``."""
    result = _numba_type(kind.instance_class)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[1], context.get_value_type(result).as_pointer()))

    return result(kind, address), generate


@_primitive
def count(_: Any, table: Any) -> Any:
    """The length of a list of structs, which is stored in front of it."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], ir.IntType(64).as_pointer())
        return builder.load(builder.gep(words, [ir.IntType(64)(-1)]))

    return types.int64(table), generate


@_primitive
def after(_: Any, array: Any, skipped: Any) -> Any:
    """``array[skipped:]``."""
    return array(array, types.int64), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@_primitive
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set in a 64-bit word, which must have one."""
    return types.int64(word), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


@_primitive
def as_bits(_: Any, flags: Any) -> Any:
    """64 bytes as one word, with a bit set for each that is not 0."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        loaded = builder.load(builder.bitcast(args[0], vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, vector(None)), ir.IntType(64))

    return types.int64(flags), generate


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
