"""The spikes that an analysis is given, in whatever form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dendrogate.analysis.checks import positive
from dendrogate.errors import InputError
from dendrogate.formats import units
from dendrogate.formats.activity import Activity, read_run
from dendrogate.formats.recorded_events import RecordedSpikes, line_names, read_recorded_spikes
from dendrogate.models.result import Result
from dendrogate.network import Network, Spikes, load
from dendrogate.output import MANIFEST

SpikeSource = Result | Activity | Spikes | str | Path | Any
"""A run or its folder, a table, an NWB file, a Phy folder, or a list of Neo spike trains."""
UNIT_TICK_MS = 1.0


@dataclass(frozen=True)
class Recording(RecordedSpikes):
    ticks: int | None = None
    """Its length, where that is known."""


def as_network(network: Network | str | Path | None, source: object) -> Network | None:
    """The network that was given, or else the one that a run's result carries."""
    if network is None and isinstance(source, Result):
        return source.network
    return load(network) if isinstance(network, str | Path) else network


def is_neo(source: Any) -> bool:
    trains = getattr(source, "spiketrains", source)
    return hasattr(trains, "append") and len(trains) > 0 and hasattr(trains[0], "t_stop")


def _of_run(run: Activity, network: Network | None, tick_ms: float | None) -> Recording:
    if tick_ms not in (None, run.tick_ms):
        raise InputError(f"the run has a tick of {run.tick_ms:g} ms, not {tick_ms:g}")
    spikes = run.spikes.regrouped(network.population_sizes) if network else run.spikes
    return Recording(spikes, run.tick_ms, line_names(spikes.sizes), run.ticks or None)


def _of_file(path: Path, network: Network | None, tick_ms: float | None) -> RecordedSpikes:
    if path.suffix.lower() == ".nwb":
        return units.read_nwb_units(path, tick_ms or UNIT_TICK_MS)
    if (path / units.PHY_TIMES).is_file():
        return units.read_phy(path, tick_ms or UNIT_TICK_MS)
    return read_recorded_spikes(path, sizes=network and network.population_sizes, tick_ms=tick_ms)


def as_recording(source: SpikeSource, network: Network | None, tick_ms: float | None) -> Recording:
    """With ``network``, the lines are its neurons in order."""
    if network is not None and tick_ms not in (None, network.tick_ms):
        raise InputError(f"the network's tick is {network.tick_ms:g} ms; leave --tick-ms out")
    if tick_ms is not None:
        positive("tick_ms", tick_ms)
    tick_ms = network.tick_ms if network else tick_ms
    if isinstance(source, Spikes):
        if tick_ms is None:
            raise InputError("how long is a tick? Give tick_ms or the network")
        source = Activity(spikes=source, tick_ms=tick_ms, ticks=0)
    elif isinstance(source, Result):
        source = source.activity()
    elif isinstance(source, str | Path) and Path(source, MANIFEST).is_file():
        source = read_run(source, voltages=False)
    if isinstance(source, Activity):
        return _of_run(source, network, tick_ms)
    if isinstance(source, str | Path):
        return Recording(**vars(_of_file(Path(source), network, tick_ms)))
    if not is_neo(source):
        raise InputError("give spikes as a run, a file or Neo spike trains; calcium needs rate_hz")
    trains = getattr(source, "spiketrains", source)
    return Recording(**vars(units.from_neo(trains, tick_ms or UNIT_TICK_MS)))
