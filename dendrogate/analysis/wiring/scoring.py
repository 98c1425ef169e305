"""Inferred wiring against the network file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.checks import real_array
from dendrogate.analysis.wiring.inference import Wiring
from dendrogate.errors import InputError
from dendrogate.network import Network, Spikes


def true_wiring(network: Network) -> np.ndarray:
    """Neurons by neurons, through the populations in order: the summed weights in mV.

    A synapse on a compartment has no weight of its own, and counts as 1, or -1 if it inhibits.
    """
    first = Spikes.none(network.population_sizes).first_line
    truth = np.zeros((network.neurons, network.neurons))
    for index, (link, pairs) in enumerate(zip(network.connections, network.pairs, strict=True)):
        if link.source in network.populations:
            sign = -1.0 if link.kind == "inhibit" else 1.0
            ends = pairs.source + first(link.source), pairs.target + first(link.population)
            np.add.at(truth, ends, sign if link.compartment else network.weights_mv(index))
    return truth


@dataclass(frozen=True)
class Score:
    """Over all ordered pairs of different neurons. A pair with a silent neuron ranks last."""

    auc: float
    """The chance that a true connection outranks an absent one."""
    average_precision: float
    """The precision down to each true connection in the ranking, averaged: it needs no cut."""
    precision: float
    recall: float
    right_sign: float
    """The share of the true connections found that have the right sign."""
    false_rate: np.ndarray
    true_rate: np.ndarray


def as_wiring(weights: Wiring | ArrayLike) -> Wiring:
    """Another method's sources by targets: the size is the evidence, and 0 or NaN is none."""
    if isinstance(weights, Wiring):
        return weights
    matrix = real_array("the weights", weights, "sources by targets", (2,), gaps=True)
    if len(matrix) != matrix.shape[1]:
        raise InputError(f"the weights must be a square of sources by targets, not {matrix.shape}")
    matrix = np.nan_to_num(matrix).astype(float)
    np.fill_diagonal(matrix, 0)
    return Wiring(np.abs(matrix), matrix, np.zeros(len(matrix), bool))


def score_wiring(inferred: Wiring | ArrayLike, truth: np.ndarray) -> Score:
    """``truth`` is sources by targets, and 0 where there is no connection. See `as_wiring`."""
    wiring = as_wiring(inferred)
    if truth.shape != wiring.log_odds.shape:
        raise InputError(
            f"this has {len(wiring.log_odds):,} neurons, where the true wiring has {len(truth):,}; "
            "give them all, in the order of the populations"
        )
    apart = ~np.eye(len(truth), dtype=bool)
    odds, real = wiring.log_odds[apart], truth[apart] != 0
    if real.all() or not real.any():
        raise InputError("to be scored, a network needs both connected and unconnected neurons")
    _, level = np.unique(-odds, return_inverse=True)
    true, false = (np.cumsum(np.bincount(level, kind)) for kind in (real, ~real))
    true_rate, false_rate = (np.append(0, count) / count[-1] for count in (true, false))
    found = odds > 0
    hits = np.sign(wiring.effect[apart] * truth[apart])[found & real]
    return Score(
        float(np.trapezoid(true_rate, false_rate)),
        float(np.diff(true_rate) @ (true / (true + false))),
        len(hits) / found.sum() if found.any() else np.nan,
        len(hits) / real.sum(),
        float(np.mean(hits > 0)) if len(hits) else np.nan,
        false_rate,
        true_rate,
    )


def only_lines(spikes: Spikes, lines: np.ndarray) -> Spikes:
    """The events on some lines, given in ascending order, as one group."""
    place = np.full(sum(spikes.sizes.values()), -1, np.int32)
    place[lines] = np.arange(len(lines))
    kept = place[spikes.line] >= 0
    return Spikes({"observed": len(lines)}, spikes.tick[kept], place[spikes.line[kept]])


@dataclass(frozen=True)
class Hiding:
    """Means over random choices of the neurons that stay in view, and among those neurons."""

    hidden_share: np.ndarray
    auc: np.ndarray
    average_precision: np.ndarray
    precision: np.ndarray


def hide_neurons(
    infer: Callable[[np.ndarray], Wiring | ArrayLike],
    truth: np.ndarray,
    shares: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75),
    *,
    draws: int = 4,
    seed: int = 0,
) -> Hiding:
    """Score ``infer``, which is given the neurons in view, as more and more are hidden."""
    rng, means = np.random.default_rng(seed), []
    for share in shares:
        scores = []
        for _ in range(draws if share else 1):
            seen = np.sort(rng.choice(len(truth), round(len(truth) * (1 - share)), replace=False))
            among = truth[np.ix_(seen, seen)]
            if 0 < np.count_nonzero(among - np.diag(np.diag(among))) < len(seen) * (len(seen) - 1):
                score = score_wiring(infer(seen), among)
                scores.append((score.auc, score.average_precision, np.nan_to_num(score.precision)))
        means.append(np.mean(scores, axis=0) if scores else [np.nan] * 3)
    return Hiding(np.array(shares), *np.transpose(means))


@dataclass(frozen=True)
class Scored:
    """One method against the network file."""

    wiring: Wiring
    score: Score
    hiding: Hiding | None


def score_method(
    infer: Callable[[np.ndarray], Wiring | ArrayLike],
    truth: np.ndarray,
    *,
    hide: bool = False,
    seed: int = 0,
) -> Scored:
    """Score ``infer`` on all the neurons and, with ``hide``, as in `hide_neurons`."""
    whole = as_wiring(infer(np.arange(len(truth))))
    score, hiding = score_wiring(whole, truth), None
    if hide:
        hiding = hide_neurons(
            lambda seen: whole if len(seen) == len(truth) else infer(seen), truth, seed=seed
        )
    return Scored(whole, score, hiding)
