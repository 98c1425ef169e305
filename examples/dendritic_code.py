"""Do dendritic neurons give a higher-dimensional code than point neurons?

Every kind of neuron here has the same synapses from the same inputs, and the same soma. Each sees
a sequence of binary patterns twice, with independent membrane noise. A sparser code has more
dimensions whatever makes it so; each kind's bias is therefore set to give the same firing rate.

    python examples/dendritic_code.py
"""

from pathlib import Path

import numpy as np

import dendrogate as dg
from dendrogate.analysis import geometry
from dendrogate.report import style
from dendrogate.report.geometry import draw_explained

INPUTS, ACTIVE, BRANCHES, FAN_IN = 32, 8, 4, 4
SHOWN_TICKS, BLANK_TICKS = 40, 10
DRIVE_MV = 0.6
"""The deviation of a neuron's drive over the stimuli, in each tick; the same for every kind."""
THRESHOLDS = {"point": None, "branches, 1 of 4": 1, "branches, 2 of 4": 2, "branches, 3 of 4": 3}


def network(
    wiring: np.ndarray, patterns: np.ndarray, threshold: int | None, bias_mv: float
) -> dg.Network:
    """``wiring`` is branches by inputs by neurons. With no ``threshold``, the soma sums it all."""
    counts = patterns @ wiring
    units = (counts if threshold is None else counts >= threshold).sum(axis=0)
    weight_mv = float(DRIVE_MV / units.std(axis=0).mean())
    soma = dg.Soma(
        rest_mv=0, bias_mv=bias_mv, tau_ms=10, threshold_mv=10, noise="ou", sigma2=4, firing="reset"
    )
    if threshold is None:
        branches = {}
        links = [
            dg.Connection(source="image", target="cells", matrix=weight_mv * wiring.sum(axis=0))
        ]
    else:
        branch = dg.Compartment(threshold=threshold, weight_mv=weight_mv)
        branches = {f"branch{k}": branch for k in range(BRANCHES)}
        links = [
            dg.Connection(source="image", target=f"cells.{name}", matrix=own)
            for name, own in zip(branches, wiring, strict=True)
        ]
    return dg.Network(
        tick_ms=1,
        inputs={"image": dg.Input(size=INPUTS)},
        cells={"cell": dg.Cell(soma=soma, compartments=branches)},
        populations={"cells": dg.Population(cell="cell", size=wiring.shape[2])},
        connections=links,
    )


def responses(cells: dg.Network, patterns: np.ndarray, seed: int) -> np.ndarray:
    """Spike counts, as neurons by stimuli."""
    period = SHOWN_TICKS + BLANK_TICKS
    movie = (patterns[:, None] * (np.arange(period) < SHOWN_TICKS)[:, None]).reshape(-1, INPUTS)
    spikes = dg.run(cells, len(movie), inputs={"image": movie}, seed=seed).spikes
    place = spikes.line * len(patterns) + spikes.tick // period
    return np.bincount(place, minlength=cells.neurons * len(patterns)).reshape(cells.neurons, -1)


def at_rate(
    wiring: np.ndarray, patterns: np.ndarray, threshold: int | None, spikes: float
) -> dg.Network:
    """The network whose neurons give so many spikes to a stimulus, on average."""
    low, high = -60.0, 10.0
    for _ in range(10):
        trial = network(wiring[..., :100], patterns, threshold, (low + high) / 2)
        if responses(trial, patterns[:200], 0).mean() < spikes:
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    return network(wiring, patterns, threshold, (low + high) / 2)


def main(
    out: Path = Path("build/dendritic_code"),
    neurons: int = 1000,
    stimuli: int = 1500,
    spikes: float = 1.0,
    seed: int = 0,
) -> dict[str, geometry.SignalSpectrum]:
    rng = np.random.default_rng(seed)
    patterns = (rng.random((stimuli, INPUTS)).argsort(axis=1) < ACTIVE).astype(int)
    # Each neuron takes 16 different inputs, four to a branch.
    places = rng.random((INPUTS, neurons)).argsort(axis=0) // FAN_IN
    wiring = np.array([places == branch for branch in range(BRANCHES)])
    figure, spectra = style.new_figure(6.5, 4), {}
    axes = figure.subplots()
    print("| Neuron | Spikes a stimulus | Participation ratio | Linear, 95% | Rectified, 95% |")
    print("| --- | --- | --- | --- | --- |")
    for (name, threshold), colour in zip(THRESHOLDS.items(), style.PALETTE, strict=False):
        cells = at_rate(wiring, patterns, threshold, spikes)
        repeats = [responses(cells, patterns, 2 * seed + repeat) for repeat in (1, 2)]
        spectra[name] = spectrum = geometry.signal_spectrum(*repeats)
        rectified = geometry.rectified_model(*repeats).dimensions
        print(
            f"| {name} | {np.mean(repeats):.2f} | {spectrum.participation_ratio:.1f} "
            f"| {spectrum.dimensions} | {rectified} |"
        )
        draw_explained(axes, spectrum.explained, colour, name)
    axes.legend(frameon=False)
    out.mkdir(parents=True, exist_ok=True)
    print(f"Wrote {style.save(figure, out / 'dimensions.png')}")
    return spectra


if __name__ == "__main__":
    main()
