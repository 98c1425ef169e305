"""Kernels: Python functions that Numba compiles once, and whose machine code is kept on disk.

Importing Numba and waking its compiler takes longer than most runs, so later processes load the
machine code with llvmlite alone. Kernels therefore use nothing of Numba's runtime: they allocate
nothing and raise nothing, and see arrays as the bare pointers of `structs`.
"""

import ctypes
import hashlib
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from dendrogate.errors import ToolError

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])
SYMBOL = "dendrogate_entry"

KERNELS: list[Callable[..., Any]] = []
ENTRIES: dict[Callable[..., Any], Path] = {}
"""Where each entry's machine code is kept."""
_loaded: dict[Callable[..., Any], tuple[Callable[..., int], object]] = {}
_loading = threading.Lock()


def kernel(function: F) -> F:
    """Mark a function that only compiled code calls."""
    KERNELS.append(function)
    return function


def entry(function: F) -> F:
    """Compile a function of integers and contiguous arrays, which gives an integer.

    Python calls it, and other threads run meanwhile.
    """

    @wraps(function)
    def call(*args: Any) -> int:
        if function not in _loaded:
            with _loading:
                _loaded[function] = _loaded.get(function) or _load(function)
        words = [arg.ctypes.data if isinstance(arg, np.ndarray) else arg for arg in args]
        return _loaded[function][0](*words)

    ENTRIES[function] = _place(function)
    return cast(F, call)


def _host() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = _host()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu, features, opt=3, jit=True
    )


def _load(function: Callable[..., Any]) -> tuple[Callable[..., int], object]:
    """The function's machine code as a callable, and the engine that holds it in memory."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    code = _stored(function) or _compile_missing().get(function) or _stored(function)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + function.__code__.co_argcount))
    return prototype(engine.get_function_address(SYMBOL)), engine


def _place(function: Callable[..., Any]) -> Path:
    """Code is kept under a digest of the processor and of every source file that it draws on."""
    home = Path(function.__code__.co_filename).parent
    digest = hashlib.sha256(repr((llvmlite.__version__, _host())).encode())
    for path in sorted({*home.glob("*.py"), *Path(__file__).parent.glob("*.py")}):
        digest.update(path.read_bytes())
    path = home / "__pycache__" / f"{function.__name__}-{digest.hexdigest()[:20]}.o"
    if path.exists() or os.access(path.parent if path.parent.exists() else home, os.W_OK):
        return path
    from dendrogate.tools.cache import cache_root

    return cache_root() / "kernels" / path.name


def _stored(function: Callable[..., Any]) -> bytes | None:
    """The machine code, if it is there and whole: it follows its own digest."""
    with suppress(OSError):
        stored = ENTRIES[function].read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def _compile_missing() -> dict[Callable[..., Any], bytes]:
    from dendrogate.tools.process import run

    log.info("Compiling the model for this machine; this happens once.")
    missing = [function for function in ENTRIES if _stored(function) is None]
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{function.__module__}:{function.__name__}" for function in missing]
        run(
            [sys.executable, "-P", "-m", f"{__package__}.compiler", folder, *names],
            name="compiling the model",
            env={
                "NUMBA_OPT": "0",
                "NUMBA_DISABLE_JIT": "0",
                "PYTHONPATH": os.pathsep.join(sys.path),
            },
        )
        made = {function: Path(folder, ENTRIES[function].name) for function in missing}
        if not all(path.exists() for path in made.values()):
            raise ToolError("dendrogate's files changed after it was imported; start Python again")
        codes = {function: path.read_bytes() for function, path in made.items()}
    for function, code in codes.items():
        path = ENTRIES[function]
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                Path(folder, path.name).write_bytes(hashlib.sha256(code).digest() + code)
                Path(folder, path.name).replace(path)
    return codes
