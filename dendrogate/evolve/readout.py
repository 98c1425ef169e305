"""From output spikes to answers. A readout's one or two numbers come from training trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.evolve.trials import Response

_SOFTNESS = 0.5
"""Of the smooth error, in standard deviations of the counts within a class."""


def neurons_for(classes: int) -> int:
    return classes if classes > 2 else 1


def _shares(targets: NDArray[Any]) -> NDArray[np.float64]:
    """Each trial's share of a score, in which every class counts the same."""
    counts = np.bincount(targets)
    return 1 / counts[targets] / np.count_nonzero(counts)


def _soft_error(margins: NDArray[Any], targets: NDArray[Any]) -> float:
    """The error, half of it smoothed so that a wider margin counts for something."""
    shares = _shares(targets)
    means = np.bincount(targets, margins) / np.bincount(targets)
    spread = np.sqrt(shares @ (margins - means[targets]) ** 2) + 0.05
    smooth = (1 - np.tanh(margins / (2 * _SOFTNESS * spread))) / 2
    return float(shares @ (smooth + (margins <= 0)) / 2)


@dataclass(frozen=True)
class Cutoff:
    """Two classes and one neuron: ``spikes`` or more mean the class numbered ``many``."""

    spikes: int
    many: int

    @classmethod
    def fit(cls, response: Response, targets: NDArray[Any]) -> "Cutoff":
        counts = response.counts[:, 0]
        signed = np.bincount(counts, _shares(targets) * (2 * targets - 1))
        gains = np.round(np.cumsum(signed), 9)
        best = np.flatnonzero(gains == gains[np.abs(gains).argmax()])
        return cls(int(best[len(best) // 2]) + 1, int(gains[best[0]] < 0))

    def predict(self, response: Response) -> NDArray[Any]:
        return np.where(response.counts[:, 0] >= self.spikes, self.many, 1 - self.many)

    def loss(self, response: Response, targets: NDArray[Any]) -> float:
        above = np.sqrt(response.counts[:, 0]) - np.sqrt(self.spikes - 0.5)
        return _soft_error(np.where(targets == self.many, above, -above), targets)

    def describe(self, classes: tuple[Any, ...], tick_ms: float) -> str:
        return (
            f"{classes[self.many]!r} from {self.spikes} spikes up, else {classes[1 - self.many]!r}"
        )


@dataclass(frozen=True)
class MostSpikes:
    """One neuron for each class; of those with equally many spikes, the first wins."""

    @classmethod
    def fit(cls, response: Response, targets: NDArray[Any]) -> "MostSpikes":
        return cls()

    def predict(self, response: Response) -> NDArray[Any]:
        return response.counts.argmax(axis=1)

    def loss(self, response: Response, targets: NDArray[Any]) -> float:
        roots = np.sqrt(response.counts)
        own = np.arange(roots.shape[1]) == targets[:, None]
        return _soft_error(roots[own] - np.where(own, 0, roots).max(axis=1), targets)

    def describe(self, classes: tuple[Any, ...], tick_ms: float) -> str:
        return "most spikes: " + ", ".join(f"out{i} is {c!r}" for i, c in enumerate(classes))


@dataclass(frozen=True)
class MedianSpike:
    """A time: the median tick of the spikes less ``lag_ticks``, or ``silent_ticks`` with none."""

    lag_ticks: float
    silent_ticks: float

    @classmethod
    def fit(cls, response: Response, targets: NDArray[Any]) -> "MedianSpike":
        fired = ~np.isnan(response.middles)
        lag = np.mean((response.middles - targets)[fired]) if fired.any() else 0
        return cls(float(lag), float(np.mean(targets)))

    def predict(self, response: Response) -> NDArray[Any]:
        return np.nan_to_num(response.middles - self.lag_ticks, nan=self.silent_ticks)

    def loss(self, response: Response, targets: NDArray[Any]) -> float:
        """The RMS error in ticks."""
        return float(np.sqrt(np.mean((self.predict(response) - targets) ** 2)))

    def describe(self, classes: tuple[Any, ...], tick_ms: float) -> str:
        lag_ms, silent_ms = self.lag_ticks * tick_ms, self.silent_ticks * tick_ms
        return f"the median spike time less {lag_ms:.6g} ms; with no spike, {silent_ms:.6g} ms"


Readout = Cutoff | MostSpikes | MedianSpike


def fit_readout(response: Response, targets: NDArray[Any], classes: int) -> Readout:
    """``classes`` is 0 where the targets are times."""
    kind = MostSpikes if classes > 2 else Cutoff if classes else MedianSpike
    return kind.fit(response, targets)


def accuracy(predicted: NDArray[Any], targets: NDArray[Any]) -> float:
    """The mean over the classes of the share that is right."""
    return float(np.mean(np.bincount(targets, predicted == targets) / np.bincount(targets)))
