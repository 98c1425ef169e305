"""Seizures against the time between them, in intracranial EEG (Andrzejak et al. 2001, Bonn).

python -m examples.evolution.seizure FOLDER     # which holds F.zip (set D) and S.zip (set E)
"""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal
from scipy.cluster import hierarchy

from dendrogate.evolve import Encoder, Task
from dendrogate.report import style
from dendrogate.report.evolve import front_figure
from examples.evolution.compare import Comparison, compare, ridge, to_bitstream

RATE_HZ = 173.61
SETS = {"between": "F.zip", "seizure": "S.zip"}


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    ridge_accuracy: float
    cluster_accuracy: float
    bitstream: Path


def read_segments(folder: Path) -> tuple[NDArray[np.float64], list[str]]:
    segments, labels = [], []
    for label, name in SETS.items():
        with zipfile.ZipFile(folder / name) as archive:
            for member in sorted(m for m in archive.namelist() if m.lower().endswith(".txt")):
                segments.append(np.array(archive.read(member).split(), float))
                labels.append(label)
    return np.array(segments), labels


def cluster_accuracy(spectra: NDArray[np.float64], task: Task) -> float:
    """Ward's two clusters of the training spectra, each named after most of its members. A
    held-out spectrum joins the one with the nearer centre."""
    known, classes = spectra[~task.held_out], task.targets[~task.held_out]
    cluster = hierarchy.fcluster(hierarchy.ward(known), 2, "maxclust")
    centres = np.array([known[cluster == c].mean(axis=0) for c in (1, 2)])
    names = np.array([np.bincount(classes[cluster == c]).argmax() for c in (1, 2)])
    nearest = np.linalg.norm(spectra[task.held_out, None] - centres, axis=2).argmin(axis=1)
    return float(np.mean(names[nearest] == task.targets[task.held_out]))


def main(out: Path, data: Path, generations: int = 40, **options: Any) -> Outcome:
    segments, labels = read_segments(data)
    task = Task.from_signals(segments, Encoder(rate_hz=RATE_HZ), labels=labels)
    comparison = compare(task, out, generations=generations, **options)

    # Log power at each frequency, in each 0.74 s; then its mean and spread over time.
    log_power = np.log(signal.spectrogram(segments, RATE_HZ, "hann", 128, 64)[2][:, 1:])
    spectra = log_power.mean(axis=2)
    _, by_ridge = ridge(np.hstack([spectra, log_power.std(axis=2)]), task)
    by_cluster = cluster_accuracy(spectra, task)
    comparison.print(
        {
            "Ridge on the spectrogram": f"{by_ridge:.1%}",
            "Hierarchical clustering of spectra": f"{by_cluster:.1%}",
        }
    )
    style.save(front_figure(comparison.fronts), out / "seizure.png")
    return Outcome(comparison, by_ridge, by_cluster, to_bitstream(comparison.dendritic, out))


if __name__ == "__main__":
    main(Path("build/seizure"), Path(sys.argv[1]))
