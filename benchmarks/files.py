"""CPU time to read and write users' files, beside pandas and, if it is installed, MorphIO."""

import importlib.util
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas

import dendrogate as dg
from dendrogate.formats.spike_writer import write_spikes
from dendrogate.formats.swc.morphology import read_swc
from dendrogate.formats.traces import read_traces
from dendrogate.network import Cell, Input, Network, Population, Soma, Spikes

POINTS = 1_000_000
TICKS = 20_000


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def write_swc(path: Path, rng: np.random.Generator) -> None:
    """Branches of 500 points, each starting at a random earlier point."""
    position, parent = np.zeros((POINTS + 1, 3)), np.arange(-1, POINTS)
    for start in range(1, POINTS, 500):
        parent[start] = rng.integers(start)
        steps = rng.normal(rng.normal(0, 0.1, 3), 0.1, (500, 3))
        position[start : start + 500] = position[parent[start]] + steps.cumsum(axis=0)
    kind = np.where(parent < 0, 1, 3)
    rows = np.column_stack([np.arange(POINTS + 1), kind, position, 0.5 + 0 * kind, parent])
    np.savetxt(path, rows, fmt="%d %d %.3f %.3f %.3f %.2f %d")


def main() -> None:
    rng = np.random.default_rng(0)
    network = Network(
        tick_ms=0.1,
        inputs={"eye": Input(size=1024)},
        cells={"cell": Cell(soma=Soma(threshold_mv=-55))},
        populations={"out": Population(cell="cell", size=1)},
    )
    spikes = Spikes.from_rasters({"eye": rng.random((TICKS, 1024)) < 0.1})
    frame = pandas.DataFrame({"tick": spikes.tick, "group": "eye", "index": spikes.index})
    timed = frame.assign(time_ms=spikes.tick / 10)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain, german, swc = folder / "plain.csv", folder / "german.csv", folder / "big.swc"
        frame.to_csv(plain, index=False)
        timed.drop(columns="tick").to_csv(german, index=False, sep=";", decimal=",")
        write_swc(swc, rng)
        traces = pandas.DataFrame(rng.normal(size=(10_000, 300)).round(4)).add_prefix("cell")
        traces.iloc[5000, 3] = np.nan
        traces.to_csv(wide := folder / "traces.csv", index=False)
        rows = f"{len(spikes) / 1e6:.1f} M spikes"
        jobs = {
            f"write {rows}": (
                lambda: write_spikes(folder / "out.csv", spikes, network.tick_ms),
                lambda: timed.to_csv(folder / "out.csv", index=False),
            ),
            f"read and check {rows}": (
                lambda: dg.read_spikes(plain, network),
                lambda: pandas.read_csv(plain),
            ),
            "the same with semicolons and decimal commas": (
                lambda: dg.read_spikes(german, network),
                lambda: pandas.read_csv(german, sep=";", decimal=","),
            ),
            "read 300 traces of 10,000 frames, with a gap": (
                lambda: read_traces(wide),
                lambda: pandas.read_csv(wide),
            ),
            "import an SWC of a million points, with its picture": (
                lambda: dg.import_file(swc, folder / "import"),
                lambda: pandas.read_csv(swc, sep=" ", header=None),
            ),
        }
        if importlib.util.find_spec("morphio"):
            morphio = importlib.import_module("morphio")
            morphio.set_maximum_warnings(0)
            jobs["read that SWC as a tree, beside MorphIO"] = (
                lambda: read_swc(swc),
                lambda: morphio.Morphology(str(swc)),
            )
        print("| Job | dendrogate (s) | peer (s) |\n|---|---|---|")
        for job, (ours, theirs) in jobs.items():
            print(f"| {job} | {seconds(ours):.2f} | {seconds(theirs):.2f} |")


if __name__ == "__main__":
    main()
