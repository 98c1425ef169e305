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
from dendrogate.evolve.front import Design

_COSIMULATED_TICKS = 10_000


@dataclass(frozen=True)
class Comparison:
    dendritic: Evolved
    points: Evolved

    @property
    def point(self) -> Design:
        """The best point neuron that costs no more than the best dendritic one."""
        return self.points.within(self.dendritic.best.cells) or self.points.front[0]

    @property
    def fronts(self) -> dict[str, tuple[Design, ...]]:
        return {"dendrites": self.dendritic.front, "point neurons": self.points.front}

    def print(self, baselines: Mapping[str, object]) -> None:
        print("| Method | Cells, estimated | Training | Held out |\n| --- | --- | --- | --- |")
        for name, design in (
            ("Evolved dendrites", self.dendritic.best),
            ("Point neuron", self.point),
        ):
            print(f"| {name} | {design.cells} | {design.training} | {design.held_out} |")
        for name, score in baselines.items():
            print(f"| {name} | | | {score} |")


def compare(task: dg.Task, out: Path, **options: Any) -> Comparison:
    """Point neurons get as long a search, with the cells that the best dendrites took."""
    dendritic = dg.evolve_dendrites(task, out=out / "dendrites", **options)
    options["max_cells"] = dendritic.best.cells
    points = dg.evolve_dendrites(task, dendrites=False, out=out / "points", **options)
    return Comparison(dendritic, points)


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


def ridge(features: NDArray[Any], task: dg.Task) -> tuple[Pipeline, float]:
    """Ridge regression onto the labels, with its penalty chosen within the training trials; and
    its accuracy on the others."""
    model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 4, 13)))
    model.fit(features[~task.held_out], task.targets[~task.held_out])
    return model, float(model.score(features[task.held_out], task.targets[task.held_out]))
