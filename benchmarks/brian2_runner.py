"""Run a network of `benchmarks.workloads` in Brian2, which gets an environment of its own.

Brian2 2.9 does not import with NumPy 2.4, and 2.10 needs Python 3.12. BRIAN2_PYTHON names the
interpreter to make that environment from; by default it is this one.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

import dendrogate as dg
from dendrogate import tools


@dataclass(frozen=True)
class PeerRun:
    """``run_s`` is the compiled program's least CPU time; ``command_s`` covers the build too."""

    version: str
    spikes: dg.Spikes
    run_s: float
    command_s: float


def cpu_seconds(command: Sequence[object], folder: str | None = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _interpreter() -> Path:
    base = os.environ.get("BRIAN2_PYTHON", sys.executable)
    wanted = ["brian2", "numpy<2.4"]

    def make(folder: Path) -> None:
        tools.run([base, "-m", "venv", folder], name="making Brian2's environment")
        tools.run([folder / "bin/pip", "install", *wanted], name="installing Brian2")
        tools.run([folder / "bin/python", "-c", "import brian2"], name="importing Brian2")

    return tools.cached("brian2", [base, *wanted], make) / "bin/python"


def run_brian2(
    network: dg.Network, ticks: int, inputs: dg.Spikes | None = None, repeats: int = 1
) -> PeerRun:
    soma, source = network.somas["neurons"], network.inputs.get("input")
    keys = ("rest_mv", "tau_ms", "threshold_mv", "floor_mv", "sigma2", "rate_hz", "refractory_ms")
    rule = network.rules.get("neurons")
    spec = {
        "ticks": ticks,
        "repeats": repeats,
        "neurons": network.neurons,
        "inputs": source and source.size,
        "rate_hz": source and source.rate_hz,
        "soma": {key: float(soma.value(key)[0]) for key in keys} | {"firing": soma.firing},
        "rule": rule and asdict(rule),
        "compartments": {k: asdict(c) for k, c in network.cell_of("neurons").compartments.items()},
        "connections": [
            {"source": c.source, "compartment": c.compartment, "delay_ticks": c.delay_ticks}
            for c in network.connections
        ],
    }
    arrays = {} if inputs is None else {"tick": inputs.tick, "line": inputs.line}
    for i, (connection, pairs) in enumerate(zip(network.connections, network.pairs, strict=True)):
        arrays |= {f"source{i}": pairs.source, f"target{i}": pairs.target}
        if connection.compartment is None:
            arrays[f"weight{i}"] = network.weights_mv(i)
    python = _interpreter()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.json").write_text(json.dumps(spec))
        np.savez(Path(folder, "arrays.npz"), **arrays)
        cpu_s = cpu_seconds([python, Path(__file__).with_name("brian2_peer.py"), folder])
        with np.load(Path(folder, "out.npz")) as out:
            spikes = dg.Spikes(network.population_sizes, out["tick"], out["line"])
            return PeerRun(str(out["version"]), spikes, float(out["times"].min()), cpu_s)
