"""Evolution's cost model beside Yosys and nextpnr: python -m benchmarks.evolve_cost

It evolves designs for made-up tasks, synthesises them, fits the price of each part, and prints the
prices and the error of those in use. Random genomes would not do: much of their logic never acts,
and synthesis removes it. The tasks in examples/evolution check designs that this has not seen.
"""

import numpy as np
from scipy.optimize import nnls

import dendrogate as dg
from dendrogate.evolve import Design, Task
from dendrogate.evolve.cost import CELLS_EACH, Parts, parts, synthesised_cells
from dendrogate.executor import Executor

TASKS = ((2, 4, 20), (2, 12, 6), (2, 8, 12), (3, 20, 3))
"""Classes, lines, and the ticks of a pattern."""
FROM_EACH_FRONT = 5


def patterns(classes: int, lines: int, ticks: int) -> Task:
    """Each class's trials hold its own pattern of events, at any time, half hidden in noise."""
    rng = np.random.default_rng(lines)
    labels, shapes = np.arange(400) % classes, rng.random((classes, ticks, lines)) < 0.4
    chances = np.full((len(labels), 2 * ticks + 20, lines), 0.15)
    for trial, label, start in zip(chances, labels, rng.integers(0, 20, 400), strict=True):
        trial[start : start + ticks] += 0.45 * shapes[label]
    return Task.from_rasters(rng.random(chances.shape) < chances, tick_ms=1, labels=labels)


def sample() -> list[tuple[Design, int]]:
    """Designs from the cheap to the costly end of each front, with their lines."""
    found = []
    for classes, lines, ticks in TASKS:
        for dendrites in (True, False):
            task = patterns(classes, lines, ticks)
            options = {"max_delay_ticks": ticks, "dendrites": dendrites, "workers": 1}
            front = dg.evolve_dendrites(task, generations=25, population=24, **options).front
            places = np.linspace(1, len(front) - 1, FROM_EACH_FRONT).round().astype(int)
            found += [(front[place], lines) for place in np.unique(places)]
    return found


def main() -> None:
    designs = sample()
    networks = [design.network for design, _ in designs]
    cells = np.array(Executor(1).map(synthesised_cells, networks, unit="designs"))
    shares = np.array([parts(design.genome, lines) for design, lines in designs]) / cells[:, None]
    fitted = nnls(shares, np.ones(len(cells)))[0]
    print(f"{len(cells)} designs of {cells.min()} to {cells.max()} cells")
    print(Parts(*fitted.round(1).tolist()))
    for name, prices in (("fitted", fitted), ("in use", CELLS_EACH)):
        errors = np.abs(shares @ prices - 1)
        print(f"Prices {name}: mean error {errors.mean():.1%}, worst {errors.max():.1%}")


if __name__ == "__main__":
    main()
