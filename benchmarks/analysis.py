"""The analyses beside their peers and targets, as Markdown tables.

    python -m benchmarks.analysis [PART ...] [--data FOLDER]

Times are CPU seconds on one thread. FOLDER holds calcium/*.mat (ground truth in CASCADE's layout)
and swc/pyramidal.swc; without it the real cells are left out and the bundled cell is used.
"""

import argparse
import itertools
import resource
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import dendrogate as dg
from dendrogate.analysis import cable, calcium, geometry
from dendrogate.analysis.cable import planted
from dendrogate.analysis.cable.dense import DenseFilter
from dendrogate.analysis.calcium.estimate import noise_level
from dendrogate.formats.traces import read_variables

Rows = Iterator[list[Any]]


def timed(
    work: Callable[..., Any], *args: Any, repeats: int = 1, **options: Any
) -> tuple[Any, float]:
    """The result, and the shortest of the times."""
    best, result = np.inf, None
    for _ in range(repeats):
        start = time.process_time()
        result = work(*args, **options)
        best = min(best, time.process_time() - start)
    return result, best


def _traces(cells: int, frames: int, decay: float, rise: float, seed: int = 0) -> np.ndarray:
    """0.6 spikes a second at 30 Hz, with noise of 0.3 of a spike's first frame."""
    rng = np.random.default_rng(seed)
    clean = lfilter([1], np.poly([decay, rise]), rng.poisson(0.02, (cells, frames)))
    return clean + rng.normal(0, 0.3, clean.shape)


def deconvolution(data: Path | None) -> Rows:
    from oasis.functions import onnls
    from oasis.oasis_methods import oasisAR1, oasisAR2

    yield ["Given parameters", "Ours, M samples/s", "OASIS", "Ratio", "OASIS's objective / ours"]
    for name, frames, rise, peer in (
        ("AR(1), oasisAR1", 20_000, 0.0, lambda y: oasisAR1(y, 0.95, 1.0)[0]),
        ("AR(1), oasisAR1, 1,000 frames", 1000, 0.0, lambda y: oasisAR1(y, 0.95, 1.0)[0]),
        ("AR(2), oasisAR2 (greedy)", 20_000, 0.5, lambda y: oasisAR2(y, 1.45, -0.475, 1.0)[0]),
        ("AR(2), onnls", 20_000, 0.5, lambda y: onnls(y, [1.45, -0.475], 1.0)[0]),
    ):
        traces = _traces(200_000 // frames, frames, 0.95, rise)
        decay_ms, rise_ms = (-1000 / 30 / np.log(g) if g else 0 for g in (0.95, rise))
        given = {
            "decay_ms": decay_ms,
            "rise_ms": rise_ms,
            "baseline": 0,
            "penalty": 1,
            "threads": 1,
        }
        fit, ours = timed(calcium.deconvolve, traces, 30, **given, repeats=5)
        found, theirs = timed(lambda p, ys: np.array([p(y) for y in ys]), peer, traces, repeats=3)
        costs = [
            np.sum((traces - c) ** 2) / 2 + lfilter(np.poly([0.95, rise]), [1], c).sum()
            for c in (found, fit.denoised)
        ]
        speeds = (f"{traces.size / seconds / 1e6:.1f}" for seconds in (ours, theirs))
        yield [name, *speeds, f"{theirs / ours:.1f}", f"{costs[0] / costs[1]:.7f}"]


def _spoiled(y: np.ndarray, times: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """A recording as it is, and as worse microscopes would have made it."""
    yield "as recorded", y, times
    yield "every other frame", y[1::2], times[1::2]
    added = np.random.default_rng(0).normal(0, 3**0.5 * noise_level(y), len(y))
    yield "twice the noise", y + added, times


def real_cells(data: Path | None) -> Rows:
    from oasis.functions import deconvolve

    yield ["Correlation with true spikes", "", "Ours", "OASIS AR(2)", "AR(1)", "Speed / AR(2)"]
    for path in sorted(data.glob("calcium/*.mat")) if data else ():
        cell = {name.rpartition(".")[2]: value for name, value in read_variables(path).items()}
        for how, y, times in _spoiled(cell["fluo_mean"].astype(float), cell["fluo_time"]):
            rate_hz = 1 / np.diff(times).mean()
            edges = np.append(times[0] - 1 / rate_hz, times)
            true = np.histogram(cell["events_AP"] / 1e4, edges)[0]
            fit, ours = timed(calcium.deconvolve, y, rate_hz, repeats=2)
            with warnings.catch_warnings(action="ignore"):
                peer, theirs = timed(deconvolve, y, tau_r=None, repeats=2)
                found = fit.spikes, peer[1], deconvolve(y)[1]
            scores = (f"{calcium.spike_correlation(s, true, rate_hz):.3f}" for s in found)
            yield [path.stem.removeprefix("CAttached_"), how, *scores, f"{theirs / ours:.0f}"]


def many_cells(data: Path | None) -> Rows:
    yield ["Automatic AR(2)", "CPU seconds"]
    traces = np.empty((10_000, 20_000), np.float32)
    for seed, block in enumerate(np.split(traces, 100)):
        block[:] = _traces(*block.shape, 0.95, 0.5, seed)
    yield [
        "10,000 cells of 20,000 frames",
        f"{timed(calcium.deconvolve, traces, 30, threads=1)[1]:.0f}",
    ]


def _cell(data: Path | None, compartments: int) -> cable.Cable:
    swc = data / "swc/pyramidal.swc" if data else Path(dg.__file__).with_name("demo_cell.swc")
    return dg.analyze.load_cable(swc, compartments)


def kalman(data: Path | None) -> Rows:
    yield ["Compartments", "Rank", "Filter, ms a step", "Smoother", "Dense filter", "Ratio"]
    for size in (500, 2000, 8000):
        tree = _cell(data, size)
        scan = cable.observe(tree.simulate(np.zeros((100, size))), 40)
        voltage, fast = timed(cable.filter_voltage, tree, scan, repeats=2)
        row = [f"{size:,}", voltage.rank, f"{10 * fast:.1f}"]
        row.append(f"{10 * timed(cable.smooth_voltage, tree, scan)[1]:.1f}")
        if size > 2000:
            yield [*row, "", ""]
            continue
        steps = DenseFilter(tree).filter(scan, -65)
        next(steps)
        dense = timed(next, steps, repeats=3)[1]
        yield [*row, f"{1000 * dense:.0f}", f"{100 * dense / fast:.0f}"]


def synapses(data: Path | None) -> Rows:
    yield from _recoveries(
        _cell(data, 2000),
        ("fixed sites, drawn at random", 40, "fixed", 1.0),
        ("random access", 40, "random", 1.0),
        ("compressed, weights ±1/√2000", 40, "compressed", 1.0),
    )


def better_scans(data: Path | None) -> Rows:
    tree = _cell(data, 2000)
    chosen = cable.choose_sites(tree, 40, 1.0).compartments
    yield from _recoveries(
        tree,
        ("fixed sites, chosen greedily", chosen, "fixed", 1.0),
        ("compressed, weights ±1", 40, "compressed", 2000**-0.5),
    )


def _recoveries(tree: cable.Cable, *cases: tuple[str, Any, Any, float]) -> Rows:
    yield ["40 of 2,000, 700 steps, mean of 3 seeds", "Found", "Well placed", "CPU seconds"]
    for name, channels, scheme, noise_mv in cases:
        scores = []
        for seed in range(3):
            truth = planted.plant_synapses(tree, seed=seed)
            scan = cable.observe(truth.v_mv, channels, scheme, noise_mv=noise_mv, seed=seed)
            found, seconds = timed(cable.find_synapses, tree, scan, truth.activity)
            score = planted.score_synapses(tree.tree, found.weights_pa[0], truth.weights_pa)
            scores.append((score.found, score.well_placed, seconds))
        found, placed, seconds = np.mean(scores, axis=0)
        yield [name, f"{found:.0%}", f"{placed:.0%}", f"{seconds:.0f}"]


def population(data: Path | None) -> Rows:
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    loadings = normal(10_000, 64) / 8
    signal = np.maximum(loadings @ normal(64, 2800) - 0.5, 0)
    repeats = signal + 0.3 * normal(*signal.shape), signal + 0.3 * normal(*signal.shape)
    ongoing = np.hstack([loadings[:, :5], normal(10_000, 45) / 8]) @ normal(50, 2800)
    ongoing += normal(*ongoing.shape)
    yield ["10,000 neurons by 2,800", "Planted", "Found", "CPU seconds", "Peak GB so far"]
    for name, answer, work in (
        ("linear dimensions", "", lambda: geometry.signal_spectrum(*repeats).dimensions),
        ("rectified dimensions", 64, lambda: geometry.rectified_model(*repeats).dimensions),
        (
            "Gabor filters, 32 by 32 pixels",
            "",
            lambda: geometry.gabor_model(*repeats, normal(2800, 32, 32)) and "",
        ),
        (
            "dimensions of the correlations",
            50,
            lambda: geometry.correlation_spectrum(ongoing).dimensions,
        ),
        ("PCA, 30 components", "", lambda: geometry.principal_components(ongoing, 30) and ""),
        ("NMF, 30 components", "", lambda: geometry.nonnegative_components(ongoing, 30) and ""),
        (
            "shared dimensions",
            5,
            lambda: geometry.subspace_overlap(*repeats, ongoing, 64).shared_dimensions,
        ),
    ):
        found, seconds = timed(work)
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        yield [name, answer, found, f"{seconds:.1f}", f"{peak_gb:.1f}"]


PARTS = {
    part.__name__: part
    for part in (deconvolution, real_cells, kalman, population, synapses, better_scans, many_cells)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    with threadpool_limits(1):
        for name in args.parts or PARTS:
            rows = PARTS[name](args.data)
            header = next(rows)
            for row in itertools.chain([header, ["---"] * len(header)], rows):
                print("| " + " | ".join(map(str, row)) + " |", flush=True)
            print()


if __name__ == "__main__":
    main()
