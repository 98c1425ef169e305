"""How closely the integer and the float membrane follow the diffusion's law."""

from collections.abc import Iterable

import numpy as np
from scipy import stats

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.models.cir import LEVEL_10, Cir, Membrane, Ou, soma_of
from dendrogate.models.fixed import FixedModel
from dendrogate.models.float import FloatModel

NEURONS, TAUS, RANDOM = 512, 800, 16
FORMATS = ("+.2%", "+.2%", ".4f", "+.1%", "+.1%")
QUICK = Cir(floor_mv=-75, mean_mv=-65, tau_ms=10, sigma2=2)
SKEWED = Cir(floor_mv=-75, mean_mv=-65, tau_ms=10, sigma2=10)
CASES = [
    ("level 10", LEVEL_10, 1, ("fixed", "float")),
    ("level 10", LEVEL_10, 0.1, ("fixed",)),
    ("shape 10, tau 10 ms", QUICK, 1, ("fixed", "float")),
    ("shape 10, tau 10 ms", QUICK, 0.01, ("fixed",)),
    ("shape 2, tau 10 ms", SKEWED, 1, ("fixed",)),
    ("shape 2, tau 10 ms", SKEWED, 0.1, ("fixed",)),
    ("OU, tau 20 ms", Ou(mean_mv=-65, tau_ms=20, sigma2=8), 1, ("fixed",)),
]


def errors(membrane: Membrane, tick_ms: float, backend: str) -> list[float]:
    """The threshold is one standard deviation above the mean."""
    threshold_mv, every = membrane.mean_mv + membrane.variance_mv2**0.5, membrane.tau_ms / tick_ms
    network = dg.Network(
        tick_ms=tick_ms,
        cells={"cell": dg.Cell(soma=soma_of(membrane, threshold_mv, 100))},
        populations={"p": dg.Population(cell="cell", size=NEURONS)},
    )
    fixed = backend == "fixed"
    model = (
        FixedModel(map_network(network), record=["v"])
        if fixed
        else FloatModel(network, record=["v"])
    )
    rows, spikes = [], []
    for _ in range(TAUS + 10):
        block = model.step(round(every))
        rows.append(block.v_mv["p"][-1].copy())
        spikes.append(len(block.spikes))
    v = np.array(rows[10:])
    rate_hz = sum(spikes[10:]) / (v.size * membrane.tau_ms / 1000)
    height = membrane.mean_mv - membrane.origin_mv or membrane.variance_mv2**0.5
    return [
        (v.mean() - membrane.mean_mv) / height,
        v.var() / membrane.variance_mv2 - 1,
        stats.kstest(v.ravel(), membrane.cdf, method="asymp").statistic,
        rate_hz / (100 * (1 - membrane.cdf(threshold_mv))) - 1,
        -1 / np.log(np.corrcoef(v[1:].ravel(), v[:-1].ravel())[0, 1]) - 1,
    ]


def random_neuron(rng: np.random.Generator) -> Cir:
    """Shapes from 2 to 200, heights from 0.3 to 40 mV, and tau from 8 to 60 ms."""
    shape, height, tau = np.exp(rng.uniform(np.log([2, 0.3, 8]), np.log([200, 40, 60])))
    floor = rng.uniform(-90, -40)
    return Cir(floor_mv=floor, mean_mv=floor + height, tau_ms=round(tau), sigma2=2 * height / shape)


def row(name: str, tick_ms: float, backend: str, found: Iterable[float]) -> None:
    cells = [name, f"{tick_ms:g}", backend, *map(format, found, FORMATS)]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    print("| Neuron | Tick (ms) | Model | Mean | Variance | Kolmogorov | Rate | Correlation time |")
    print("|---" * 8 + "|")
    for name, membrane, tick_ms, backends in CASES:
        for backend in backends:
            row(name, tick_ms, backend, errors(membrane, tick_ms, backend))
    rng = np.random.default_rng(0)
    for tick_ms in (1, 0.1):
        found = [errors(random_neuron(rng), tick_ms, "fixed") for _ in range(RANDOM)]
        worst = (max(column, key=abs) for column in zip(*found, strict=True))
        row(f"worst of {RANDOM} random ones", tick_ms, "fixed", worst)


if __name__ == "__main__":
    main()
