"""Evolution's cost model beside Yosys and nextpnr: python -m benchmarks.evolve_cost

It synthesises random genomes, fits the price of each part to them, and prints the prices and the
error of the ones in use. The examples in examples/evolution check designs that it has not seen.
"""

import numpy as np
from scipy.optimize import nnls

from dendrogate.evolve.cost import CELLS_EACH, Parts, parts, synthesised_cells
from dendrogate.evolve.genome import Genome, to_network
from dendrogate.evolve.variation import Breeder
from dendrogate.executor import Executor

DESIGNS = 40


def sample(number: int) -> tuple[Genome, int]:
    """A genome and its lines. One in three is of point neurons, and one in eight has three."""
    rng = np.random.default_rng([0, number])
    lines, max_delay_ticks, steps = rng.integers((3, 2, 0), (30, 25, 60)).tolist()
    breeder = Breeder(rng, lines, max_delay_ticks, dendrites=number % 3 > 0)
    return breeder.wander(3 if number % 8 == 7 else 1, steps), lines


def main() -> None:
    designs = [sample(number) for number in range(DESIGNS)]
    networks = [to_network(genome, lines, 1.0) for genome, lines in designs]
    cells = np.array(Executor().map(synthesised_cells, networks, unit="designs"))
    shares = np.array([parts(*design) for design in designs]) / cells[:, None]
    fitted = nnls(shares, np.ones(DESIGNS))[0]
    print(f"{DESIGNS} designs of {cells.min()} to {cells.max()} cells")
    print(Parts(*fitted.round(1).tolist()))
    for name, prices in (("fitted", fitted), ("in use", CELLS_EACH)):
        errors = np.abs(shares @ prices - 1)
        print(f"Prices {name}: mean error {errors.mean():.1%}, worst {errors.max():.1%}")


if __name__ == "__main__":
    main()
