"""Where the blocks of a run go: into memory, and into the output folder."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from dendrogate.errors import InputError
from dendrogate.formats.spike_writer import SpikeWriter
from dendrogate.models.backend import Block, Floats
from dendrogate.models.result import Result
from dendrogate.network import Network, Spikes

SPIKES_FILE = "spikes.csv"
TRACES_FILE = "traces.npz"


class Tally:
    """Counts over all blocks and, with ``keep``, their spikes and voltages."""

    def __init__(self, network: Network, ticks: int, *, keep: bool, record_v: bool) -> None:
        self.ticks = self.spike_count = self.saturations = 0
        self.cycles: int | None = None
        self._sizes, self._keep = network.population_sizes, keep
        # These grow in place, where a list of blocks would need the memory twice.
        self._tick, self._line = bytearray(), bytearray()
        try:
            self._v_mv = {
                n: np.empty((ticks, s)) for n, s in self._sizes.items() if keep and record_v
            }
        except MemoryError:
            raise InputError(
                f"V would take {8e-9 * ticks * network.neurons:,.0f} GB of memory; stream it to "
                "disk with out and keep=False"
            ) from None

    def add(self, block: Block, ticks: int) -> None:
        if self._keep:
            self._tick += np.ascontiguousarray(block.spikes.tick, np.int64).data
            self._line += np.ascontiguousarray(block.spikes.line, np.int32).data
        for name, v_mv in self._v_mv.items():
            v_mv[self.ticks : self.ticks + ticks] = block.v_mv[name]
        self.ticks += ticks
        self.spike_count += len(block.spikes)
        self.saturations += block.saturations
        if block.cycles is not None:
            self.cycles = (self.cycles or 0) + block.cycles

    def spikes(self) -> Spikes:
        tick, line = np.frombuffer(self._tick, np.int64), np.frombuffer(self._line, np.int32)
        return Spikes(self._sizes, tick, line)

    def v_mv(self) -> dict[str, Floats]:
        return {name: v_mv[: self.ticks] for name, v_mv in self._v_mv.items()}


class RunFiles:
    """The files of a run, which appear when its ``with`` block ends."""

    def __init__(
        self, folder: Path, network: Network, record: Collection[str], save: str | None
    ) -> None:
        self.folder, self._network, self._record, self._save = folder, network, record, save

    def __enter__(self) -> Self:
        from dendrogate.formats.trace_writer import TraceWriter
        from dendrogate.output import output_folder

        sizes = self._network.population_sizes
        names = [SPIKES_FILE, *[TRACES_FILE] * bool(self._record)]
        names += [f"{self._save}.toml"] if self._save else []
        with ExitStack() as stack:
            self._output = stack.enter_context(output_folder(self.folder, "run", names=names))
            staging = self._output.staging
            self._spikes = stack.enter_context(
                SpikeWriter(staging / SPIKES_FILE, sizes, self._network.tick_ms)
            )
            widths = {f"{name}.v": size for name, size in sizes.items() if "v" in self._record}
            self._traces = TraceWriter(staging / TRACES_FILE, widths)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def add(self, block: Block) -> None:
        self._spikes.write(block.spikes)
        for name, v_mv in block.v_mv.items():
            self._traces.append(f"{name}.v", v_mv)

    def finish(self, result: Result, source: Path | None) -> None:
        if self._record:
            self._traces.finish(_weight_arrays(result) if "weights" in self._record else {})
        if self._save and result.weights is not None:
            learned = result.learned(frozen=self._save == "frozen")
            learned.save(self._output.staging / f"{self._save}.toml")
        self._output.record |= {
            "network": source,
            "tick_ms": self._network.tick_ms,
            "populations": self._network.population_sizes,
            **result.facts,
        }


def _weight_arrays(result: Result) -> dict[str, Floats]:
    if result.weights is None:
        return {}
    arrays = {}
    for i, weights_mv in result.weights.connections_mv.items():
        arrays[f"weights.{i}"] = weights_mv
        if (name := result.network.connections[i].name) is not None:
            arrays[f"weights.{name}"] = weights_mv
    for population, by_compartment in result.weights.compartments_mv.items():
        arrays |= {f"{population}.{name}.weights": mv for name, mv in by_compartment.items()}
    return arrays
