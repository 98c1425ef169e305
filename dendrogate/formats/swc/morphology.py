"""One cell's dendrites in micrometres, rooted at its soma, with an account of all the rest."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from dendrogate.errors import InputError
from dendrogate.formats.swc.points import Points, read_points
from dendrogate.formats.swc.trees import depth_first, path_sums, subtree_sums
from dendrogate.text import counted

SOMA, AXON, BASAL, APICAL = 1, 2, 3, 4

PLAUSIBLE_SPAN_UM = (3.0, 4000.0)
PLAUSIBLE_RADIUS_UM = 15.0
SOMA_REACH_UM = 60.0
"""Soma points farther apart than this belong to different somas."""
SOMA_GAP_UM = 3.0
"""A loose piece that starts this near the soma's surface is joined to it."""


@dataclass(frozen=True)
class Morphology:
    """Point 0 is the soma; the others are dendrite, in depth-first order.

    So the points beyond point ``i`` are ``i + 1`` up to ``subtree_end[i]``, exclusive.
    """

    parent: NDArray[np.int64]
    subtree_end: NDArray[np.int64]
    type: NDArray[np.int64]
    position_um: NDArray[np.float64]
    radius_um: NDArray[np.float64]
    length_um: NDArray[np.float64]
    """Of the cable from each point to its parent."""
    distance_um: NDArray[np.float64]
    """Along the cable from the soma's surface."""
    left_out_um: NDArray[np.float64]
    """The cable of the axon and of loose pieces, as segments x 2 ends x 3 coordinates."""
    points_in_file: int
    soma_points: int
    axon_points: int
    loose_points: int
    notes: tuple[str, ...]
    """What was left out, repaired or assumed."""


def read_swc(path: str | Path, *, scale_um: float | None = None) -> Morphology:
    """Read a morphology. ``scale_um`` is the length of the file's unit, if that is not 1 um."""
    path = Path(path)
    if scale_um is not None and not 1e-12 <= scale_um <= 1e12:
        raise InputError(f"--scale is {scale_um}; give the micrometres in one unit, above 0")
    points = read_points(path)
    if scale_um is None:
        _require_micrometres(path, points)
    else:
        points = replace(
            points, position=points.position * scale_um, radius=points.radius * scale_um
        )
    notes: list[str] = []
    soma = _find_soma(points, notes)
    centre, soma_radius = points.position[soma].mean(axis=0), max(points.radius[soma].max(), 0)
    reached, parent = _grow_from_soma(points, soma, centre, soma_radius + SOMA_GAP_UM, notes)

    # Cable typed as axon stays wherever it leads to a dendrite.
    kept = subtree_sums(parent, (points.type[reached] != AXON) & (parent >= 0)) > 0
    if not kept.any():
        raise InputError(
            f"{path}: no dendrite is joined to the soma; check the parents, and give dendrites "
            "the type 3 or 4 (1 is the soma and 2 the axon)"
        )
    axon = reached[~kept]
    apart = np.ones(len(points.id), bool)
    apart[reached] = apart[soma] = False
    loose = np.flatnonzero(apart)
    _note_left_out(points, axon, loose, notes)

    parent = np.where(parent < 0, -1, np.cumsum(kept)[parent] - 1)[kept]
    rank, size = depth_first(parent)
    order = np.empty_like(rank)
    order[rank] = np.arange(len(rank))
    parent = np.where(parent < 0, -1, rank[parent])[order]
    dendrite = reached[kept][order]
    position, radius = points.position.take(dendrite, axis=0), points.radius[dendrite].clip(0)
    position[0], radius[0] = centre, soma_radius
    step = position - position.take(parent.clip(0), axis=0)
    length = np.sqrt(np.einsum("pk,pk->p", step, step))
    length[parent == 0] = (length[parent == 0] - soma_radius).clip(0)
    _note_assumptions(points.type[dendrite[1:]], radius[1:], notes)
    return Morphology(
        parent=parent,
        subtree_end=np.arange(len(parent)) + size[order],
        type=points.type[dendrite],
        position_um=position,
        radius_um=radius,
        length_um=length,
        distance_um=path_sums(parent, length),
        left_out_um=_segments(points, np.append(axon, loose)),
        points_in_file=len(points.id),
        soma_points=len(soma),
        axon_points=len(axon),
        loose_points=len(loose),
        notes=tuple(notes),
    )


def _require_micrometres(path: Path, points: Points) -> None:
    body = points.type != AXON
    if not (body & (points.type != SOMA)).any():
        return
    span = max(float(np.ptp(axis[body])) for axis in points.position.T)
    radius = float(np.median(points.radius[body & (points.type != SOMA)]))
    if not PLAUSIBLE_SPAN_UM[0] <= span <= PLAUSIBLE_SPAN_UM[1] or radius > PLAUSIBLE_RADIUS_UM:
        raise InputError(
            f"{path}: the dendrites span {span:.6g} units with a typical radius of {radius:.3g}, "
            "so the unit does not seem to be the micrometre; give --scale, the micrometres in "
            "one unit (0.001 for nm, 0.008 for 8 nm voxels, 1000 for mm, 1 if it is um after all)"
        )


def _find_soma(points: Points, notes: list[str]) -> NDArray[np.int64]:
    """The soma's points: those around the thickest one in the largest piece that has any."""
    piece_size = np.bincount(points.root)[points.root]
    marked = np.flatnonzero(points.type == SOMA)
    if not len(marked):
        roots = np.flatnonzero(points.parent < 0)
        root = roots[piece_size[roots].argmax()]
        notes.append(f"No point is marked as soma, so the root (point {points.id[root]}) is used.")
        return np.array([root])
    seed = marked[np.lexsort((-points.radius[marked], -piece_size[marked]))[0]]
    apart = np.linalg.norm(points.position[marked] - points.position[seed], axis=1)
    soma = marked[apart <= max(SOMA_REACH_UM, 2 * points.radius[seed])]
    if len(soma) < len(marked):
        notes.append(
            f"Not counted as soma, being far from point {points.id[seed]}: "
            f"{counted(len(marked) - len(soma), 'point')} of type 1."
        )
    if (points.parent[soma] >= 0).all():
        notes.append(
            f"The soma hangs off a neurite; the tree was re-rooted at point {points.id[seed]}."
        )
    return soma


def _grow_from_soma(
    points: Points,
    soma: NDArray[np.int64],
    centre: NDArray[np.float64],
    reach_um: float,
    notes: list[str],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The points joined to the soma, which is made one point, and each one's parent among them."""
    size = len(points.id)
    merged = np.arange(size)
    merged[soma] = soma[0]
    child = np.flatnonzero(points.parent >= 0)
    roots = np.setdiff1d(np.flatnonzero(points.parent < 0), points.root[soma])
    joined = roots[np.linalg.norm(points.position[roots] - centre, axis=1) <= reach_um]
    if len(joined):
        notes.append(f"Joined to the soma {counted(len(joined), 'loose piece')} starting at it.")
    own = np.append(merged[child], joined)
    above = np.append(merged[points.parent[child]], np.full(len(joined), soma[0]))
    graph = coo_array((np.ones(len(own)), (own, above)), shape=(size, size))
    reached, towards_soma = breadth_first_order(graph.tocsr(), soma[0], directed=False)
    place = np.empty(size, np.int64)
    place[reached] = np.arange(len(reached))
    return reached.astype(np.int64), np.append(-1, place[towards_soma[reached[1:]]])


def _segments(points: Points, which: NDArray[np.int64]) -> NDArray[np.float64]:
    which = which[points.parent[which] >= 0]
    return points.position[np.column_stack([points.parent[which], which])]


def _note_left_out(
    points: Points, axon: NDArray[np.int64], loose: NDArray[np.int64], notes: list[str]
) -> None:
    def amount(which: NDArray[np.int64]) -> str:
        length = math.fsum(np.linalg.norm(np.diff(_segments(points, which), axis=1), axis=2).flat)
        return f"{counted(len(which), 'point')}, {length:,.0f} um"

    if len(axon):
        notes.append(f"Left out the axon: {amount(axon)}.")
    if len(loose):
        pieces = int(np.count_nonzero(points.parent[loose] < 0))
        dendrite = loose[points.type[loose] != AXON]
        notes.append(
            f"Left out {counted(pieces, 'disconnected fragment')}: {amount(loose)}"
            + (f", of which not axon: {amount(dendrite)}." if len(dendrite) else ", all axon.")
        )


def _note_assumptions(
    types: NDArray[np.int64], radius: NDArray[np.float64], notes: list[str]
) -> None:
    other = types[(types != BASAL) & (types != APICAL)]
    if len(other):
        listed = ", ".join(map(str, np.unique(other)[:10]))
        notes.append(f"Taken as dendrite: {counted(len(other), 'point')} of type {listed}.")
    if thin := int(np.count_nonzero(radius == 0)):
        notes.append(
            f"Kept {counted(thin, 'point')} with zero radius or none; only lengths matter here."
        )
