"""What the Verilog should do, and the tally of what it did."""

from pathlib import Path

from dendrogate.mapping import map_network
from dendrogate.network import Network, Spikes, values
from dendrogate.sim.coverage import Coverage, CoverageMeter
from dendrogate.sim.designs import Arch, Subject, subject_for
from dendrogate.sim.scoreboard import Reference, compare
from dendrogate.sim.signals import Observed
from dendrogate.sim.stimulus import Block, joined, moved


def describe(
    network: Network, *, arch: Arch | None = None, board: str | Path | None = None, seed: int = 0
) -> Subject:
    """The design that ``dendrogate verilog`` writes with the same options."""
    return subject_for(map_network(network), values.seed("seed", seed), arch, board)


class Scoreboard:
    """Holds what a monitor saw to the integer model. ``ticks`` counts on through resets."""

    def __init__(self, design: Subject) -> None:
        self.design, self.ticks = design, 0
        self._reference = Reference(design.mapped, design.seed)
        self._meter = CoverageMeter(design.mapped)
        self._spikes: list[Spikes] = []

    def check(self, block: Block, observed: Observed) -> None:
        """Raise `AssertionError` at the first mismatch."""
        expected = self._reference.step(block)
        if mismatch := compare(self.design.mapped, expected, observed):
            raise AssertionError(f"the design leaves the integer model at {mismatch}")
        self._meter.add(expected)
        self._spikes.append(moved(observed.spikes, block.start))
        self.ticks += block.ticks

    @property
    def spikes(self) -> Spikes:
        """What the design gave."""
        return joined(self.design.mapped.network.population_sizes, self._spikes)

    @property
    def coverage(self) -> Coverage:
        return self._meter.result()
