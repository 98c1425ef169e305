"""Numba's side of `native`, run as a program: FOLDER MODULE:FUNCTION ...

It has a process to itself so that Numba can be told not to optimise. Optimising the whole program
once, here, is much quicker than doing so for each kernel and again in each of its callers.
"""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from dendrogate.models.machine import native, structs

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INNER: Any = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_WORD: Any = ir.IntType(64)
_BYTES: Any = ir.VectorType(ir.IntType(8), 64)


def machine_code(function: Callable[..., Any]) -> bytes:
    """An object file in which ``function``, with C's conventions, is named `native.SYMBOL`."""
    *arguments, result = (_type(structs.layout(h)) for h in get_type_hints(function).values())
    compiled: Any = numba.cfunc(result(*arguments), **_OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = native.SYMBOL
    for value in (*module.functions, *module.global_variables):
        if value.name != native.SYMBOL and not value.is_declaration:
            value.linkage = "internal"
    tuning, target = llvm.create_pipeline_tuning_options(speed_level=3), native.target()
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    needed = [f.name for f in module.functions if f.is_declaration]
    if runtime := [name for name in needed if name.startswith(("numba", "NRT", "Py"))]:
        raise TypeError(f"{function.__name__} may raise or allocate: it calls {runtime}")
    return target.emit_object(module)


def _type(field: Any) -> Any:
    if isinstance(field, list):
        return types.CPointer(_struct_type(field[0]))
    if isinstance(field, np.dtype):
        return types.CPointer(numba.from_dtype(field))
    return types.float64 if field is float else types.int64


def _struct_type(kind: type) -> Any:
    return types.NamedTuple([_type(field) for field in structs.fields(kind)], kind)


def _lowers(primitive: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Give a primitive its body: a function from types to a signature and a code generator."""

    def register(definition: Callable[..., Any]) -> None:
        body: Any = intrinsic(definition)
        by_arguments = {
            0: lambda: lambda: body(),
            1: lambda a: lambda a: body(a),
            2: lambda a, b: lambda a, b: body(a, b),
            3: lambda a, b, c: lambda a, b, c: body(a, b, c),
            4: lambda a, b, c, d: lambda a, b, c, d: body(a, b, c, d),
        }
        overload(primitive, jit_options=_INNER)(by_arguments[primitive.__code__.co_argcount])

    return register


@_lowers(structs.unpack)
def _unpack(_: Any, kind: Any, address: Any) -> Any:
    result = _struct_type(kind.instance_class)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[1], context.get_value_type(result).as_pointer()))

    return result(kind, address), generate


@_lowers(structs.count)
def _count(_: Any, table: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load(builder.gep(builder.bitcast(args[0], _WORD.as_pointer()), [_WORD(-1)]))

    return types.int64(table), generate


@_lowers(structs.after)
def _after(_: Any, array: Any, skipped: Any) -> Any:
    return array(array, types.int64), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@_lowers(structs.lowest_bit)
def _lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@_lowers(structs.ones)
def _ones(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


@_lowers(structs.count_bits)
def _count_bits(_: Any, words: Any, chosen: Any, size: Any, counts: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total = cgutils.alloca_once_value(builder, _BYTES(None))
        with cgutils.for_range(builder, args[2]) as loop:
            number = builder.load(builder.gep(args[1], [loop.index]))
            word = builder.load(builder.gep(args[0], [number]))
            bits = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
            builder.store(builder.add(builder.load(total), builder.zext(bits, _BYTES)), total)
        builder.store(builder.load(total), builder.bitcast(args[3], _BYTES.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(words, chosen, types.int64, counts), generate


@_lowers(structs.prefetch)
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        number, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.bitcast(builder.gep(args[0], [args[1]]), pointer)
        builder.call(function, [place, number(0), number(3), number(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@_lowers(structs.acquire)
def _acquire(_: Any, array: Any, index: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load_atomic(builder.gep(args[0], [args[1]]), "acquire", 8)

    return types.int64(array, types.int64), generate


@_lowers(structs.release)
def _release(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store_atomic(args[2], builder.gep(args[0], [args[1]]), "release", 8)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), generate


@_lowers(structs.give_way)
def _give_way(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])
        return context.get_dummy_value()

    return types.none(), generate


@_lowers(structs.as_bits)
def _as_bits(_: Any, flags: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        loaded = builder.load(builder.bitcast(args[0], _BYTES.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, _BYTES(None)), _WORD)

    return types.int64(flags), generate


def main(folder: str, *names: str) -> None:
    entries = [pkgutil.resolve_name(name).__wrapped__ for name in names]
    for kernel in native.KERNELS:
        register_jitable(**_INNER)(kernel)
    for function in entries:
        Path(folder, native.ENTRIES[function].name).write_bytes(machine_code(function))


if __name__ == "__main__":
    main(*sys.argv[1:])
