"""One network with one stimulus, on one architecture and one simulator."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dendrogate.errors import CheckFailed, InputError
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.network import Network, Spikes
from dendrogate.sim.aim import aimed_events
from dendrogate.sim.bench.build import Simulator
from dendrogate.sim.cosim import cosimulate
from dendrogate.sim.designs import Arch, Subject, subject_for
from dendrogate.sim.scoreboard import Mismatch
from dendrogate.sim.stimulus import Stimulus, from_raster, moved, own_stimulus, random_raster


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """``profile`` is the identity of a core that the network shares with others.

    Without ``spikes``, the events are those that ``cosim`` makes, which are never all in memory.
    """

    name: str
    network: Network
    seed: int
    arch: Arch
    simulator: Simulator
    ticks: int
    spikes: Spikes | None
    resets: tuple[int, ...] = ()
    back_pressure: bool = False
    board: str | None = None
    profile: tuple[int, ...] | None = None

    @property
    def design(self) -> str:
        return "shared-core" if self.profile else self.arch

    @property
    def stimulus(self) -> Stimulus:
        if self.spikes is None:
            return own_stimulus(map_network(self.network), self.ticks, self.seed)
        return Stimulus(self.ticks, self.spikes.between, self.resets, self.back_pressure)

    @property
    def events(self) -> Spikes:
        return self.stimulus.events(0, self.ticks)

    def window(self, start: int, stop: int) -> "Case":
        """With only these ticks of its stimulus."""
        resets = tuple(tick - start for tick in self.resets if start < tick < stop)
        spikes = moved(self.stimulus.events(start, stop), -start)
        return replace(self, ticks=stop - start, spikes=spikes, resets=resets)

    def subject(self) -> Subject:
        return subject_for(
            map_network(self.network), self.seed, self.arch, self.board, self.profile
        )


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """``"failed"`` is a mismatch; ``"error"`` is a design that could not be made or simulated;
    ``"skipped"`` is a network that the architecture refuses to hold."""

    status: Literal["passed", "failed", "error", "skipped"]
    message: str = ""
    mismatch: Mismatch | None = None
    ticks: int = 0
    cycles: int = 0
    seconds: float = 0.0


def check(case: Case) -> Outcome:
    start = time.monotonic()
    try:
        verdict = cosimulate(case.subject(), case.stimulus, case.simulator, cocotb=False)
    except CheckFailed as error:
        return Outcome(status="skipped", message=str(error))
    except InputError:
        raise
    except Exception as error:
        # A crash on one network is a finding, like a mismatch, and the others still run.
        message = f"{type(error).__name__}: {error}\n{traceback.format_exc(limit=-3)}"
        return Outcome(status="error", message=message, seconds=time.monotonic() - start)
    return Outcome(
        status="passed" if verdict.mismatch is None else "failed",
        message=str(verdict.mismatch or ""),
        mismatch=verdict.mismatch,
        ticks=verdict.ticks,
        cycles=verdict.cycles,
        seconds=time.monotonic() - start,
    )


def mixed_events(mapped: MappedNetwork, rounds: Sequence[int], rng: np.random.Generator) -> Spikes:
    """Rounds of that many ticks: silence, every line high, aimed events and random stretches."""
    sizes, raster = mapped.network.driven_inputs, []
    lines, shares = sum(sizes.values()), [3 * (ticks // 8) for ticks in rounds]
    aimed, aimed_ticks = aimed_events(mapped, int(rng.integers(1 << 30)), most_ticks=sum(shares))
    steered = np.zeros((aimed_ticks + 1, lines), bool)
    steered[aimed.tick, aimed.line] = True
    for ticks, share in zip(rounds, np.split(steered, np.cumsum(shares)), strict=False):
        parts = [np.zeros((ticks // 8, lines), bool), np.ones((ticks // 8, lines), bool), share]
        parts.append(random_raster(rng, ticks - sum(map(len, parts)), lines))
        raster += [parts[i] for i in rng.permutation(len(parts))]
    return from_raster(sizes, np.concatenate(raster))
