"""Spiking BCM neurons grow oriented receptive fields from natural images, float beside integer.

python examples/receptive_fields.py [FOLDER_OF_IMAGES]
"""

import sys
from pathlib import Path

import numpy as np

from dendrogate.api.cortex import ANGLES_DEG, VIEW_S, Rearing, newborn, orientation_index
from dendrogate.models import retina
from dendrogate.output import output_folder
from dendrogate.report.style import new_figure, save

BACKENDS = {"float": "float", "fixed": "integer, 8-bit weights"}


def main(
    out: Path, images: Path | None = None, animals: int = 6, views: int = 60_000, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each backend's orientation indices: a row from before learning and a row from after.

    Neurons that see the same views tend to one orientation, so each animal has its own.
    """
    rng = np.random.default_rng(seed)
    scenes, reared, indices = retina.load_scenes(images), {name: [] for name in BACKENDS}, {}
    for _ in range(animals):
        seen, network = retina.patches(scenes, rng, views), newborn(2, 1, rng)
        for backend, found in reared.items():
            cortex = Rearing(network, backend, seed)
            before = cortex.tuning_hz()[0].T
            cortex.show(seen)
            found.append((before, cortex.tuning_hz()[0].T, cortex.fields_mv[0]))
    figure = new_figure(10, 4.6)
    figure.suptitle(f"After {views * VIEW_S / 60:.0f} simulated minutes (red: ON, blue: OFF)")
    panels = figure.subplots(2, 2, height_ratios=[1, 1.1], sharey="row").T
    for (backend, title), (fields, curves) in zip(BACKENDS.items(), panels, strict=True):
        before, after, pictures = map(np.concatenate, zip(*reared[backend], strict=True))
        before, after = before.T, after.T
        indices[backend] = np.array([orientation_index(before), orientation_index(after)])
        pictures = pictures[after.argmax(axis=0).argsort()]
        tiles = np.pad(pictures, ((0, 0), (0, 1), (0, 1)), constant_values=np.nan)
        mosaic = np.vstack([np.hstack(list(row)) for row in np.split(tiles, 2)])
        fields.imshow(mosaic, cmap="RdBu_r", vmin=-2, vmax=2)
        fields.set_axis_off()
        fields.set_title(f"{title}: orientation index {np.median(indices[backend][1]):.2f}")
        curves.plot([*ANGLES_DEG, 180], np.vstack([after, after[:1]]), lw=1)
        curves.plot(ANGLES_DEG, before.mean(axis=1), "k--", label="before learning")
        curves.set(xlabel="orientation of the grating (degrees)", xticks=range(0, 181, 45))
    panels[0, 1].set_ylabel("rate (Hz)")
    panels[0, 1].legend(frameon=False, loc="upper left", bbox_to_anchor=(0, 1.17))
    with output_folder(out, "receptive_fields", seed=seed) as output:
        save(figure, output.staging / "receptive_fields.png")
    return indices


if __name__ == "__main__":
    folder = Path("build/examples")
    for name, found in main(folder, Path(sys.argv[1]) if sys.argv[1:] else None).items():
        print(
            f"{name}: median orientation index before and after", np.median(found, axis=1).round(2)
        )
    print(folder / "receptive_fields.png")
