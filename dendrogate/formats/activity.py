"""A run's spikes and voltages for NumPy, pandas, Neo and NWB.

Every time is that of the start of its tick, as in the spike file.
"""

from __future__ import annotations

import io
import json
import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, located, optional_module
from dendrogate.formats.spike_writer import as_text
from dendrogate.network import Spikes
from dendrogate.output import MANIFEST
from dendrogate.tables import read_table
from dendrogate.version import VERSION

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, kw_only=True)
class Activity:
    spikes: Spikes
    tick_ms: float
    ticks: int
    v_mv: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Ticks x neurons, for each population whose voltage was recorded."""
    origin: str = "dendrogate run"

    def onsets(self) -> Activity:
        """Only the first tick of each pulse."""
        spikes = self.spikes
        order = np.argsort(spikes.line, kind="stable")
        first = np.ones(len(spikes), bool)
        first[order[1:]] = (np.diff(spikes.line[order]) != 0) | (np.diff(spikes.tick[order]) != 1)
        return replace(self, spikes=Spikes(spikes.sizes, spikes.tick[first], spikes.line[first]))

    def _columns(self) -> dict[str, Any]:
        spikes = self.spikes
        return {
            "tick": spikes.tick,
            "group": spikes.group,
            "index": spikes.index,
            "time_ms": spikes.tick * self.tick_ms,
        }

    def to_numpy(self) -> NDArray[np.void]:
        """A structured array with the fields of the spike file."""
        columns = self._columns()
        columns["group"] = np.array(list(self.spikes.sizes))[columns["group"]]
        fields = np.dtype([(name, column.dtype) for name, column in columns.items()])
        return np.asarray(np.rec.fromarrays(list(columns.values()), dtype=fields))

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame with the columns of the spike file."""
        import pandas

        columns = self._columns()
        columns["group"] = pandas.Categorical.from_codes(
            columns["group"], pandas.Index(list(self.spikes.sizes))
        )
        return pandas.DataFrame(columns)

    def _by_neuron(self) -> tuple[NDArray[Any], NDArray[np.intp], list[tuple[str, int]]]:
        """The times in ms, neuron after neuron; where each neuron's end; and who they are."""
        spikes = self.spikes
        neurons = [(name, index) for name, size in spikes.sizes.items() for index in range(size)]
        times_ms = spikes.tick[np.argsort(spikes.line, kind="stable")] * self.tick_ms
        return times_ms, np.cumsum(np.bincount(spikes.line, minlength=len(neurons))), neurons

    def to_neo(self) -> Any:
        """A ``neo.Segment``: a spike train for every neuron, and a signal for each voltage."""
        neo, ms = optional_module("neo", "neo"), optional_module("quantities", "neo").ms
        times_ms, ends, neurons = self._by_neuron()
        segment = neo.Segment(description=self.origin)
        stop, period = self.ticks * self.tick_ms * ms, self.tick_ms * ms
        trains = [
            neo.SpikeTrain(
                times,
                units=ms,
                t_stop=stop,
                sampling_rate=1 / period,
                name=f"{name}[{index}]",
                population=name,
                index=index,
            )
            for times, (name, index) in zip(np.split(times_ms, ends[:-1]), neurons, strict=True)
        ]
        segment.spiketrains.extend(trains)
        for name, v in self.v_mv.items():
            segment.analogsignals.append(
                neo.AnalogSignal(v, units="mV", sampling_period=period, name=f"{name}.v")
            )
        return segment

    def to_nwb(self, path: str | Path) -> Path:
        """Write a new NWB file: neurons as units, and voltages as acquired time series."""
        pynwb, common = optional_module("pynwb", "nwb"), optional_module("hdmf.common", "nwb")
        path = Path(path)
        if path.exists():
            raise InputError(f"{path} exists, and stays as it is; remove it, or give another name")
        times_ms, ends, neurons = self._by_neuron()
        names, indices = zip(*neurons, strict=True)

        def column(name: str, description: str, data: Any) -> Any:
            return common.VectorData(name=name, description=description, data=data)

        times = column("spike_times", "seconds from the start of the run", times_ms / 1000)
        file = pynwb.NWBFile(
            session_description=f"Simulated activity: {self.origin}",
            identifier=str(uuid.uuid4()),
            session_start_time=datetime.now().astimezone(),
            was_generated_by=[["dendrogate", VERSION]],
            units=pynwb.misc.Units(
                name="units",
                description="Simulated neurons",
                resolution=self.tick_ms / 1000,
                id=np.arange(len(neurons)),
                columns=[
                    times,
                    common.VectorIndex(
                        name="spike_times_index", data=ends.astype(np.uint64), target=times
                    ),
                    column("population", "the neuron's population", list(names)),
                    column("index", "its index in the population", np.array(indices)),
                ],
            ),
        )
        for name, v in self.v_mv.items():
            file.add_acquisition(
                pynwb.TimeSeries(
                    name=name.replace("%", "%25").replace("/", "%2F").replace(":", "%3A") + ".v",
                    description=f"Voltage of {name} at the end of each tick, ticks x neurons",
                    data=v,
                    unit="volts",
                    conversion=1e-3,
                    rate=1000 / self.tick_ms,
                )
            )
        # HDF5 crashes when the disk fills, so it writes to memory.
        content = io.BytesIO()
        with optional_module("h5py", "nwb").File(content, "w") as hdf5:
            with pynwb.NWBHDF5IO(file=hdf5, mode="w") as writer:
                writer.write(file)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as work:
            Path(work, path.name).write_bytes(content.getbuffer())
            return Path(work, path.name).replace(path)


def origin(backend: object, seed: object) -> str:
    return f"dendrogate run, backend {backend}, seed {seed}"


def read_run(folder: str | Path, *, voltages: bool = True) -> Activity:
    """The activity in a folder that ``dendrogate run`` wrote."""
    folder = Path(folder)
    try:
        run = json.loads((folder / MANIFEST).read_bytes())["runs"]["run"]
        sizes, tick_ms, ticks = dict(run["populations"]), float(run["tick_ms"]), int(run["ticks"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} holds no run; give the --out of 'dendrogate run'") from None
    table = read_table(folder / "spikes.csv")
    tick, index = table.integers("tick"), table.integers("index")
    codes, labels = table.labels("group")
    spelled = {as_text(name): name for name in sizes}
    events = {
        spelled.get(label, label): (tick[codes == code], index[codes == code])
        for code, label in enumerate(labels)
    }
    with located(table.path):
        spikes = Spikes.from_events(sizes, events)
    v_mv = {}
    if voltages and "traces.npz" in run["files"]:
        try:
            with np.load(folder / "traces.npz") as traces:
                v_mv = {name: traces[f"{name}.v"] for name in sizes if f"{name}.v" in traces}
        except (ValueError, EOFError, BadZipFile) as error:
            raise InputError(f"{folder / 'traces.npz'} is damaged ({error}); run again") from None
    made_by = origin(run.get("backend"), run.get("seed"))
    return Activity(spikes=spikes, tick_ms=tick_ms, ticks=ticks, v_mv=v_mv, origin=made_by)
