"""A cocotb test of your own design, with dendrogate's driver, monitor and scoreboard.

python examples/own_bench/motion_bench.py [icarus|verilator]
"""

import sys
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb_tools.runner import get_results

import dendrogate as dg
from dendrogate.sim.testbench import Scoreboard, TickDriver, TickMonitor, describe, runner_for

HERE = Path(__file__).resolve().parent
NETWORK = dg.load(HERE.parent / "dendrites" / "direction.toml")


@cocotb.test()
async def counts_movements(dut: Any) -> None:
    design = describe(NETWORK, arch="unrolled")
    driver, scoreboard = TickDriver(dut, design), Scoreboard(design)
    Clock(dut.clk, 10, "ns").start(start_high=False)

    # The driver works the outer ports, and the monitor holds the network inside to its model.
    async with TickMonitor(dut.network, scoreboard):
        await driver.reset()
        for lines in ([0, 1, 2], [0, 1, 2], [2, 1, 0], [0, 1, 2]):
            for line in lines:
                await driver.tick(retina=[line])
                for _ in range(4):
                    await driver.tick()
            for _ in range(20):
                await driver.tick()

    assert scoreboard.spikes.counts("out").tolist() == [3, 1]
    assert dut.position.value.to_signed() == 2
    cocotb.log.info(f"{scoreboard.ticks} ticks equal the model")


def main(simulator: Any = "icarus", out: Path = Path("build/own_bench")) -> bool:
    """Build and run the test, and say whether it passed."""
    sources = [dg.verilog(NETWORK, out, arch="unrolled").verilog, HERE / "motion_counter.v"]
    runner, top = runner_for(simulator), "motion_counter"
    runner.build(
        sources=sources,
        hdl_toplevel=top,
        build_dir=out / simulator,
        build_args=["-Wno-PINMISSING"] if simulator == "verilator" else [],
        timescale=("1ns", "1ps"),
    )
    # The runner returns normally after a failed test, so read its results.
    tests, failures = get_results(runner.test("motion_bench", top))
    return tests > 0 and not failures


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:2]) else 1)
