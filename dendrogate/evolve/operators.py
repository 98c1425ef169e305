"""pymoo's NSGA-II, set up for genomes that are text."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.crossover import Crossover
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

_CROSSOVER = 0.2

Cross = Callable[[str, str, np.random.Generator], str]
Mutate = Callable[[str, np.random.Generator], str]


class _Crossover(Crossover):
    def __init__(self, cross: Cross) -> None:
        super().__init__(n_parents=2, n_offsprings=1, prob=_CROSSOVER)
        self._cross = cross

    def _do(self, problem: Any, X: Any, *args: Any, random_state: Any = None, **_: Any) -> Any:
        children = [[self._cross(a, b, random_state)] for a, b in zip(*X[:, :, 0], strict=True)]
        return np.array([children], object)


class _Mutation(Mutation):
    def __init__(self, mutate: Mutate) -> None:
        super().__init__()
        self._mutate = mutate

    def _do(self, problem: Any, X: Any, *args: Any, random_state: Any = None, **_: Any) -> Any:
        return np.array([[self._mutate(text, random_state)] for text in X[:, 0]], object)


class _SameText(DuplicateElimination):
    def _do(self, pop: Any, other: Any, is_duplicate: Any) -> Any:
        seen = set() if other is None else {one.X[0] for one in other}
        for i, one in enumerate(pop):
            is_duplicate[i] = one.X[0] in seen
            seen.add(one.X[0])
        return is_duplicate


def nsga2(parents: Any, size: int, cross: Cross, mutate: Mutate, seed: int) -> Any:
    """An algorithm that holds the scored ``parents``, ready to be asked for their children."""
    operators: dict[str, Any] = {
        "sampling": parents,
        "crossover": _Crossover(cross),
        "mutation": _Mutation(mutate),
        "eliminate_duplicates": _SameText(),
    }
    algorithm = NSGA2(pop_size=size, **operators)
    problem = Problem(n_var=1, n_obj=2, n_ieq_constr=1)
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    algorithm.tell(algorithm.ask())
    return algorithm
