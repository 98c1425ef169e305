"""How far a population's membrane can go, and how finely it must be resolved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import noise
from dendrogate.mapping.numbers import lost_per_tick, power_below
from dendrogate.network import Network, Soma

_HORIZON_TICKS = 1 << 16
_ERROR = 1 / 256
_CHUNK = 1 << 22


@dataclass(frozen=True)
class Reach:
    """Distances from the origin of the format, in mV.

    ``needed_mv`` holds every setting, the noise, the synaptic current and one tick's drive.
    ``worst_mv`` also holds the strongest drive kept up for ever (or 65,536 ticks with no leak).
    With a step of ``step_mv``, rounding moves V by at most 1/256 of the least scale that matters.
    """

    needed_mv: float
    worst_mv: float
    step_mv: float


def origin_mv(soma: Soma) -> NDArray[np.float64]:
    """The voltage of code 0: the floor under CIR noise, so that V is the height, and else rest."""
    return soma.value("floor_mv" if soma.noise == "cir" else "rest_mv")


def _drive_bounds(network: Network, name: str) -> NDArray[np.float64]:
    """The lowest and highest drive that each neuron can get in one tick: two rows."""
    size, rule = network.sizes[name], network.rules.get(name)
    bounds = np.zeros((2, size)) + network.somas[name].value("drive_mv")
    clips = (np.minimum, np.maximum)
    plastic = (rule.min_mv, rule.max_mv or 0.0) if rule else (0.0, 0.0)
    for i in network.incoming[name]:
        connection, target = network.connections[i], network.pairs[i].target
        if connection.compartment is not None:
            continue
        short = connection.short_term
        most = 1 / short.use if short and short.facilitation_tau_ms else 1
        given: Any = plastic if connection.plasticity else (connection.weight_mv,) * 2
        for start in range(0, len(target), _CHUNK):
            part = slice(start, start + _CHUNK)
            counts = np.bincount(target[part], minlength=size) if np.ndim(given[0]) == 0 else None
            for row, clip in enumerate(clips):
                if counts is not None:
                    bounds[row] += most * counts * clip(np.asarray(given[row]), 0)
                else:
                    weights = clip(network.weights_mv(i)[part], 0)
                    bounds[row] += most * np.bincount(target[part], weights, size)
    for label, weights in network.compartment_weights_mv(name).items():
        learns = network.cell_of(name).compartments[label].plasticity is not None
        for row, clip in enumerate(clips):
            bounds[row] += clip(plastic[row] if learns else weights, 0)
    return bounds


def _largest(*arrays: NDArray[np.float64] | float) -> float:
    """The largest finite magnitude."""
    return max(float(np.max(np.abs(a), where=np.isfinite(a), initial=0)) for a in arrays)


def reach(network: Network, name: str) -> Reach:
    soma, tick_ms = network.somas[name], network.tick_ms
    origin, rest = origin_mv(soma), soma.value("rest_mv")
    leak = lost_per_tick(soma.tau_ms, tick_ms)
    memory = 1 / np.maximum(leak, 1 / _HORIZON_TICKS)
    kept = 1 / lost_per_tick(soma.synapse_tau_ms, tick_ms) if soma.synapse_tau_ms is not None else 1
    # Weights may round up, by as much as their own size.
    low, high = 2 * _drive_bounds(network, name) * kept
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    least_mv, most_mv = soma.bounds("stimulus_mv")
    spread = noise.spread_mv(soma, tick_ms, most_mv)
    jumps = soma.bounds("jump_rate_hz")[1] * tick_ms / 1000 * memory
    wander = 16 * spread + soma.value("jump_mv") * (jumps + 12 * np.sqrt(jumps) + 24)
    level, initial = rest + soma.value("bias_mv"), soma.value("initial_mv")
    bottom = np.minimum(np.minimum(level + least_mv, initial), soma.value("reset_mv")) - 16 * spread
    top = np.maximum(level + most_mv, initial) + wander
    floor, threshold = soma.value("floor_mv"), soma.value("threshold_mv")
    marks = [mark - origin for mark in (rest, level, soma.value("reset_mv"), floor, threshold)]

    def extent(down: NDArray[np.float64], up: NDArray[np.float64]) -> float:
        return _largest(np.maximum(bottom + down, floor) - origin, up - origin, *marks)

    firing_top = np.where(np.isfinite(threshold), np.maximum(top, threshold), top) + high
    needed = max(extent(low, firing_top), _largest(low, high, least_mv, most_mv)) or 1.0
    stops = soma.firing == "pulse" or (soma.firing == "reset" and soma.reset != "subtract")
    worst = max(needed, extent(low * memory, firing_top if stops else top + high * memory))

    signal = _largest(
        level - rest,
        initial - rest,
        soma.value("drive_mv") * memory,
        high / 2,
        low / 2,
        least_mv,
        most_mv,
        soma.value("jump_mv"),
        spread,
    )
    scales = [np.abs(threshold - rest), noise.spread_mv(soma, tick_ms, least_mv), np.array(signal)]
    scale = min(float(np.min(s, where=s > 0, initial=needed)) for s in scales)
    # Each tick rounds by up to one step, and the errors add up for as long as V remembers them.
    errors = np.where(leak > 0, memory, np.maximum(kept, 16)) * kept
    if soma.firing == "pulse":
        errors = np.maximum(errors, 1 / lost_per_tick(soma.value("fall_tau_ms"), tick_ms))
    step = scale * _ERROR / float(errors.max())
    if (unleaked := _largest(soma.value("drive_mv") * (leak == 0))) > 0:
        step = min(step, unleaked * _ERROR**2)
    if soma.noise == "cir":
        # The table of roots resolves heights down to about 2**-10 of the range.
        heights = noise.height_mv(soma, tick_ms, least_mv)
        worst = max(needed, min(worst, 512 * float(heights.min())))
    return Reach(needed, worst, power_below(step))
