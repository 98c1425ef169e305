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

_ICARUS_TICKS = 120
_ROUNDS = 8
"""A stimulus has this many rounds of that length. Icarus, which is far slower, plays the first."""
_BOARDS = (None, "icebreaker", "ulx3s-25f")
"""A core's memories have other latencies on each family."""
_LEAST_SHARING = 6
_ROTATION = 20
"""Of this many networks, one has each of its designs built with Verilator, which takes longer."""
_ICARUS_LANES = 4
"""A core with more lanes takes longer in Icarus than Verilator takes to compile it."""


def random_case(
    index: int, *, seed: int, ticks: int | None, arch: Arch | None
) -> tuple[Case, core.Profile | None]:
    """Network ``index`` of the series ``seed`` with its stimulus, and the core that it needs."""
    mapped, rng = map_network(random_network(seed, index)), np.random.default_rng([seed, index])
    rounds = [ticks] if ticks else [_ICARUS_TICKS] * _ROUNDS
    resets = rng.integers(1, max(rounds[0], 2), rng.choice([0, 1, 1, 2]) if rounds[0] > 1 else 0)
    case = Case(
        name=f"random-{seed}-{index}",
        network=mapped.network,
        seed=int(rng.integers(1 << 16)),
        arch="unrolled",
        simulator="icarus",
        ticks=sum(rounds),
        spikes=mixed_events(mapped, rounds, rng),
        resets=tuple(np.unique(resets).tolist()),
        back_pressure=bool(rng.random() < 0.7),
    )
    for board in (_BOARDS[rng.integers(len(_BOARDS))], None) if arch != "unrolled" else ():
        with suppress(CheckFailed):
            profile = core.design_for(mapped, load_board(board).chip if board else None).profile
            return replace(case, board=board), profile
    return case, None


def _shared_cores(profiles: Sequence[core.Profile | None]) -> dict[int, tuple[int, ...]]:
    """For the networks that have many like them, the identity of a core that holds them all."""
    groups: dict[tuple[int, ...], dict[int, core.Profile]] = defaultdict(dict)
    for i, p in enumerate(profiles):
        if p is not None and i % _ROTATION not in (0, 1):
            groups[p.v_bits, p.lanes, p.somas, p.sparse_lanes][i] = p
    shared = {}
    for group in groups.values():
        if len(group) >= _LEAST_SHARING:
            roomy = functools.reduce(core.Profile.covering, group.values())
            # Where a core has tables, even a population without a waveform takes a row.
            rows = {name: getattr(roomy, name) for name in ("stimulus_rows", "jump_rows")}
            roomy = replace(roomy, **{name: n and n + roomy.neurons for name, n in rows.items()})
            shared |= dict.fromkeys(group, roomy.identity)
    return shared


def random_cases(
    drawn: Sequence[tuple[Case, core.Profile | None]],
    *,
    ticks: int | None,
    arch: Arch | None,
    simulator: Simulator | None,
) -> list[Case]:
    """Each network unrolled and on a core: one made for it, or a roomy one that others load too."""
    shared, cases = _shared_cores([profile for _, profile in drawn]), []

    def add(case: Case, *, compiled: bool) -> None:
        case = replace(case, simulator=simulator or ("verilator" if compiled else "icarus"))
        brief = case.simulator == "icarus" and ticks is None
        cases.append(case.window(0, _ICARUS_TICKS) if brief else case)

    for i, (case, profile) in enumerate(drawn):
        its_turn = i % _ROTATION == 1
        if arch != "core":
            add(replace(case, board=None), compiled=its_turn)
        if arch != "unrolled":
            wide = profile is not None and profile.lanes > _ICARUS_LANES
            on_core = replace(case, arch="core", profile=shared.get(i))
            add(on_core, compiled=its_turn or wide or i in shared)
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
