"""The Pareto front of a search, scored on the held-out trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import CheckFailed, InputError
from dendrogate.evolve.genome import Genome, from_text, to_network
from dendrogate.evolve.readout import Readout, accuracy, fit_readout
from dendrogate.evolve.search import Candidate
from dendrogate.evolve.task import Task, as_rasters
from dendrogate.evolve.trials import Trials
from dendrogate.network import Network


@dataclass(frozen=True)
class Score:
    """With labels, ``accuracy``: the mean of the classes' shares right. With times, the error."""

    accuracy: float | None = None
    rms_error_ms: float | None = None

    def __str__(self) -> str:
        return f"{self.rms_error_ms:.3g} ms" if self.accuracy is None else f"{self.accuracy:.1%}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """A network on the front. ``cells`` is estimated; ``synthesised_cells`` is measured."""

    genome: Genome
    network: Network
    readout: Readout
    classes: tuple[Any, ...]
    cells: int
    loss: float
    training: Score
    held_out: Score
    synthesised_cells: int | None = None

    @property
    def rule(self) -> str:
        """How to read its spikes, in words."""
        return self.readout.describe(self.classes, self.network.tick_ms)

    def predict(self, rasters: ArrayLike) -> NDArray[Any]:
        """The label, or the time in ms, for each of trials by ticks by lines."""
        rasters, (lines,) = as_rasters(rasters), self.network.driven_inputs.values()
        if rasters.shape[2] != lines:
            raise InputError(f"the rasters have {rasters.shape[2]} lines, and the network {lines}")
        answers = self.readout.predict(Trials(rasters, self.network.tick_ms).run([self.genome])[0])
        return np.array(self.classes)[answers] if self.classes else answers * self.network.tick_ms


def pareto_front(task: Task, population: list[Candidate], max_cells: int) -> list[Design]:
    """From the cheapest up, each with a lower training loss than the one before."""
    front: list[Candidate] = []
    for candidate in sorted(population, key=lambda c: (c.cells, c.loss, c.genome)):
        if candidate.cells <= max_cells and (not front or candidate.loss < front[-1].loss):
            front.append(candidate)
    if not front:
        least = min(candidate.cells for candidate in population)
        raise CheckFailed(f"the smallest design takes {least} cells; raise max_cells to that")

    def score(predicted: NDArray[Any], targets: NDArray[Any]) -> Score:
        if task.classes:
            return Score(accuracy=accuracy(predicted, targets))
        return Score(
            rms_error_ms=float(np.sqrt(np.mean((predicted - targets) ** 2))) * task.tick_ms
        )

    parts = (~task.held_out, task.held_out)
    seen, unseen = (Trials(task.rasters[part], task.tick_ms) for part in parts)
    known, unknown = task.targets[~task.held_out], task.targets[task.held_out]
    designs = []
    for candidate in front:
        genome = from_text(candidate.genome)
        (trained,), (tested,) = seen.run([genome]), unseen.run([genome])
        readout = fit_readout(trained, known, len(task.classes))
        designs.append(
            Design(
                genome=genome,
                network=to_network(genome, task.lines, task.tick_ms),
                readout=readout,
                classes=task.classes,
                cells=candidate.cells,
                loss=candidate.loss,
                training=score(readout.predict(trained), known),
                held_out=score(readout.predict(tested), unknown),
            )
        )
    return designs
