"""What a host writes into a core to run a network, and where it reads the results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.hdl.core import settings
from dendrogate.hdl.core.axons import Indices, ranks
from dendrogate.hdl.core.geometry import ceil_div, pack
from dendrogate.hdl.core.memories import (
    SATURATION_BITS,
    Memories,
    settings_layout,
    streams,
    tiles_in_flight,
)
from dendrogate.hdl.core.needs import table_rows, wave_of
from dendrogate.hdl.core.placement import SOMA, Placement, Scan, Site
from dendrogate.hdl.link.interface import (
    LINES_PER_WORD,
    Fields,
    Program,
    Readout,
    WeightKey,
    Words,
)
from dendrogate.hdl.short_term import short_term_settings


class Images:
    """Builds the `Program` of a network that is within the profile of ``memories``."""

    def __init__(self, placement: Placement, memories: Memories, seed: int) -> None:
        self.placement, self.memories, self.seed = placement, memories, seed
        self.mapped, self.profile, self.sites = placement.mapped, memories.profile, placement.sites
        self._writes: list[tuple[int, Words]] = []
        self._weights: dict[WeightKey, Fields] = {
            i: Fields(
                np.zeros(len(w), np.int64), np.zeros(len(w), np.int64), self.profile.weight_bits
            )
            for i, w in self.mapped.weights.items()
        }

    def program(self) -> Program:
        self._inputs()
        self._scans()
        self._dense()
        if self.profile.steps:
            self._sparse()
        self._populations(self._steps())
        self._neurons()
        network, first_line = self.mapped.network, self.placement.first_line

        def lines(sizes: Mapping[str, int]) -> Indices:
            return _joined(first_line[name] + np.arange(size) for name, size in sizes.items())

        neurons = lines(network.population_sizes)
        voltages = Fields(*self._locate("neurons", neurons), self.profile.v_bits)
        return Program(
            writes=self._writes,
            input_lines=lines(network.driven_inputs),
            output_lines=neurons,
            voltages=voltages,
            weights=self._weights,
            saturations=Readout(
                self.memories.base["saturations"] + np.arange(2),
                lambda words: words.astype(np.int64) << np.array([0, SATURATION_BITS // 2]),
            ),
        )

    def _fill(self, name: str, rows: int | None = None, /, **values: ArrayLike) -> None:
        """Write a memory, if the profile has it. ``values`` run through each row's lanes."""
        if (geometry := self.memories.regions.get(name)) is None:
            return
        rows = geometry.depth if rows is None else rows
        shaped = {
            k: np.reshape(v, (rows, geometry.lanes)) if np.ndim(v) else v for k, v in values.items()
        }
        base = self.memories.base[name]
        self._writes += [(base + at, words) for at, words in geometry.image(rows, **shaped)]

    def _locate(self, name: str, elements: Indices) -> tuple[Indices, Indices]:
        words, offsets = self.memories.rams[name].locate(elements)
        return self.memories.base[name] + words, offsets

    def _note_weights(self, connection: int, pairs: Indices, name: str, elements: Indices) -> None:
        fields = self._weights[connection]
        fields.addresses[pairs], fields.offsets[pairs] = self._locate(name, elements)

    def _inputs(self) -> None:
        placement = self.placement
        self._fill("input_history")
        self._fill("neuron_history")
        lines = placement.shaped_words * LINES_PER_WORD
        chance, hold = np.zeros((2, lines), np.int64)
        state = np.zeros(lines // 2, np.uint64)
        for group in placement.shaped:
            first = placement.first_line[group.name] - placement.plain_words * LINES_PER_WORD
            hold[first : first + group.size] = group.pulse_ticks - 1
            if group.chance is not None:
                chance[first : first + group.size] = group.chance
                state[first // 2 : (first + group.size + 1) // 2] = group.streams(self.seed)
        rows = lines // self.profile.input_lanes
        if "input_rates" in self.profile:
            self._fill("input_shapes", rows, chance=chance, hold=hold)
        else:
            firsts = np.s_[::LINES_PER_WORD]
            shapes = {"chance": chance[firsts], "hold": hold[firsts]}
            self._fill("input_shapes", placement.shaped_words, **shapes)
        self._fill("input_streams", rows, state=state)
        self._fill("input_pulses", rows)

    def _scans(self) -> None:
        mapped, placement = self.mapped, self.placement
        rule_of = {connection: i for i, connection in enumerate(mapped.short_term)}
        entries: list[dict[str, Any]] = []
        short_term_axons = 0
        for site in self.sites:
            own = []
            for scan in site.scans:
                bundle = scan.bundle
                short_term = bundle.dense and bundle.connection in rule_of
                short_term_axons += len(bundle.sources) * short_term
                shared = {
                    "lag": bundle.lag,
                    "neurons": bundle.source in mapped.populations,
                    "sparse": not bundle.dense,
                    "plastic": mapped.network.connections[bundle.connection].plasticity is not None,
                    "short_term": short_term,
                    "scaled": site.population.steps.efficacy_bits > 0,
                    "rule": rule_of.get(bundle.connection, 0),
                }
                words = zip(scan.words, scan.masks, scan.first_axon, strict=True)
                own += [
                    {**shared, "word": w, "mask": mask, "first_axon": a} for w, mask, a in words
                ]
            *others, last = own or [{}]
            entries += [*others, {**last, "end": True}]
        self._fill("scans", len(entries), **_columns(entries))
        waits = [i for i, entry in enumerate(entries) if entry.get("neurons")]
        self._fill(
            "control",
            last_input_word=placement.plain_words + placement.shaped_words - 1,
            plain_words=placement.plain_words,
            last_scan=len(entries) - 1,
            waits=bool(waits),
            first_wait=min(waits, default=0),
            last_short_term=short_term_axons - 1,
        )
        rules = [
            settings.encode(settings.SHORT_TERM_PORTS, short_term_settings(codes))
            for codes in mapped.short_term.values()
        ]
        self._fill("short_term_rules", len(rules), **_columns(rules))
        self._fill("short_term", short_term_axons)

    def _dense(self) -> None:
        placement = self.placement
        weight = np.zeros(placement.weight_rows * placement.lanes, np.int16)
        present = np.zeros(len(weight), bool)
        for site, scan in placement.scans(dense=True):
            (part,), connection = scan.bundle.parts, scan.bundle.connection
            elements = placement.element(site, scan.axon_of[part.source], part.target)
            weight[elements], present[elements] = self.mapped.weights[connection][part.pair], True
            self._note_weights(connection, part.pair, "weights", elements)
        for site in self.sites:
            population = site.population
            for name, row in site.weight_row_of.items():
                elements = placement.element(site, row, np.arange(population.size))
                weight[elements], present[elements] = population.compartment_weights[name], True
                place = self._locate("weights", elements)
                self._weights[population.name, name] = Fields(*place, self.profile.weight_bits)
        self._fill("weights", placement.weight_rows, weight=weight, present=present)

    def _sparse(self) -> None:
        banks, scans = self.profile.sparse_lanes, list(self.placement.scans(dense=False))
        bursts = _joined(scan.bursts(banks) for _, scan in scans)
        first, rows = np.cumsum(bursts) - bursts, int(bursts.sum())
        self._fill("bursts", len(bursts), first=first, more=np.maximum(bursts - 1, 0))
        table = {
            key: np.zeros(rows * banks, np.int32) for key in ("amount", "inhibit", "field", "row")
        }
        for site, scan in scans:
            self._list_synapses(site, scan, first, table)
        self._fill("synapses", rows, **table)
        self._fill("counters", max(site.tiles * len(site.counter_of) for site in self.sites))

    def _list_synapses(self, site: Site, scan: Scan, first: Indices, table: dict[str, Any]) -> None:
        banks = self.profile.sparse_lanes
        keys = _joined(scan.axon_of[p.source] * banks + p.target % banks for p in scan.bundle.parts)
        places = (first[keys // banks] + ranks(keys)) * banks + keys % banks
        for part in scan.bundle.parts:
            own, places = places[: len(part.target)], places[len(part.target) :]
            projection, (tile, lane) = part.projection, np.divmod(part.target, self.profile.lanes)
            counter = site.counter_of[projection.compartment or SOMA]
            table["row"][own] = tile * len(site.counter_of) + counter
            table["field"][own], table["inhibit"][own] = lane // banks, projection.inhibit
            table["amount"][own] = 1
            if projection.compartment is None:
                table["amount"][own] = self.mapped.weights[projection.connection][part.pair]
                self._note_weights(projection.connection, part.pair, "synapses", own)

    def _steps(self) -> list[int]:
        """Write the dendrite programs, each from its last step back, and give where they begin."""
        entries, starts = [], []
        for site in self.sites:
            starts.append(len(entries))
            for step in reversed(site.steps):
                name = step.compartment
                entry = {"role": step.role, "other": site.counter_of.get(step.other, 0)}  # pyright: ignore
                if name is not None:
                    entry |= {"decides": 1, "place": site.counter_of[name], "direct": name == SOMA}
                if name:
                    compartment = site.population.cell.compartments[name]
                    entry |= {
                        "threshold": compartment.threshold,
                        "subtract": compartment.inhibition == "subtract",
                        "weighted": name in site.weight_row_of,
                        "row": site.weight_row_of.get(name, 0),
                        "plastic": compartment.plasticity is not None,
                    }
                entries.append(entry)
        self._fill("steps", len(entries), **_columns(entries))
        return starts

    def _populations(self, last_steps: list[int]) -> None:
        profile, entries = self.profile, []
        for site, last_step in zip(self.sites, last_steps, strict=True):
            population = site.population
            codes = {name: a[0] for name, a in settings.population_codes(population).items()}
            entry = settings.encode(settings.population_ports(profile), codes) | {
                "more_tiles": site.tiles - 1,
                "most_in_flight": min(site.tiles, tiles_in_flight(profile)),
                "stride": site.stride,
                "steps": len(site.steps),
                "last_step": last_step,
                "last": site is self.sites[-1],
                "stays": len(self.sites) == 1 and not settings.waves(profile),
                "scaled": population.steps.efficacy_bits > 0,
            }
            if rule := population.learning:
                entry |= {"lowest": rule.lowest, "highest": rule.highest}
            entries.append(entry)
        for name in settings.waves(profile):
            for entry, more in zip(entries, self._wave(name), strict=True):
                entry |= {f"{name}_{key}": value for key, value in more.items()}
        words = pack(settings_layout(profile), (len(entries),), _columns(entries))
        self._fill("settings", words.size, word=words.T)

    def _wave(self, name: str) -> list[dict[str, int]]:
        """Write one kind of table, and give each population's settings for stepping through it."""
        tables, clocks, entries, first = [], [], [], 0
        for site in self.sites:
            wave = wave_of(site.population, name)
            rows = table_rows(site, name, self.profile.rows_per_tile)
            count, columns = wave.codes.shape
            stride = rows // count
            table = np.zeros((count, stride * self.profile.somas), np.int64)
            table[:, : columns if columns > 1 else None] = wave.codes
            tables.append(table.ravel())
            (row, phase), (whole, part) = (divmod(n, wave.period) for n in (wave.phase, wave.pace))
            wait = min(
                wave.start, 2 ** self.memories.rams[f"{name}_clocks"].layout["wait"].width - 1
            )
            clocks.append({"row": min(row, count - 1) * stride, "phase": phase, "wait": wait})
            entries.append(
                {"first": first, "rows": rows, "stride": stride, "each": columns > 1}
                | {"whole": min(whole, count) * stride, "part": part}
                | {"period": wave.period, "repeat": wave.repeat}
            )
            first += rows
        self._fill(f"{name}_table", first, **{name: _joined(tables)})
        self._fill(f"{name}_clocks", len(clocks), **_columns(clocks))
        return entries

    def _neurons(self) -> None:
        profile, lanes = self.profile, self.profile.lanes
        found: dict[str, dict[str, Any]] = defaultdict(
            lambda: defaultdict(lambda: np.zeros(self.placement.tiles * lanes, np.int64))
        )
        for site in self.sites:
            population = site.population
            codes = settings.population_codes(population)
            own: dict[str, dict[str, Any]] = {
                "neurons": {"v": population.soma.initial, "exists": 1},
                "currents": {},
                "activities": {},
                "thetas": {
                    "theta": population.learning.initial_theta if population.learning else 0
                },
            }
            for purpose in streams(profile):
                states = population.streams(self.seed, purpose)
                own[f"{purpose}_streams"] = {"state": states.view(np.int64)}
            for group, ports in settings.neuron_ports(profile).items():
                own[f"each_{group}"] = settings.encode(ports, codes)
            first = site.first_tile * lanes
            for name, fields in own.items():
                arrays = found[name]
                for key, value in fields.items():
                    arrays[key][first : first + population.size] = value
        for name, arrays in found.items():
            self._fill(name, ceil_div(self.placement.tiles * lanes, profile.somas), **arrays)


def _joined(arrays: Iterable[Indices]) -> Indices:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _columns(entries: list[dict[str, Any]]) -> dict[str, Any]:
    """Rows of fields as an array for each field; one that a row leaves out is 0 there."""
    keys = {key for entry in entries for key in entry}
    return {key: np.array([entry.get(key, 0) for entry in entries], np.int64) for key in keys}
