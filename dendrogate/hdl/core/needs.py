"""The least profile that holds a network, and the room that ``[hardware]`` asks for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from amaranth.utils import ceil_log2

from dendrogate.hdl.core import settings
from dendrogate.hdl.core.geometry import ceil_div
from dendrogate.hdl.core.placement import SOMA, Placement, Site
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.link.interface import LINES_PER_WORD
from dendrogate.mapping import MappedNetwork, MappedPopulation
from dendrogate.mapping.learning import EFFICACY_BITS, USE_BITS
from dendrogate.mapping.waves import Wave
from dendrogate.network.hardware import Hardware

_SIZES = ("inputs", "neurons", "populations", "compartments", "fan_in", "weights", "synapses")
_TABLE_ROWS = 2048
_DURATION_BITS = 8
_FAN_IN = 15
_STEPS_PER_COMPARTMENT = 8
_IMPLIES = {
    "subtract": "reset",
    "refractory": "reset",
    "cir": "floor",
    "exponential_jumps": "jumps",
    "varying_jumps": "jumps",
    "partial_learning": "learning",
    "input_rates": "poisson_inputs",
}


def common_needs(placement: Placement) -> Profile:
    """What a network needs at any width; ``placement`` may be of any."""
    mapped, network = placement.mapped, placement.mapped.network
    needs = Profile(
        v_bits=mapped.v_bits, weight_bits=mapped.weight_bits, populations=len(placement.sites)
    )
    lags: dict[bool, list[int]] = {False: [], True: []}
    for projection in mapped.projections:
        lags[projection.source in network.populations].append(projection.lag)
    hold = max((group.pulse_ticks - 1 for group in mapped.inputs.values()), default=0)
    chances = [group.chance for group in mapped.inputs.values() if group.chance is not None]
    present = {
        "poisson_inputs": chances,
        "input_rates": any(np.ptp(chance) for chance in chances),
        "input_pulses": hold,
        "neuron_sources": lags[True],
        "short_term": mapped.short_term,
    }
    rules = {settings.rule_code(p.learning) for p in mapped.populations.values() if p.learning}
    needs = replace(
        needs,
        built_in_rule=rules.pop() if len(rules) == 1 else 0,
        features=_those(present),
        pulse_bits=hold.bit_length(),
        # The intake runs a tick ahead, and so takes one more place in the history.
        input_age_bits=ceil_log2(max(lags[False], default=0) + 2),
        neuron_age_bits=max(lags[True], default=0).bit_length(),
        short_term_rules=len(mapped.short_term),
        steps=sum(len(site.steps) for site in placement.sites),
    )
    for site in placement.sites:
        needs = needs.covering(_soma_needs(site.population)).covering(_synapse_needs(mapped, site))
    return needs


def sized(needs: Profile, placement: Placement, somas: int, sparse_lanes: int) -> Profile:
    """`common_needs` with the capacities that depend on the widths."""
    sites, lanes = placement.sites, placement.lanes
    bursts = [scan.bundle.bursts[sparse_lanes] for _, scan in placement.scans(dense=False)]
    short_term = placement.mapped.short_term
    rows = {
        name: sum(table_rows(site, name, lanes // somas) for site in sites) * (feature in needs)
        for name, feature in (("stimulus", "stimulus"), ("jump_chance", "varying_jumps"))
    }
    return replace(
        needs,
        lanes=lanes,
        somas=somas,
        sparse_lanes=sparse_lanes,
        tiles=placement.tiles,
        input_words=placement.plain_words + placement.shaped_words,
        shaped_words=placement.shaped_words,
        scans=sum(max(1, sum(len(scan.words) for scan in site.scans)) for site in sites),
        dense_axons=max(site.dense_axons for site in sites),
        weight_rows=placement.weight_rows,
        sparse_axons=placement.sparse_axons,
        synapse_rows=sum(int(burst.sum()) for burst in bursts),
        burst_bits=max((ceil_log2(int(burst.max())) for burst in bursts), default=0),
        counter_rows=max(site.tiles * len(site.counter_of) for site in sites),
        short_term_axons=sum(
            len(scan.bundle.sources)
            for _, scan in placement.scans(dense=True)
            if scan.bundle.connection in short_term
        ),
        stimulus_rows=rows["stimulus"],
        jump_rows=rows["jump_chance"],
    )


def wave_of(population: MappedPopulation, name: str) -> Wave:
    """The population's stimulus or chance of a jump, as a table even where it is constant."""
    soma = population.soma
    given = soma.stimulus if name == "stimulus" else soma.jumps and soma.jumps.chance
    if isinstance(given, Wave):
        return given
    return Wave(np.array(0 if given is None else given, np.int64, ndmin=2), 0, 0, 0, 1, False)


def table_rows(site: Site, name: str, rows_per_tile: int) -> int:
    rows, columns = wave_of(site.population, name).codes.shape
    return rows * (site.tiles * rows_per_tile if columns > 1 else 1)


def _those(present: dict[str, Any]) -> frozenset[str]:
    return frozenset(name for name, value in present.items() if value)


def _soma_needs(population: MappedPopulation) -> Profile:
    soma, codes = population.soma, settings.population_codes(population)
    noise, jumps, refractory = soma.noise, soma.jumps, int(soma.refractory.max())
    present = {
        soma.firing: soma.firing != "none",
        "subtract": soma.subtract,
        "refractory": refractory,
        "floor": soma.has_floor,
        "drive": soma.drive.any(),
        "current": soma.synapse,
        "cir": noise and noise.cir,
        "ou": noise and not noise.cir,
        "jumps": jumps,
        "exponential_jumps": jumps and jumps.exponential,
        "varying_jumps": jumps and isinstance(jumps.chance, Wave),
        "stimulus": soma.stimulus,
        "learning": population.learning,
    }
    varied = {name for name, values in codes.items() if len(values) > 1}
    per_neuron = {group: varied.intersection(names) for group, names in settings.GROUPS.items()}
    return Profile(
        weight_bits=0,
        features=_those(present),
        per_neuron=_those(per_neuron),
        busy_bits=refractory.bit_length(),
    )


def _synapse_needs(mapped: MappedNetwork, site: Site) -> Profile:
    population, connections = site.population, mapped.network.connections
    cell, counts, partial = population.cell, {}, False
    terms = np.full(population.size, len(population.compartment_weights))
    for bundle in (scan.bundle for scan in site.scans):
        for part in bundle.parts:
            name, each = part.projection.compartment, np.bincount(part.target, None, len(terms))
            terms += each * (name is None)
            if not bundle.dense:
                key = (name or SOMA, part.projection.inhibit)
                counts[key] = counts.get(key, 0) + each
        if bundle.dense and connections[bundle.connection].plasticity:
            partial |= bundle.synapses < len(bundle.sources) * population.size

    def most(inhibit: bool) -> int:
        found = [int(each.max()) for key, each in counts.items() if key[1] == inhibit]
        return max(found, default=0)

    def children(effect: str) -> int:
        return max((len(cell.children(name, effect)) for name in cell.compartments), default=0)

    efficacy_bits = 0
    if population.steps.efficacy_bits:
        facilitates = any(
            (short := connections[i].short_term) and short.facilitation_tau_ms
            for i in mapped.network.incoming[population.name]
        )
        efficacy_bits = USE_BITS if facilitates else EFFICACY_BITS + 1
    # The format of V holds any one tick's drive.
    sum_bits = min(mapped.weight_bits + ceil_log2(int(terms.max())) + efficacy_bits, mapped.v_bits)
    direct = SOMA in site.counter_of
    thresholds = [compartment.threshold for compartment in cell.compartments.values()]
    return Profile(
        weight_bits=0,
        features=_those(
            {"partial_learning": partial, "sparse_weights": direct, "inhibition": most(True)}
        ),
        sum_bits=sum_bits,
        excite_bits=max(max(most(False), children("excite")).bit_length(), sum_bits * direct),
        inhibit_bits=most(True).bit_length(),
        threshold_bits=max([children("dec"), *thresholds]).bit_length(),
        compartments=len(site.counter_of),
    )


def with_features(needs: Profile, more: Iterable[str]) -> Profile:
    """``needs`` with ``more`` features, and those that they imply. It comes before `sized`, since
    every population of a core with tables reads one."""
    features = needs.features | {*more}
    features |= {_IMPLIES[name] for name in features & _IMPLIES.keys()}
    in_tables = {"jump_rate"} if "varying_jumps" in features else set()
    return replace(needs, features=features, per_neuron=needs.per_neuron - in_tables)


def with_room(needs: Profile, asked: Hardware) -> Profile:
    """``needs``, with all that ``[hardware]`` asks for, and no memory left with no rows."""
    features, new = needs.features, {*(asked.features or ())}
    populations = max(asked.populations or 1, needs.populations)
    tiles = ceil_div(asked.neurons, needs.lanes) + populations - 1 if asked.neurons else 1
    lag = asked.delay_ticks or 0
    room = needs.covering(
        Profile(
            weight_bits=0,
            per_neuron=frozenset(asked.per_neuron or ()),
            populations=populations,
            tiles=tiles,
            input_words=ceil_div(asked.inputs or 1, LINES_PER_WORD),
            input_age_bits=ceil_log2(lag + 2),
            neuron_age_bits=(lag + 1).bit_length() * ("neuron_sources" in features),
            busy_bits=_DURATION_BITS * ("refractory" in new),
            pulse_bits=_DURATION_BITS * ("input_pulses" in new),
            weight_rows=ceil_div(asked.weights or 1, needs.lanes),
            compartments=(asked.compartments or 0) + ("sparse_weights" in new),
            stimulus_rows=_TABLE_ROWS * ("stimulus" in new),
            jump_rows=_TABLE_ROWS * ("varying_jumps" in new),
            short_term_axons=int("short_term" in features),
        )
    )
    if new or any(getattr(asked, key) for key in _SIZES):
        room = room.covering(_wiring_room(room, asked))
    if room.steps:
        room = room.covering(
            Profile(weight_bits=0, sparse_axons=1, synapse_rows=1, excite_bits=1, threshold_bits=1)
        )
    return replace(room, sum_bits=max(room.sum_bits, 2))


def _wiring_room(room: Profile, asked: Hardware) -> Profile:
    """Axons for every line to reach every population by one dense and one sparse connection."""
    words = room.input_words + room.neuron_words * ("neuron_sources" in room)
    lines = words * LINES_PER_WORD
    sparse = bool(room.compartments or asked.synapses)
    compartments = max(room.compartments, sparse)
    count_bits = (asked.fan_in or _FAN_IN).bit_length() * sparse
    efficacy_bits = USE_BITS * ("short_term" in room)
    sum_bits = min(room.weight_bits + ceil_log2(lines + compartments) + efficacy_bits, room.v_bits)
    # Rows are padded to their fullest bank.
    synapses = (asked.synapses or 0) * (1 if room.sparse_lanes == 1 else 2)
    return Profile(
        weight_bits=0,
        sum_bits=sum_bits,
        shaped_words=room.input_words * bool(room.features & {"poisson_inputs", "input_pulses"}),
        scans=room.populations * (words + 1) * (1 + sparse),
        dense_axons=min(lines, room.weight_rows),
        sparse_axons=room.populations * lines * sparse,
        synapse_rows=ceil_div(synapses, room.sparse_lanes),
        burst_bits=ceil_log2(ceil_div(synapses, room.sparse_lanes)),
        compartments=compartments,
        steps=room.populations * compartments * _STEPS_PER_COMPARTMENT,
        counter_rows=room.tiles * compartments,
        excite_bits=max(count_bits, sum_bits * ("sparse_weights" in room)),
        inhibit_bits=count_bits * ("inhibition" in room),
        threshold_bits=count_bits,
        short_term_axons=lines * ("short_term" in room),
        short_term_rules=2 * room.populations * ("short_term" in room),
    )
