"""A fitted membrane as a network of one neuron."""

from dataclasses import replace

from dendrogate.analysis.fit.firing import Firing
from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.models.cir import Cir, Membrane
from dendrogate.network import Cell, Network, Population, Soma

POPULATION = "fitted"
_TICKS_MS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)


def soma_of(membrane: Membrane, threshold_mv: float | None = None, rate_hz: float = 0.0) -> Soma:
    """The soma with this membrane, and with a threshold, Poisson firing above it."""
    soma = Soma(
        rest_mv=membrane.mean_mv,
        tau_ms=membrane.tau_ms,
        floor_mv=membrane.floor_mv if isinstance(membrane, Cir) else None,
        noise="cir" if isinstance(membrane, Cir) else "ou",
        sigma2=membrane.sigma2,
        firing="none",
    )
    if threshold_mv is None:
        return soma
    return replace(soma, firing="poisson", threshold_mv=threshold_mv, rate_hz=rate_hz)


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
