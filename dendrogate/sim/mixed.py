"""RTL under cocotb beside transistors in ngspice: replayed, and in a closed loop."""

import logging
import operator
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.agreement import CALIBRATION_TICKS, Agreement, DigitalTrace, calibrated_bench
from dendrogate.analog.neuron_bench import NeuronBench
from dendrogate.analog.register_study import RegisterStudy
from dendrogate.analog.stimulus import NeuronPlan
from dendrogate.analog.weights import frozen, stored_codes, with_codes
from dendrogate.errors import ToolError
from dendrogate.executor import Executor
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.network import Input, Spikes
from dendrogate.network.connection import PATTERN_KEYS
from dendrogate.sim.bench.build import Simulator
from dendrogate.sim.bench.simulation import Simulation
from dendrogate.sim.designs import unrolled_subject
from dendrogate.sim.signals import Player, Wanted
from dendrogate.sim.stimulus import Block

log = logging.getLogger(__name__)


class _Recording:
    """A running RTL simulation, and what it has shown so far of one population and all lines."""

    def __init__(
        self, mapped: MappedNetwork, plan: NeuronPlan, player: Player, run: Simulation
    ) -> None:
        self._player, self._run = player, run
        self._population = population = mapped.populations[plan.neuron.population]
        shape = (plan.ticks, population.size)
        self.tick = 0
        self.v_mv = np.zeros(shape)
        self.active = {name: np.zeros(shape, bool) for name in population.cell.compartments}
        self.rasters = {
            name: np.zeros((plan.ticks, size), bool) for name, size in mapped.network.sizes.items()
        }

    def step(self, ticks: int, events: Spikes) -> None:
        """Run on; ``events`` count their ticks from the start of the run."""
        start, population = self.tick, self._population
        events = events.between(start, start + ticks)
        block = Block(start, ticks, replace(events, tick=events.tick - start), reset=start == 0)
        self._run.submit(self._player.rows(block, None))
        observed = self._player.read(block, self._run.collect())
        if observed.violation or any(seen.unknown is not None for seen in observed.seen):
            raise ToolError(f"the RTL failed: {observed.violation or 'a signal is X'}; run cosim")
        self.tick += ticks
        rows = slice(start, self.tick)
        for name in observed.spikes.sizes:
            self.rasters[name][rows] = observed.spikes.raster(name, ticks)
        for seen in observed.seen:
            signal, group, owner = seen.key
            if signal == "line":
                self.rasters[group][rows] = seen.values
            elif group == population.name and signal == "active":
                self.active[str(owner)][rows] = seen.values
            elif group == population.name and signal == "v":
                self.v_mv[rows] = population.to_mv(seen.values)


@contextmanager
def _recording(
    mapped: MappedNetwork, plan: NeuronPlan, simulator: Simulator
) -> Iterator[_Recording]:
    wanted = Wanted(every_tick=("line", "active", "v"), at_end=("saturations",))
    player = unrolled_subject(mapped, plan.seed).player(wanted)
    with Simulation(player.bench, simulator) as simulation:
        yield _Recording(mapped, plan, player, simulation)


def record(plan: NeuronPlan, simulator: Simulator) -> DigitalTrace:
    """The neuron in the all-digital network, under cocotb."""
    with _recording(plan.mapped, plan, simulator) as rtl:
        rtl.step(plan.ticks, plan.inputs)
    return DigitalTrace.of(plan.mapped, plan.neuron, plan.seed, rtl.active, rtl.rasters, rtl.v_mv)


def _opened(mapped: MappedNetwork, population: str) -> tuple[MappedNetwork, str]:
    """The network with a new input, and its name, that stands in for the population's outputs."""
    network = mapped.network
    name = next(f"loop{n}" for n in count() if f"loop{n}" not in network.sizes)
    connections = []
    for connection, pairs in zip(network.connections, network.pairs, strict=True):
        if connection.source == population:
            listed: dict[str, Any] = dict.fromkeys(PATTERN_KEYS)
            listed["pairs"] = np.column_stack([pairs.source, pairs.target])
            if (weights_mv := np.asarray(connection.weight_mv)).ndim > 1:
                listed["weight_mv"] = weights_mv.ravel()
            connection = replace(connection, source=name, **listed)
        connections.append(connection)
    opened = replace(
        network,
        hardware=replace(network.hardware, weight_bits=mapped.weight_bits),
        inputs=network.inputs | {name: Input(size=network.sizes[population])},
        connections=connections,
    )
    return frozen(with_codes(map_network(opened), stored_codes(mapped))), name


def close_loop(
    plan: NeuronPlan, bench: NeuronBench, digital: DigitalTrace, simulator: Simulator
) -> Agreement:
    """Run RTL and transistors tick by tick: the RTL's compartments drive the transistor neuron,
    and its pulses take the digital soma's place wherever that reaches."""
    neuron = plan.neuron
    opened, stand_in = _opened(plan.mapped, neuron.population)
    sizes = opened.network.driven_inputs
    first_line = Spikes.none(sizes).first_line(stand_in)
    with _recording(opened, plan, simulator) as rtl:
        outputs: NDArray[np.bool_] = rtl.rasters[neuron.population]

        def exchange(high: bool) -> Sequence[bool]:
            tick = rtl.tick
            lines = plan.inputs.between(tick, tick + 1).line
            if tick:
                outputs[tick - 1, neuron.index] = high
                lines = np.append(lines, first_line + np.flatnonzero(outputs[tick - 1]))
            rtl.step(1, Spikes(sizes, np.full(len(lines), tick), lines.astype(np.int32)))
            return neuron.lines_in(np.array([tick]), rtl.active, rtl.rasters)[0].tolist()

        analog = bench.lock_step(digital.background[: plan.ticks], exchange)
    return Agreement(bench, digital, analog)


def _replayed(bench: NeuronBench, digital: DigitalTrace) -> Agreement:
    return Agreement(bench, digital, bench.replay(digital.lines, digital.background))


def compare_neuron(
    plan: NeuronPlan,
    study: RegisterStudy,
    levels: Collection[str],
    simulator: Simulator,
    workers: int = 1,
) -> dict[str, Agreement]:
    """Calibrate at the typical corner; then run ``"neuron"`` and ``"loop"`` at the study's."""
    log.info("Recording %s for %d ticks under cocotb", plan.neuron, plan.ticks)
    digital = record(plan, simulator)
    log.info("Calibrating the transistor neuron on another stimulus")
    start_s = time.monotonic()
    bench = calibrated_bench(study.pdk, study.sizes, plan.neuron, plan.calibration)
    run_s = (time.monotonic() - start_s) * max(plan.ticks / CALIBRATION_TICKS, 1)
    bench = replace(bench, conditions=study.nominal.conditions)
    jobs = {
        "neuron": partial(_replayed, bench, digital),
        "loop": partial(close_loop, plan, bench, digital, simulator),
    }
    jobs = {level: job for level, job in jobs.items() if level in levels}
    workers = min(workers, len(jobs)) if plan.ticks > 2 * CALIBRATION_TICKS else 1
    log.info(
        "Running %s transistors (%s), for about %.0f s",
        *(f"{bench.transistors:,}", " and ".join(jobs), run_s * len(jobs) / workers),
    )
    return dict(zip(jobs, Executor(workers).map(operator.call, jobs.values()), strict=True))
