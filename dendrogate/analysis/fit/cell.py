"""A fitted membrane as a network of one neuron."""

import math

from dendrogate.analysis.fit.firing import Firing
from dendrogate.analysis.fit.trace import Trace
from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.models.cir import Membrane, soma_of
from dendrogate.network import Cell, Network, Population

POPULATION = "fitted"
_TICKS_MS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
_RATE_TOLERANCE = 1.25


def matched_rate_hz(membrane: Membrane, firing: Firing, trace: Trace) -> float | None:
    """The lambda that gives the recording's mean rate, where the fitted one clearly does not.

    A neuron that resets spends less time above KE than the model, which has no reset.
    """
    above = 1 - float(membrane.cdf(firing.threshold_mv.value))
    limit = math.log(_RATE_TOLERANCE) + 2 / math.sqrt(firing.spikes)
    if above > 0 and abs(math.log(firing.rate_hz.value * above / trace.firing_hz)) > limit:
        return trace.firing_hz / above
    return None


def fitted_network(
    membrane: Membrane, threshold_mv: float | None, rate_hz: float
) -> tuple[Network, str | None]:
    """The network at the longest usual tick that hardware accepts; if none does, also why not."""
    soma, refused = soma_of(membrane, threshold_mv, rate_hz), []
    for tick_ms in _TICKS_MS:
        if rate_hz * tick_ms > 1000 and tick_ms != _TICKS_MS[-1]:
            continue
        network = Network(
            tick_ms=tick_ms,
            cells={POPULATION: Cell(soma=soma)},
            populations={POPULATION: Population(cell=POPULATION, size=1)},
        )
        try:
            map_network(network)
        except InputError as error:
            refused.append((network, str(error)))
        else:
            return network, None
    return refused[0]
