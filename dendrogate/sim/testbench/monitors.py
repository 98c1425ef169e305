"""Monitors: they watch a design's inputs and outputs, drive nothing, and feed a scoreboard."""

from collections.abc import Sequence
from typing import Any, Self

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from dendrogate.hdl.link import events
from dendrogate.hdl.unrolled import Probe
from dendrogate.network import Spikes
from dendrogate.sim.bench.simulation import Results
from dendrogate.sim.signals import Player
from dendrogate.sim.stimulus import Block
from dendrogate.sim.streamed import Report, Streamed
from dendrogate.sim.strobed import Strobed
from dendrogate.sim.testbench.pins import PATIENCE_CLOCKS, number, player_of, results, settled
from dendrogate.sim.testbench.scoreboard import Scoreboard

_BATCH_TICKS = 64


class _Monitor:
    """Use it with ``async with``, whose end waits for the ticks under way and checks the last."""

    def __init__(self, dut: Any, scoreboard: Scoreboard, player: Player) -> None:
        self._dut, self._scoreboard, self._player = dut, scoreboard, player
        self._sizes = scoreboard.design.mapped.network.driven_inputs
        self._restart()

    def _restart(self) -> None:
        self._begun: list[list[int]] = []
        """The input lines of each tick that is not yet checked."""
        self._ended: list[list[str]] = []
        """The result rows of those that have ended."""
        self._was_reset = True

    def _look(self) -> None:
        raise NotImplementedError

    def _results(self) -> Results:
        rows = [row for tick in self._ended for row in tick]
        return results(rows, self._player.bench.result_words)

    def _end_tick(self, rows: list[str]) -> None:
        if len(self._ended) == len(self._begun):
            raise AssertionError(f"{self._dut._path} ended a tick that was never begun")
        self._ended.append(rows)

    def _check(self) -> None:
        if not (ticks := len(self._ended)):
            return
        lines, self._begun = self._begun[:ticks], self._begun[ticks:]
        tick = np.repeat(np.arange(ticks), [len(high) for high in lines])
        spikes = Spikes(self._sizes, tick, np.array([n for high in lines for n in high], np.int32))
        block = Block(self._scoreboard.ticks, ticks, spikes, self._was_reset)
        observed = self._player.read(block, self._results())
        self._ended, self._was_reset = [], False
        self._scoreboard.check(block, observed)

    async def _watch(self) -> None:
        while True:
            await settled(self._dut.clk)
            if str(self._dut.rst.value) == "0":
                self._look()
                if len(self._ended) >= _BATCH_TICKS:
                    self._check()
            else:
                self._check()
                self._restart()

    async def __aenter__(self) -> Self:
        self._task = cocotb.start_soon(self._watch())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                await self._finish()
        finally:
            self._task.cancel()

    async def _finish(self) -> None:
        wanted = self._scoreboard.ticks + len(self._begun)
        for _ in range(PATIENCE_CLOCKS):
            if self._scoreboard.ticks + len(self._ended) >= wanted:
                break
            await RisingEdge(self._dut.clk)
        self._check()
        if self._scoreboard.ticks < wanted:
            raise AssertionError(f"{self._dut._path} did not end tick {self._scoreboard.ticks}")
        if not wanted:
            raise AssertionError(f"{self._dut._path} ran no tick, so nothing was checked")


class TickMonitor(_Monitor):
    """Watches an instance of the unrolled architecture, through ports that may be unconnected."""

    def __init__(self, dut: Any, scoreboard: Scoreboard) -> None:
        self._strobed = player_of(scoreboard.design, Strobed)
        self._inputs = [dut[port] for port in self._strobed.ports.inputs.values()]
        self._closing = ""
        super().__init__(dut, scoreboard, self._strobed)

    def _bits(self, probes: Sequence[Probe]) -> str:
        return "".join(str(self._dut[probe.port].value) for probe in reversed(probes))

    def _look(self) -> None:
        if number(self._dut.done):
            self._end_tick([self._bits(self._strobed.every_tick) + "1"])
            self._closing = self._bits(self._strobed.closing)
        if number(self._dut.tick):
            bits = "".join(f"{number(pin):0{len(pin)}b}"[::-1] for pin in self._inputs)
            self._begun.append([line for line, bit in enumerate(bits) if bit == "1"])

    def _results(self) -> Results:
        rows = [row for (row,) in self._ended]
        return results([*rows, self._closing], self._player.bench.result_words)


class CoreMonitor(_Monitor):
    """Watches a core's streams and its ``watch`` port. The network must be loaded after a reset."""

    def __init__(self, dut: Any, scoreboard: Scoreboard) -> None:
        player = player_of(scoreboard.design, Streamed)
        self._lines = {line: i for i, line in enumerate(player.program.input_lines.tolist())}
        self._watch_rows = player.watch_rows
        super().__init__(dut, scoreboard, player)

    def _restart(self) -> None:
        super()._restart()
        self._high: list[int] = []
        self._outputs: list[str] = []
        self._watched: list[str] = []

    def _look(self) -> None:
        dut = self._dut
        if number(dut.inputs__valid) and number(dut.inputs__ready):
            word = number(dut.inputs__payload)
            for line in events.decode(np.array([word], np.uint32))[1].tolist():
                if line not in self._lines:
                    raise AssertionError(f"{dut._path} was given line {line}, which is no input")
                self._high.append(self._lines[line])
            if word >= events.LAST:
                self._begun.append(sorted(self._high))
                self._high = []
        if number(dut.watch_valid):
            self._watched.append(f"{dut.watch.value}{Report.WATCH:032b}")
        if number(dut.outputs__valid) and number(dut.outputs__ready):
            word = number(dut.outputs__payload)
            self._outputs.append(f"{word:032b}{Report.OUTPUT:032b}")
            if word >= events.LAST:
                self._end_tick(self._outputs + self._watched[: self._watch_rows])
                self._outputs, self._watched = [], self._watched[self._watch_rows :]
