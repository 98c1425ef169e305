"""Turn a NIR graph into a network, with weights wide enough to keep its spikes."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendrogate.api.imported import Imported
from dendrogate.errors import InputError, located
from dendrogate.network import Hardware, Spikes, values
from dendrogate.text import aligned, counted

if TYPE_CHECKING:
    from dendrogate.api.widths import Width
    from dendrogate.formats.nir.neurons import IfGain, Reset
    from dendrogate.formats.nir.reader import ImportedLayer

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, repr=False)
class ImportedGraph(Imported):
    layers: tuple[ImportedLayer, ...]
    widths: tuple[Width, ...]
    """How the integer model agrees with the float one at each width, if that was measured."""

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {
            "layers": [vars(layer) for layer in self.layers],
            "weight_bits": self.network.hardware.weight_bits,
            "widths": [vars(width) for width in self.widths],
        }

    def _table(self) -> list[str]:
        layers = [["population", "NIR node", "neurons", "latency behind NIR"]]
        for layer in self.layers:
            size, latency = self.network.sizes[layer.population], layer.latency_ticks
            layers.append([layer.population, layer.kind, f"{size:7,}", counted(latency, "tick")])
        widths = [["weight bits", "agreement with float", "spikes that differ"]]
        for width in self.widths:
            measured = ["cannot be mapped", ""]
            if width.agreement is not None:
                measured = [f"{width.agreement:7.2%}", f"{width.differing_spikes:7,}"]
            widths.append([f"{width.weight_bits:2}", *measured])
        return aligned(layers) + (["", *aligned(widths)] if self.widths else [])


def import_nir(
    source: Any,
    *,
    tick_ms: float | None = None,
    reset: Reset | None = None,
    if_gain: IfGain | None = None,
    weight_bits: int | None = None,
    spikes: Spikes | str | Path | None = None,
) -> ImportedGraph:
    """Import a ``.nir`` file or a ``nir.NIRGraph`` that was trained with steps of ``tick_ms``.

    Without ``weight_bits``, widths are compared on ``spikes`` (default: seeded random ones), and
    the least that changes nothing is taken.
    """
    from dendrogate.formats.nir.reader import read_nir

    with located(source if isinstance(source, str | Path) else "the graph"):
        if tick_ms is None:
            raise InputError(
                "NIR does not record the time step; give --tick-ms, the step in ms that the "
                "network was trained with"
            )
        values.number("--tick-ms", tick_ms, least=1e-6)
        values.choice("--reset", reset or "value", ("value", "subtract"))
        values.choice("--if-gain", if_gain or "step", ("step", "euler"))
        hardware = Hardware(weight_bits=weight_bits)
        network, layers, notes = read_nir(source, tick_ms, reset=reset, if_gain=if_gain)
    widths: list[Width] = []
    if weight_bits is None or spikes is not None:
        from dendrogate.api.widths import compare_widths

        log.info("Comparing weight widths (--weight-bits skips this).")
        comparison = compare_widths(network, spikes)
        widths = comparison.widths
        if weight_bits is None:
            hardware = Hardware(weight_bits=comparison.enough_bits)
            notes.insert(0, comparison.verdict)
    return ImportedGraph(
        network=replace(network, hardware=hardware),
        notes=tuple(notes),
        layers=tuple(layers),
        widths=tuple(widths),
    )
