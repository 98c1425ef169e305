"""``analyze connectivity``."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis import wiring
from dendrogate.analysis.wiring import Hiding, Score, Scored, Wiring
from dendrogate.api.analyze.common import (
    Analysis,
    Columns,
    Source,
    figures,
    numbers,
    place,
    traces_of,
)
from dendrogate.api.analyze.imaging import cell_names, frame_rate
from dendrogate.api.analyze.recorded import SpikeSource, as_network, as_recording
from dendrogate.errors import InputError, located
from dendrogate.formats.traces import holds_traces
from dendrogate.network import Network, Spikes, values
from dendrogate.text import aligned, counted

OURS = "dendrogate"
Method = Callable[[Any], ArrayLike]
"""From the `Spikes`, or the cells by frames, of the neurons in view to sources by targets."""
_SCORES = ("auc", "average_precision", "precision", "recall", "right_sign")


@dataclass(frozen=True)
class Connectivity:
    """``truth``, ``score`` and ``methods`` (ours, then those compared) need the network."""

    wiring: Wiring
    names: tuple[str, ...]
    truth: np.ndarray | None
    methods: dict[str, Scored]

    @property
    def score(self) -> Score | None:
        return self.methods[OURS].score if self.methods else None

    @property
    def hiding(self) -> Hiding | None:
        return self.methods[OURS].hiding if self.methods else None


@dataclass(frozen=True)
class _Observed:
    """The functions take the neurons in view."""

    names: tuple[str, ...]
    activity: Callable[[np.ndarray], Any]
    infer: Callable[[np.ndarray], Wiring]


def _spikes(
    source: SpikeSource,
    network: Network | None,
    tick_ms: float | None,
    bin_ms: float,
    window_ms: float,
) -> _Observed:
    recorded = as_recording(source, network, tick_ms)
    in_view = partial(wiring.only_lines, recorded.spikes)
    return _Observed(
        recorded.names,
        in_view,
        lambda seen: wiring.wiring_from_spikes(
            in_view(seen), recorded.tick_ms, bin_ms=bin_ms, window_ms=window_ms
        ),
    )


def _calcium(
    source: Any, rate_hz: float | None, time_axis: int | None, window_ms: float
) -> _Observed:
    given = traces_of(source, time_axis)
    with located(place(source, "activity")):
        rate = frame_rate(given, rate_hz)
    frames = cache(lambda: wiring.deconvolved(given.cells, rate, window_ms))
    return _Observed(
        cell_names(given),
        lambda seen: given.cells[seen],
        lambda seen: wiring.wiring_from_frames(frames()[seen], rate, window_ms=window_ms),
    )


def _compared(
    method: Method | Source, observed: _Observed, truth: np.ndarray, hide: bool, seed: int
) -> Scored:
    """A finished matrix cannot be inferred again with neurons hidden."""
    if callable(method):
        return wiring.score_method(
            lambda seen: method(observed.activity(seen)), truth, hide=hide, seed=seed
        )
    return wiring.score_method(lambda _: numbers(method), truth)


def _facts(scored: Scored) -> dict[str, Any]:
    hiding = {"hiding": vars(scored.hiding)} if scored.hiding else {}
    return {key: getattr(scored.score, key) for key in _SCORES} | hiding


def _score_lines(methods: dict[str, Scored], truth: np.ndarray) -> list[str]:
    rows = [["method", "hidden", "AUC", "average precision", "precision", "recall", "right sign"]]
    hints = []
    for name, scored in methods.items():
        rows.append([name, "0%", *(f"{getattr(scored.score, key):.3f}" for key in _SCORES)])
        hidden = np.transpose(astuple(scored.hiding))[1:] if scored.hiding else ()
        for share, *scores in hidden:
            rows.append(["", f"{share:.0%}", *(f"{score:.3f}" for score in scores), "", ""])
        if (turned := wiring.score_wiring(scored.wiring, truth.T).auc) > scored.score.auc + 0.1:
            hints.append(f"Transposed, {name} has an AUC of {turned:.3f}. Rows must be sources.")
    return aligned(rows) + hints


def _describe(result: Connectivity) -> tuple[str, dict[str, Any]]:
    found, silent = int(np.sum(result.wiring.log_odds > 0)), int(result.wiring.silent.sum())
    lines = [f"{counted(found, 'likely connection')} among {len(result.names):,} neurons."]
    summary: dict[str, Any] = {"neurons": len(result.names), "found": found, "silent": silent}
    if silent:
        lines.append(f"{counted(silent, 'neuron')} did too little for anything to be said.")
    if result.truth is not None:
        others = {name: _facts(scored) for name, scored in result.methods.items()}
        summary |= others.pop(OURS) | ({"compared": others} if others else {})
        lines += _score_lines(result.methods, result.truth)
    return "\n".join(lines), summary


def _outputs(result: Connectivity) -> dict[str, np.ndarray | Columns]:
    inferred, names = result.wiring, result.names
    pairs = np.argwhere(inferred.log_odds > 0)
    source, target = pairs[np.argsort(-inferred.log_odds[*pairs.T], kind="stable")].T
    return {
        "weights": inferred.weights,
        "log_odds": inferred.log_odds,
        "connections": {
            "source": [names[neuron] for neuron in source],
            "target": [names[neuron] for neuron in target],
            "effect": inferred.effect[source, target],
            "probability": inferred.probability[source, target],
        },
        "rows": {"row": range(len(names)), "neuron": names},
    } | ({} if result.truth is None else {"truth": result.truth})


def connectivity(
    activity: SpikeSource | Source,
    *,
    rate_hz: float | None = None,
    network: Network | str | Path | None = None,
    compare: Mapping[str, Method | Source] | None = None,
    tick_ms: float | None = None,
    bin_ms: float | None = None,
    window_ms: float = 64.0,
    hide: bool = False,
    time_axis: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[Connectivity]:
    """Infer wiring from spikes or, with ``rate_hz``, from calcium; score it against ``network``.

    ``compare`` names other methods to score beside ours: each a `Method`, or its finished matrix
    of sources by targets, in which size is evidence, sign is sign, and 0 is no connection.
    """
    known, compare, seed = as_network(network, activity), compare or {}, values.seed("seed", seed)
    if (hide or compare) and known is None:
        raise InputError(f"{'--hide' if hide else '--compare'} gives scores, which needs --network")
    if OURS in compare:
        raise InputError(f"{OURS!r} is our own method; give yours another name")
    is_file = isinstance(activity, str | Path)
    if rate_hz is None and not (
        holds_traces(activity) if is_file else isinstance(activity, np.ndarray)
    ):
        observed = _spikes(activity, known, tick_ms, 1.0 if bin_ms is None else bin_ms, window_ms)
    elif isinstance(getattr(activity, "spikes", activity), Spikes) or (tick_ms, bin_ms) != (
        None,
        None,
    ):
        raise InputError("--rate-hz is for calcium, and --tick-ms and --bin-ms are for spikes")
    else:
        observed = _calcium(activity, rate_hz, time_axis, window_ms)

    size, truth, methods = len(observed.names), None, {}
    with located(place(activity, "activity")):
        wiring.check_neurons(size)
        if known is None:
            inferred = observed.infer(np.arange(size))
        else:
            if known.neurons != size:
                raise InputError(
                    f"the network has {known.neurons:,} neurons and the recording {size:,}; "
                    "record all of its populations, in order"
                )
            truth = wiring.true_wiring(known)
            methods[OURS] = wiring.score_method(observed.infer, truth, hide=hide, seed=seed)
            inferred = methods[OURS].wiring
    for name, method in compare.items():
        with located(name):
            methods[name] = _compared(method, observed, np.asarray(truth), hide, seed)
    result = Connectivity(inferred, observed.names, truth, methods)
    return Analysis(
        "connectivity",
        result,
        *_describe(result),
        lambda: (
            figures("wiring").scores_figure(truth, methods)
            if methods
            else figures("wiring").wiring_figure(inferred)
        ),
        _outputs(result),
    ).saved(out, seed=seed, rate_hz=rate_hz, bin_ms=bin_ms, window_ms=window_ms)
