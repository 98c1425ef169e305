"""Höpfner's level-10 neuron has a Gamma law and forgets in 200 ms: in floats, integers and gates.

python examples/gamma_law.py [BACKEND ...]
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

import dendrogate as dg
from dendrogate.models.cir import LEVEL_10, soma_of
from dendrogate.output import output_folder
from dendrogate.report.style import BLUE, GREEN, ORANGE, new_figure, save

STYLES = {"float": (BLUE, "-", "s"), "fixed": (ORANGE, "-", "o"), "rtl": (GREEN, ":", "+")}
EVERY_MS, SETTLE_MS = 50, 1500


@dataclass(frozen=True)
class Law:
    mean_mv: float
    variance_mv2: float
    distance: float
    tau_ms: float


def main(
    out: Path, backends: Sequence[str] = tuple(STYLES), neurons: int = 32, seconds: int = 600
) -> dict[str, Law]:
    network = dg.Network(
        tick_ms=1,
        cells={"level_10": dg.Cell(soma=soma_of(LEVEL_10))},
        populations={"cells": dg.Population(cell="level_10", size=neurons)},
    )
    figure, laws = new_figure(11, 3.2), {}
    trace, density, memory = figure.subplots(1, 3)
    edges, lags = np.linspace(-40, -34, 61), np.arange(1, 15)
    for backend in backends:
        colour, line, marker = STYLES[backend]
        result = dg.run(network, SETTLE_MS + 1000 * seconds, backend=backend, record="v")
        v_mv = result.v_mv["cells"]
        trace.plot(np.arange(2000) / 1000, v_mv[:2000, 0], line, color=colour, lw=0.9)
        v = v_mv[SETTLE_MS::EVERY_MS]
        correlation = [np.corrcoef(v[lag:].ravel(), v[:-lag].ravel())[0, 1] for lag in lags]
        shares = np.histogram(v, edges)[0] / v.size
        density.stairs(shares / 0.1, edges, color=colour, ls=line, lw=1.4, label=backend)
        memory.plot(lags * EVERY_MS, correlation, marker, color=colour)
        distance = stats.kstest(v.ravel(), LEVEL_10.cdf, method="asymp").statistic
        laws[backend] = Law(v.mean(), v.var(), distance, -EVERY_MS / np.log(correlation[0]))
    density.plot(edges, LEVEL_10.density(edges), "k", lw=1, label="Gamma(12.5, 5)")
    memory.plot(np.arange(750), LEVEL_10.decay(np.arange(750)), "k", lw=1)
    trace.set(xlabel="time (s)", ylabel="V (mV)")
    density.set(xlabel="V (mV)", ylabel="density (1/mV)")
    memory.set(xlabel="lag (ms)", ylabel="autocorrelation")
    density.legend(frameon=False, fontsize="small")
    with output_folder(out, "gamma_law") as output:
        save(figure, output.staging / "gamma_law.png")
    return laws


if __name__ == "__main__":
    folder = Path("build/examples")
    for name, law in main(folder, sys.argv[1:] or tuple(STYLES)).items():
        print(
            f"{name}: mean {law.mean_mv:.4f} mV, variance {law.variance_mv2:.4f} mV², Kolmogorov "
            f"distance {law.distance:.4f}, tau {law.tau_ms:.1f} ms"
        )
    print(folder / "gamma_law.png")
