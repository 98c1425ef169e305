"""A fitted membrane as a network of one neuron."""

from dendrogate.analysis.fit.firing import Firing
from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.models.cir import Membrane, soma_of
from dendrogate.network import Cell, Network, Population

POPULATION = "fitted"
_TICKS_MS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)


def fitted_network(membrane: Membrane, firing: Firing | None) -> tuple[Network, str | None]:
    """The network at the longest usual tick that hardware accepts; if none does, also why not."""
    fires = (firing.threshold_mv.value, firing.rate_hz.value) if firing else ()
    soma, refused = soma_of(membrane, *fires), []
    for tick_ms in _TICKS_MS:
        if firing and firing.rate_hz.value * tick_ms > 1000 and tick_ms != _TICKS_MS[-1]:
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
