"""The core beside the open FPGA designs: python -m benchmarks.core [PART [NAME ...]]

Parts: targets and poisson (which take names of cases), activity, largest (names of boards), soma.
Every clock is the one that `dendrogate build` ships, for the whole design with its host link, and
every count of clocks is from the Verilog in a simulator.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import dendrogate as dg
from benchmarks import workloads
from benchmarks.noisy_soma import NoisySoma
from dendrogate.api.build import Build
from dendrogate.fpga.boards import load_board
from dendrogate.fpga.measure import measure
from dendrogate.hdl.core import fit
from dendrogate.mapping import map_network

TICKS = 1000
ECP5, UP5K = "ulx3s-25f", "icebreaker"

Make = Callable[..., dg.Network]


def noisy_dendritic(neurons: int = 1024, **options: float) -> dg.Network:
    network = workloads.dendritic(neurons=neurons, fan_in=4, **options)
    cell = network.cells["dendritic"]
    soma = replace(cell.soma, noise="cir", floor_mv=-5, sigma2=4)
    return replace(network, cells={"dendritic": replace(cell, soma=soma)})


CASES: dict[str, tuple[Make, str]] = {
    "dense": (workloads.dense, ECP5),
    "dense-up5k": (workloads.dense, UP5K),
    "dense-4-bit-up5k": (partial(workloads.dense, weight_bits=4), UP5K),
    "learning": (workloads.learning, ECP5),
    "learning-up5k": (workloads.learning, UP5K),
    "dendritic": (noisy_dendritic, ECP5),
}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def build(network: dg.Network, board: str) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        return dg.build(network, board, out=folder)


def per_tick(network: dg.Network, board: str, activity: float) -> tuple[float, float]:
    """The clocks and the SOPs of a tick, from a run that has to give the integer model's spikes."""
    inputs = workloads.stimulus(network, TICKS, activity) if network.driven_inputs else None
    result = dg.run(network, TICKS, inputs=inputs, backend="rtl", board=board)
    model = dg.run(network, TICKS, inputs=inputs)
    for column in ("tick", "line"):
        np.testing.assert_array_equal(getattr(result.spikes, column), getattr(model.spikes, column))
    lines = network.sizes["input"]
    fan_out = sum(np.bincount(pairs.source, minlength=lines) for pairs in network.pairs)
    # A Poisson source's events stay inside the core, so their expected number stands in.
    sops = activity * network.synapses if inputs is None else fan_out[inputs.line].sum() / TICKS
    return result.cycles / TICKS, sops


def targets(*names: str, driven: bool = True) -> None:
    heading(
        *("Workload", "Board", "Lanes, somas", "Cells (estimate)", "MHz", "Clocks a tick"),
        *("MSOP/s", "kSOP/s a cell", "× real time"),
    )
    for name in names or CASES:
        make, board = CASES[name]
        network = make(driven=driven)
        plan = fit(map_network(network), load_board(board).chip)
        built, (clocks, sops) = build(network, board), per_tick(network, board, 0.1)
        rate = sops / clocks * built.clock_mhz
        row(
            *(name, board, f"{plan.profile.lanes}, {plan.profile.somas}"),
            *(f"{built.cells:,} ({plan.cells:,})", f"{built.clock_mhz:.1f}", f"{clocks:,.1f}"),
            *(f"{rate:,.0f}", f"{1000 * rate / built.cells:,.0f}"),
            f"{1000 * built.clock_mhz / clocks:,.0f}",
        )


def activity() -> None:
    """The same networks and bitstreams as in `targets`, under other inputs."""
    shares = (0.01, 0.5, 1)
    heading("Workload", *(f"{share:.0%}: MSOP/s (clocks a tick)" for share in shares))
    for name, (make, board) in CASES.items():
        network = make(driven=True)
        mhz = build(network, board).clock_mhz
        found = [per_tick(network, board, share) for share in shares]
        row(name, *(f"{sops / clocks * mhz:,.0f} ({clocks:,.0f})" for clocks, sops in found))


def most_neurons(make: Make, board: str, step: int = 16) -> int:
    """The most that `dendrogate check --board` accepts, in multiples of ``step``."""

    def fits(steps: int) -> bool:
        return fit(map_network(make(neurons=steps * step, driven=True)), chip).fits

    chip, low, high = load_board(board).chip, 0, 8
    while fits(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low * step


def narrow(make: Make, board: str, **options: float) -> dg.Network:
    """On an ECP5, a narrow core holds nearly as much as a wide one and is far quicker to build."""
    network = make(**options)
    widths = {} if board == UP5K else {"lanes": 8, "somas": 1}
    return replace(network, hardware=replace(network.hardware, **widths))


def largest(*boards: str) -> None:
    heading("Board", "Workload", "Neurons", "Synapses", "Cells (estimate)", "MHz")
    for board in boards or (UP5K, ECP5, "ulx3s-85f"):
        for name in ("dense", "learning", "dendritic"):
            make = partial(narrow, CASES[name][0], board)
            network = make(neurons=most_neurons(make, board), driven=True)
            plan, built = fit(map_network(network), load_board(board).chip), build(network, board)
            row(
                *(board, name, f"{network.neurons:,}", f"{network.synapses:,}"),
                *(f"{built.cells:,} ({plan.cells:,})", f"{built.clock_mhz:.1f}"),
            )


def soma() -> None:
    heading("Settings", "UP5K cells", "Multipliers", "Block RAMs", "MHz")
    for name, loadable in (("built in", False), ("loadable", True)):
        found = measure(NoisySoma(loadable=loadable), UP5K)
        blocks = [found.layout.used(kind) for kind in ("multipliers", "block RAMs")]
        row(name, found.cells, *blocks, f"{found.fmax_mhz:.1f}")


PARTS: dict[str, Callable[..., None]] = {
    "targets": targets,
    "poisson": partial(targets, driven=False),
    "activity": activity,
    "largest": largest,
    "soma": soma,
}

if __name__ == "__main__":
    for part in sys.argv[1:2] or ["targets", "activity", "soma"]:
        PARTS[part](*sys.argv[2:])
