"""Turn another tool's file into a network file."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dendrogate.api.import_nir import import_nir
from dendrogate.api.import_swc import import_swc
from dendrogate.api.imported import Imported
from dendrogate.errors import InputError
from dendrogate.output import output_folder

NETWORK_FILE = "network.toml"

_IMPORTERS = {".swc": import_swc, ".eswc": import_swc, ".nir": import_nir, ".h5": import_nir}
_FLAGS = {"scale_um": "scale", "spikes": "input"}


def _importer(source: Any) -> Callable[..., Imported]:
    if not isinstance(source, str | Path):
        return import_nir
    if not Path(source).is_file():
        raise InputError(f"there is no file {source}")
    ending = Path(str(source).lower().removesuffix(".txt")).suffix
    if ending not in _IMPORTERS:
        raise InputError(f"{source}: import takes a morphology named *.swc or a graph named *.nir")
    return _IMPORTERS[ending]


def import_file(source: Any, out: str | Path | None = None, **options: Any) -> Any:
    """A network from an SWC file, a NIR file or a ``nir.NIRGraph``, written in ``out`` if given.

    For SWC the options are ``compartments``, ``scale_um``, ``tick_ms``, ``attenuation`` and
    ``lambda_um``; for NIR ``tick_ms`` (required), ``reset``, ``if_gain``, ``weight_bits`` and
    ``spikes``. The result has the ``network``, a ``summary`` and ``plot()``.
    """
    importer = _importer(source)
    for option in options.keys() - inspect.signature(importer).parameters.keys():
        flag = _FLAGS.get(option, option).replace("_", "-")
        kind = ".swc" if importer is import_swc else ".nir"
        raise InputError(f"--{flag} has no effect on a {kind} file; leave it out")
    imported = importer(source, **options)
    if out is None:
        return imported
    name = Path(source).name if isinstance(source, str | Path) else "a NIR graph"
    with output_folder(out, "import", source=name, options=options) as output:
        imported.network.save(output.staging / NETWORK_FILE)
        imported.write_extras(output.staging)
    return replace(imported, path=output.folder / NETWORK_FILE)
