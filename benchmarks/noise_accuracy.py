"""How closely the integer and the float membrane follow the diffusion's law."""

import numpy as np
from scipy import stats

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.models.cir import LEVEL_10, Cir, Membrane, Ou, soma_of
from dendrogate.models.fixed import FixedModel
from dendrogate.models.float import FloatModel

NEURONS, TAUS = 512, 800
QUICK = Cir(floor_mv=-75, mean_mv=-65, tau_ms=10, sigma2=2)
CASES = [
    ("level 10", LEVEL_10, 1, ("fixed", "float")),
    ("level 10", LEVEL_10, 0.1, ("fixed",)),
    ("shape 10, tau 10 ms", QUICK, 1, ("fixed", "float")),
    ("shape 10, tau 10 ms", QUICK, 0.01, ("fixed",)),
    ("shape 2, tau 10 ms", Cir(floor_mv=-75, mean_mv=-65, tau_ms=10, sigma2=10), 1, ("fixed",)),
    ("OU, tau 20 ms", Ou(mean_mv=-65, tau_ms=20, sigma2=8), 1, ("fixed",)),
]


def errors(membrane: Membrane, tick_ms: float, backend: str) -> list[str]:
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
        f"{(v.mean() - membrane.mean_mv) / height:+.2%}",
        f"{v.var() / membrane.variance_mv2 - 1:+.2%}",
        f"{stats.kstest(v.ravel(), membrane.cdf, method='asymp').statistic:.4f}",
        f"{rate_hz / (100 * (1 - membrane.cdf(threshold_mv))) - 1:+.1%}",
        f"{-1 / np.log(np.corrcoef(v[1:].ravel(), v[:-1].ravel())[0, 1]) - 1:+.1%}",
    ]


def main() -> None:
    print("| Neuron | Tick (ms) | Model | Mean | Variance | Kolmogorov | Rate | Correlation time |")
    print("|---" * 8 + "|")
    for name, membrane, tick_ms, backends in CASES:
        for backend in backends:
            cells = [name, f"{tick_ms:g}", backend, *errors(membrane, tick_ms, backend)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
