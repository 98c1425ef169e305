"""Connectivity from activity, and its score against a known network."""

from dendrogate.analysis.wiring.inference import Wiring, wiring_from_calcium, wiring_from_spikes
from dendrogate.analysis.wiring.scoring import (
    Hiding,
    Score,
    hide_neurons,
    only_lines,
    score_wiring,
    true_wiring,
)

__all__ = [
    "Hiding",
    "Score",
    "Wiring",
    "hide_neurons",
    "only_lines",
    "score_wiring",
    "true_wiring",
    "wiring_from_calcium",
    "wiring_from_spikes",
]
