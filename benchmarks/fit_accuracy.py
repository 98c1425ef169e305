"""How closely `fit` recovers a simulated CIR neuron, through what real recordings add to it."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from dendrogate.analysis.fit import cut_spikes, fit_membrane
from dendrogate.formats.recordings import Recording
from dendrogate.models.cir import Cir

NEURON = Cir(floor_mv=-70, mean_mv=-64, tau_ms=40, sigma2=1.2)
SEEDS, SAMPLES, NOISE_MV = 20, 400_000, 0.2


def paths(rng: np.random.Generator, threshold_mv: float = np.inf, substeps: int = 1) -> NDArray:
    """Seeds x 100 sweeps x samples. Past the threshold, V spikes for one sample and resets."""
    v, rows = NEURON.sample(rng, SEEDS * 100), np.empty((SAMPLES // 100 * substeps, SEEDS * 100))
    for row in rows:
        v = NEURON.step(rng, v, 1 / substeps)
        row[:] = np.where(v > threshold_mv, 10, v)
        v[v > threshold_mv] = -67
    return rows.T.reshape(SEEDS, 100, -1)


def main() -> None:
    rng = np.random.default_rng(0)
    plain, fine = paths(rng), paths(rng, substeps=4) - NEURON.mean_mv
    low_pass = signal.bessel(4, 300, fs=4000, norm="mag")
    cases = {
        "as it is": plain,
        "0.5 mV of hum": plain + 0.5 * np.sin(2 * np.pi * 50.02 * np.arange(4000) / 1000),
        "a 300 Hz Bessel filter": signal.lfilter(*low_pass, fine)[..., ::4] + NEURON.mean_mv,
        "a hard threshold and reset, 2 Hz": paths(rng, threshold_mv=-60),
    }
    print("| Recording | CIR | tau | sigma2 | Floor (mV) |\n|---|---|---|---|---|")
    for name, recordings in cases.items():
        errors = []
        for sweeps in recordings:
            found = fit_membrane(cut_spikes(Recording(tuple(rng.normal(sweeps, NOISE_MV)), 1000)))
            if isinstance(cell := found.membrane, Cir):
                errors.append((cell.tau_ms / 40 - 1, cell.sigma2 / 1.2 - 1, cell.floor_mv + 70))
        cells = [
            f"{np.mean(column):{form}} ({max(column, key=abs):{form}})"
            for column, form in zip(np.transpose(errors), ("+.1%", "+.1%", "+.2f"), strict=True)
        ]
        print("|", " | ".join([name, f"{len(errors)} of {SEEDS}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
