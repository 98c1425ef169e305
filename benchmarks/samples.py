"""Seeded input files of any size for every command, written into the current folder.

They share nothing with the standard workloads, so that no code has been tuned for them.
"""

from pathlib import Path

import nir
import numpy as np
from scipy.signal import lfilter

import dendrogate as dg

LINES = 48


def network(neurons: int, seed: int, driven: bool = False) -> str:
    """Three in four neurons have a tuft, an oblique and a veto; the rest are noisy and inhibit."""
    branches = {
        "trunk": dg.Compartment(threshold=2, weight_mv=3),
        "tuft": dg.Compartment(parent="trunk", effect="dec", threshold=2),
        "oblique": dg.Compartment(parent="trunk", weight_mv=1.5),
    }
    noisy = dg.Soma(threshold_mv=-57, tau_ms=8, noise="ou", sigma2=8, firing="reset")
    dg.Network(
        tick_ms=0.5,
        seed=seed,
        inputs={"thalamus": dg.Input(size=LINES, rate_hz=None if driven else 150)},
        cells={
            "pyramid": dg.Cell(soma=dg.Soma(threshold_mv=-55, tau_ms=15), compartments=branches),
            "basket": dg.Cell(soma=noisy),
        },
        populations={
            "pyramids": dg.Population(cell="pyramid", size=neurons - neurons // 4),
            "baskets": dg.Population(cell="basket", size=neurons // 4),
        },
        connections=[
            *(dg.Connection(source="thalamus", target=f"pyramids.{b}", fan_in=6) for b in branches),
            dg.Connection(source="pyramids", target="baskets", fan_in=3, weight_mv=1.25),
            dg.Connection(
                source="baskets", target="pyramids.trunk", kind="inhibit", fan_in=1, delay_ticks=2
            ),
        ],
    ).save("net.toml")
    return "net.toml"


def spikes(ticks: int, seed: int) -> str:
    rows = np.argwhere(np.random.default_rng(seed).random((ticks, LINES)) < 0.075)
    np.savetxt("spikes.csv", rows, "%d", ",", header="tick,index", comments="")
    return "spikes.csv"


def finished_run(neurons: int, ticks: int, seed: int) -> str:
    dg.run(network(neurons, seed), ticks, out="run", keep=False)
    return "run"


def morphology(points: int, seed: int) -> str:
    """Sixty straight branches of 150 um, each starting at a random earlier point."""
    rng, length = np.random.default_rng(seed), points // 60
    position, parent = np.zeros((60 * length + 1, 3)), np.arange(-1, 60 * length)
    for start in range(1, 60 * length, length):
        parent[start] = rng.integers(start) if start > 4 * length else 0
        heading = rng.normal(size=3)
        steps = (
            np.arange(1, length + 1)[:, None] * 150 / length * heading / np.hypot.reduce(heading)
        )
        position[start : start + length] = position[parent[start]] + steps
    kind, radius = np.where(parent < 0, 1, 3), np.where(parent < 0, 8, 0.7)
    rows = np.column_stack([np.arange(len(parent)), kind, position, radius, parent])
    np.savetxt("cell.swc", rows, "%d %d %.4f %.4f %.4f %.2f %d")
    return "cell.swc"


def nir_graph(width: int, seed: int) -> str:
    rng, nodes = np.random.default_rng(seed), []
    for size, sources in ((width, 100), (10, width)):
        ones = np.ones(size)
        nodes.append(nir.Linear(rng.normal(0.5, 3, (size, sources)) / np.sqrt(sources)))
        nodes.append(nir.LIF(tau=ones / 100, r=10 * ones, v_leak=0 * ones, v_threshold=ones))
    nir.write("graph.nir", nir.NIRGraph.from_list(*nodes))
    return "graph.nir"


def _smooth(shape: tuple[int, ...], decay: float, seed: int) -> np.ndarray:
    return lfilter([1], [1, -decay], np.random.default_rng(seed).normal(size=shape))


def recording(seconds: int, seed: int) -> str:
    """At 2 kHz. A sum of squared Gaussian processes is a CIR process."""
    v_mv = -72 + 0.02 * (_smooth((8, 2000 * seconds), 0.99, seed) ** 2).sum(axis=0)
    np.save("v.npy", v_mv + 0.1 * _smooth(v_mv.shape, 0, seed + 1))
    return "v.npy"


def fluorescence(cells: int, frames: int, seed: int) -> str:
    rng = np.random.default_rng(seed)
    calcium = lfilter([1], [1, -1.6, 0.62], rng.random((cells, frames)) < 0.02)
    np.save("traces.npy", (calcium + rng.normal(1, 0.4, calcium.shape)).astype(np.float32))
    return "traces.npy"


def responses(neurons: int, seed: int) -> str:
    """Two repeats of 500 stimuli; also writes ``images.npy`` and ``rest.npy``."""
    rng = np.random.default_rng(seed)
    images, loadings = rng.normal(size=(500, 12, 12)), rng.normal(size=(neurons, 12))
    signal = np.maximum(loadings @ images[:, 5].T, 0)
    np.save("responses.npy", signal + rng.normal(0, 1, (2, *signal.shape)))
    np.save("images.npy", images)
    np.save(
        "rest.npy", loadings @ _smooth((12, 1500), 0.5, seed) + rng.normal(size=(neurons, 1500))
    )
    return "responses.npy"


def task(trials: int, seed: int) -> str:
    """Slow against fast signals of equal power."""
    for name, decay in (("slow", 0.8), ("fast", 0.5)):
        signal = _smooth((50 * trials,), decay, seed) * np.sqrt(1 - decay**2)
        rows = np.column_stack([np.arange(len(signal)) / 200, signal])
        np.savetxt(f"{name}.csv", rows, "%.4f", ",", header="time_s,x", comments="")
    Path("task.toml").write_text(
        'window_ms = 500\nchannels = ["x"]\nencoder = { rate_hz = 200 }\n'
        + "".join(f'[[examples]]\nlabel = "{n}"\nfiles = "{n}.csv"\n' for n in ("slow", "fast"))
    )
    return "task.toml"
