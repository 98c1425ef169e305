"""The tick models beside Brian2's C++ standalone mode: python -m benchmarks.models [PART ...]

Parts: speed, start, threads, scale, agreement. Both simulators run the same network on one thread
and keep every spike. Our times include setting the model up; Brian2's leave out its build.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import dendrogate as dg
from benchmarks import workloads
from benchmarks.brian2_runner import cpu_seconds, run_brian2
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel

TICKS = {"dense": 100_000, "learning": 100_000, "dendritic": 10_000, "membranes": 5_000}
REPEATS = 3
RUN = [sys.executable, "-m", "dendrogate", "run"]


def best(*args: object, **options: object) -> tuple[float, dg.Result]:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = dg.run(*args, **options)
        times.append(time.process_time() - start)
    return min(times), result


def table(*columns: str) -> Callable[..., None]:
    def row(*cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print()
    row(*columns)
    row(*["---"] * len(columns))
    return row


def speed() -> None:
    row = table("Workload", "Brian2, µs a tick", "`fixed`", "`float`", "Rates, Hz")
    for name, make in workloads.WORKLOADS.items():
        network, ticks = make(), TICKS[name]
        peer = run_brian2(network, ticks, repeats=REPEATS)
        cells, counts = [f"{peer.run_s / ticks * 1e6:.3g}"], [len(peer.spikes)]
        for backend in ("fixed", "float"):
            cpu_s, result = best(network, ticks, backend=backend, threads=1)
            cells.append(f"{cpu_s / ticks * 1e6:.3g} ({peer.run_s / cpu_s:.1f}×)")
            counts.append(result.spike_count)
        rates = ", ".join(f"{1000 * n / ticks / network.neurons:.1f}" for n in counts)
        row(name, *cells, rates)
    print(f"\nBrian2 {peer.version}; CPU time, best of {REPEATS}.")


def start() -> None:
    """The first run on a machine compiles the model, for every network; Brian2 builds each one."""
    row = table("1,000 ticks", "Brian2, CPU s", "`dendrogate run`", "Its first run on a machine")
    for name in ("dense", "membranes"):
        network = workloads.WORKLOADS[name]()
        peer_s = run_brian2(network, 1000).command_s
        with tempfile.TemporaryDirectory() as folder:
            no_code = shutil.ignore_patterns("*.o")
            shutil.copytree(Path(dg.__file__).parent, Path(folder, "dendrogate"), ignore=no_code)
            command = [*RUN, network.save(Path(folder, "n.toml")), "--ticks=1000"]
            first_s, *later_s = (cpu_seconds(command, folder) for _ in range(1 + REPEATS))
        ours = (f"{cpu_s:.2f} ({peer_s / cpu_s:.1f}×)" for cpu_s in (min(later_s), first_s))
        row(name, f"{peer_s:.1f}", *ours)


def threads() -> None:
    """Stepping alone, with each block's spikes listed. It needs two idle cores."""
    row = table("Network", "One thread, wall µs a tick", "Two", "Gain", "Same spikes")
    for name, network, ticks in (
        ("dendritic, 32,768 neurons", workloads.dendritic(neurons=32_768), 768),
        ("membranes, 100,000 neurons", workloads.membranes(neurons=100_000), 640),
        ("recurrent, 1,000,000 neurons", workloads.recurrent(), 64),
    ):
        mapped = map_network(network)
        models, times, same = [FixedModel(mapped, threads=n) for n in (1, 2)], [], True
        for _ in range(15):
            found = []
            for model in models:
                begun, block = time.perf_counter(), model.block_ticks
                found.append([model.step(block).spikes for _ in range(ticks // block)])
                times.append((time.perf_counter() - begun) / (ticks - ticks % block) * 1e6)
            same &= found[0] == found[1]
        one, two = min(times[2::2]), min(times[3::2])
        row(name, f"{one:.0f}", f"{two:.0f}", f"{one / two:.2f}×", same)


def scale() -> None:
    row = table("Neurons", "Synapses", "Load and 1 tick, CPU s", "1,000 ticks more", "Peak GB")
    for neurons in (10_000, 100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = workloads.recurrent(neurons=1000).save(Path(folder, "n.toml"))
            # Scaled up as text: a child starts with its parent's peak memory, so ours stays small.
            text = path.read_text().replace("size = 800", f"size = {neurons * 4 // 5}")
            path.write_text(text.replace("size = 200\n", f"size = {neurons // 5}\n"))
            times = []
            for ticks in (1, 1001):
                command = [*RUN, path, f"--ticks={ticks}", "--threads=1", "--out", folder]
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
                    _, status, usage = os.wait4(child.pid, 0)
                if status:
                    raise SystemExit("the run failed")
                times.append(usage.ru_utime + usage.ru_stime)
        cells = (times[0], times[1] - times[0], usage.ru_maxrss * 1024e-9)
        row(f"{neurons:,}", f"{50 * neurons:,}", *(f"{cell:.2f}" for cell in cells))


def deterministic() -> dg.Network:
    """Dendrites, delayed recurrent inhibition and a refractory time, with no random draw."""
    network = workloads.dendritic(neurons=200, inputs=128, driven=True)
    weights_mv = np.random.default_rng(2).uniform(-1.5, 1, 200 * 20)
    loop = dg.Connection(
        source="neurons", target="neurons", fan_in=20, weight_mv=weights_mv, delay_ticks=2
    )
    return replace(
        network,
        populations={"neurons": dg.Population(cell="dendritic", size=200, refractory_ms=3)},
        connections=[*network.connections, loop],
    )


def agreement() -> bool:
    network, ticks = deterministic(), 5000
    inputs = workloads.stimulus(network, ticks)
    theirs = run_brian2(network, ticks, inputs).spikes.raster("neurons", ticks)
    ours = dg.run(network, ticks, inputs=inputs, backend="float").spikes.raster("neurons", ticks)
    table("Deterministic network: Brian2's spikes", "`float`", "Differences")(
        f"{theirs.sum():,}", f"{ours.sum():,}", (ours != theirs).sum()
    )
    return bool(ours.any() and (ours == theirs).all())


PARTS = {part.__name__: part for part in (scale, speed, start, threads, agreement)}


def main() -> None:
    for backend in ("fixed", "float"):
        dg.run(workloads.dense(), 1, backend=backend)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main()
