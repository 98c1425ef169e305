"""Höpfner's message: a stimulus too weak to lift the mean to the threshold is carried by the pooled
spikes of many noisy neurons, with an error that theory predicts, and through several layers.

python examples/pooled_spikes.py [BACKEND ...]
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import dendrogate as dg
from dendrogate.models.cir import LEVEL_10, soma_of
from dendrogate.models.response import Trial, phi_s, pooled_covariance, probability_above
from dendrogate.output import output_folder
from dendrogate.report.style import BLUE, GREEN, GREY, ORANGE, new_figure, save

COLOURS = {"float": BLUE, "fixed": ORANGE, "rtl": GREEN}
TICK_MS, TICKS, BIN = 4.0, 1000, 25
THRESHOLD_MV, RATE_HZ = -36.1, 50.0
BELL = dg.Bell(peak=1.3, centre_ms=1500, width_ms=400)
"""Its peak leaves the mean of -37.5 mV below the threshold."""
QUIET = soma_of(LEVEL_10, THRESHOLD_MV, RATE_HZ)
SOMA = replace(QUIET, stimulus_mv=BELL)
TRIAL = Trial.of(SOMA, TICK_MS, TICKS)


def layers_of(somas: Sequence[dg.Soma], size: int, weight_mv: float = 0.0) -> dg.Network:
    """Populations in a chain, each neuron hearing all of the layer before."""
    names = [f"layer{i}" for i in range(len(somas))]
    return dg.Network(
        tick_ms=TICK_MS,
        cells={name: dg.Cell(soma=soma) for name, soma in zip(names, somas, strict=True)},
        populations={name: dg.Population(cell=name, size=size) for name in names},
        connections=[
            dg.Connection(source=source, target=target, pattern="all", weight_mv=weight_mv)
            for source, target in pairwise(names)
        ],
    )


def simulate(network: dg.Network, ticks: int, backend: str) -> dg.Spikes:
    """On the RTL, one time-multiplexed core serves all the neurons."""
    return dg.run(network, ticks, backend=backend, arch="core" if backend == "rtl" else None).spikes


def histogram_hz(tick: np.ndarray, neurons: int) -> np.ndarray:
    return np.bincount(tick // BIN, minlength=TICKS // BIN) / (neurons * BIN * TICK_MS / 1000)


def compare(axes: Axes, found_hz: np.ndarray, trial: Trial, backend: str) -> tuple[np.ndarray, ...]:
    """Draw a histogram over its theory, and return both, bin by bin."""
    expected_hz = RATE_HZ * probability_above(trial, THRESHOLD_MV)
    edges_s = np.arange(len(found_hz) + 1) * BIN * TICK_MS / 1000
    axes.stairs(found_hz, edges_s, fill=True, color=COLOURS[backend], alpha=0.7)
    axes.plot(trial.time_ms / 1000, expected_hz, "k", lw=1, label="λ P(V ≥ KE)")
    return found_hz, expected_hz.reshape(-1, BIN).mean(axis=1)


def grid(backends: Sequence[str], titles: Sequence[str]) -> tuple[Figure, np.ndarray]:
    figure = new_figure(10, 0.8 + 1.6 * len(backends))
    panels = figure.subplots(len(backends), len(titles), sharex=True, sharey=True, squeeze=False)
    for axes, backend in zip(panels[:, 0], backends, strict=True):
        axes.set_ylabel(f"{backend}\nrate (Hz)")
    for top, bottom, title in zip(panels[0], panels[-1], titles, strict=True):
        top.set_title(title)
        bottom.set_xlabel("time (s)")
    return figure, panels


def recover_bell(backends: Sequence[str]) -> tuple[Figure, dict]:
    """By backend and N, the histogram of pooled spikes and its theory. Pools share no neuron."""
    sizes, found = (125, 200, 350), {}
    figure, panels = grid(backends, [f"{size} neurons" for size in sizes])
    for backend, row in zip(backends, panels, strict=True):
        tick, neuron = simulate(layers_of([SOMA], sum(sizes)), TICKS, backend).of("layer0")
        pool = np.searchsorted(np.cumsum(sizes), neuron, side="right")
        for i, (size, axes) in enumerate(zip(sizes, row, strict=True)):
            found[backend, size] = compare(
                axes, histogram_hz(tick[pool == i], size), TRIAL, backend
            )
            shape = TRIAL.stimulus_mv / BELL.peak * found[backend, size][1].max()
            axes.plot(TRIAL.time_ms / 1000, shape, "--", color=GREY, label="stimulus, scaled")
    panels[0, 0].legend(frameon=False, fontsize="x-small", loc="upper right", handlelength=1.2)
    return figure, found


def pooling_error(backends: Sequence[str], trials: int) -> tuple[Figure, dict]:
    """Repeat the bell on 256 neurons, and pool them in groups of N.

    By backend: the RMS error of the final count for each N, and the covariance of the counts for
    N = 4, times N. The key ``"theory"`` has the same.
    """
    sizes, neurons, marks = np.array([1, 4, 16, 64, 256]), 256, np.arange(BIN - 1, TICKS, BIN)
    again = dg.Array(values=TRIAL.stimulus_mv[BIN // 10 :: BIN // 5], step_ms=20, repeat=True)
    soma = replace(QUIET, stimulus_mv=again)
    trial = replace(Trial.of(soma, TICK_MS, TICKS), initial_mv=None)
    mean = RATE_HZ * phi_s(trial, THRESHOLD_MV)[marks]
    kernel = pooled_covariance(trial, THRESHOLD_MV, RATE_HZ, TICK_MS)[np.ix_(marks, marks)]
    found = {"theory": (np.sqrt(kernel[-1, -1] / sizes), kernel)}
    figure = new_figure(9, 3.3)
    error, covariance = figure.subplots(1, 2)
    for backend in backends:
        ticks = (trials + 1) * TICKS
        tick, neuron = simulate(layers_of([soma], neurons), ticks, backend).of("layer0")
        counts = np.bincount(tick // BIN * neurons + neuron, minlength=ticks // BIN * neurons)
        excess = counts.reshape(-1, len(marks), neurons)[1:].cumsum(axis=1).swapaxes(1, 2) - mean
        pools = {size: excess.reshape(-1, size, len(marks)).mean(axis=1) for size in sizes}
        rms = np.array([np.sqrt(np.mean(pools[size][:, -1] ** 2)) for size in sizes])
        found[backend] = rms, 4 * pools[4].T @ pools[4] / len(pools[4])
    for name, (rms, matrix) in found.items():
        marker = {"theory": "-", "float": "s", "fixed": "o", "rtl": "+"}[name]
        style = {"color": COLOURS.get(name, "black"), "markersize": 6 if name == "rtl" else 5}
        error.loglog(sizes, rms, marker, label=name, **style)
        covariance.plot((marks + 1) * TICK_MS / 1000, matrix[[14, 19, -1]].T, marker, **style)
    error.set(xlabel="neurons in the pool", ylabel="RMS error (spikes per neuron)")
    covariance.set(xlabel="t₂ (s)", ylabel="K(t₁, t₂) for t₁ = 1.5, 2 and 4 s")
    error.legend(frameon=False)
    return figure, found


def pass_on(backends: Sequence[str], size: int, depth: int = 4) -> tuple[Figure, dict]:
    """By backend and layer, the histogram and its theory for an infinitely wide layer before.

    The weights make the bell's peak as high again; a bias takes off the resting layer's drive.
    """
    resting = float(1 - LEVEL_10.cdf(THRESHOLD_MV))
    gain_mv = BELL.peak / (probability_above(TRIAL, THRESHOLD_MV).max() - resting)
    mv_per_weight = size * RATE_HZ * TICK_MS / 1000 / float(1 - LEVEL_10.decay(TICK_MS))
    # Seven bits of mantissa, so that the 8-bit weight is exactly the float model's.
    mantissa, exponent = np.frexp(gain_mv / mv_per_weight)
    weight_mv = float(np.ldexp(np.floor(mantissa * 128), exponent - 7))
    gain_mv = weight_mv * mv_per_weight
    later = replace(QUIET, bias_mv=-gain_mv * resting)
    network, trials = layers_of([SOMA] + [later] * (depth - 1), size, weight_mv), [TRIAL]
    for _ in range(depth - 1):
        heard = np.r_[0, probability_above(trials[-1], THRESHOLD_MV)[:-1]]
        trials.append(replace(TRIAL, stimulus_mv=gain_mv * (heard - resting)))
    figure, panels = grid(backends, [f"layer {i + 1}" for i in range(depth)])
    found = {}
    for backend, row in zip(backends, panels, strict=True):
        spikes = simulate(network, TICKS, backend)
        for i, (trial, axes) in enumerate(zip(trials, row, strict=True)):
            found_hz = histogram_hz(spikes.of(f"layer{i}")[0], size)
            found[backend, i] = compare(axes, found_hz, trial, backend)
    return figure, found


def main(
    out: Path, backends: Sequence[str] = tuple(COLOURS), trials: int = 100, layer_size: int = 200
) -> dict[str, dict]:
    experiments = {
        "bell": recover_bell(backends),
        "pooling_error": pooling_error(backends, trials),
        "layers": pass_on(backends, layer_size),
    }
    with output_folder(out, "pooled_spikes") as output:
        for name, (figure, _) in experiments.items():
            save(figure, output.staging / f"{name}.png")
    return {name: found for name, (_, found) in experiments.items()}


if __name__ == "__main__":
    folder = Path("build/examples")
    results = main(folder, sys.argv[1:] or tuple(COLOURS))
    for experiment in ("bell", "layers"):
        for key, pair in results[experiment].items():
            print(experiment, *key, f"correlation with theory {np.corrcoef(pair)[0, 1]:.3f}")
    for source, (errors, _) in results["pooling_error"].items():
        print(source, "RMS error for N = 1, 4, 16, 64 and 256:", errors.round(3))
    print(folder)
