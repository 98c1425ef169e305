"""``analyze connectivity``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.analysis import wiring
from dendrogate.analysis.wiring import Hiding, Score, Wiring
from dendrogate.api.analyze.common import Analysis, Source, figures, place, traces_of
from dendrogate.api.analyze.imaging import as_network, as_recorded, cell_names, frame_rate
from dendrogate.errors import InputError, located
from dendrogate.network import Network, Spikes


@dataclass(frozen=True)
class Connectivity:
    wiring: Wiring
    names: tuple[str, ...]
    truth: np.ndarray | None
    score: Score | None
    hiding: Hiding | None


def _describe(result: Connectivity) -> tuple[str, dict[str, Any]]:
    found, silent = np.count_nonzero(result.wiring.log_odds > 0), int(result.wiring.silent.sum())
    lines = [f"{found:,} likely connections among {len(result.names):,} neurons."]
    summary: dict[str, Any] = {"neurons": len(result.names), "found": found, "silent": silent}
    if silent:
        lines.append(f"{silent:,} neurons did too little for anything to be said of them.")
    if score := result.score:
        summary |= {
            key: getattr(score, key) for key in ("auc", "precision", "recall", "right_sign")
        }
        lines.append(
            f"Against the network: AUC {score.auc:.3f}, precision {score.precision:.2f}, "
            f"recall {score.recall:.2f}."
        )
    if hiding := result.hiding:
        summary["hiding"] = vars(hiding)
        lines += [
            f"With {share:.0%} hidden: AUC {auc:.3f}, precision {precision:.2f}."
            for share, auc, precision in zip(*vars(hiding).values(), strict=True)
        ]
    return "\n".join(lines), summary


def connectivity(
    activity: Spikes | Source,
    *,
    rate_hz: float | None = None,
    network: Network | str | Path | None = None,
    tick_ms: float | None = None,
    bin_ms: float | None = None,
    window_ms: float = 64.0,
    hide: bool = False,
    time_axis: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[Connectivity]:
    """Infer wiring from spikes or, with ``rate_hz``, from calcium; score it against ``network``."""
    known = as_network(network)
    if hide and known is None:
        raise InputError("hiding neurons shows how the score falls, which needs --network")
    if rate_hz is None:
        is_array = Path(place(activity, "")).suffix.lower().startswith((".npy", ".npz", ".mat"))
        if is_array or not isinstance(activity, Spikes | str | Path):
            raise InputError(f"{place(activity, 'the activity')}: calcium traces need --rate-hz")
        recorded = as_recorded(activity, known, tick_ms)
        names = recorded.names

        def infer(seen: np.ndarray) -> Wiring:
            spikes = wiring.only_lines(recorded.spikes, seen)
            width_ms = 1.0 if bin_ms is None else bin_ms
            return wiring.wiring_from_spikes(
                spikes, recorded.tick_ms, bin_ms=width_ms, window_ms=window_ms
            )
    else:
        if isinstance(activity, Spikes) or tick_ms is not None or bin_ms is not None:
            raise InputError("--rate-hz is for calcium, and --tick-ms and --bin-ms are for spikes")
        given = traces_of(activity, time_axis)
        names = cell_names(given)

        def infer(seen: np.ndarray) -> Wiring:
            rate = frame_rate(given, rate_hz)
            return wiring.wiring_from_calcium(given.cells[seen], rate, window_ms=window_ms)

    with located(place(activity, "activity")):
        inferred = infer(np.arange(len(names)))
        truth = None if known is None else wiring.true_wiring(known)
        score = None if truth is None else wiring.score_wiring(inferred, truth)
        hiding = (
            wiring.hide_neurons(infer, truth, seed=seed) if hide and truth is not None else None
        )
    result = Connectivity(inferred, names, truth, score, hiding)
    pairs = np.argwhere(inferred.log_odds > 0)
    source, target = pairs[np.argsort(-inferred.log_odds[*pairs.T], kind="stable")].T
    listed = {
        "source": [names[neuron] for neuron in source],
        "target": [names[neuron] for neuron in target],
        "effect": inferred.effect[source, target],
        "probability": inferred.probability[source, target],
    }
    return Analysis(
        "connectivity",
        result,
        *_describe(result),
        lambda: figures("wiring").wiring_figure(inferred, truth, score, hiding),
        {
            "weights": inferred.weights,
            "log_odds": inferred.log_odds,
            "connections": listed,
            "rows": {"row": range(len(names)), "neuron": names},
        },
    ).saved(out, seed=seed, rate_hz=rate_hz, bin_ms=bin_ms, window_ms=window_ms)
