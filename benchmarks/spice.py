"""One persistent ngspice against a new PySpice simulator for each point, on the same circuit.

Times are CPU seconds. Each side has a process of its own, as ngspice's library has one state.
"""

import logging
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from dendrogate import tools
from dendrogate.analog import sections
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.mismatch import MismatchedBench, monte_carlo, spread
from dendrogate.analog.pdk import load_pdk
from dendrogate.analog.transfer import OUTPUT, RegisterBench
from dendrogate.executor import Executor

SIZES = RegisterSizes(6)
SAMPLES, PEER_SAMPLES, POINTS = 200, 2, 10_000


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def peer_sweep(bench: MismatchedBench, sample: int | None) -> np.ndarray:
    """Every code by PySpice's own means. The circuit is built once, which favours this side."""
    from PySpice.Spice.NgSpice.Shared import NgSpiceCommandError

    circuit, currents = bench.deck.netlist, []
    changes = []
    if sample is not None:
        for transistor, draws in zip(bench.deck.transistors, bench.draws(0, sample), strict=True):
            threshold_v, gain = draws * spread(transistor)
            changes.append(f"alter @m.{transistor.path}[delvto]={threshold_v}")
            changes.append(f"alter @m.{transistor.path}[mulu0]={1 + gain}")
    for code in range(SIZES.codes):
        circuit["Vcode"].dc_value = f"dc {code}"
        ngspice = circuit.simulator(simulator="ngspice-shared").ngspice
        ngspice.destroy()
        ngspice.load_circuit(bench.deck.text())
        for command in ["set num_threads=1", *changes]:
            ngspice.exec_command(command)
        with suppress(NgSpiceCommandError):  # PySpice takes ngspice's notes for errors.
            ngspice.exec_command("op")
        currents.append(float(ngspice.exec_command(f"print {OUTPUT}").split()[-1]))
    return np.array(currents)


def peer() -> dict:
    logging.disable()  # PySpice would print every note.
    os.environ["NGSPICE_LIBRARY_PATH"] = str(tools.ngspice_library())
    bench = MismatchedBench(load_pdk(), SIZES)
    start = time.process_time()
    currents = peer_sweep(bench, None)
    sweep_s, before = time.process_time() - start, resident_mb()
    start = time.process_time()
    samples = [peer_sweep(bench, sample) for sample in range(PEER_SAMPLES)]
    return {
        "currents": np.array([currents, *samples]),
        "sweep_s": sweep_s,
        "sample_s": (time.process_time() - start) / PEER_SAMPLES,
        "kb_a_point": 1e3 * (resident_mb() - before) / (PEER_SAMPLES * SIZES.codes),
    }


def product() -> dict:
    pdk, cold_s, warm_s = load_pdk(), [], []
    for _ in range(9):
        sections._section_text.cache_clear()
        start = time.process_time()
        bench = RegisterBench(pdk, SIZES)
        currents = bench.transfer().currents_a
        loaded = time.process_time()
        bench.transfer()
        cold_s.append(loaded - start)
        warm_s.append(time.process_time() - loaded)
    start = time.process_time()
    samples = monte_carlo(pdk, SIZES, SAMPLES, executor=Executor(1)).currents_a
    samples_s = time.process_time() - start

    bench = MismatchedBench(pdk, SIZES)
    bench.sample(0, 0)
    before = resident_mb()
    for sample in range(-(-POINTS // SIZES.codes)):
        bench.sample(0, sample)
    grown_mb = resident_mb() - before
    return {
        "currents": np.array([currents, *samples[:PEER_SAMPLES]]),
        "cold_s": np.median(cold_s),
        "warm_s": np.median(warm_s),
        "samples_s": samples_s,
        "grown_mb": grown_mb,
    }


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        theirs, ours = pool.submit(peer).result(), pool.submit(product).result()
    rows = {
        "64 codes, building and loading the circuit": (theirs["sweep_s"], ours["cold_s"]),
        "64 codes, in the loaded circuit": (theirs["sweep_s"], ours["warm_s"]),
        f"{SAMPLES} mismatch samples (the peer's time is scaled from {PEER_SAMPLES})": (
            SAMPLES * theirs["sample_s"],
            ours["samples_s"],
        ),
    }
    print("| Work | A simulator a point | dendrogate | Ratio |\n|---|---|---|---|")
    for work, (their_s, our_s) in rows.items():
        print(f"| {work} | {their_s:.3g} s | {our_s:.3g} s | {their_s / our_s:.0f} |")
    print(
        f"| memory growth | {theirs['kb_a_point']:,.0f} kB a point | "
        f"{ours['grown_mb']:.1f} MB in {POINTS:,} points | |"
    )
    apart_lsb = np.abs(ours["currents"] - theirs["currents"]).max() / SIZES.lsb_a
    print(f"\nThe two sides' currents differ by at most {apart_lsb:.1g} LSB.")


if __name__ == "__main__":
    main()
