"""Write a network as NIR, or a run as NWB."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dendrogate.api.networks import NetworkSource, loaded
from dendrogate.errors import InputError, located, optional_module
from dendrogate.network import Network
from dendrogate.output import output_folder


@dataclass(frozen=True)
class Exported:
    path: Path
    format: Literal["nir", "nwb"]
    notes: tuple[str, ...] = ()


def export(
    source: NetworkSource, out: str | Path = "build/export", *, onsets: bool = False
) -> Exported:
    """Write a network of point neurons as ``network.nir``, or a run's folder as ``run.nwb``.

    With ``onsets``, a pulse of several ticks is one spike.
    """
    if not isinstance(source, Network) and Path(source).is_dir():
        return _export_run(Path(source), Path(out), onsets)
    if onsets:
        raise InputError("--onsets has no effect on a network; leave it out")
    from dendrogate.formats.nir.writer import to_nir

    network = loaded(source)
    with located("the network" if isinstance(source, Network) else source):
        graph, notes = to_nir(network)
    content = io.BytesIO()  # HDF5 crashes when the disk fills, so it writes to memory
    optional_module("nir", "nir").write(content, graph)
    with output_folder(out, "export nir", tick_ms=network.tick_ms) as output:
        (output.staging / "network.nir").write_bytes(content.getbuffer())
    return Exported(output.folder / "network.nir", "nir", tuple(notes))


def _export_run(folder: Path, out: Path, onsets: bool) -> Exported:
    from dendrogate.formats.activity import read_run

    activity = read_run(folder)
    with output_folder(out, "export nwb", names=["run.nwb"], onsets=onsets) as output:
        (activity.onsets() if onsets else activity).to_nwb(output.staging / "run.nwb")
    return Exported(out / "run.nwb", "nwb")
