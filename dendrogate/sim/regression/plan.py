"""Which cases a regression runs."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dendrogate.errors import CheckFailed
from dendrogate.fpga.boards import load_board
from dendrogate.hdl import core
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.sim.bench.build import SIMULATORS, Simulator
from dendrogate.sim.designs import Arch
from dendrogate.sim.regression.case import Case, mixed_events
from dendrogate.sim.regression.networks import random_network
from dendrogate.sim.stimulus import own_stimulus

RANDOM_TICKS = 120
_BOARDS = (None, "icebreaker", "ulx3s-25f")
"""A core's memories have other latencies on each family."""
_LEAST_SHARING = 8
_ROTATION = 40
"""In this many networks, some take each of the four pairs of architecture and simulator."""


def _own_design(index: int) -> tuple[Arch, Simulator]:
    """Mostly the pair that is quickest to build."""
    place = index % _ROTATION
    arch = "core" if place == 3 or place % 10 == 1 else "unrolled"
    return arch, "verilator" if place in (2, 3) else "icarus"


def random_case(
    index: int, *, seed: int, ticks: int, arch: Arch | None, simulator: Simulator | None
) -> tuple[Case, core.Profile | None]:
    """Case ``index`` of the series ``seed``, and the core that its network needs."""
    mapped = map_network(random_network(seed, index))
    rng, own = np.random.default_rng([seed, index]), _own_design(index)
    resets = rng.integers(1, max(ticks, 2), rng.choice([0, 1, 1, 2]) if ticks > 1 else 0)
    case = Case(
        name=f"random-{seed}-{index}",
        network=mapped.network,
        seed=int(rng.integers(1 << 16)),
        arch=arch or own[0],
        simulator=simulator or own[1],
        ticks=ticks,
        spikes=mixed_events(mapped, ticks, rng),
        resets=tuple(np.unique(resets).tolist()),
        back_pressure=bool(rng.random() < 0.7),
    )
    profile = None
    for board in (_BOARDS[rng.integers(len(_BOARDS))], None) if arch != "unrolled" else ():
        with suppress(CheckFailed):
            profile = core.design_for(mapped, load_board(board).chip if board else None).profile
            return replace(case, board=board if case.arch == "core" else None), profile
    return case, profile


def on_shared_cores(
    drawn: Sequence[tuple[Case, core.Profile | None]], simulator: Simulator | None
) -> list[Case]:
    """The same networks again, loaded in turn on a few cores that each hold many of them."""
    groups = defaultdict(list)
    for case, p in drawn:
        if p is not None:
            groups[p.v_bits, p.lanes, p.somas, p.sparse_lanes].append((case, p))
    cases = []
    for group in groups.values():
        if len(group) >= _LEAST_SHARING:
            roomy = functools.reduce(core.Profile.covering, (profile for _, profile in group))
            # Where a core has tables, even a population without a waveform takes a row.
            rows = {name: getattr(roomy, name) for name in ("stimulus_rows", "jump_rows")}
            roomy = replace(roomy, **{name: n and n + roomy.neurons for name, n in rows.items()})
            shared = {"arch": "core", "simulator": simulator or "verilator"}
            cases += [replace(case, profile=roomy.identity, **shared) for case, _ in group]
    return cases


def users_cases(
    networks: Mapping[str, MappedNetwork],
    *,
    seed: int,
    ticks: int | None,
    arch: Arch | None,
    simulator: Simulator | None,
) -> list[Case]:
    """Each network with ``cosim``'s own stimulus, on both architectures and both simulators."""
    cases = []
    for name, mapped in networks.items():
        stimulus = own_stimulus(mapped, ticks, seed)
        spikes = stimulus.events(0, stimulus.ticks)
        cases += [
            Case(
                name=name,
                network=mapped.network,
                seed=seed,
                arch=each_arch,
                simulator=each_simulator,
                ticks=stimulus.ticks,
                spikes=spikes,
                resets=stimulus.resets,
                back_pressure=True,
            )
            for each_arch in ([arch] if arch else ["unrolled", "core"])
            for each_simulator in ([simulator] if simulator else SIMULATORS)
        ]
    return cases
