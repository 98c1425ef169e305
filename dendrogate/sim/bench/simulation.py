"""A running simulator that plays blocks of rows."""

import functools
import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dendrogate import tools
from dendrogate.errors import ToolError
from dendrogate.sim.bench.build import Bench, Simulator, build

BLOCK_TIMEOUT_S = 900
Rows = NDArray[np.uint32]
"""Rows by 32-bit words, lowest word first."""


@dataclass(frozen=True)
class Results:
    """``unknown`` has a 1 for each X or Z; it is ``None`` where there is none."""

    values: Rows
    unknown: Rows | None = None

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Results":
        return Results(self.values[rows], None if self.unknown is None else self.unknown[rows])

    def joined(self, rows: int) -> "Results":
        """With every ``rows`` rows made one."""
        shape = (-1, rows * self.values.shape[1])
        unknown = None if self.unknown is None else self.unknown.reshape(shape)
        return Results(self.values.reshape(shape), unknown)


@functools.cache
def _cocotb_environment() -> dict[str, str]:
    from cocotb_tools import config
    from find_libpython import find_libpython

    library = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if library is None:
        raise ToolError(
            "cocotb needs Python's shared library, which this Python lacks; install it (on Debian "
            "and Ubuntu: sudo apt install python3-dev), or set LIBPYTHON_LOC"
        )
    return {
        "GPI_USERS": f"{library};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "COCOTB_TOPLEVEL": "bench",
        "COCOTB_TEST_MODULES": "dendrogate.sim.bench.cocotb_test",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "COCOTB_RANDOM_SEED": "0",
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def _cocotb_module() -> tuple[str, str]:
    from cocotb_tools.config import lib_entry

    return "-m", lib_entry("vpi", "icarus")


class Simulation:
    """`submit` starts a block and `collect` waits for its results, so the caller can work between.

    ``waveform`` is a file and the first and last tick to keep in it, counted over all resets.
    Without ``cocotb``, the bench takes the requests by itself and starts sooner.
    """

    def __init__(
        self,
        bench: Bench,
        simulator: Simulator,
        *,
        cocotb: bool = True,
        waveform: tuple[Path, int, int] | None = None,
        options: Sequence[str] = (),
    ) -> None:
        self._bench, self._simulator, self._waveform = bench, simulator, waveform
        command = [str(build(bench, simulator, waveform=waveform is not None))]
        command += [*bench.options, *options]
        if waveform:
            command += [f"+wave_from={waveform[1]}", f"+wave_to={waveform[2]}"]
        if simulator == "icarus":
            command[:0] = [*tools.find("vvp").command, "-n", *(_cocotb_module() if cocotb else ())]
        else:
            # State that nothing has set starts at random, as Verilator has no X.
            command += ["+verilator+rand+reset+2", "+verilator+seed+1"]
        env = {k: v for k, v in os.environ.items() if not k.startswith(("COCOTB_", "PYGPI_"))}
        env |= _cocotb_environment() if cocotb else {}
        self._cocotb, self._failed = cocotb, False
        self._folder = Path(tempfile.mkdtemp(prefix="dendrogate-"))
        self._replies, reply = os.pipe()
        command += [] if cocotb else [f"+alone=/dev/fd/{reply}"]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=env | {"DENDROGATE_REPLIES": str(reply)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=[reply],
                process_group=0,  # Ctrl-C is the caller's to handle; it ends with its stdin.
            )
        os.close(reply)

    def submit(self, rows: Rows) -> None:
        # Fresh files, as some file systems write a truncated one through to the disk.
        for name in ("stimulus.bin", "results.bin"):
            (self._folder / name).unlink(missing_ok=True)
        words = rows[:, ::-1].astype(">u4") if self._simulator == "icarus" else rows
        (self._folder / "stimulus.bin").write_bytes(np.ascontiguousarray(words).data)
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(b".")
        except BrokenPipeError:
            raise self._failure("stopped before the run was over") from None

    def collect(self) -> Results:
        waiting = select.poll()
        waiting.register(self._replies)
        if not waiting.poll(1000 * BLOCK_TIMEOUT_S):
            raise self._failure(f"made no progress in {BLOCK_TIMEOUT_S} s")
        if not os.read(self._replies, 1):
            raise self._failure("stopped before the run was over")
        data = (self._folder / "results.bin").read_bytes()
        if self._simulator == "verilator":
            return Results(np.frombuffer(data, np.uint32).reshape(-1, self._bench.result_words))
        if not data.endswith(b"DONE"):
            raise self._failure(f"could not write its results; is {self._folder.parent} full?")
        pairs = np.frombuffer(data, np.uint32)[:-1].reshape(-1, self._bench.result_words, 2)
        values, unknown = np.ascontiguousarray(pairs[..., 0]), np.ascontiguousarray(pairs[..., 1])
        return Results(values, unknown if unknown.any() else None)

    def _failure(self, problem: str) -> ToolError:
        self._failed = True
        output = (self._folder / "log").read_text(errors="replace")
        return tools.failure(f"{self._simulator} {problem}", output)

    def _finish(self) -> None:
        self._process.communicate()
        if self._process.returncode:
            raise self._failure(f"failed with exit status {self._process.returncode}")
        if self._cocotb:
            report = self._folder / "results.xml"
            text = report.read_text(errors="replace") if report.exists() else ""
            if "<testcase" not in text or "<failure" in text or "<error" in text:
                raise self._failure("ended without cocotb passing its test")
        if self._waveform and (self._folder / "waveform.vcd").exists():
            shutil.move(self._folder / "waveform.vcd", self._waveform[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if kind is None and not self._failed:
                self._finish()
        finally:
            with self._process:
                self._process.kill()
            os.close(self._replies)
            shutil.rmtree(self._folder, ignore_errors=True)
