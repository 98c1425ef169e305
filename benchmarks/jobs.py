"""One job for each command, at any scale: its input files, its command line and its Python call.

A job is made in the current folder, and writes to ``out`` there. At scale 1 it has a usual size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dendrogate as dg
from benchmarks import samples

OUT = "out"


@dataclass(frozen=True)
class Job:
    size: str
    words: list[str]
    call: Callable[[], object]


def _job(
    size: str, words: str, function: Callable[..., object], *given: Any, **options: Any
) -> Job:
    """``given`` and ``options`` go to ``function``; ``words`` say the same on the command line."""
    return Job(size, [*words.split(), "--out", OUT], lambda: function(*given, **options, out=OUT))


def check(k: int, seed: int) -> Job:
    net = samples.network(1000 * k, seed)
    return Job(f"{1000 * k:,} neurons", ["check", net], lambda: dg.check(net))


def check_board(k: int, seed: int) -> Job:
    net, board = samples.network(40 * k, seed), "ulx3s-25f"
    words = ["check", net, "--board", board]
    return Job(f"{40 * k} neurons", words, lambda: dg.check(net, board=board))


def _run(backend: str, neurons: int, ticks: int, seed: int) -> Job:
    net, spikes = samples.network(neurons, seed, driven=True), samples.spikes(ticks, seed)
    port = {"port": "virtual"} if backend == "board" else {}
    words = f"run {net} --ticks {ticks} --input {spikes} --backend {backend}"
    words += "".join(f" --port {name}" for name in port.values())
    size = f"{neurons:,} neurons, {ticks:,} ticks"
    return _job(size, words, dg.run, net, ticks, inputs=spikes, backend=backend, **port)


def run_fixed(k: int, seed: int) -> Job:
    return _run("fixed", 1000 * k, 20_000, seed)


def run_float(k: int, seed: int) -> Job:
    return _run("float", 1000 * k, 20_000, seed)


def run_rtl(k: int, seed: int) -> Job:
    return _run("rtl", 8 * k, 20_000, seed)


def run_board(k: int, seed: int) -> Job:
    return _run("board", 8, 500 * k, seed)


def verilog(k: int, seed: int) -> Job:
    net = samples.network(8 * k, seed)
    words = f"verilog {net} --arch unrolled"
    return _job(f"{8 * k} neurons, unrolled", words, dg.verilog, net, arch="unrolled")


def cosim(k: int, seed: int) -> Job:
    net = samples.network(8 * k, seed, driven=True)
    return _job(f"{8 * k} neurons", f"cosim {net}", dg.cosim, net)


def regress(k: int, seed: int) -> Job:
    words = f"regress --networks {2 * k} --seed {seed}"
    return _job(f"{2 * k} networks", words, dg.regress, networks=2 * k, seed=seed)


def mutate(k: int, seed: int) -> Job:
    net, faults = samples.network(4, seed, driven=True), 40 * k
    words = f"mutate {net} --faults {faults} --require 0"
    return _job(f"{faults} faults", words, dg.mutate, net, faults=faults, require=0)


def prove(k: int, seed: int) -> Job:
    net = samples.network(4 * k, seed)
    words = f"prove {net} --arch unrolled"
    return _job(f"{4 * k} neurons, unrolled", words, dg.prove, net, arch="unrolled")


def build(k: int, seed: int) -> Job:
    net, board = samples.network(40 * k, seed), "ulx3s-25f"
    return _job(f"{40 * k} neurons", f"build {net} --board {board}", dg.build, net, board)


def spice(k: int, seed: int) -> Job:
    net = samples.network(8, seed)
    words = f"spice {net} --samples {20 * k}"
    return _job(f"{20 * k} samples", words, dg.spice, net, samples=20 * k)


def import_swc(k: int, seed: int) -> Job:
    swc = samples.morphology(12_000 * k, seed)
    return _job(f"{12_000 * k:,} points", f"import {swc}", dg.import_file, swc)


def import_nir(k: int, seed: int) -> Job:
    graph = samples.nir_graph(200 * k, seed)
    words = f"import {graph} --tick-ms 1"
    return _job(f"{200 * k:,} hidden neurons", words, dg.import_file, graph, tick_ms=1)


def export(k: int, seed: int) -> Job:
    run = samples.finished_run(200 * k, 20_000, seed)
    return _job(f"a run of {200 * k:,} neurons", f"export {run}", dg.export, run)


def fit(k: int, seed: int) -> Job:
    trace = samples.recording(120 * k, seed)
    words = f"fit {trace} --rate-hz 2000 --unit mV"
    return _job(f"{2 * k} minutes at 2 kHz", words, dg.fit, trace, rate_hz=2000, unit="mV")


def evolve(k: int, seed: int) -> Job:
    task = samples.task(100 * k, seed)
    words = f"evolve {task} --generations 10"
    size = f"{100 * k:,} trials, 10 generations"
    return _job(size, words, dg.evolve_dendrites, task, generations=10)


def rewire(k: int, seed: int) -> Job:
    net = samples.network(100 * k, seed)
    return _job(f"{100 * k:,} neurons", f"rewire {net} --ticks 2000", dg.rewire, net, 2000)


def analyze_calcium(k: int, seed: int) -> Job:
    traces = samples.fluorescence(200 * k, 10_000, seed)
    words = f"analyze calcium {traces} --rate-hz 20"
    return _job(f"{200 * k:,} cells, 10,000 frames", words, dg.analyze.calcium, traces, 20)


def analyze_fluorescence(k: int, seed: int) -> Job:
    run = samples.finished_run(100 * k, 120_000, seed)
    words = f"analyze fluorescence {run}"
    return _job(f"{100 * k:,} neurons, 1 minute", words, dg.analyze.fluorescence, run)


def analyze_connectivity(k: int, seed: int) -> Job:
    run = samples.finished_run(40 * k, 120_000, seed)
    words = f"analyze connectivity {run}"
    return _job(f"{40 * k} neurons, 1 minute", words, dg.analyze.connectivity, run)


def _on_a_cable(name: str) -> Callable[[int, int], Job]:
    def make(k: int, seed: int) -> Job:
        swc, count = samples.morphology(12_000, seed), 300 * k
        words = ["analyze", name, swc, "--compartments", str(count), "--out", OUT]
        return Job(
            f"{count:,} compartments",
            words,
            lambda: getattr(dg.analyze, name)(dg.analyze.load_cable(swc, count), out=OUT),
        )

    return make


def _on_responses(name: str, **files: str) -> Callable[[int, int], Job]:
    def make(k: int, seed: int) -> Job:
        first = samples.responses(400 * k, seed)
        first = "rest.npy" if name == "spontaneous" else first
        words = f"analyze {name} {first}" + "".join(f" --{o} {path}" for o, path in files.items())
        return _job(f"{400 * k:,} neurons", words, getattr(dg.analyze, name), first, **files)

    return make


JOBS: dict[str, Callable[[int, int], Job]] = {
    "check": check,
    "check --board": check_board,
    "run": run_fixed,
    "run --backend float": run_float,
    "run --backend rtl": run_rtl,
    "run --backend board": run_board,
    "verilog": verilog,
    "cosim": cosim,
    "regress": regress,
    "mutate": mutate,
    "prove": prove,
    "build": build,
    "spice": spice,
    "import (SWC)": import_swc,
    "import (NIR)": import_nir,
    "export": export,
    "fit": fit,
    "evolve": evolve,
    "rewire": rewire,
    "analyze calcium": analyze_calcium,
    "analyze fluorescence": analyze_fluorescence,
    "analyze connectivity": analyze_connectivity,
    **{f"analyze {n}": _on_a_cable(n) for n in ("voltage", "sites", "membrane", "synapses")},
    "analyze dimensions": _on_responses("dimensions"),
    "analyze gabor": _on_responses("gabor", images="images.npy"),
    "analyze spontaneous": _on_responses("spontaneous"),
    "analyze overlap": _on_responses("overlap", spontaneous="rest.npy"),
}
