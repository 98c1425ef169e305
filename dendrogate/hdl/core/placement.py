"""Where a network's lines, neurons and synapses lie in a core of a given width."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dendrogate.hdl.core.axons import Bundle, Indices
from dendrogate.hdl.core.dendrites import Step, compile_cell
from dendrogate.hdl.core.geometry import ceil_div
from dendrogate.hdl.link.interface import LINES_PER_WORD
from dendrogate.mapping import MappedNetwork, MappedPopulation

SOMA = ""
"""Stands for a compartment's name where sparse weights on the soma are meant."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A bundle as words of lines. Bit b of ``words[i]`` is axon ``first_axon[i] + b``.

    Dense axons are numbered within their population, and sparse ones through the network.
    ``axon_of`` goes by the line's index in its group.
    """

    bundle: Bundle
    words: Indices
    masks: Indices
    first_axon: Indices
    axon_of: Indices
    axons: range

    def bursts(self, sparse_lanes: int) -> Indices:
        """`Bundle.bursts` by axon; one without synapses has no rows."""
        rows = np.zeros(len(self.axons), np.int64)
        rows[self.axon_of[self.bundle.sources] - self.axons.start] = self.bundle.bursts[
            sparse_lanes
        ]
        return rows


@dataclass(frozen=True, eq=False)
class Site:
    """One population. Each of its tiles has `stride` rows of weights, from ``first_row`` on:
    those of its dense axons, and then those of its compartments."""

    population: MappedPopulation
    first_tile: int
    tiles: int
    first_row: int
    dense_rows: int
    scans: tuple[Scan, ...]
    steps: tuple[Step, ...]

    @cached_property
    def counter_of(self) -> dict[str, int]:
        """The place of each compartment's counter, and of its result, within a tile."""
        names = [step.compartment for step in self.steps if step.compartment is not None]
        return {name: i for i, name in enumerate(names)}

    @cached_property
    def weight_row_of(self) -> dict[str, int]:
        return {n: self.dense_rows + i for i, n in enumerate(self.population.compartment_weights)}

    @property
    def stride(self) -> int:
        return self.dense_rows + len(self.weight_row_of)

    @property
    def dense_axons(self) -> int:
        return sum(len(scan.bundle.sources) for scan in self.scans if scan.bundle.dense)


class Placement:
    """Input lines that need only be stored come first; then those that the core shapes: Poisson
    sources and pulses, each group in words of its own. Neurons have a numbering of their own."""

    def __init__(self, mapped: MappedNetwork, bundles: dict[str, list[Bundle]], lanes: int) -> None:
        self.mapped, self.lanes = mapped, lanes
        self.first_line: dict[str, int] = {}
        self.shaped = [
            group
            for group in mapped.inputs.values()
            if group.chance is not None or group.pulse_ticks > 1
        ]
        shaped_names = {group.name for group in self.shaped}
        line = 0
        for name, group in mapped.inputs.items():
            if name not in shaped_names:
                self.first_line[name], line = line, line + group.size
        self.plain_words = ceil_div(line, LINES_PER_WORD)
        line = self.plain_words * LINES_PER_WORD
        for group in self.shaped:
            self.first_line[group.name], line = line, line + _whole_words(group.size)
        self.shaped_words = ceil_div(line, LINES_PER_WORD) - self.plain_words
        self.plain_words = self.plain_words or int(not self.shaped)

        self.tiles = 0
        for name, population in mapped.populations.items():
            self.first_line[name] = self.tiles * lanes
            self.tiles += ceil_div(population.size, lanes)

        self.sites: list[Site] = []
        self.weight_rows = self.sparse_axons = 0
        for name, population in mapped.populations.items():
            site = self._site(population, bundles[name])
            self.sites.append(site)
            self.weight_rows += site.tiles * site.stride

    def scans(self, *, dense: bool) -> Iterator[tuple[Site, Scan]]:
        for site in self.sites:
            yield from ((site, scan) for scan in site.scans if scan.bundle.dense == dense)

    def element(self, site: Site, row: Indices | int, neuron: NDArray[np.integer]) -> Indices:
        """The place in the memory of weights of a neuron's weight in one of its tile's rows."""
        tile, lane = np.divmod(neuron.astype(np.int64), self.lanes)
        return (site.first_row + tile * site.stride + row) * self.lanes + lane

    def _site(self, population: MappedPopulation, bundles: list[Bundle]) -> Site:
        scans, dense_rows = [], 0
        for bundle in bundles:
            scans.append(self._scan(bundle, dense_rows if bundle.dense else self.sparse_axons))
            if bundle.dense:
                dense_rows = scans[-1].axons.stop
            else:
                self.sparse_axons = scans[-1].axons.stop
        steps = compile_cell(population.cell)
        sparse = [part for bundle in bundles if not bundle.dense for part in bundle.parts]
        if any(part.projection.compartment is None for part in sparse):
            steps.append(Step(SOMA))
        return Site(
            population=population,
            first_tile=self.first_line[population.name] // self.lanes,
            tiles=ceil_div(population.size, self.lanes),
            first_row=self.weight_rows,
            dense_rows=dense_rows,
            scans=tuple(scans),
            steps=tuple(steps),
        )

    def _scan(self, bundle: Bundle, first: int) -> Scan:
        """A word's axons run from its lowest line with a synapse to its highest."""
        word, bit = np.divmod(self.first_line[bundle.source] + bundle.sources, LINES_PER_WORD)
        words, starts, which = np.unique(word, return_index=True, return_inverse=True)
        spans = np.maximum.reduceat(bit, starts) - bit[starts] + 1
        first_axon = first + np.cumsum(spans) - spans - bit[starts]
        axon_of = np.zeros(bundle.sources[-1] + 1, np.int64)
        axon_of[bundle.sources] = first_axon[which] + bit
        masks = np.bitwise_or.reduceat(1 << bit, starts)
        return Scan(
            bundle, words, masks, first_axon, axon_of, range(first, first + int(spans.sum()))
        )


def _whole_words(lines: int) -> int:
    return ceil_div(lines, LINES_PER_WORD) * LINES_PER_WORD
