"""Cut a dendritic tree into a given number of connected compartments.

The stems come first. Each further cut is the one that most shortens the mean path from a piece
of cable to the start of its compartment: the greedy step for medians on a tree. That gain is the
cable beyond the cut times the cut's distance from the start, so cuts fall at the forks that carry
much cable, and halve long unbranched runs.
"""

import heapq
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.formats.swc.morphology import APICAL, BASAL, Morphology

DEFAULT_COMPARTMENTS = 16
MAX_COMPARTMENTS = 1024

_LEAST_LENGTH_UM = 1e-6
"""Lets points that coincide still be told apart."""


@dataclass(frozen=True)
class Region:
    """The stretch of dendrite that one compartment stands for."""

    name: str
    parent: str | None
    length_um: float
    distance_um: float
    """The mean path from its cable to the soma."""


@dataclass(frozen=True)
class Reduction:
    morphology: Morphology
    regions: tuple[Region, ...]
    """Parents come before their children."""
    region_of_point: NDArray[np.int64]
    """-1 for the soma."""


def reduce(morphology: Morphology, compartments: int | None = None) -> Reduction:
    """Cut ``morphology`` into ``compartments`` regions (default: 16, or one a point if fewer)."""
    points = len(morphology.parent) - 1
    count = min(DEFAULT_COMPARTMENTS, points) if compartments is None else compartments
    if not 1 <= count <= min(points, MAX_COMPARTMENTS):
        raise InputError(
            f"--compartments is {count}, but this cell has {points:,} dendritic points and the "
            f"limit is {MAX_COMPARTMENTS:,}; choose from 1 to {min(points, MAX_COMPARTMENTS):,}"
        )
    length = morphology.length_um + _LEAST_LENGTH_UM
    parts = _stems(morphology, length, count)
    cuts = [(*_best_cut(morphology, length, part), at) for at, part in enumerate(parts)]
    heapq.heapify(cuts)
    while len(parts) < count:
        _, start, stop, at = heapq.heappop(cuts)
        parts.append(parts[at][start:stop])
        parts[at] = np.delete(parts[at], slice(start, stop))
        for changed in at, len(parts) - 1:
            heapq.heappush(cuts, (*_best_cut(morphology, length, parts[changed]), changed))
    return _describe(morphology, length, parts)


def _stems(cell: Morphology, length: NDArray[np.float64], count: int) -> list[NDArray[np.int64]]:
    """The points of the compartments on the soma. Lesser stems join the most alike of the rest."""
    stems = np.flatnonzero(cell.parent == 0)
    cable = np.add.reduceat(length, stems)
    worthy = np.count_nonzero(cable > cable.sum() / (8 * count))
    needed = count - (len(length) - 1 - len(stems))
    leaders = np.argsort(-cable, kind="stable")[: max(1, needed, min(worthy, (count + 1) // 2))]
    centre = np.add.reduceat(cell.position_um * length[:, None], stems) / cable[:, None]
    other_type_um = 2 * float(np.ptp(cell.position_um, axis=0).max()) + 1
    group, nearest = np.zeros(len(stems), np.int64), np.full(len(stems), np.inf)
    for at, leader in enumerate(leaders):
        apart = np.linalg.norm(centre - centre[leader], axis=1)
        apart += other_type_um * (cell.type[stems] != cell.type[stems[leader]])
        group[apart < nearest] = at
        nearest = np.minimum(nearest, apart)
    group[leaders] = np.arange(len(leaders))
    of_point = np.repeat(group, cell.subtree_end[stems] - stems)
    return np.split(np.argsort(of_point, kind="stable") + 1, np.cumsum(np.bincount(of_point))[:-1])


def _best_cut(
    cell: Morphology, length: NDArray[np.float64], part: NDArray[np.int64]
) -> tuple[float, int, int]:
    """Minus the gain of the best cut of ``part``, and the slice of it that lies beyond."""
    stop = np.searchsorted(part, cell.subtree_end[part])
    cable = np.append(0, np.cumsum(length[part]))
    start_um = cell.distance_um[cell.parent[part]]
    gain = (start_um - start_um[0] + _LEAST_LENGTH_UM) * (cable[stop] - cable[:-1])
    gain[0] = -np.inf
    gain[cell.parent[part] == 0] = -np.inf
    best = int(gain.argmax())
    return -float(gain[best]), best, int(stop[best])


def _describe(
    cell: Morphology, length: NDArray[np.float64], parts: list[NDArray[np.int64]]
) -> Reduction:
    middle_um = cell.distance_um - cell.length_um / 2
    distance = [float(np.average(middle_um[part], weights=length[part])) for part in parts]
    of_point = np.full(len(length), -1)
    for at, part in enumerate(parts):
        of_point[part] = at
    children: dict[int, list[int]] = {}
    for at in np.argsort(distance, kind="stable").tolist():
        children.setdefault(int(of_point[cell.parent[parts[at][0]]]), []).append(at)

    regions: list[Region] = []
    named: Counter[str] = Counter()
    pending: list[tuple[int, str | None]] = [(at, None) for at in reversed(children[-1])]
    while pending:
        at, parent = pending.pop()
        part = parts[at]
        kind = _kind(cell.type[part], length[part])
        named[kind] += 1
        name = f"{kind}_{named[kind]}"
        of_point[part] = len(regions)
        regions.append(Region(name, parent, float(cell.length_um[part].sum()), distance[at]))
        pending += [(child, name) for child in reversed(children.get(at, []))]
    return Reduction(cell, tuple(regions), of_point)


def _kind(types: NDArray[np.int64], length: NDArray[np.float64]) -> str:
    for code, kind in (APICAL, "apical"), (BASAL, "basal"):
        if 2 * length[types == code].sum() > length.sum():
            return kind
    return "dendrite"
