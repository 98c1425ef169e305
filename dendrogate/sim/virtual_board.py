"""A board without the board: its top level, Verilated, behind a pseudo-terminal.

The driver opens the terminal as it would a serial port, and every byte passes through the UART's
pins bit by bit. Only the PLL is left out. Time on the board is simulated, and slower than real.
"""

import logging
import os
import subprocess
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amaranth.back import verilog

from dendrogate import tools
from dendrogate.errors import ToolError
from dendrogate.hdl.link.interface import Design
from dendrogate.hdl.link.top import BUFFER_BYTES, BoardTop
from dendrogate.hdl.link.uart import baud_step
from dendrogate.sim.bench.build import VERILATOR_OPTIONS, runtime

log = logging.getLogger(__name__)

_HARNESS = Path(__file__).with_suffix(".cpp")


@contextmanager
def virtual_board(
    design: Design,
    *,
    family: str = "ecp5",
    clock_mhz: float = 24.0,
    baud: int = 3_000_000,
    clock_error: float = 0.0,
) -> Iterator[str]:
    """Run the board for the length of the block, and give the name of its serial port.

    The slowest clock that carries ``baud`` simulates fastest. With a ``clock_error`` of 0.02 the
    clock is 2% faster than the board believes.
    """
    program = _compile(design, BUFFER_BYTES[family])
    ours, theirs = os.openpty()
    try:
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        clock_hz = clock_mhz * 1e6
        arguments = [
            ours,
            clock_hz * (1 + clock_error),
            round(clock_mhz * 1000),
            baud_step(baud, clock_hz),
        ]
        with subprocess.Popen(
            [program, *map(str, arguments)], stdin=subprocess.PIPE, pass_fds=[ours]
        ):
            yield os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def _compile(design: Design, buffer_bytes: int) -> Path:
    # Amaranth's back end prints the very netlist that the bitstream is synthesised from.
    top = BoardTop(design, buffer_bytes=buffer_bytes)
    try:
        text = verilog.convert(top, name="board", emit_src=False)
    except verilog.YosysError as error:
        raise ToolError(f"Amaranth's Yosys failed: {str(error).strip().splitlines()[-1]}") from None
    harness, shared = _HARNESS.read_bytes(), runtime()
    options = [*VERILATOR_OPTIONS, "--prefix", "Vboard", "board.v"]

    def make(folder: Path) -> None:
        log.info("Compiling the virtual board")
        (folder / "board.v").write_text(text, encoding="utf-8")
        (folder / "main.cpp").write_bytes(harness)
        tools.find("verilator").run(*options, cwd=folder, log=folder / "build.log")
        parts = [word for path in sorted(folder.glob("V*.cpp")) for word in ("-include", path.name)]
        library = [shared.folder / name for name in ("verilated.o", "slow.o")]
        shared.compile(
            *("-include", shared.folder / "headers.h", *parts, "main.cpp", *library),
            *("-pthread", "-latomic", "-o", "board"),
            cwd=folder,
        )

    return tools.cached("virtual-board", [text, harness, options, shared.folder], make) / "board"
