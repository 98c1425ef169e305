"""Users' files of dendritic readings and presynaptic spikes, placed on a cable and its steps."""

import logging
from pathlib import Path

import numpy as np

from dendrogate.analysis.cable.compartments import Tree
from dendrogate.analysis.cable.model import Cable, check_size
from dendrogate.analysis.cable.scans import Scan
from dendrogate.errors import InputError, located
from dendrogate.formats.recorded_events import Readings, read_readings, read_recorded_spikes
from dendrogate.formats.traces import read_variables

log = logging.getLogger(__name__)

MAX_CHANNELS = 2000
MAX_INPUTS = 200
_REACH_UM = 10.0
"""How much farther than a compartment's length a reading may lie from the tree."""


def _compartments(readings: Readings, tree: Tree) -> np.ndarray:
    if (site := readings.compartment) is not None:
        if (outside := (site < 0) | (site >= len(tree))).any():
            row = int(outside.argmax())
            problem = f"the tree has compartments 0 to {len(tree) - 1}; check --compartments"
            raise readings.table.error(row, "compartment", problem)
        return site
    site, gap_um = tree.nearest(np.asarray(readings.position_um))
    spacing_um = np.linalg.norm(tree.position_um[1:] - tree.position_um[tree.parent[1:]], axis=1)
    if (astray := gap_um > spacing_um.max() + _REACH_UM).any():
        row = int(astray.argmax())
        problem = f"this is {gap_um[row]:.0f} um from the tree; use the morphology's coordinates"
        raise readings.table.error(row, None, problem)
    return site


def read_scan(path: str | Path, cable: Cable, noise_mv: float) -> Scan:
    """A table with one row for each reading, or an ``.npz`` or ``.mat`` with a `Scan`'s arrays."""
    path = Path(path)
    if path.suffix.lower() in (".npz", ".mat"):
        arrays = read_variables(path)
        with located(path):
            if "v_mv" not in arrays:
                raise InputError("save the readings in it as v_mv, with their sites or mixing")
            return Scan(arrays["v_mv"], noise_mv, arrays.get("sites"), arrays.get("mixing"))
    readings = read_readings(path, cable.step_ms)
    site, order = _compartments(readings, cable.tree), np.argsort(readings.step, kind="stable")
    step = readings.step[order]
    channel = np.arange(len(step)) - np.searchsorted(step, step)
    with located(path):
        check_size(cable, step[-1] + 1)
        if channel.max() >= MAX_CHANNELS:
            raise InputError(f"a step has over {MAX_CHANNELS:,} readings; shorten --step-ms")
        v_mv = np.full((step[-1] + 1, channel.max() + 1), np.nan)
        sites = np.zeros(v_mv.shape, np.int64)
        v_mv[step, channel], sites[step, channel] = readings.v_mv[order], site[order]
        return Scan(v_mv, noise_mv, sites)


def read_presynaptic(
    path: str | Path, step_ms: float, steps: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Spike counts as steps by inputs, and the inputs' names."""
    recorded = read_recorded_spikes(path, tick_ms=step_ms)
    if len(recorded.names) > MAX_INPUTS:
        raise InputError(
            f"{path}: {len(recorded.names):,} inputs are past the limit of {MAX_INPUTS}"
        )
    inside = recorded.spikes.between(0, steps)
    if not len(inside):
        raise InputError(f"{path}: every spike comes after the scan; put both on one clock")
    if late := len(recorded.spikes) - len(inside):
        log.warning("%s: %d spikes come after the scan ends.", path, late)
    counts = np.zeros((steps, len(recorded.names)))
    np.add.at(counts, (inside.tick, inside.line), 1)
    return counts, recorded.names
