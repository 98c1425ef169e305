"""The cocotb tests that test_testbench.py runs, with the generated module as the top."""

import os

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

import dendrogate as dg
from dendrogate.sim import testbench as tb
from tests.sim.networks import COUNTER, LEARNER

ARCH = os.environ["ARCH"]
NETWORK = {"counter": COUNTER, "learner": LEARNER}[os.environ["NETWORK"]]


def parts(dut):
    design = tb.describe(NETWORK, arch=ARCH)
    scoreboard = tb.Scoreboard(design)
    Clock(dut.clk, 10, "ns").start(start_high=False)
    if ARCH == "core":
        return tb.CoreDriver(dut, design, stall=0.3), tb.CoreMonitor(dut, scoreboard), scoreboard
    return tb.TickDriver(dut, design), tb.TickMonitor(dut, scoreboard), scoreboard


@cocotb.test()
async def twice_with_a_reset_between(dut):
    driver, monitor, scoreboard = parts(dut)
    spikes = dg.Spikes.from_rasters({"eye": np.random.default_rng(0).random((70, 2)) < 0.4})
    async with monitor:
        for _ in range(2):
            await driver.reset()
            await driver.play(spikes, 70)
            await ClockCycles(dut.clk, 300)
    once = dg.run(NETWORK, 70, inputs=spikes).spikes
    assert len(once) > 0
    assert scoreboard.ticks == 140
    assert scoreboard.spikes.tick.tolist() == [*once.tick, *once.tick + 70]
    assert scoreboard.coverage.reached > 0


@cocotb.test()
async def three_events(dut):
    driver, monitor, scoreboard = parts(dut)
    async with monitor:
        await driver.reset()
        for _ in range(3):
            await driver.tick(eye=[1])
    assert scoreboard.ticks == 3


@cocotb.test()
async def no_tick(dut):
    driver, monitor, _ = parts(dut)
    async with monitor:
        await driver.reset()
