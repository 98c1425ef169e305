"""One ngspice that stays loaded for the life of the process.

A circuit is parsed once and then changed in place. ngspice reports failure only in prose, so every
command's messages are sorted into notes and errors, and every analysis is checked for its length.
"""

import _ctypes
import ctypes
import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import ToolError
from dendrogate.progress import deferred_interrupt
from dendrogate.tools import ngspice_library

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]
Source = Callable[[str, float], float]
"""The voltage of an ``external`` source, from its name and the time in seconds."""

TURN = threading.RLock()
"""Threads take turns. Hold this across many analyses to keep one circuit loaded throughout."""

_FAILURE = re.compile(
    r"error|fatal|abort|interrupted|timestep too small|could not find|can't find|cannot find"
    r"|no such|not available|unknown|undefined|transient op started|source stepping failed",
    re.IGNORECASE,
)
"""Failed gmin stepping is only a note, as source stepping follows. The pseudo-transient that is
tried after both ends at a fixed time, settled or not, so it counts as a failure."""


class _Vector(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("flags", ctypes.c_short),
        ("real", ctypes.POINTER(ctypes.c_double)),
        ("complex", ctypes.c_void_p),
        ("length", ctypes.c_int),
    )


_INT, _TEXT, _USER = ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p
_OnText = ctypes.CFUNCTYPE(_INT, _TEXT, _INT, _USER)
_OnExit = ctypes.CFUNCTYPE(_INT, _INT, ctypes.c_bool, ctypes.c_bool, _INT, _USER)
_OnSource = ctypes.CFUNCTYPE(
    _INT, ctypes.POINTER(ctypes.c_double), ctypes.c_double, _TEXT, _INT, _USER
)


def _grounded(name: str, time_s: float) -> float:
    return 0.0


class _Library:
    """ngspice's shared library, which holds one circuit at a time."""

    def __init__(self) -> None:
        self.dll = ctypes.CDLL(str(ngspice_library()))
        self.dll.ngGet_Vec_Info.restype = ctypes.POINTER(_Vector)
        self.owner: object = None
        self.source: Source = _grounded
        self.messages: list[str] = []
        self.exited = False
        self.raised: BaseException | None = None
        self.callbacks = _OnText(self._text), _OnExit(self._exit), _OnSource(self._source)
        self.dll.ngSpice_Init(self.callbacks[0], None, self.callbacks[1], None, None, None, None)
        self.dll.ngSpice_Init_Sync(self.callbacks[2], None, None, None, None)
        self.command("set num_threads=1")
        self.command("set no_mem_check")  # It would read /proc at every point.

    def _text(self, text: bytes, *_: object) -> int:
        if text.startswith(b"stderr "):
            self.messages.append(text[7:].decode(errors="replace").strip())
        return 0

    def _exit(self, *_: object) -> int:
        self.exited = True
        return 0

    def _source(self, value: ctypes.Array, time_s: float, name: bytes, *_: object) -> int:
        # An exception cannot cross the C frames: NaN stops the run, and `check` raises it again.
        try:
            value[0] = np.nan if self.raised else self.source(name.decode(), time_s)
        except BaseException as error:
            self.raised, value[0] = error, np.nan
        return 0

    @contextmanager
    def driven_by(self, source: Source) -> Iterator[None]:
        """Take external sources from ``source``, and let Ctrl-C stop the run through them."""
        with deferred_interrupt() as interrupted:

            def checked(name: str, time_s: float) -> float:
                if interrupted.is_set():
                    raise KeyboardInterrupt
                return source(name, time_s)

            self.source = checked
            try:
                yield
            finally:
                self.source = _grounded

    def check(self, doing: str) -> None:
        messages, self.messages = self.messages, []
        raised, self.raised = self.raised, None
        if self.exited:  # The library's state is lost; the next circuit gets a fresh copy.
            self.owner = None
            _library.cache_clear()
            _ctypes.dlclose(self.dll._handle)
        if raised:
            raise raised
        first = next((i for i, line in enumerate(messages) if _FAILURE.search(line)), None)
        if first is not None or self.exited:
            said = " / ".join(filter(None, messages[first or 0 :][:5]))
            raise ToolError(f"ngspice failed {doing}: {said[:600]}")
        for line in messages:
            log.debug("ngspice: %s", line)

    def command(self, text: str) -> None:
        self.dll.ngSpice_Command(text.encode())
        self.check(f"in '{text}'")

    def load(self, deck: str, hspice: bool) -> None:
        if self.owner is not None:
            self.command("destroy all")
            self.command("remcirc")
        self.owner = self
        self.command("unset scale")  # HSPICE mode keeps the last deck's.
        self.command("set ngbehavior=hsa" if hspice else "unset ngbehavior")
        lines = [line for line in deck.encode().splitlines() if line.strip()]
        self.dll.ngSpice_Circ((_TEXT * (len(lines) + 1))(*lines, None))
        self.check("to read the circuit")

    def vector(self, name: str) -> _Vector:
        """ngspice's own record, valid until it is next called."""
        found = self.dll.ngGet_Vec_Info(name.encode())
        self.check(f"to give {name}")
        if not found or not found.contents.length:
            raise ToolError(f"ngspice gave no values for {name}")
        return found.contents


@cache
def _library() -> _Library:
    return _Library()


class Simulation:
    """A circuit in ngspice. Several may exist: each is loaded again when its turn comes.

    An analysis returns one row for each of its ``probes``, or raises `ToolError`. With ``hspice``,
    the deck is read in ngspice's HSPICE mode.
    """

    def __init__(self, deck: str, *, hspice: bool = False) -> None:
        self.deck, self.hspice = deck, hspice
        self._changes: dict[str, str] = {}

    def _loaded(self) -> _Library:
        library = _library()
        if library.owner is not self:
            library.load(self.deck, self.hspice)
            for command in self._changes.values():
                library.command(command)
            library.owner = self
        return library

    def _change(self, key: str, command: str) -> None:
        if self._changes.get(key) != command:
            with TURN:
                self._loaded().command(command)
            self._changes[key] = command

    def alter(self, values: Mapping[str, float]) -> None:
        """Set device parameters, named as in ``{"@vdd[dc]": 3.3}``."""
        for name, value in values.items():
            self._change(name, f"alter {name}={value:.12g}")

    def set_option(self, name: str, value: float) -> None:
        self._change(name, f"option {name}={value:g}")

    def _analyse(self, command: str, probes: Sequence[str], source: Source | None = None) -> Floats:
        with TURN:
            library = self._loaded()
            library.command("destroy all")
            library.dll.ngSpice_Command(None)  # Frees the commands so far, which it keeps.
            with library.driven_by(source) if source else nullcontext():
                library.command(command)
            vectors = map(library.vector, probes)
            rows = np.array(
                [np.frombuffer(ctypes.string_at(v.real, 8 * v.length)) for v in vectors]
            )
        if not np.isfinite(rows).all():
            raise ToolError(f"ngspice gave values that are not finite in '{command}'")
        return rows

    def operating_point(self, probes: Sequence[str]) -> Floats:
        return self._analyse("op", probes)[:, 0]

    def sweep(
        self, source: str, start: float, step: float, points: int, probes: Sequence[str]
    ) -> Floats:
        """Step a source's DC value."""
        stop = start + step * (points - 0.5)
        rows = self._analyse(f"dc {source} {start:.12g} {stop:.12g} {step:.12g}", probes)
        if rows.shape[1] != points:
            raise ToolError(f"ngspice stopped after {rows.shape[1]} of {points} points")
        return rows

    def transient(
        self, step_s: float, end_s: float, probes: Sequence[str], source: Source | None = None
    ) -> Floats:
        """Run to ``end_s`` in steps of at most ``step_s``. The first row is the time."""
        rows = self._analyse(transient_command(step_s, end_s), ["time", *probes], source)
        if rows[0, -1] < end_s * (1 - 1e-9):
            raise ToolError(f"ngspice stopped at {rows[0, -1]:.4g} s of {end_s:.4g} s")
        return rows

    def latest(self, probe: str) -> float:
        """The last accepted value of a running transient; for use inside its ``source``."""
        vector = _library().vector(probe)
        return vector.real[vector.length - 1]


def transient_command(step_s: float, end_s: float) -> str:
    return f"tran {step_s:.12g} {end_s:.12g} 0 {step_s:.12g}"
