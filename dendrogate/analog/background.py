"""What a membrane gets besides its synapses: noise, jumps and a stimulus, and Poisson draws.

The transistor soma has no circuit for these. It is given the very values that the digital neuron
draws, so that the two can be compared pulse by pulse.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.neuron import Neuron
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.weights import frozen, stored_codes, with_codes
from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.numbers import decay, nearest
from dendrogate.models.fixed import FixedModel


@dataclass(frozen=True)
class Background:
    """For each tick: the voltage added, and whether a neuron above its threshold fires."""

    added_mv: Floats
    may_fire: NDArray[np.bool_]

    def __getitem__(self, ticks: slice) -> "Background":
        return Background(self.added_mv[ticks], self.may_fire[ticks])


def background(mapped: MappedNetwork, neuron: Neuron, seed: int, v_mv: Floats) -> Background:
    """The background of the run in which the neuron's voltage was ``v_mv``.

    A draw depends only on the seed, the neuron and the tick. So a twin with no weights, whose
    membrane forgets everything in each tick, shows the draws one by one.
    """
    group, ticks = mapped.populations[neuron.population], len(v_mv)
    soma, step_mv, zero = group.soma, group.steps.v_mv, nearest(0)
    lowest = nearest(-(2 ** (mapped.v_bits - 1)))

    def twin(**kept: Any) -> tuple[Floats, NDArray[np.bool_]]:
        bare = {"noise": None, "jumps": None, "stimulus": None, "level": zero, "drive": zero}
        bare |= {"firing": "poisson", "threshold": lowest, "floor": lowest, "leak": decay(1e-9, 1)}
        silent = frozen(with_codes(mapped, {k: 0 * c for k, c in stored_codes(mapped).items()}))
        alone = replace(silent.populations[group.name], soma=replace(soma, **bare | kept))
        network = replace(silent, populations=silent.populations | {group.name: alone})
        block = FixedModel(network, seed=seed, record=("v",)).step(ticks)
        high = block.spikes.raster(group.name, ticks)[:, neuron.index] != 0
        return block.state["v"][group.name][:, neuron.index] * step_mv, high

    def mine(codes: NDArray[Any]) -> Any:
        return codes[..., neuron.index if codes.shape[-1] > 1 else 0] * step_mv

    added_mv = np.zeros(ticks)
    if soma.stimulus:
        added_mv += mine(soma.stimulus.codes)[soma.stimulus.rows(np.arange(ticks))] * neuron.lost
    if soma.jumps:
        added_mv += twin(jumps=soma.jumps)[0]
    if soma.noise:
        # CIR noise grows with the root of the height above the floor, which is the code of V.
        level = soma.threshold // 2 if soma.noise.cir else zero
        twin_mv = twin(noise=soma.noise, level=level, initial=level)[0]
        noise_mv = twin_mv - mine(level)
        if soma.noise.cir:
            height_mv = np.append(mine(soma.initial), v_mv[:-1] - neuron.rest_mv - neuron.floor_mv)
            twin_height_mv = np.append(mine(level), twin_mv[:-1])
            noise_mv *= np.sqrt(height_mv.clip(0) / twin_height_mv.clip(step_mv))
        added_mv += noise_mv
    return Background(added_mv, twin()[1] if neuron.firing == "poisson" else np.ones(ticks, bool))
