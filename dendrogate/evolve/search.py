"""The search: pymoo's NSGA-II over genomes, for low training loss and few logic cells.

Each generation is a function of the one before, the seed and its number. So a checkpoint needs
only the population, and neither a pause nor the number of workers changes the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import optional_module
from dendrogate.evolve.cost import estimated_cells
from dendrogate.evolve.genome import from_text, to_text
from dendrogate.evolve.hints import Hints
from dendrogate.evolve.readout import fit_readout, neurons_for
from dendrogate.evolve.task import Task
from dendrogate.evolve.trials import Trials
from dendrogate.evolve.variation import Breeder
from dendrogate.executor import Executor
from dendrogate.network import values

_BITS_AT_ONCE = 1 << 26


@dataclass(frozen=True, kw_only=True, eq=False)
class Options(values.Description):
    population: int
    max_cells: int
    max_delay_ticks: int
    dendrites: bool
    seed: int

    def __post_init__(self) -> None:
        self._check("population", values.integer, least=4, most=10_000)
        self._check("max_cells", values.integer, least=1)
        self._check("max_delay_ticks", values.integer, least=0, most=1024)
        self._check("dendrites", values.flag)
        self._check("seed", values.seed)


class Candidate(NamedTuple):
    genome: str
    loss: float
    cells: int


@lru_cache(1)
def _unpacked(bits: bytes, shape: tuple[int, ...], tick_ms: float) -> Trials:
    rasters = np.unpackbits(np.frombuffer(bits, np.uint8), count=int(np.prod(shape)))
    return Trials(rasters.view(bool).reshape(shape), tick_ms)


@dataclass(frozen=True)
class _Scorer:
    """The training trials, small enough to go with every job."""

    bits: bytes
    shape: tuple[int, ...]
    targets: NDArray[Any]
    classes: int
    tick_ms: float

    def __call__(self, texts: Sequence[str]) -> list[Candidate]:
        genomes = [from_text(text) for text in texts]
        responses = _unpacked(self.bits, self.shape, self.tick_ms).run(genomes)
        losses = [
            fit_readout(r, self.targets, self.classes).loss(r, self.targets) for r in responses
        ]
        cells = [estimated_cells(genome, self.shape[2]) for genome in genomes]
        return list(map(Candidate, texts, losses, cells))


class Search:
    def __init__(self, task: Task, options: Options, executor: Executor) -> None:
        optional_module("pymoo", "evolve")
        self._options, self._executor, self._lines = options, executor, task.lines
        self._neurons = neurons_for(len(task.classes))
        rasters, targets = task.rasters[~task.held_out], task.targets[~task.held_out]
        bits = np.packbits(rasters).tobytes()
        self._scorer = _Scorer(bits, rasters.shape, targets, len(task.classes), task.tick_ms)
        self._hints = Hints(rasters, targets, len(task.classes), options.max_delay_ticks)
        self._most_at_once = max(1, _BITS_AT_ONCE // (rasters[:, :, 0].size * self._neurons))

    def _breeder(self, rng: np.random.Generator) -> Breeder:
        options = self._options
        return Breeder(rng, self._lines, options.max_delay_ticks, options.dendrites, self._hints)

    def _score(self, genomes: list[str]) -> list[Candidate]:
        size = max(1, min(self._most_at_once, -(-len(genomes) // self._executor.workers)))
        jobs = [genomes[i : i + size] for i in range(0, len(genomes), size)]
        return [scored for part in self._executor.each(self._scorer, jobs) for scored in part]

    def first(self) -> list[Candidate]:
        """Random genomes, twice as many as will survive."""
        breeder = self._breeder(np.random.default_rng([self._options.seed, 0]))
        drawn = (
            to_text(breeder.random(self._neurons)) for _ in range(2 * self._options.population)
        )
        return self._score(list(dict.fromkeys(drawn)))

    def next(self, parents: list[Candidate], generation: int) -> list[Candidate]:
        """Generation number ``generation``, from 1 on."""
        from pymoo.core.population import Population

        from dendrogate.evolve.operators import nsga2

        def population(candidates: list[Candidate]) -> Any:
            genomes = np.array([[c.genome] for c in candidates], object)
            objectives = np.array([(c.loss, c.cells) for c in candidates], float)
            excess = objectives[:, 1:] - self._options.max_cells
            return Population.new(X=genomes, F=objectives, G=excess)

        def cross(mother: str, father: str, rng: np.random.Generator) -> str:
            return to_text(self._breeder(rng).cross(from_text(mother), from_text(father)))

        def mutate(parent: str, rng: np.random.Generator) -> str:
            return to_text(self._breeder(rng).mutate(from_text(parent)))

        seed = int(np.random.default_rng([self._options.seed, generation]).integers(1 << 31))
        algorithm = nsga2(population(parents), self._options.population, cross, mutate, seed)
        if (children := algorithm.ask()) is not None:
            algorithm.tell(population(self._score([child.X[0] for child in children])))
        return [Candidate(one.X[0], float(one.F[0]), int(one.F[1])) for one in algorithm.pop]
