"""A simulated experiment with known synapses, and how well a map recovers them."""

from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.cable.compartments import Tree
from dendrogate.analysis.cable.model import Cable
from dendrogate.analysis.cable.synapses import synaptic_activity
from dendrogate.analysis.checks import positive
from dendrogate.errors import InputError

NEAR_UM = 20.0
SWING_MV = 10.0


@dataclass(frozen=True)
class Planted:
    """One input's spikes and activity, its weight on each compartment, and the voltage."""

    spikes: np.ndarray
    activity: np.ndarray
    weights_pa: np.ndarray
    v_mv: np.ndarray


def plant_synapses(
    cable: Cable,
    steps: int = 700,
    *,
    synapses: int = 28,
    weight_pa: float = 20.0,
    rate_hz: float = 50.0,
    tau_ms: float = 3.0,
    rest_mv: float = -65.0,
    seed: int = 0,
) -> Planted:
    """Poisson spikes onto random compartments, with weights within half of ``weight_pa``."""
    if not 0 <= synapses < len(cable):
        raise InputError(f"{synapses:,} synapses do not fit on {len(cable):,} compartments")
    rng = np.random.default_rng([seed, 2])
    spikes = rng.poisson(positive("rate_hz", rate_hz) * cable.step_ms / 1000, steps)
    activity, weights = synaptic_activity(spikes, tau_ms, cable.step_ms), np.zeros(len(cable))
    sites = 1 + rng.choice(len(cable) - 1, synapses, replace=False)
    weights[sites] = weight_pa * rng.uniform(0.5, 1.5, synapses)
    v_mv = cable.simulate(np.outer(activity, weights), rest_mv=rest_mv, seed=seed)
    return Planted(spikes, activity, weights, v_mv)


def inject_currents(cable: Cable, steps: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The voltage and the currents when random 10-step pulses enter the soma and 7 other sites.

    A typical pulse, if it were held, would move its own site by `SWING_MV`.
    """
    rng, currents = np.random.default_rng([seed, 3]), np.zeros((steps, len(cable)))
    sites = np.unique(np.append(0, rng.integers(len(cable), size=7)))
    mv_per_pa = cable.step.plus(-1.0).inverse_diagonal() * cable.state_per_pa * cable.mv_per_state
    pulses = rng.normal(0, SWING_MV, (steps // 10 + 1, len(sites))) / mv_per_pa[sites]
    currents[:, sites] = pulses.repeat(10, axis=0)[:steps]
    return cable.simulate(currents, seed=seed), currents


@dataclass(frozen=True)
class Recovery:
    found: float
    """The share of true synapses with at least half their weight inferred within `NEAR_UM`."""
    well_placed: float
    """The share of the inferred weight that lies within `NEAR_UM` of a true synapse."""
    total_weight: float
    """Inferred over true."""


def score_synapses(tree: Tree, inferred_pa: np.ndarray, true_pa: np.ndarray) -> Recovery:
    """Compare one input's weights with the truth, by distance along the cable."""
    sites = np.flatnonzero(true_pa)
    near = np.array([tree.path_um(site) <= NEAR_UM for site in sites[:, None]])
    size = np.abs(inferred_pa)
    return Recovery(
        float(np.mean(near @ inferred_pa / true_pa[sites] >= 0.5)),
        float(size[near.any(axis=0)].sum() / size.sum()) if size.any() else 0.0,
        float(inferred_pa.sum() / true_pa.sum()),
    )
