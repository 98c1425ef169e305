"""Connectivity from activity, and its score against a known network."""

from dendrogate.analysis.wiring.inference import (
    Wiring,
    check_neurons,
    deconvolved,
    wiring_from_calcium,
    wiring_from_frames,
    wiring_from_spikes,
)
from dendrogate.analysis.wiring.scoring import (
    Hiding,
    Score,
    Scored,
    only_lines,
    score_method,
    score_wiring,
    true_wiring,
)

__all__ = [
    "Hiding",
    "Score",
    "Scored",
    "Wiring",
    "check_neurons",
    "deconvolved",
    "only_lines",
    "score_method",
    "score_wiring",
    "true_wiring",
    "wiring_from_calcium",
    "wiring_from_frames",
    "wiring_from_spikes",
]
