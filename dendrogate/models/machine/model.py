"""Stepping a model in blocks, on one thread or several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.executor import cores
from dendrogate.mapping.projections import Projection
from dendrogate.models.backend import joined
from dendrogate.models.machine.layout import Course, Probe, Rows, by_target, shares, split_rows
from dendrogate.models.machine.lines import SPARE, Lines
from dendrogate.models.machine.sources import Sources
from dendrogate.models.machine.structs import Int32s, Int64s, Packed, zeros
from dendrogate.models.machine.team import disband, team
from dendrogate.network import Network, Spikes

_BLOCK_WORK = 1 << 25
_BLOCK_BYTES = 1 << 24
_LONGEST_BLOCK = 1 << 14
_WORK_FOR_A_THREAD = 1 << 18
"""Work is counted in neuron updates. Threads that meet more often than this gain little."""


class Model(ABC):
    """The base of both models. ``threads=None`` takes as many as help; results never depend on it.

    A subclass gives each thread a struct of its share in ``_shards``, and runs it in `_advance`.
    """

    def __init__(
        self,
        network: Network,
        projections: Sequence[Projection],
        *,
        seed: int,
        threads: int | None,
        recorded_bytes: int,
    ) -> None:
        self.network = network
        self.tick = 0
        """The number of ticks run so far."""
        lines = sum(network.sizes.values())
        work = lines + (network.compartments + network.synapses // 10) // 4
        affordable = min(max(_BLOCK_WORK // work, 64), _LONGEST_BLOCK)
        length = max(1, min(affordable, _BLOCK_BYTES // (recorded_bytes + 1)))
        self.block_ticks = length - length % 64 or length
        # Threads need not meet until a spike of one can have reached another.
        lags = [p.lag for p in projections if p.source in network.populations]
        apart = min([self.block_ticks, *lags])
        if threads is None:
            threads = min(cores(), work * apart // _WORK_FOR_A_THREAD, network.neurons // 256)
        self.threads = max(1, min(threads, max(network.population_sizes.values()) // 64))
        self._team = team(self.threads, apart)
        self._pool = ThreadPoolExecutor(self.threads - 1) if self.threads > 1 else None
        self._projections = [by_target(p) if self._pool else p for p in projections]
        self._lines = Lines(network, self.block_ticks + max([0, *(p.lag for p in projections)]))
        self._sources = Sources(network, self._lines, seed)
        self._courses: list[Course] = []
        self._traces: dict[Hashable, NDArray[Any]] = {}
        self._probes: list[list[Probe]] = [[] for _ in range(self.threads)]
        self._shards: list[Packed] = []

    @abstractmethod
    def _advance(self, shard: int, start: int, stop: int) -> int:
        """Run the struct at the address ``shard`` through a block; return its saturations."""

    def _rows(self, projection: Projection) -> list[Rows]:
        first_word = self._lines.first_word[projection.source]
        size = self.network.sizes[projection.population]
        return split_rows(projection, first_word, size, self.threads)

    def _room_for_lines(self) -> Int32s:
        """Scratch space for `list_high`."""
        return zeros(max(self.network.sizes.values()) + SPARE, np.int32)

    def _follow(self, at: Callable[[Int64s], NDArray[Any]]) -> Course:
        self._courses.append(Course.of(at, self.block_ticks))
        return self._courses[-1]

    def _record(self, key: Hashable, state: NDArray[Any]) -> None:
        """Keep ``state``, which has a value for each neuron of a population, after every tick."""
        trace = self._traces[key] = zeros((self.block_ticks, len(state)), state.dtype)
        for probes, share in zip(self._probes, shares(len(state), self.threads), strict=True):
            probes.append(Probe.of(state, trace, share))

    def _run(
        self, ticks: int, inputs: Spikes | None, *, list_inputs: bool = False
    ) -> tuple[Spikes, Spikes, dict[Any, NDArray[Any]], int]:
        """The spikes, the high input lines, the traces and the saturations of the next ticks."""
        population_sizes = self.network.population_sizes
        input_sizes = {name: group.size for name, group in self.network.inputs.items()}
        traces = {k: np.empty((ticks, t.shape[1]), t.dtype) for k, t in self._traces.items()}
        spikes, high_inputs, saturations = [], [], 0
        for done in range(0, ticks, self.block_ticks):
            length = min(self.block_ticks, ticks - done)
            start, stop = self.tick, self.tick + length
            saturations += self._run_block(start, stop, inputs)
            spikes.append(self._lines.events(population_sizes, start, stop))
            if list_inputs:
                high_inputs.append(self._lines.events(input_sizes, start, stop))
            for key, trace in self._traces.items():
                traces[key][done : done + length] = trace[:length]
        return (
            joined(population_sizes, spikes),
            joined(input_sizes, high_inputs),
            traces,
            saturations,
        )

    def rasters(self, ticks: int, inputs: Spikes | None = None) -> dict[str, NDArray[np.bool_]]:
        """Run the next ticks for their spikes alone: ticks by neurons, for each population."""
        sizes, first = self.network.population_sizes, self.tick
        found = {name: np.empty((ticks, size), bool) for name, size in sizes.items()}
        for start in range(first, first + ticks, self.block_ticks):
            stop = min(start + self.block_ticks, first + ticks)
            self._run_block(start, stop, inputs)
            for name, size in sizes.items():
                found[name][start - first : stop - first] = self._lines.raster(
                    name, size, start, stop
                )
        return found

    def _run_block(self, start: int, stop: int, inputs: Spikes | None) -> int:
        self._sources.drive(start, stop, inputs)
        for course in self._courses:
            course.refill(start, stop)
        self.tick = stop
        first, *others = (shard.address for shard in self._shards)
        if self._pool is None:
            return self._advance(first, start, stop)
        try:
            running = [self._pool.submit(self._advance, other, start, stop) for other in others]
            return self._advance(first, start, stop) + sum(job.result() for job in running)
        except BaseException:
            disband(self._team)
            raise

    def close(self) -> None:
        """End the threads."""
        if self._pool is not None:
            self._pool.shutdown()
