"""Ocular dominance of spiking BCM neurons: the less two eyes' views overlap, the more neurons
side with one eye (Shouval, Intrator and Cooper). Float beside integer.

python examples/ocular_dominance.py [FOLDER_OF_IMAGES]
"""

import sys
from pathlib import Path

import numpy as np

from dendrogate.api.cortex import Rearing, newborn
from dendrogate.models import retina
from dendrogate.output import output_folder
from dendrogate.report.style import BLUE, ORANGE, new_figure, save

OFFSETS_PX = {0: "the same view", 7: "7 pixels apart", 30: "no overlap"}
STYLES = {"float": ("float", BLUE, -0.2), "fixed": ("integer, 8-bit weights", ORANGE, 0.2)}


def main(
    out: Path, images: Path | None = None, neurons: int = 48, views: int = 80_000, seed: int = 0
) -> dict[tuple[str, int], np.ndarray]:
    """By backend and offset, the right eye's share of each neuron's best responses."""
    rng, scenes, shares = np.random.default_rng(seed), retina.load_scenes(images), {}
    figure = new_figure(10, 3.2)
    panels = figure.subplots(1, len(OFFSETS_PX), sharey=True)
    for (offset, title), axes in zip(OFFSETS_PX.items(), panels, strict=True):
        seen, network = retina.patches(scenes, rng, views, (0, offset)), newborn(neurons, 2, rng)
        for backend, (label, colour, shift) in STYLES.items():
            cortex = Rearing(network, backend, seed)
            cortex.show(seen)
            left, right = cortex.tuning_hz().max(axis=1)
            answers = left + right > 0
            shares[backend, offset] = right[answers] / (left + right)[answers]
            counts = np.histogram(shares[backend, offset], 7, (0, 1))[0]
            axes.bar(np.arange(1, 8) + shift, counts, 0.4, color=colour, label=label)
        axes.set(title=title, xlabel="group (1: left eye alone, 7: right)", xticks=range(1, 8))
    panels[0].set_ylabel("neurons")
    panels[-1].legend(frameon=False)
    with output_folder(out, "ocular_dominance", seed=seed) as output:
        save(figure, output.staging / "ocular_dominance.png")
    return shares


if __name__ == "__main__":
    folder = Path("build/examples")
    for (name, apart), found in main(folder, Path(sys.argv[1]) if sys.argv[1:] else None).items():
        print(f"{name}, {OFFSETS_PX[apart]}: groups 1 to 7 hold", np.histogram(found, 7, (0, 1))[0])
    print(folder / "ocular_dominance.png")
