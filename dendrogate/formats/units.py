"""Sorted units as electrophysiologists keep them: NWB files, Phy folders and Neo spike trains."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.errors import InputError, located
from dendrogate.formats.nwb import open_nwb
from dendrogate.formats.recorded_events import RecordedSpikes
from dendrogate.formats.spikes import MAX_TICK, ticks_containing
from dendrogate.network import Spikes
from dendrogate.network.arrays import read_array
from dendrogate.tables import read_table
from dendrogate.text import counted

log = logging.getLogger(__name__)

PHY_TIMES = "spike_times.npy"
_SAMPLE_RATE = re.compile(r"^sample_rate\s*=\s*(\d+\.?\d*(?:[eE]\+?\d+)?)", re.MULTILINE)


def _recorded(
    seconds: np.ndarray, unit: np.ndarray, names: Sequence[object], tick_ms: float
) -> RecordedSpikes:
    if not len(seconds):
        raise InputError("there are no spikes in it; record for longer")
    tick = ticks_containing(seconds, tick_ms / 1000)
    if (bad := ~((tick >= 0) & (tick < MAX_TICK))).any():
        raise InputError(
            f"a spike is at {seconds[bad.argmax()]:g} s; count time from the start of the recording"
        )
    order = np.lexsort((unit, tick))
    spikes = Spikes(
        {"unit": len(names)}, tick[order].astype(np.int64), unit[order].astype(np.int32)
    )
    return RecordedSpikes(spikes, tick_ms, tuple(map(str, names)))


def read_nwb_units(path: Path, tick_ms: float) -> RecordedSpikes:
    """The units table of an NWB file, in its own order."""
    with open_nwb(path) as file:
        if "units/spike_times" not in file:
            raise InputError("it has no units with spike times; for calcium, give --rate-hz")
        seconds, ends, ids = (
            file["units"][k][()] for k in ("spike_times", "spike_times_index", "id")
        )
        unit = np.repeat(np.arange(len(ends)), np.diff(ends.astype(np.int64), prepend=0))
        return _recorded(seconds, unit, ids.tolist(), tick_ms)


def _noise_clusters(path: Path) -> np.ndarray:
    if not path.is_file() or not len(table := read_table(path)) or table.find("group") is None:
        return np.empty(0, np.int64)
    codes, labels = table.labels("group")
    return table.integers("cluster_id")[np.array(labels)[codes] == "noise"]


def read_phy(folder: Path, tick_ms: float) -> RecordedSpikes:
    """The clusters in a folder of Kilosort or Phy, less those marked as noise."""
    samples, cluster = (read_array(folder / n).ravel() for n in (PHY_TIMES, "spike_clusters.npy"))
    kept = ~np.isin(cluster, noise := _noise_clusters(folder / "cluster_group.tsv"))
    if len(noise):
        log.info("%s: left out %s marked as noise.", folder, counted(len(noise), "cluster"))
    with located(folder):
        settings = folder / "params.py"
        rate = settings.is_file() and _SAMPLE_RATE.search(settings.read_text(errors="replace"))
        if not rate or not float(rate[1]):
            raise InputError("params.py must give the sample_rate, in which the times count")
        if len(samples) != len(cluster):
            raise InputError(f"it has {len(samples):,} spike times and {len(cluster):,} clusters")
        names, unit = np.unique(cluster[kept], return_inverse=True)
        return _recorded(samples[kept] / float(rate[1]), unit, names.tolist(), tick_ms)


def from_neo(trains: Sequence[Any], tick_ms: float) -> RecordedSpikes:
    """From one ``neo.SpikeTrain`` for each neuron."""
    seconds = [np.asarray(train.times.rescale("s")) for train in trains]
    unit = np.repeat(np.arange(len(trains)), list(map(len, seconds)))
    names = [train.name or at for at, train in enumerate(trains)]
    return _recorded(np.concatenate(seconds), unit, names, tick_ms)
