"""Drivers: from input events to a design's pins. The test starts the clock."""

import random
from collections.abc import Iterable
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge

from dendrogate.hdl.link import events
from dendrogate.network import Spikes
from dendrogate.sim.designs import Subject
from dendrogate.sim.streamed import Streamed
from dendrogate.sim.strobed import Strobed
from dendrogate.sim.testbench.pins import PATIENCE_CLOCKS, player_of, sample

_RESET_CLOCKS = 4


class _Driver:
    def __init__(self, dut: Any, design: Subject) -> None:
        self._dut, self._sizes = dut, design.mapped.network.driven_inputs

    async def tick(self, **high: Iterable[int]) -> None:
        """One tick, with these lines of each input high: ``tick(retina=[0, 2])``."""
        lines = {name: np.fromiter(indices, int) for name, indices in high.items()}
        given = {name: (np.zeros_like(index), index) for name, index in lines.items()}
        await self.play(Spikes.from_events(self._sizes, given), 1)

    async def play(self, spikes: Spikes, ticks: int) -> None:
        """That many ticks, with the events of ``spikes`` from its tick 0."""
        await self._play(spikes.regrouped(self._sizes).between(0, ticks), ticks)

    async def _play(self, spikes: Spikes, ticks: int) -> None:
        raise NotImplementedError

    async def _reset(self) -> None:
        self._dut.rst.value = 1
        await ClockCycles(self._dut.clk, _RESET_CLOCKS)
        self._dut.rst.value = 0


class TickDriver(_Driver):
    """Drives ``rst``, ``tick`` and the ``in_`` ports of the unrolled architecture."""

    def __init__(self, dut: Any, design: Subject) -> None:
        super().__init__(dut, design)
        self._ports = player_of(design, Strobed).ports

    async def reset(self) -> None:
        for port in ("tick", *self._ports.inputs.values()):
            self._dut[port].value = 0
        await self._reset()

    async def _play(self, spikes: Spikes, ticks: int) -> None:
        dut = self._dut
        rows = [
            (dut[port], np.packbits(spikes.raster(name, ticks), 1, "little"))
            for name, port in self._ports.inputs.items()
        ]
        for tick in range(ticks):
            for pin, lines in rows:
                pin.value = int.from_bytes(lines[tick], "little")
            for clock in range(self._ports.clocks_per_tick):
                dut.tick.value = int(clock == 0)
                await RisingEdge(dut.clk)
        dut.tick.value = 0


class CoreDriver(_Driver):
    """Drives a core's reset, streams and bus. It refuses a share ``stall`` of the output clocks."""

    def __init__(self, dut: Any, design: Subject, *, stall: float = 0.0) -> None:
        super().__init__(dut, design)
        self._program = player_of(design, Streamed).program
        dut.outputs__ready.value = 1
        if stall:
            cocotb.start_soon(self._stall(stall, random.Random(design.seed)))

    async def _stall(self, share: float, rng: random.Random) -> None:
        while True:
            await RisingEdge(self._dut.clk)
            self._dut.outputs__ready.value = int(rng.random() >= share)

    async def reset(self) -> None:
        """Reset the core, which abandons the ticks under way, and load the network."""
        dut = self._dut
        for pin in (dut.inputs__valid, dut.inputs__payload, dut.bus__start, dut.bus__address):
            pin.value = 0
        dut.bus__write.value, dut.bus__write_data.value = 1, 0
        await self._reset()
        for first, words in self._program.writes:
            for address, word in enumerate(words.tolist(), int(first)):
                dut.bus__address.value, dut.bus__write_data.value = address, word
                dut.bus__start.value = 1
                await RisingEdge(dut.clk)
                dut.bus__start.value = 0
                await self._until(dut.bus__done)

    async def _play(self, spikes: Spikes, ticks: int) -> None:
        dut, lines = self._dut, self._program.input_lines[spikes.line]
        for word in events.encode(spikes.tick, lines, ticks).tolist():
            dut.inputs__payload.value, dut.inputs__valid.value = word, 1
            await self._until(dut.inputs__ready)
        dut.inputs__valid.value = 0

    async def _until(self, pin: Any) -> None:
        for _ in range(PATIENCE_CLOCKS):
            if await sample(self._dut.clk, pin) == ["1"]:
                return
        raise AssertionError(f"{pin._path} was not high in {PATIENCE_CLOCKS:,} clocks")
