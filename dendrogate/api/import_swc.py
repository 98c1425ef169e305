"""Turn an SWC morphology into a network."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendrogate.api.imported import Imported
from dendrogate.errors import located
from dendrogate.text import aligned, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dendrogate.formats.swc.network import Attenuation
    from dendrogate.formats.swc.reduce import Reduction

PICTURE_FILE = "morphology.png"


@dataclass(frozen=True, kw_only=True, repr=False)
class ImportedMorphology(Imported):
    reduction: Reduction
    name: str

    def plot(self) -> Figure:
        """The morphology, coloured by compartment."""
        from dendrogate.report.morphology import morphology_figure

        return morphology_figure(self.reduction, self.network.cell_of("neuron"), self.name)

    @property
    def picture(self) -> Path | None:
        return self.path and self.path.with_name(PICTURE_FILE)

    @property
    def summary(self) -> str:
        return super().summary + (f"\nPicture: {self.picture}" if self.picture else "")

    @property
    def details(self) -> dict[str, Any]:
        shape = self.reduction.morphology
        return super().details | {
            "picture": self.picture,
            "points": shape.points_in_file,
            "soma_points": shape.soma_points,
            "dendrite_points": len(shape.parent) - 1,
            "left_out": {"axon_points": shape.axon_points, "loose_points": shape.loose_points},
            "regions": [vars(region) for region in self.reduction.regions],
        }

    def _table(self) -> list[str]:
        shape, cell = self.reduction.morphology, self.network.cell_of("neuron")
        rows = [["compartment", "parent", "cable", "mean path", "threshold", "effect"]]
        for region, pairs in zip(self.reduction.regions, self.network.pairs, strict=True):
            part = cell.compartments[region.name]
            rows.append(
                [
                    region.name,
                    region.parent or "soma",
                    f"{region.length_um:5,.0f} um",
                    f"{region.distance_um:5,.0f} um",
                    f"{part.threshold} of {len(pairs.source)}",
                    "DEC" if part.weight_mv is None else f"{part.weight_mv:.3g} mV",
                ]
            )
        title = (
            f"{self.name}: {counted(len(shape.parent) - 1, 'point')} and "
            f"{shape.length_um.sum():,.0f} um of dendrite in "
            + counted(len(cell.compartments), "compartment")
        )
        return [title, "", *aligned(rows)]

    def write_extras(self, folder: Path) -> None:
        (folder / PICTURE_FILE).write_bytes(self._repr_png_())


def import_swc(
    path: str | Path,
    *,
    compartments: int | None = None,
    scale_um: float | None = None,
    tick_ms: float = 1.0,
    attenuation: Attenuation = "cable",
    lambda_um: float = 400.0,
) -> ImportedMorphology:
    """Reduce a morphology to one neuron of ``compartments`` (default 16), with Poisson inputs."""
    from dendrogate.formats.swc.morphology import read_swc
    from dendrogate.formats.swc.network import to_network
    from dendrogate.formats.swc.reduce import reduce

    morphology = read_swc(path, scale_um=scale_um)
    with located(path):
        reduction = reduce(morphology, compartments)
    network, notes = to_network(
        reduction, tick_ms=tick_ms, attenuation=attenuation, lambda_um=lambda_um
    )
    return ImportedMorphology(
        network=network,
        notes=(*morphology.notes, *notes),
        reduction=reduction,
        name=Path(path).name,
    )
