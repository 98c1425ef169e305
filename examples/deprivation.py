"""Monocular and binocular deprivation. Under BCM a closed eye loses its hold faster the more noise
it sends; under Oja's rule, which is stabilised by competition, noise protects it.

python examples/deprivation.py [FOLDER_OF_IMAGES]
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from dendrogate.api.cortex import ANGLES_DEG, Rearing, newborn
from dendrogate.models import retina
from dendrogate.models.rate_rules import RateNeurons, RateRule, responses, train
from dendrogate.output import output_folder
from dendrogate.report.style import BLUE, GREEN, RED, new_figure, save

NOISES = {0.15: BLUE, 0.3: GREEN, 0.6: RED}
"""The closed eye's standard deviation, where an open eye has 1."""
CLOSED = {"monocular": [1], "binocular": [0, 1]}
STAGES = 10
RATE_RULES = {
    "rate BCM": RateRule(rule="bcm", eta=1e-5, theta_steps=500, output_range=(-1, 50)),
    "rate Oja": RateRule(rule="oja", eta=6e-6),
}

Experiment = Callable[[np.ndarray], np.ndarray]
"""From views (eyes x count x cells) to each eye's best response, first and after each stage."""


def spiking(backend: str, seen: np.ndarray, neurons: int, seed: int) -> Experiment:
    young = Rearing(newborn(neurons, 2, np.random.default_rng(seed)), backend, seed)
    young.show(seen)

    def deprive(views: np.ndarray) -> np.ndarray:
        cortex, best = Rearing(young.network, backend, seed), [young.tuning_hz()]
        for stage in np.array_split(views, STAGES, axis=1):
            cortex.show(stage)
            best.append(cortex.tuning_hz())
        return np.max(best, axis=2).mean(axis=2)

    return deprive


def rate_based(rule: RateRule, seen: np.ndarray, neurons: int, seed: int) -> Experiment:
    """These neurons take signed inputs, and may answer below their spontaneous rate."""
    young = RateNeurons(np.random.default_rng(seed).normal(0, 0.01, (neurons, 2 * retina.CELLS)))
    young = train(young, rule, np.hstack(list(seen)), np.tile(np.arange(seen.shape[1]), 6))
    tests = np.kron(np.eye(2), retina.gratings(ANGLES_DEG, 8, 9, 1).reshape(-1, retina.CELLS))

    def deprive(views: np.ndarray) -> np.ndarray:
        states = [young]
        for stage in np.array_split(views, STAGES, axis=1):
            states.append(train(states[-1], rule, np.hstack(list(stage))))
        answers = np.array([responses(state, rule, tests) for state in states])
        return answers.reshape(STAGES + 1, 2, -1, neurons).max(axis=2).mean(axis=2)

    return deprive


def main(
    out: Path, images: Path | None = None, neurons: int = 12, views: int = 50_000, seed: int = 0
) -> dict[tuple[str, str, float], np.ndarray]:
    """By model, deprivation and noise: each eye's response, stage by stage, over its first."""
    rng = np.random.default_rng(seed)
    seen = retina.patches(retina.load_scenes(images), rng, views, (0, 0))
    dark = retina.patches([retina.noise_scene(rng)], rng, views, (0, 100))
    models = {
        "spiking BCM, float": partial(spiking, "float"),
        "spiking BCM, integer": partial(spiking, "fixed"),
        **{name: partial(rate_based, rule) for name, rule in RATE_RULES.items()},
    }
    figure, courses = new_figure(11, 5.4), {}
    panels = figure.subplots(2, len(models), sharex=True, sharey="row")
    thousands = np.linspace(0, views / 1000, STAGES + 1)
    for (model, rear), column in zip(models.items(), panels.T, strict=True):
        deprive = rear(seen, neurons, seed)
        for (kind, closed), axes in zip(CLOSED.items(), column, strict=True):
            for noise, colour in NOISES.items():
                shown = seen.copy()
                shown[closed] = noise * dark[closed]
                best = deprive(shown)
                courses[model, kind, noise] = course = best / best[0]
                axes.plot(thousands, course[:, 1], color=colour, label=f"closed, noise {noise}")
                if kind == "monocular":
                    axes.plot(thousands, course[:, 0], ":", color=colour)
        column[0].set_title(model)
        column[1].set(xlabel="views (thousands)", ylim=(0, 1.3))
    panels[0, 0].set_ylabel("one eye closed (dotted: open)\nresponse over the first")
    panels[1, 0].set_ylabel("both eyes closed\nresponse over the first")
    panels[1, 0].legend(frameon=False)
    with output_folder(out, "deprivation", seed=seed) as output:
        save(figure, output.staging / "deprivation.png")
    return courses


if __name__ == "__main__":
    folder = Path("build/examples")
    for key, found in main(folder, Path(sys.argv[1]) if sys.argv[1:] else None).items():
        print("{}, {}, noise {}:".format(*key), f"the closed eye keeps {found[-1, 1]:.0%}")
    print(folder / "deprivation.png")
