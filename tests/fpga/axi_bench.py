"""cocotb tests of the AXI wrapper, which test_axi.py runs. Addresses are those of the docs."""

import csv
import itertools
import json
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

MAGIC, PERIOD, MISSED, IDLE, RESET, IDENTITY, ENGINE = (
    0x00,
    0x08,
    0x0C,
    0x10,
    0x14,
    0x40,
    0x200_0000,
)
LAST = 1 << 31
ECHO_DELAY = ENGINE + 4 * 256
bench = cocotb.test(timeout_time=2, timeout_unit="ms")


class Host:
    @classmethod
    async def start(cls, dut, *, stalls=False):
        self = cls()
        dut.rst.value = 1
        Clock(dut.clk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.clk, 3)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.clk, dut.rst)
        self.source = AxiStreamSource(
            AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst, byte_lanes=1
        )
        self.sink = AxiStreamSink(
            AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst, byte_lanes=1
        )
        write, read, rng = self.bus.write_if, self.bus.read_if, random.Random(0)
        channels = [
            write.aw_channel,
            write.w_channel,
            write.b_channel,
            read.ar_channel,
            read.r_channel,
        ]
        for channel in [self.source, self.sink, *channels] if stalls else []:
            channel.set_pause_generator(iter(lambda: rng.random() < 0.4, None))
        await ClockCycles(dut.clk, 3)
        dut.rst.value = 0
        await ClockCycles(dut.clk, 3)
        return self

    async def write(self, address, word, expected=AxiResp.OKAY):
        assert (await self.bus.write(address, word.to_bytes(4, "little"))).resp == expected

    async def read(self, address, expected=AxiResp.OKAY):
        reply = await self.bus.read(address, 4)
        assert reply.resp == expected
        return int.from_bytes(reply.data, "little")


@bench
async def echo_registers_and_memory(dut):
    host = await Host.start(dut, stalls=True)
    assert await host.read(MAGIC) == 0x4447_0001
    assert [await host.read(IDENTITY + 4 * i) for i in range(4)] == [0x7E7D7E7D, 2, 2**32 - 1, 0]
    words = [random.Random(i).getrandbits(32) for i in range(20)]
    polls = cocotb.start_soon(host.bus.read_dwords(IDLE, 1))
    await host.bus.write_dwords(ENGINE, words)
    assert await polls == [1]
    assert (await host.bus.write(ENGINE + 1, b"\xff")).resp == AxiResp.SLVERR
    assert await host.bus.read_dwords(ENGINE, 20) == words


@bench
async def echo_streams_under_stalls(dut):
    host, rng = await Host.start(dut, stalls=True), random.Random(1)
    ticks = [[rng.getrandbits(31) for _ in range(i % 4)] + [LAST | i] for i in range(30)]
    await host.source.send([word for tick in ticks for word in tick])
    for tick in ticks:
        assert (await host.sink.recv()).tdata == [word ^ 0xFFFF for word in tick]


@bench
async def echo_refuses_the_bus_in_a_tick_and_resets(dut):
    host = await Host.start(dut)
    await host.write(ENGINE, 7)
    await host.source.send([1])
    await host.source.wait()
    await ClockCycles(dut.clk, 20)
    assert await host.read(IDLE) == 0
    await host.write(ENGINE, 8, AxiResp.SLVERR)
    await host.read(ENGINE, AxiResp.SLVERR)
    await host.write(RESET, 1)
    assert (await host.read(IDLE), await host.read(ENGINE)) == (1, 7)


@bench
async def echo_paces_to_the_clock(dut):
    host = await Host.start(dut)
    for delay, missed in [(10, 0), (150, 5)]:
        await host.write(ECHO_DELAY, delay)
        await host.write(PERIOD, 100)
        await host.source.send([LAST] * 5)
        ends, clock = [], 0
        while len(ends) < 5:
            await RisingEdge(dut.clk)
            clock += 1
            ends += [clock] * int(dut.m_axis_tvalid.value)
        await ClockCycles(dut.clk, 5)
        assert await host.read(MISSED) == missed
        if not missed:
            assert [b - a for a, b in itertools.pairwise(ends)] == [100] * 4


@bench
async def network_from_the_written_files(dut):
    host, case = await Host.start(dut), json.loads(Path("case.json").read_text())
    for row in Path("load.hex").read_text().splitlines():
        await host.write(*(int(word, 16) for word in row.split()))
    lines = {
        (row["stream"], int(row["index"])): int(row["line"])
        for row in csv.DictReader(Path("lines.csv").read_text().splitlines())
    }
    for high, expected in zip(case["inputs"], case["outputs"], strict=True):
        masks = {}
        for word, bit in sorted(divmod(lines["in", index], 16) for index in high):
            masks[word] = masks.get(word, 0) | 1 << bit
        await host.source.send([*(word << 16 | mask for word, mask in masks.items()), LAST])
        events = (await host.sink.recv()).tdata
        fired = {16 * (e >> 16 & 0x7FFF) + bit for e in events for bit in range(16) if e >> bit & 1}
        assert fired == {lines["out", index] for index in expected}
    state = {"v": [], "weight": []}
    for row in csv.DictReader(Path("state.csv").read_text().splitlines()):
        bits = int(row["bits"])
        code = await host.read(int(row["address"], 16)) >> int(row["low_bit"]) & 2**bits - 1
        code -= (code >> bits - 1) << bits
        state[row["quantity"]].append(float(row["origin_mv"]) + code * float(row["step_mv"]))
    assert state == case["state"]
