"""`cosim` and the rtl backend beside hand-written benches; start-up; memory.

Run it as ``python -m benchmarks.cosim [start] [rates]``. Rates are per CPU second of Python and
the simulator together. Ours are of whole calls; the peers' are of their loops alone.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import dendrogate as dg
from benchmarks.cosim_peers import bare_loop, plain_cocotb
from dendrogate.mapping import map_network
from dendrogate.sim.bench.build import Simulator

LINES, ACTIVITY = 8, 0.1
PLAIN_TICKS = 10_000
COSIM_TICKS: dict[Simulator, int] = {"icarus": 300_000, "verilator": 2_000_000}
RTL_TICKS = {1: 5_000_000, 10: 2_000_000}


def network(neurons: int) -> dg.Network:
    """Wells' figure 12: four synapses, a DEC input and a veto, on a soma that fires pulses."""
    compartments = {
        "main": dg.Compartment(threshold=2, weight_mv=12),
        "tip": dg.Compartment(parent="main", effect="dec"),
    }
    soma = dg.Soma(tau_ms=5, threshold_mv=-55)
    return dg.Network(
        tick_ms=1.0,
        inputs={"eye": dg.Input(size=LINES)},
        cells={"gate": dg.Cell(soma=soma, compartments=compartments)},
        populations={"out": dg.Population(cell="gate", size=neurons)},
        connections=[
            dg.Connection(source="eye", target="out.main", fan_in=4),
            dg.Connection(source="eye", target="out.tip", fan_in=1),
            dg.Connection(source="eye", target="out.main", fan_in=1, kind="inhibit"),
        ],
    )


def stimulus(ticks: int) -> tuple[dg.Spikes, np.ndarray]:
    """The events, and the same as one number for each tick."""
    draws = np.random.default_rng(0).integers(256, size=(ticks, LINES), dtype=np.uint8)
    raster = draws < 256 * ACTIVITY
    return dg.Spikes.from_rasters({"eye": raster}), np.packbits(raster, 1, "little")[:, 0]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the quicker of two calls."""
    result, seconds = None, []
    for _ in range(2):
        start = sum(os.times()[:4])
        result = work()
        seconds.append(sum(os.times()[:4]) - start)
    return result, min(seconds)


def row(title: str, ours: float, peer: float) -> None:
    print(f"| {title} | {ours:,.0f} | {peer:,.0f} | {ours / peer:.2f} |", flush=True)


def against_plain_cocotb(work: Path) -> None:
    small, (spikes, words) = network(1), stimulus(PLAIN_TICKS)
    verilog, model = (
        dg.verilog(small, work).verilog,
        dg.run(small, PLAIN_TICKS, inputs=spikes, record="v"),
    )
    group = map_network(small).populations["out"]
    v = np.rint((model.v_mv["out"] - group.origin_mv) / group.steps.v_mv)
    rows = np.column_stack([words, model.spikes.raster("out", PLAIN_TICKS), v]).astype(int)
    for simulator, ticks in COSIM_TICKS.items():
        given = stimulus(ticks)[0]
        result, seconds = timed(
            lambda s=simulator, n=ticks, i=given: dg.cosim(small, n, inputs=i, simulator=s)
        )
        assert result.passed
        # Under Verilator, cocotb's clock is in C++ by default.
        clocks = {"": []} | ({", C++ clock": ["+clock=gpi"]} if simulator == "icarus" else {})
        for note, options in clocks.items():
            peer = min(plain_cocotb(verilog, simulator, rows, work, *options) for _ in range(2))
            row(f"cosim, {simulator}{note}", result.cycles / seconds, PLAIN_TICKS / peer)


def against_bare_loop(work: Path) -> None:
    for neurons, ticks in RTL_TICKS.items():
        design, (spikes, words) = network(neurons), stimulus(ticks)
        verilog = dg.verilog(design, work).verilog
        count, peer = min(bare_loop(verilog, words, work) for _ in range(2))
        result, seconds = timed(
            lambda d=design, n=ticks, i=spikes: dg.run(d, n, inputs=i, backend="rtl")
        )
        assert result.spike_count == count > 0
        row(f"rtl backend, neurons: {neurons}", result.cycles / seconds, ticks / peer)


def command(*words: object) -> str:
    """Seconds on the clock and of CPU, and the peak memory of its largest process."""
    start = time.monotonic()
    arguments = [sys.executable, "-m", "dendrogate", *map(str, words)]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    process = os.posix_spawn(sys.executable, arguments, os.environ, file_actions=quiet)
    _, status, used = os.wait4(process, 0)
    assert status == 0
    cpu = used.ru_utime + used.ru_stime
    return f"{time.monotonic() - start:.2f} | {cpu:.2f} | {used.ru_maxrss / 1024:.0f}"


def start_and_memory(work: Path) -> None:
    print("| Repeated command | Ticks | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|")
    path = network(1).save(work / "network.toml")
    lengths = {
        "cosim --sim icarus": [100],
        "cosim --sim verilator": [100, 1_000_000, 10_000_000],
        "cosim --sim verilator --arch core": [100],
        "run --backend rtl": [100, 1_000_000, 10_000_000],
    }
    for words, each in lengths.items():
        arguments = [*words.split(), path, "--out", work / "out", "--ticks"]
        command(*arguments, 100)
        for ticks in each:
            print(f"| `{words}` | {ticks:,} | {command(*arguments, ticks)} |", flush=True)


def rates(work: Path) -> None:
    print("| Clocks per CPU second | Ours | By hand | Ratio |\n|---|---|---|---|")
    against_plain_cocotb(work)
    against_bare_loop(work)


def main() -> None:
    # In this order, since a process inherits the peak memory of the one that starts it.
    for name, part in {"start": start_and_memory, "rates": rates}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as work:
                part(Path(work))


if __name__ == "__main__":
    main()
