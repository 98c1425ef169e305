"""Cutting a morphology into compartments of about equal length."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from dendrogate.analysis.checks import positive
from dendrogate.errors import InputError
from dendrogate.formats.swc.morphology import Morphology
from dendrogate.formats.swc.trees import path_sums

MAX_COMPARTMENTS = 200_000
USUAL_LENGTH_UM = 10.0


@dataclass(frozen=True)
class Tree:
    """Compartment 0 is the soma, and every parent comes before its children."""

    parent: np.ndarray
    type: np.ndarray
    """As in the SWC file: 1 soma, 3 basal, 4 apical."""
    position_um: np.ndarray
    distance_um: np.ndarray
    """Along the cable from the soma."""
    area_um2: np.ndarray
    link_um: np.ndarray
    """Cross-section over length of the cable to the parent; 0 for the soma."""

    def __len__(self) -> int:
        return len(self.parent)

    def nearest(self, position_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The compartment nearest to each point, and how far it is in micrometres."""
        from scipy.spatial import KDTree

        gap_um, compartment = KDTree(self.position_um).query(position_um)
        return np.asarray(compartment), np.asarray(gap_um)

    def path_um(self, sources: np.ndarray) -> np.ndarray:
        """The length of cable from each compartment to the nearest of ``sources``."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        child = np.arange(1, len(self))
        step = np.abs(self.distance_um[1:] - self.distance_um[self.parent[1:]]) + 1e-9
        graph = csr_array((step, (child, self.parent[1:])), shape=(len(self), len(self)))
        return dijkstra(graph, directed=False, indices=sources, min_only=True)


def _radii(cell: Morphology, radius_um: float | None) -> np.ndarray:
    if not (unknown := cell.radius_um == 0).any():
        return cell.radius_um
    if radius_um is None:
        raise InputError(
            f"{unknown.sum():,} of its {len(unknown):,} points have no radius, which a cable model "
            "needs; give --radius-um (radius_um) to use for them"
        )
    return np.where(unknown, positive("radius_um", radius_um), cell.radius_um)


@njit(cache=True)
def _owners(parent: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Number the compartments that begin at ``starts``, and give each piece its own."""
    owner, count = np.zeros(len(parent), np.int64), 0
    for piece in range(1, len(parent)):
        count += starts[piece]
        owner[piece] = count if starts[piece] else owner[parent[piece]]
    return owner


def _starts(parent: np.ndarray, middle_um: np.ndarray, area: np.ndarray, count: int) -> np.ndarray:
    """The pieces that begin a compartment: cuts at even steps of distance from the soma."""

    def cuts(step_um: float) -> np.ndarray:
        band = np.floor(middle_um / step_um)
        return ((band != band[parent]) | (parent == 0)) & (parent >= 0) & (area > 0)

    fine, coarse = 1e-9 * middle_um.max(), middle_um.max()
    for _ in range(40):
        step = (fine + coarse) / 2
        fine, coarse = (step, coarse) if cuts(step).sum() >= count - 1 else (fine, step)
    starts = cuts(fine)
    size = np.bincount(_owners(parent, starts), area)[1:]
    starts[np.flatnonzero(starts)[np.argsort(size, kind="stable")[: len(size) + 1 - count]]] = False
    return starts


def cut_tree(
    cell: Morphology, compartments: int | None = None, *, radius_um: float | None = None
) -> Tree:
    """Exactly ``compartments`` of them, by default one per 10 um, with all of the membrane.

    ``radius_um`` stands in for radii that the file gives as zero.
    """
    total_um, radius = cell.length_um.sum(), _radii(cell, radius_um)
    if total_um == 0:
        raise InputError("its dendrites have no length outside the soma; check the coordinates")
    count = int(total_um / USUAL_LENGTH_UM) + 2 if compartments is None else compartments
    if not 2 <= count <= MAX_COMPARTMENTS:
        raise InputError(f"compartments must be from 2 to {MAX_COMPARTMENTS:,}, not {count:,}")

    # Split the file's segments into pieces much shorter than a compartment.
    parts = np.ceil(cell.length_um * (4 * count / total_um)).astype(np.int64).clip(1)
    point, last = np.repeat(np.arange(len(parts)), parts), np.cumsum(parts) - 1
    above, behind = cell.parent.clip(0)[point], last[point] - np.arange(len(point))
    parent = np.where(behind == parts[point] - 1, last[above], np.arange(len(point)) - 1)
    parent[0] = -1
    back, length = (behind + 0.5) / parts[point], (cell.length_um / parts)[point]
    piece_radius = radius[point] + back * np.where(above > 0, radius[above] - radius[point], 0)
    ends = cell.position_um[point]
    position = ends + back[:, None] * (cell.position_um[above] - ends)
    middle_um = cell.distance_um[point] - back * cell.length_um[point]
    area, resistance = 2 * np.pi * piece_radius * length, length / (np.pi * piece_radius**2)
    area[0] = 4 * np.pi * radius[0] ** 2

    starts = _starts(parent, middle_um, area, count)
    owner, first = _owners(parent, starts), np.flatnonzero(starts)
    area_um2 = np.bincount(owner, area)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, area * values) / area_um2

    from_soma = path_sums(parent, resistance)
    centre, entry, up = (
        mean(from_soma - resistance / 2),
        from_soma[parent[first]],
        owner[parent[first]],
    )
    between = centre[1:] - entry + (entry - centre[up]).clip(0)
    return Tree(
        parent=np.append(-1, up),
        type=np.append(1, cell.type[point[first]]),
        position_um=np.column_stack([mean(axis) for axis in position.T]),
        distance_um=mean(middle_um),
        area_um2=area_um2,
        link_um=np.append(0, 1 / between),
    )
