"""Which cases a regression runs."""

import functools
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dendrogate.errors import CheckFailed
from dendrogate.fpga.boards import load_board
from dendrogate.fpga.estimate import estimate_unrolled
from dendrogate.hdl import core
from dendrogate.hdl.chip import CHIPS
from dendrogate.hdl.unrolled.network import check_size
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.sim.bench.build import SIMULATORS, Simulator
from dendrogate.sim.designs import Arch
from dendrogate.sim.regression.case import Case, mixed_events
from dendrogate.sim.regression.networks import random_network
from dendrogate.sim.stimulus import own_stimulus

log = logging.getLogger(__name__)

_ICARUS_ITEM_TICKS, _LEAST_ICARUS_TICKS = 20_000, 32
"""For a user's network: its neurons, compartments and synapses, times its ticks in Icarus."""
_ICARUS_TICKS = 120
_ROUNDS = 8
"""A stimulus has this many rounds of that length. Icarus, which is far slower, plays the first."""
_BOARDS = (None, "icebreaker", "ulx3s-25f")
"""A core's memories have other latencies on each family."""
_LEAST_SHARING = 8
_ROTATION = 32
"""Of this many networks, two always get a core of their own, one of them under Verilator."""
_ICARUS_LANES = 4
"""With more lanes, or with learning, a core takes longer in Icarus than to compile."""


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
        turn = i % _ROTATION
        if arch != "core":
            add(replace(case, board=None), compiled=turn == 1)
        if arch != "unrolled":
            slow = profile and (profile.lanes > _ICARUS_LANES or (profile.learns and turn > 0))
            on_core = replace(case, arch="core", profile=shared.get(i))
            add(on_core, compiled=turn == 1 or bool(slow) or i in shared)
    return cases


def users_cases(
    networks: Mapping[str, MappedNetwork],
    *,
    seed: int,
    ticks: int | None,
    arch: Arch | None,
    simulator: Simulator | None,
) -> list[Case]:
    """Each network with ``cosim``'s own stimulus, on both architectures and both simulators.

    By default, Icarus plays only the start for a large network, and one that no chip could hold
    unrolled runs on the core alone.
    """
    cases = []
    for name, mapped in networks.items():
        network = mapped.network
        archs: list[Arch] = [arch] if arch else ["unrolled", "core"]
        if arch is None and _too_large_to_unroll(mapped):
            log.info(f"{name} is too large to unroll for any chip, so only the core is checked.")
            archs = ["core"]
        whole = own_stimulus(mapped, ticks, seed)
        items = network.neurons + network.compartments + network.synapses
        brief = max(_LEAST_ICARUS_TICKS, _ICARUS_ITEM_TICKS // items)
        simulators: list[Simulator] = [simulator] if simulator else list(SIMULATORS)
        for each in simulators:
            cut = each == "icarus" and not (ticks or simulator) and brief < whole.ticks
            stimulus = own_stimulus(mapped, brief, seed) if cut else whole
            case = Case(
                name=name,
                network=network,
                seed=seed,
                arch="core",
                simulator=each,
                ticks=stimulus.ticks,
                spikes=None,
                resets=stimulus.resets,
                back_pressure=stimulus.back_pressure,
            )
            cases += [replace(case, arch=each_arch) for each_arch in archs]
    return cases


def _too_large_to_unroll(mapped: MappedNetwork) -> bool:
    try:
        check_size(mapped)
    except CheckFailed:
        return True
    return estimate_unrolled(mapped, "ecp5").cells > max(chip.cells for chip in CHIPS.values())
