"""What people write by hand: a cocotb bench that awaits each clock, and a bare Verilator loop."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from numpy.typing import NDArray

from dendrogate import tools
from dendrogate.sim.bench.build import SIMULATORS, Simulator
from dendrogate.sim.testbench import runner_for

_LOOP = r"""
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>
#include "Vdut.h"
int main(int, char** argv) {
    const long ticks = atol(argv[1]);
    std::vector<uint32_t> inputs(ticks);
    if (!fread(inputs.data(), 4, ticks, fopen("inputs.bin", "rb"))) return 1;
    Vdut dut;
    auto turn = [&] { dut.clk = 0; dut.eval(); dut.clk = 1; dut.eval(); };
    dut.rst = 1; dut.tick = 0; turn(); dut.rst = 0; dut.tick = 1;
    long spikes = 0;
    const clock_t start = clock();
    for (uint32_t lines : inputs) {
        dut.in_eye = lines;
        turn();
        spikes += __builtin_popcountll(dut.spike_out);
    }
    printf("%ld %f", spikes, double(clock() - start) / CLOCKS_PER_SEC);
}
"""


@cocotb.test()
async def each_clock(dut: Any) -> None:
    """Drives one port and checks two, against values that were worked out beforehand."""
    rows = json.loads(Path("rows.json").read_bytes())
    clock: Any = cocotb.plusargs.get("clock")
    Clock(dut.clk, 10, "ns", impl=clock).start(start_high=False)
    edge, eye, spike, v = RisingEdge(dut.clk), dut.in_eye, dut.spike_out, dut.v_out
    dut.rst.value, dut.tick.value, eye.value = 1, 0, 0
    await edge
    dut.rst.value, dut.tick.value = 0, 1
    start, before = time.process_time(), None
    for lines, *after in rows:
        eye.value = lines
        await edge
        assert before is None or [int(spike.value), v.value.to_signed()] == before
        before = after
    Path("seconds").write_text(str(time.process_time() - start))


def plain_cocotb(
    verilog: Path, simulator: Simulator, rows: NDArray[Any], work: Path, *options: str
) -> float:
    """The CPU seconds of its loop alone. A row is a tick's inputs, spike and V."""
    runner, top = runner_for(simulator), verilog.stem
    key = ["cocotb", verilog.read_bytes(), tools.versions(SIMULATORS[simulator])]
    built = tools.cached("benchmark", key, lambda folder: shutil.copy(verilog, folder))
    common: dict[str, Any] = {"build_dir": built, "log_file": work / "log", "hdl_toplevel": top}
    runner.build(sources=[built / verilog.name], timescale=("1ns", "1ps"), **common)
    (work / "rows.json").write_text(json.dumps(rows.tolist()))
    (work / "seconds").unlink(missing_ok=True)
    runner.test(__name__, test_dir=work, plusargs=options, **common)
    return float((work / "seconds").read_text())


def bare_loop(verilog: Path, inputs: NDArray[Any], work: Path) -> tuple[int, float]:
    """The spikes that it counted, and the CPU seconds of its loop alone."""
    verilator = tools.find("verilator")

    def make(folder: Path) -> None:
        (folder / "loop.cpp").write_text(_LOOP)
        options = ["--cc", "--exe", "--build", "-O3", "--prefix", "Vdut", "--Mdir", "."]
        verilator.run(*options, verilog, "loop.cpp", cwd=folder)

    built = tools.cached("benchmark", [_LOOP, verilog.read_bytes(), verilator.version], make)
    inputs.astype(np.uint32).tofile(work / "inputs.bin")
    spikes, seconds = tools.run([built / "Vdut", str(len(inputs))], cwd=work).stdout.split()
    return int(spikes), float(seconds)
