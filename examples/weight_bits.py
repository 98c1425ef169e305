"""How few bits still learn: the default BCM rule picks one of K groups of inputs.

python examples/weight_bits.py
"""

from pathlib import Path

import numpy as np

import dendrogate as dg
from dendrogate.models.rate_rules import selectivity
from dendrogate.output import output_folder
from dendrogate.report.style import PALETTE, new_figure, save

LINES, RATE_HZ, SHOWN_MS, MINUTE = 8, 40, 200, 300
GROUPS = (2, 3, 4, 5)
BITS = (2, 3, 4, 5, 6, 8, None)
"""None is the float model."""


def network(groups: int, neurons: int, bits: int | None) -> dg.Network:
    """Below 5 bits, max_mv comes down so that the step is no coarser than the first weights."""
    most_mv = None if bits is None or bits > 4 else {4: 7, 3: 6, 2: 2}[bits]
    soma = dg.Soma(rest_mv=-65, tau_ms=20, threshold_mv=-55, firing="reset")
    rule = dg.Plasticity(rule="bcm", max_mv=most_mv)
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(weight_bits=bits),
        inputs={"groups": dg.Input(size=LINES * groups)},
        cells={"cell": dg.Cell(soma=soma)},
        populations={"out": dg.Population(cell="cell", size=neurons)},
        connections=[
            dg.Connection(
                source="groups", target="out", pattern="all", weight_mv=2, plasticity=rule
            )
        ],
    )


def learn(learner: dg.Network, backend: str, seed: int, arch: str | None = None) -> np.ndarray:
    """Show the groups for 10 minutes; give the rates in the last one, as groups x neurons."""
    rng, groups = np.random.default_rng(seed), learner.sizes["groups"] // LINES
    order, ticks = rng.integers(groups, size=10 * MINUTE), 10 * MINUTE * SHOWN_MS
    tick, line = np.nonzero(rng.random((ticks, LINES), np.float32) < RATE_HZ / 1000)
    events = {"groups": (tick, line + LINES * order[tick // SHOWN_MS])}
    shown = dg.Spikes.from_events(learner.driven_inputs, events)
    result = dg.run(learner, ticks, inputs=shown, seed=seed, backend=backend, arch=arch)
    tick, neuron = result.spikes.of("out")
    rates_hz = np.zeros((len(order), learner.neurons))
    np.add.at(rates_hz, (tick // SHOWN_MS, neuron), 1000 / SHOWN_MS)
    return np.array([rates_hz[-MINUTE:][order[-MINUTE:] == k].mean(axis=0) for k in range(groups)])


def main(out: Path, seeds: int = 5, bits: tuple = BITS) -> dict[tuple[int | None, int], np.ndarray]:
    """By width and K, the share of the ideal selectivity that each of 8 neurons a seed reaches."""
    figure, reached = new_figure(7, 3.2), {}
    axes = figure.subplots()
    for groups, colour in zip(GROUPS, PALETTE, strict=False):
        for width in bits:
            learner, backend = network(groups, 8, width), "fixed" if width else "float"
            rates = np.hstack([learn(learner, backend, seed) for seed in range(seeds)])
            reached[width, groups] = selectivity(rates) / (1 - 1 / groups)
        low, middle, high = np.quantile([reached[b, groups] for b in bits], [0, 0.5, 1], axis=1)
        places = np.arange(len(bits)) + (groups - 3.5) / 8
        spread = [middle - low, high - middle]
        axes.errorbar(places, middle, spread, fmt="o", color=colour, label=f"K = {groups}")
    axes.axhline(0.9, color="black", ls=":", lw=1)
    axes.set_xticks(range(len(bits)), [str(width or "float") for width in bits])
    axes.set(xlabel="weight_bits, sign included", ylabel="selectivity / ideal\n(median and range)")
    axes.legend(frameon=False, loc="lower right")
    with output_folder(out, "weight_bits") as output:
        save(figure, output.staging / "weight_bits.png")
    return reached


if __name__ == "__main__":
    folder = Path("build/examples")
    for (name, k), found in main(folder).items():
        print(f"{name or 'float'}, K = {k}: median {np.median(found):.3f}, least {found.min():.3f}")
    print(folder / "weight_bits.png")
