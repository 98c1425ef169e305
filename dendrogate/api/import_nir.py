"""Turn a NIR graph into a network."""

from typing import Any

from dendrogate.api.imported import Imported


def import_nir(source: Any, *, tick_ms: float) -> Imported:
    from dendrogate.formats.nir.reader import read_nir

    network, _, notes = read_nir(source, tick_ms)
    return Imported(network=network, notes=tuple(notes))
