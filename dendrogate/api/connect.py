"""Talk to a network on a board, real or virtual."""

import logging
from contextlib import ExitStack
from pathlib import Path

from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.errors import InputError
from dendrogate.fpga.boards import Board, load_board
from dendrogate.fpga.choose import Arch, choose
from dendrogate.fpga.host import Driver
from dendrogate.fpga.link import Link, open_port
from dendrogate.mapping import MappedNetwork
from dendrogate.network import values

log = logging.getLogger(__name__)

_VIRTUAL_WAITS = {"patience_s": 120.0, "silence_s": 5.0}
"""The virtual board is slow, and loses nothing."""


def connect(
    network: NetworkSource | MappedNetwork,
    port: str | Path | None,
    *,
    seed: int = 0,
    record_v: bool = False,
    realtime: bool = False,
    arch: Arch | None = None,
    board: Board | str | Path | None = None,
    patience_s: float | None = None,
) -> Driver:
    """Load ``network`` onto the board at the serial ``port``, whose bitstream must hold it.

    The port ``"virtual"`` simulates the design that ``build`` makes for ``arch`` and ``board``; a
    real board says itself what it holds. After ``patience_s`` with no progress (5 s on a real
    board) a call raises `ToolError`. Close the result, or use it in a ``with`` block.
    """
    if not port:
        raise InputError(
            "give the board's serial port with --port, such as /dev/ttyUSB1; "
            "--port virtual simulates a board"
        )
    seed = values.seed("seed", seed)
    mapped = network if isinstance(network, MappedNetwork) else mapped_network(network)
    board = None if board is None else load_board(board)
    waits = dict(_VIRTUAL_WAITS) if port == "virtual" else {}
    if patience_s is not None:
        waits["patience_s"] = values.number("patience_s", patience_s, least=0)
    with ExitStack() as stack:
        name = str(port)
        if port == "virtual":
            from dendrogate.sim.virtual_board import virtual_board

            design = choose(mapped, arch, board, seed=seed).design
            family = board.chip.family if board else "ecp5"
            name = stack.enter_context(virtual_board(design, family=family))
        link = Link(stack.enter_context(open_port(name)), **waits)
        driver = Driver(link, record_v=record_v, realtime=realtime)
        driver.load(mapped, seed)
        log.info(
            "Board on %s: %s at %g MHz, %s baud",
            *(port, driver.design.arch, driver.remote.clock_mhz, f"{link.port.baudrate:,}"),
        )
        driver.resources = stack.pop_all()
    return driver
