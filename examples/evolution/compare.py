"""What the three tasks share: the two searches, the baselines, and the way to a bitstream."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import dendrogate as dg
from dendrogate.api.evolve import Evolved
from dendrogate.evolve import Design, Task
from dendrogate.evolve.cost import synthesised_cells

DENDRITES, POINTS = "Evolved dendrites", "Point neuron"
_COSIMULATED_TICKS = 10_000


@dataclass(frozen=True)
class Comparison:
    """Each kind of neuron's searches, one for each seed. Training loss alone picks among them."""

    searches: dict[str, list[Evolved]]

    @property
    def chosen(self) -> dict[str, Evolved]:
        return {name: _best(searches) for name, searches in self.searches.items()}

    @property
    def dendritic(self) -> Evolved:
        return self.chosen[DENDRITES]

    @property
    def fronts(self) -> dict[str, tuple[Design, ...]]:
        return {name: evolved.front for name, evolved in self.chosen.items()}

    def print(self, baselines: Mapping[str, object]) -> None:
        print("| Method | Cells (estimate) | Parts | Training | Held out | Held out, each seed |")
        print("| --- " * 6 + "|")
        for name, evolved in self.chosen.items():
            best, network = evolved.best, evolved.network
            cells = f"{synthesised_cells(network)} ({best.cells})"
            parts = f"{network.compartments} compartments, {network.synapses} synapses"
            seeds = ", ".join(str(search.best.held_out) for search in self.searches[name])
            print(f"| {name} | {cells} | {parts} | {best.training} | {best.held_out} | {seeds} |")
        for name, score in baselines.items():
            print(f"| {name} | | | | {score} | |")


def _best(searches: list[Evolved]) -> Evolved:
    return min(searches, key=lambda evolved: evolved.best.loss)


def compare(task: Task, out: Path, seeds: int = 3, **options: Any) -> Comparison:
    """Point neurons get as long a search, with the cells that the best dendrites took."""

    def search(name: str, **own: Any) -> list[Evolved]:
        return [
            dg.evolve_dendrites(task, seed=seed, out=out / f"{name}{seed}", **options | own)
            for seed in range(seeds)
        ]

    dendritic = search("dendrites")
    points = search("points", dendrites=False, max_cells=_best(dendritic).best.cells)
    return Comparison({DENDRITES: dendritic, POINTS: points})


def to_bitstream(evolved: Evolved, out: Path) -> Path:
    """Co-simulate the best design on held-out trials, one after another, and build it."""
    task, target = evolved.task, {"arch": "unrolled", "board": "icebreaker"}
    trials = np.random.default_rng(0).permutation(task.rasters[task.held_out])
    raster = trials.reshape(-1, task.lines)[:_COSIMULATED_TICKS]
    checked = dg.cosim(evolved.network, len(raster), inputs={"input": raster}, **target)
    if not checked.passed:
        raise dg.CheckFailed(checked.summary)
    built = dg.build(evolved.network, out=out / "bitstream", **target)
    print(
        f"\nThe Verilog agrees with the model for {checked.ticks:,} ticks. With its host link, the "
        f"iCEBreaker bitstream has {built.cells:,} cells and meets {built.clock_mhz:.1f} MHz."
    )
    return built.bitstream


def ridge(features: NDArray[Any], task: Task) -> tuple[Pipeline, float]:
    """Ridge regression onto the labels, with its penalty chosen within the training trials; and
    its accuracy on the others."""
    model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 4, 13)))
    model.fit(features[~task.held_out], task.targets[~task.held_out])
    return model, float(model.score(features[task.held_out], task.targets[task.held_out]))
