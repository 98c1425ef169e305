"""The ``rtl`` backend of ``run``: the generated Verilog in a simulator."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dendrogate import tools
from dendrogate.errors import CheckFailed
from dendrogate.mapping import MappedNetwork
from dendrogate.models import backend
from dendrogate.network import Spikes
from dendrogate.sim.bench.build import SIMULATORS, Simulator
from dendrogate.sim.bench.simulation import Simulation
from dendrogate.sim.cosim import block_ticks
from dendrogate.sim.designs import Arch, Subject, subject_for
from dendrogate.sim.signals import SATURATIONS, Key, Observed, Wanted
from dendrogate.sim.stimulus import Block, moved


class RtlBackend:
    """A `dendrogate.models.backend.Backend`. Only what is recorded leaves the simulator."""

    def __init__(self, subject: Subject, simulator: Simulator, *, record_v: bool) -> None:
        self._mapped, self._record_v = subject.mapped, record_v
        self._player = subject.player(Wanted(["v"] if record_v else [], ["saturations", "weight"]))
        self.block_ticks = block_ticks(
            self._player, simulator, subject.mapped.network.neurons // (1 if record_v else 8)
        )
        self.details = {
            "arch": subject.arch,
            "simulator": simulator,
            "tools": tools.versions(SIMULATORS[simulator]),
        }
        self._resources = ExitStack()
        self._simulation = self._resources.enter_context(
            Simulation(self._player.bench, simulator, cocotb=False)
        )
        self._tick = self._saturations = 0
        self._weights: dict[Key, NDArray[Any]] = {}

    def step(self, ticks: int, inputs: Spikes | None = None) -> backend.Block:
        start, network = self._tick, self._mapped.network
        if not ticks:
            return backend.Block(spikes=Spikes.none(network.population_sizes), cycles=0)
        given = Spikes.none({}) if inputs is None else inputs.between(start, start + ticks)
        given = given.regrouped(network.driven_inputs)
        observed = self._play(Block(start, ticks, moved(given, -start), reset=start == 0))
        self._tick += ticks
        v_mv, saturations = {}, 0
        for seen in observed.seen:
            if seen.key == SATURATIONS:
                count = int(seen.values[-1, 0])
                saturations, self._saturations = (count - self._saturations) % 2**32, count
            elif seen.key.signal == "weight":
                self._weights[seen.key] = seen.values[-1]
            elif seen.key.signal == "v" and self._record_v:
                v_mv[seen.key.group] = self._mapped.populations[seen.key.group].to_mv(seen.values)
        return backend.Block(
            spikes=moved(observed.spikes, start),
            v_mv=v_mv,
            saturations=saturations,
            cycles=observed.cycles,
        )

    def _play(self, block: Block) -> Observed:
        self._simulation.submit(self._player.rows(block, None))
        observed = self._player.read(block, self._simulation.collect())
        unknown = [s.key.signal for s in observed.seen if s.unknown is not None and s.unknown.any()]
        if observed.violation or unknown:
            problem = observed.violation or f"{unknown[0]} is X"
            raise CheckFailed(f"the Verilog misbehaved ({problem}); 'dendrogate cosim' shows where")
        return observed

    def weights(self) -> backend.Weights:
        connections, compartments = {}, {}
        for (_, group, owner), codes in self._weights.items():
            if isinstance(owner, int):
                connections[owner] = codes
            else:
                compartments.setdefault(group, {})[owner] = codes
        return backend.Weights.from_codes(self._mapped, connections, compartments)

    def close(self) -> None:
        self._resources.close()


def open_rtl(
    mapped: MappedNetwork,
    *,
    seed: int = 0,
    record_v: bool = False,
    arch: Arch | None = None,
    board: str | Path | None = None,
    simulator: Simulator | None = None,
) -> RtlBackend:
    subject = subject_for(mapped, seed, arch, board)
    return RtlBackend(subject, simulator or "verilator", record_v=record_v)
