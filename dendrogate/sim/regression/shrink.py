"""Shrinking a failing case: take each simplification after which it still fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.network import Array, Connection, Hardware, Network, Population, Spikes
from dendrogate.sim.regression.case import Case, Outcome, check

MOST_TRIES = 300
Mask = NDArray[np.bool_]
Changes = Iterator[Callable[[], Case]]
"""Simpler cases, made on demand, since many turn out to be no valid network."""

_SOMA_PARTS = (
    ("noise", "sigma2"),
    ("jump_rate_hz", "jump_mv", "jump_sizes"),
    *zip(("stimulus_mv", "synapse_tau_ms", "floor_mv", "bias_mv", "drive_mv", "initial_mv")),
    *zip(("release_mv", "fall_tau_ms", "reset", "reset_mv", "refractory_ms", "jump_sizes")),
)


def shrink(
    case: Case,
    outcome: Outcome,
    judge: Callable[[Case], Outcome] = check,
    most_tries: int = MOST_TRIES,
) -> tuple[Case, Outcome]:
    """A case that fails the same way, and that no single step simplifies, tries allowing."""
    tries = 0

    def attempt(change: Callable[[], Case]) -> bool:
        nonlocal case, outcome, tries
        try:
            simpler = change()
            tries += 1
            result = judge(simpler)
        except InputError:
            return False
        if _kind(result) == _kind(outcome):
            case, outcome = simpler, result
        return case is simpler

    def exhaust(changes: Callable[[Case], Changes]) -> bool:
        """After a success, carry on from the same place in the new case's list."""
        place, progress = 0, False
        while tries < most_tries and place < len(options := list(changes(case))):
            if attempt(options[place]):
                progress = True
            else:
                place += 1
        return progress

    def cut_short(case: Case) -> Changes:
        needed = 1 if outcome.mismatch is None else outcome.mismatch.tick + 1
        for ticks in (needed, needed + 3):
            if ticks < case.ticks:
                yield partial(case.window, 0, ticks)

    exhaust(cut_short)
    if case.spikes is None:
        case = case.window(0, case.ticks)
    if case.simulator == "verilator" and case.profile is None:
        # Most tries make a new design, which Icarus starts sooner.
        attempt(lambda: replace(case, simulator="icarus"))
    kinds = [cut_short, _simpler_stimulus]
    if attempt(lambda: replace(case, network=_explicit(case.network))):
        kinds += [_fewer_parts, _fewer_lines, _fewer_pairs, _plainer_settings]
    while [changes for changes in (*kinds, cut_short, _fewer_events) if exhaust(changes)]:
        pass
    return case, outcome


def _kind(outcome: Outcome) -> str:
    """A crash must stay the same kind of crash."""
    return outcome.message.partition(":")[0] if outcome.status == "error" else outcome.status


def _subsets(count: int) -> Iterator[Mask]:
    """What is kept after dropping each half, then each quarter, and so on to single items."""
    size = count
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, min(count, 32 * size), size):
            yield np.arange(count) // size != start // size


def _simpler_stimulus(case: Case) -> Changes:
    if case.back_pressure:
        yield partial(replace, case, back_pressure=False)
    for tick in case.resets:
        yield partial(case.window, tick, case.ticks)
        yield partial(replace, case, resets=tuple(t for t in case.resets if t != tick))
    for power in reversed(range((case.ticks - 1).bit_length())):
        yield partial(case.window, 1 << power, case.ticks)


def _fewer_events(case: Case) -> Changes:
    spikes = case.events
    for kept in [np.zeros(len(spikes), bool), *_subsets(len(spikes))] if len(spikes) else ():
        yield partial(
            replace, case, spikes=Spikes(spikes.sizes, spikes.tick[kept], spikes.line[kept])
        )


def _explicit(network: Network) -> Network:
    """With listed pairs and a cell for each population, so that parts can go one by one."""
    connections = [
        replace(
            connection,
            pairs=np.column_stack(pairs),
            weight_mv=network.weights_mv(i)
            if np.asarray(connection.weight_mv).ndim
            else connection.weight_mv,
            **dict.fromkeys(("pattern", "fan_in", "probability")),
        )
        for i, (connection, pairs) in enumerate(
            zip(network.connections, network.pairs, strict=True)
        )
    ]
    cells = {
        name: replace(network.cell_of(name), soma=soma) for name, soma in network.somas.items()
    }
    populations = {
        name: Population(cell=name, size=group.size, weights_mv=group.weights_mv)
        for name, group in network.populations.items()
    }
    return replace(network, cells=cells, populations=populations, connections=connections)


def _changed(case: Case, events: dict[str, Any] | None = None, **parts: Any) -> Case:
    network = replace(case.network, **parts)
    before = case.events
    kept = {name: before.of(name) for name in before.sizes} | (events or {})
    driven = network.driven_inputs
    spikes = Spikes.from_events(driven, {name: kept[name] for name in driven})
    return replace(case, network=network, spikes=spikes)


def _without(table: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name not in names}


def _with_connection(case: Case, i: int, connection: Callable[[], Connection] | None) -> Case:
    before = case.network.connections
    return _changed(
        case, connections=[*before[:i], *([connection()] if connection else []), *before[i + 1 :]]
    )


def _fewer_parts(case: Case) -> Changes:
    network = case.network
    for name in reversed(network.sizes):
        yield partial(
            _changed,
            case,
            inputs=_without(network.inputs, name),
            cells=_without(network.cells, name),
            populations=_without(network.populations, name),
            connections=[c for c in network.connections if name not in (c.source, c.population)],
        )
    for name, cell in network.cells.items():
        for label in reversed(cell.tips_first):
            yield partial(_without_branch, case, name, label)
    for i in range(len(network.connections)):
        yield partial(_with_connection, case, i, None)


def _without_branch(case: Case, name: str, label: str) -> Case:
    network, gone = case.network, {label}
    cell, group = network.cells[name], network.populations[name]
    for other in reversed(cell.tips_first):
        gone |= {other} if gone.intersection(cell.compartments[other].parents) else set()
    group = replace(group, weights_mv=_without(group.weights_mv, *gone))
    return _changed(
        case,
        cells=network.cells
        | {name: replace(cell, compartments=_without(cell.compartments, *gone))},
        populations=network.populations | {name: group},
        connections=[
            c for c in network.connections if c.population != name or c.compartment not in gone
        ],
    )


def _picked(value: Any, kept: Mask) -> Any:
    """Of a value that may be given for each neuron, line or pair."""
    if isinstance(value, Array) and np.ndim(value.values) == 2:
        return replace(value, values=np.asarray(value.values)[:, kept])
    return value[kept] if isinstance(value, np.ndarray) and len(value) == len(kept) else value


def _with_key(connection: Connection, key: str, value: Any) -> Connection:
    return replace(connection, **{key: value})


def _with_pairs(connection: Connection, pairs: NDArray[Any], kept: Mask) -> Connection:
    each = {key: _picked(getattr(connection, key), kept) for key in ("weight_mv", "delay_ticks")}
    return replace(connection, pairs=pairs[kept], **each)


def _fewer_pairs(case: Case) -> Changes:
    for i, connection in enumerate(case.network.connections):
        pairs = np.asarray(connection.pairs)
        for kept in _subsets(len(pairs)):
            yield partial(_with_connection, case, i, partial(_with_pairs, connection, pairs, kept))


def _fewer_lines(case: Case) -> Changes:
    for name, size in case.network.sizes.items():
        for kept in _subsets(size):
            yield partial(_with_lines, case, name, kept)


def _with_lines(case: Case, name: str, kept: Mask) -> Case:
    network, size, number = case.network, int(kept.sum()), np.cumsum(kept) - 1
    connections = []
    for connection in network.connections:
        pairs = np.array(connection.pairs)
        stays = np.ones(len(pairs), bool)
        for end, group in enumerate((connection.source, connection.population)):
            if group == name:
                stays &= kept[pairs[:, end]]
                pairs[:, end] = number[pairs[:, end]]
        connections += [_with_pairs(connection, pairs, stays)] if stays.any() else []
    if name in network.inputs:
        group, events = network.inputs[name], {}
        if group.rate_hz is None:
            tick, index = case.events.of(name)
            events[name] = tick[kept[index]], number[index[kept[index]]]
        group = replace(group, size=size, shape=None, rate_hz=_picked(group.rate_hz, kept))
        return _changed(
            case, events, inputs=network.inputs | {name: group}, connections=connections
        )
    cell = network.cells[name]
    soma = replace(cell.soma, **{k: _picked(v, kept) for k, v in cell.soma.settings().items()})
    weights = {k: _picked(v, kept) for k, v in network.populations[name].weights_mv.items()}
    return _changed(
        case,
        cells=network.cells | {name: replace(cell, soma=soma)},
        populations=network.populations
        | {name: Population(cell=name, size=size, weights_mv=weights)},
        connections=connections,
    )


def _plainer_settings(case: Case) -> Changes:
    network = case.network

    def with_soma(name: str, keys: tuple[str, ...]) -> Case:
        cell = network.cells[name]
        soma = replace(cell.soma, **dict.fromkeys(keys))
        return _changed(case, cells=network.cells | {name: replace(cell, soma=soma)})

    def with_compartment(name: str, label: str, **keys: Any) -> Case:
        cell = network.cells[name]
        parts = cell.compartments | {label: replace(cell.compartments[label], **keys)}
        return _changed(case, cells=network.cells | {name: replace(cell, compartments=parts)})

    if network.rules:
        yield lambda: replace(case, network=network.frozen())
    if network.hardware != Hardware():
        yield partial(_changed, case, hardware=Hardware())
    for name, group in network.inputs.items():
        if group.pulse_ms is not None:
            yield partial(
                _changed, case, inputs=network.inputs | {name: replace(group, pulse_ms=None)}
            )
    for name, cell in network.cells.items():
        for keys in _SOMA_PARTS:
            if getattr(cell.soma, keys[0]) is not None:
                yield partial(with_soma, name, keys)
        for label, part in cell.compartments.items():
            for threshold in sorted({1, part.threshold - 1}) if part.threshold > 1 else ():
                yield partial(with_compartment, name, label, threshold=threshold)
            for key in ("counter", "plasticity"):
                if getattr(part, key) is not None:
                    yield partial(with_compartment, name, label, **{key: None})
    for i, connection in enumerate(network.connections):
        for key, plain in (("delay_ticks", 0), ("plasticity", None), ("short_term", None)):
            if np.any(getattr(connection, key)):
                yield partial(_with_connection, case, i, partial(_with_key, connection, key, plain))
