"""What the unrolled design would take of a chip, estimated with no synthesis.

The figures per part are rounded from syntheses of small networks, and are good to about 30%.
"""

import math
from dataclasses import dataclass

import numpy as np

from dendrogate.hdl.link.unrolled import plastic_weights
from dendrogate.hdl.unrolled.network import needs_pipeline, waves
from dendrogate.mapping import MappedNetwork, MappedPopulation

_BLOCK_RAM_BITS = {"ice40": 4096, "ecp5": 16_384}
_CELLS_PER_LUT = {"ice40": 1.36, "ecp5": 1.25}
"""Carry chains and lone flip-flops take cells too."""


@dataclass(frozen=True)
class Estimate:
    """Without the host link. ``levels`` is the longest chain of compartments."""

    cells: int
    multipliers: int
    block_rams: int
    levels: int


def estimate_unrolled(mapped: MappedNetwork, family: str) -> Estimate:
    network, pipelined = mapped.network, needs_pipeline(mapped)
    luts = 55 + 0.8 * _delay_registers(mapped)
    for group in mapped.inputs.values():
        stretcher = 2 * (group.pulse_ticks - 1).bit_length()
        luts += group.size * (stretcher + (0.5 + pipelined if group.chance is None else 38))
    terminals = 0
    for projection in mapped.projections:
        synapses = len(projection.target)
        if projection.compartment is None:
            luts += synapses * mapped.weight_bits
        else:
            part = network.cell_of(projection.population).compartments[projection.compartment]
            luts += synapses * min(2.3, 0.5 * part.threshold)
        if projection.connection in mapped.short_term:
            terminals += int(np.count_nonzero(np.diff(projection.row_start)))
            luts += 60 * synapses
    luts += 600 * terminals + 6 * mapped.weight_bits * sum(plastic_weights(mapped).values())

    multipliers, block_rams = 12 * terminals, 0
    for group in mapped.populations.values():
        soma = group.soma
        luts += group.size * (_neuron_luts(group, mapped.v_bits, pipelined))
        if pipelined:
            each = len(_mantissas(group)) * math.ceil(mapped.v_bits / 15)
            each += 3 * bool(soma.noise) + 2 * bool(soma.jumps) + 6 * bool(group.learning)
            multipliers += group.size * each
        roots = (4 if family == "ice40" else 1) * bool(soma.noise and soma.noise.cir)
        block_rams += group.size * (roots + bool(soma.jumps))
        for wave in waves(group).values():
            block_rams += math.ceil(wave.codes.size * mapped.v_bits / _BLOCK_RAM_BITS[family])
    levels = max((_levels(group) for group in mapped.populations.values()), default=0)
    return Estimate(round(luts * _CELLS_PER_LUT[family]), multipliers, block_rams, levels)


def _delay_registers(mapped: MappedNetwork) -> int:
    """Synthesis keeps each line's past only as far back as a synapse looks."""
    longest = {name: np.zeros(size, int) for name, size in mapped.network.sizes.items()}
    for projection in mapped.projections:
        heard = np.diff(projection.row_start) > 0
        longest[projection.source] = np.maximum(longest[projection.source], projection.lag * heard)
    return sum(int(lags.sum()) for lags in longest.values())


def _mantissas(group: MappedPopulation) -> list[np.ndarray]:
    """Those of the decays that a soma multiplies by."""
    soma = group.soma
    factors = [soma.leak, soma.synapse, soma.fall if soma.firing == "pulse" else None]
    return [f.mantissa for f in factors if f is not None and f.mantissa.any()]


def _neuron_luts(group: MappedPopulation, v_bits: int, pipelined: bool) -> float:
    soma = group.soma
    luts = 2.5 * v_bits + 2 * len(group.cell.compartments) + 150 * (soma.firing == "poisson")
    if not pipelined:
        return luts + sum(v_bits * (1 + 2 * np.bitwise_count(m).mean()) for m in _mantissas(group))
    luts += 7 * v_bits * len(_mantissas(group))
    return luts + 300 * bool(soma.noise) + 300 * bool(soma.jumps) + 950 * bool(group.learning)


def _levels(group: MappedPopulation) -> int:
    below: dict[str, int] = {}
    for name in group.cell.tips_first:
        below.setdefault(name, 1)
        for parent in group.cell.compartments[name].parents:
            below[parent] = max(below.get(parent, 1), below[name] + 1)
    return max(below.values(), default=0)
