"""Turn another tool's file into a network file."""

import inspect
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


def import_file(path: str | Path, out: str | Path = "build/import", **options: Any) -> Imported:
    """Import a file with the options of `import_swc` or `import_nir`, and write it in ``out``."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    ending = Path(path.name.lower().removesuffix(".txt")).suffix
    if ending not in _IMPORTERS:
        raise InputError(f"{path}: import takes a morphology named *.swc or a graph named *.nir")
    importer = _IMPORTERS[ending]
    for option in options.keys() - inspect.signature(importer).parameters.keys():
        flag = _FLAGS.get(option, option).replace("_", "-")
        raise InputError(f"--{flag} has no effect on a {ending} file; leave it out")
    imported = importer(path, **options)
    with output_folder(out, "import", source=path.name, options=options) as output:
        imported.network.save(output.staging / NETWORK_FILE)
        imported.write_extras(output.staging)
    return replace(imported, path=output.folder / NETWORK_FILE)
