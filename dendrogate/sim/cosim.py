"""Co-simulation: a design and the integer model, side by side, block by block."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dendrogate.sim.bench.build import Simulator
from dendrogate.sim.bench.simulation import Simulation
from dendrogate.sim.designs import Subject
from dendrogate.sim.scoreboard import Expected, Mismatch, Reference, compare
from dendrogate.sim.signals import Observed, Player
from dendrogate.sim.stimulus import FIRST_TICKS, Block, Stimulus

_BLOCK_WORDS: dict[Simulator, int] = {"icarus": 1 << 17, "verilator": 1 << 20}
_WAVEFORM_TICKS = 64
_ICARUS_WORK, _ICARUS_CLOCKS = 1.5e9, 15_000
"""While Verilator compiles, Icarus does this many clocks times characters, and this many clocks."""
_MOST_CUTS = 128


@dataclass(frozen=True)
class Verdict:
    """``ticks`` and ``cycles`` are what was simulated; a mismatch ends it with its block.

    Every signal agreed after ``agreed`` ticks.
    """

    ticks: int
    cycles: int
    mismatch: Mismatch | None
    agreed: int


def quicker_simulator(player: Player, ticks: int) -> Simulator:
    """Icarus starts at once, and Verilator runs far faster."""
    work = (ticks * player.clocks_per_tick - _ICARUS_CLOCKS) * len(player.bench.verilog)
    return "icarus" if work < _ICARUS_WORK else "verilator"


def block_ticks(player: Player, simulator: Simulator, values: int = 0) -> int:
    """How many ticks make a block of a modest size, with ``values`` more held for each."""
    bench = player.bench
    words = player.clocks_per_tick * bench.row_words + bench.result_words + values
    return max(1, _BLOCK_WORDS[simulator] // words)


def blocks(
    subject: Subject, stimulus: Stimulus, simulator: Simulator, first_ticks: int = FIRST_TICKS
) -> Iterable[Block]:
    network = subject.mapped.network
    values = sum(network.sizes.values()) + network.neurons + network.compartments
    values += network.synapses * bool(network.rules)
    return stimulus.blocks(block_ticks(subject.player(), simulator, values), first_ticks)


def play(
    subject: Subject,
    player: Player,
    simulation: Simulation,
    stimulus: Stimulus,
    steps: Iterable[Block],
    model: Callable[[Block], Expected],
    watch: Callable[[Expected, Observed, Mismatch | None], None] | None = None,
) -> Verdict:
    """Compare until the first mismatch. The model works while the simulator does."""
    ticks = cycles = 0
    for block in steps:
        rng = np.random.default_rng([subject.seed, block.start])
        simulation.submit(player.rows(block, rng if stimulus.back_pressure else None))
        expected = model(block)
        observed = player.read(block, simulation.collect())
        mismatch = compare(subject.mapped, expected, observed)
        if watch is not None:
            watch(expected, observed, mismatch)
        ticks, cycles = ticks + block.ticks, cycles + observed.cycles
        if mismatch is not None:
            return Verdict(ticks, cycles, mismatch, block.start)
    return Verdict(ticks, cycles, None, ticks)


def cosimulate(
    subject: Subject,
    stimulus: Stimulus,
    simulator: Simulator,
    *,
    watch: Callable[[Expected, Observed, Mismatch | None], None] | None = None,
    waveform: tuple[Path, int] | None = None,
    cocotb: bool = True,
) -> Verdict:
    """``waveform`` is a file for the ticks that lead up to a given tick."""
    player, window = subject.player(), None
    if waveform is not None:
        window = waveform[0], max(0, waveform[1] - _WAVEFORM_TICKS), waveform[1] + 2
    with Simulation(player.bench, simulator, cocotb=cocotb, waveform=window) as simulation:
        steps = blocks(subject, stimulus, simulator)
        model = Reference(subject.mapped, subject.seed).step
        return play(subject, player, simulation, stimulus, steps, model, watch)


def pinpointed(
    subject: Subject, stimulus: Stimulus, simulator: Simulator, verdict: Verdict
) -> tuple[Mismatch, Stimulus]:
    """The very first mismatch of a failed run, and a stimulus that shows it.

    Saturations, and a core's weights, are read only now and then, and may have gone wrong earlier.
    So the run is repeated with more readings, until there is one in each tick before the mismatch.
    """
    found = verdict.mismatch
    assert found is not None
    sampled = found.signal == "saturations" or (
        subject.arch == "core" and bool(subject.mapped.network.rules)
    )
    agreed = verdict.agreed
    while sampled and agreed < found.tick:
        step = -(-(found.tick - agreed) // _MOST_CUTS)
        cuts = *range(agreed, found.tick, step), found.tick, found.tick + 1
        finer = replace(stimulus, cuts=cuts)
        again = cosimulate(subject, finer, simulator, cocotb=False)
        # A fault that depends on timing may not show with the pauses that readings add.
        if again.mismatch is None or again.mismatch.tick > found.tick:
            break
        found, stimulus, agreed, sampled = again.mismatch, finer, again.agreed, step > 1
    return found, stimulus
