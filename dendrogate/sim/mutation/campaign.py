"""Running each fault against the stimulus and the scoreboard of co-simulation."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from dendrogate.errors import CheckFailed
from dendrogate.progress import Progress
from dendrogate.sim.bench.simulation import Simulation
from dendrogate.sim.cosim import blocks, play
from dendrogate.sim.designs import Subject
from dendrogate.sim.mutation.faults import Fault
from dendrogate.sim.mutation.planting import CHOICE, planted
from dendrogate.sim.mutation.sites import Module
from dendrogate.sim.scoreboard import Expected, Mismatch, Reference
from dendrogate.sim.stimulus import Stimulus

_FIRST_TICKS = 32
_MOST_KEPT = 1 << 27
"""Values. The model's trace is worked out once if it is smaller, and otherwise for each fault."""


def mismatches(
    subject: Subject,
    stimulus: Stimulus,
    modules: Mapping[str, Module],
    faults: Sequence[Fault],
    workers: int,
) -> list[Mismatch | None]:
    """What first shows each fault. There is one build, and a run stops at its first mismatch."""
    verilog = planted(subject.verilog, modules, faults)
    faulty = replace(subject, verilog=verilog, connections=[f".{CHOICE}(fault)"])
    mapped, seed = subject.mapped, subject.seed
    kept: dict[int, Expected] = {}
    if stimulus.ticks * (mapped.network.synapses + 8 * mapped.network.neurons) <= _MOST_KEPT:
        model = Reference(mapped, seed).step
        kept = {b.start: model(b) for b in blocks(subject, stimulus, "verilator", _FIRST_TICKS)}

    def run(number: int) -> Mismatch | None:
        player, options = faulty.player(), [f"+fault={number}"]
        if kept:
            steps, model = (known.block for known in kept.values()), lambda b: kept[b.start]
        else:
            steps = blocks(subject, stimulus, "verilator", _FIRST_TICKS)
            model = Reference(mapped, seed).step
        with Simulation(player.bench, "verilator", cocotb=False, options=options) as simulation:
            return play(faulty, player, simulation, stimulus, steps, model).mismatch

    if (mismatch := run(0)) is not None:
        raise CheckFailed(
            f"the design leaves the integer model with no fault in it, at {mismatch}; "
            "see 'dendrogate cosim'"
        )
    found, progress = [], Progress(len(faults), "faults")
    with ThreadPoolExecutor(workers) as pool:
        for mismatch in pool.map(run, range(1, len(faults) + 1)):
            found.append(mismatch)
            progress.reached(len(found))
    return found
