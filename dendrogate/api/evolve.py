"""Design dendrites for a task."""

from __future__ import annotations

import csv
import json
import logging
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendrogate.errors import InputError
from dendrogate.evolve.cost import synthesised_cells
from dendrogate.evolve.front import Design, pareto_front
from dendrogate.evolve.genome import INPUT, from_text
from dendrogate.evolve.readout import neurons_for
from dendrogate.evolve.search import Candidate, Options, Search
from dendrogate.evolve.task import Task
from dendrogate.evolve.task_file import load_task
from dendrogate.executor import Executor
from dendrogate.formats.spike_writer import write_spikes
from dendrogate.network import Network, Spikes, values
from dendrogate.output import output_folder
from dendrogate.progress import Progress, deferred_interrupt
from dendrogate.text import aligned
from dendrogate.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike, NDArray

log = logging.getLogger(__name__)

NETWORK_FILE = "network.toml"
CHECKPOINT_FILE = "checkpoint.json"
_CHECKPOINT_S = 10
_CELLS_A_NEURON = 1000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evolved:
    """``front`` goes from the cheapest design to `best`. Held-out trials chose nothing in it."""

    task: Task
    front: tuple[Design, ...]
    generations: int
    folder: Path | None = None

    @property
    def best(self) -> Design:
        """The design with the lowest training loss."""
        return self.front[-1]

    @property
    def network(self) -> Network:
        return self.best.network

    def within(self, cells: int) -> Design | None:
        """The best design that takes at most this many cells."""
        return next((d for d in reversed(self.front) if d.cells <= cells), None)

    def predict(self, trials: ArrayLike) -> NDArray[Any]:
        """The answers of `best` to new trials: signals or rasters, as the task was made from."""
        comparators = self.task.comparators
        return self.best.predict(trials if comparators is None else comparators.encode(trials))

    def plot(self) -> Figure:
        """Training and held-out scores against cost."""
        from dendrogate.report.evolve import front_figure

        return front_figure({"": self.front})

    def _row(self, i: int) -> dict[str, Any]:
        design = self.front[i]
        scores = {
            f"{part}_{key}": value
            for part, score in (("training", design.training), ("held_out", design.held_out))
            for key, value in asdict(score).items()
            if value is not None
        }
        return {
            "file": f"front/{i:02}.toml",
            "cells": design.cells,
            "synthesised_cells": design.synthesised_cells,
            "compartments": design.network.compartments,
            "synapses": design.network.synapses,
            **scores,
            "readout": f"answer {design.rule}",
        }

    @property
    def facts(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        rows = [self._row(i) for i in range(len(self.front))]
        path = self.folder and self.folder / NETWORK_FILE
        return {"network": path, **rows[-1], "generations": self.generations, "front": rows}

    @property
    def summary(self) -> str:
        measured = self.best.synthesised_cells is not None
        rows = [
            ["Design", "Cells", "Synthesised", "Compartments", "Synapses", "Training", "Held out"]
        ]
        for i, d in enumerate(self.front):
            sizes = (d.cells, d.synthesised_cells, d.network.compartments, d.network.synapses)
            rows.append([f"{i:02}", *map(str, (*sizes, d.training, d.held_out))])
        held_out = int(self.task.held_out.sum())
        return "\n".join(
            [
                *aligned([row if measured else row[:2] + row[3:] for row in rows]),
                "",
                f"{len(self.task.rasters) - held_out:,} trials trained and {held_out:,} were held "
                f"out. Cells are estimated, for an iCE40 without the host link.",
                f"The last design's answer is {self.best.rule}.",
                *([f"Network: {self.folder / NETWORK_FILE}"] if self.folder else []),
            ]
        )

    def __repr__(self) -> str:
        return self.summary


def evolve_dendrites(
    task: Task | str | Path,
    *,
    generations: int = 60,
    population: int = 48,
    max_cells: int | None = None,
    max_delay_ticks: int = 16,
    dendrites: bool = True,
    seed: int = 0,
    synthesise: bool = False,
    resume: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
) -> Evolved:
    """Search for networks that do the task well at a low cost; without ``dendrites``, for point
    neurons. ``synthesise`` also measures each design of the front with Yosys and nextpnr.
    ``max_cells`` is by default 1,000 for each output neuron and one for each input line.

    With ``out``, the front is written there, and so is a checkpoint as the search goes. The same
    search goes on from that checkpoint; with ``resume``, it is an error if it cannot.
    """
    generations = values.integer("generations", generations, least=1)
    task = task if isinstance(task, Task) else load_task(task)
    if max_cells is None:
        max_cells = task.lines + _CELLS_A_NEURON * neurons_for(len(task.classes))
    options = Options(
        population=population,
        max_cells=max_cells,
        max_delay_ticks=max_delay_ticks,
        dendrites=dendrites,
        seed=seed,
    )
    if out is None and resume:
        raise InputError("resume needs the folder that holds the checkpoint; give out")
    identity = {"version": VERSION, "task": task.digest, **asdict(options)}
    checkpoint = None if out is None else _Checkpoint(Path(out), identity)
    done, candidates = checkpoint.read(generations, required=resume) if checkpoint else (0, [])
    with Executor(workers, cluster) as executor:
        search = Search(task, options, executor)
        progress = Progress(generations - done, "generations")
        candidates, first, saved_s = candidates or search.first(), done, -float("inf")
        with deferred_interrupt() as stop:
            try:
                while done < generations and not stop.is_set():
                    if checkpoint and time.monotonic() - saved_s >= _CHECKPOINT_S:
                        checkpoint.write(done, candidates)
                        saved_s = time.monotonic()
                    candidates, done = search.next(candidates, done + 1), done + 1
                    progress.reached(done - first)
            finally:
                if checkpoint:
                    checkpoint.write(done, candidates)
        if stop.is_set():
            log.warning(f"Stopped after generation {done}." + " Run again to go on." * bool(out))
            raise KeyboardInterrupt
        front = pareto_front(task, candidates, max_cells)
        if synthesise:
            cells = executor.map(synthesised_cells, [d.network for d in front], unit="designs")
            front = [replace(d, synthesised_cells=n) for d, n in zip(front, cells, strict=True)]
    folder = None if out is None else Path(out)
    evolved = Evolved(task=task, front=tuple(front), generations=generations, folder=folder)
    if folder is not None:
        _write(evolved, folder, identity)
    return evolved


@dataclass(frozen=True)
class _Checkpoint:
    folder: Path
    identity: dict[str, Any]

    def read(self, generations: int, *, required: bool) -> tuple[int, list[Candidate]]:
        """The number of generations done and the last of them; none, if there is no such search."""
        path = self.folder / CHECKPOINT_FILE
        try:
            saved = json.loads(path.read_bytes())
            done = int(saved["generation"])
            candidates = [Candidate(*row) for row in saved["candidates"]]
            for candidate in candidates:
                from_text(candidate.genome)
            changed = [key for key, value in self.identity.items() if saved[key] != value]
            problem = changed and f"is from a search with another {changed[0]}"
            problem = problem or (done > generations and f"is already at generation {done}")
        except FileNotFoundError:
            done, candidates, problem = 0, [], "is not there"
        except (ValueError, KeyError, TypeError):
            done, candidates, problem = 0, [], "is damaged"
        if not problem:
            log.info(f"Going on from generation {done} of {path}.")
            return done, candidates
        if required:
            raise InputError(f"{path} {problem}; leave out resume to start afresh")
        if path.exists():
            log.info(f"{path} {problem}, so this search starts afresh.")
        return 0, []

    def write(self, generation: int, candidates: list[Candidate]) -> None:
        names = [CHECKPOINT_FILE, NETWORK_FILE]
        with output_folder(self.folder, "evolve checkpoint", names=names) as output:
            saved = {**self.identity, "generation": generation, "candidates": candidates}
            (output.staging / CHECKPOINT_FILE).write_text(json.dumps(saved))


def _write(evolved: Evolved, folder: Path, identity: dict[str, Any]) -> None:
    from dendrogate.report import style

    def table(path: Path, header: Any, rows: Any) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    task, rows = evolved.task, evolved.facts["front"]
    with output_folder(folder, "evolve", generations=evolved.generations, **identity) as output:
        staging = output.staging
        evolved.network.save(staging / NETWORK_FILE)
        for design, row in zip(evolved.front, rows, strict=True):
            design.network.save(staging / row["file"])
        table(staging / "front.csv", rows[0], [row.values() for row in rows])
        if task.comparators is not None:
            columns = ("line", "channel", "measure", "side", "level")
            table(staging / "encoder.csv", columns, task.comparators.rows())
        trial = Spikes.from_rasters({INPUT: task.rasters[task.held_out.argmax()]})
        write_spikes(staging / "trial.csv", trial, task.tick_ms)
        style.save(evolved.plot(), staging / "front.png")
