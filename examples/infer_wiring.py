"""The whole loop: a known network on the RTL, calcium imaging, deconvolution, inferred wiring.

python examples/infer_wiring.py [--minutes 10] [--backend rtl|fixed]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import dendrogate as dg
from dendrogate.report import style, wiring

RATE_HZ = 30


def known_network(neurons: int = 100, weight_mv: float = 1.0, seed: int = 0) -> dg.Network:
    """Noisy neurons with a tenth of the pairs joined. One in five inhibits, thrice as strongly."""
    rng = np.random.default_rng(seed)
    weights = (rng.random((neurons, neurons)) < 0.1) * rng.uniform(0.5, 1.5, (neurons, neurons))
    weights[neurons * 4 // 5 :] *= -3
    np.fill_diagonal(weights, 0)
    soma = dg.Soma(
        rest_mv=-65,
        bias_mv=5,
        threshold_mv=-55,
        tau_ms=20,
        noise="ou",
        sigma2=18,
        firing="reset",
        refractory_ms=2,
    )
    return dg.Network(
        tick_ms=1,
        cells={"noisy": dg.Cell(soma=soma)},
        populations={"cortex": dg.Population(cell="noisy", size=neurons)},
        connections=[dg.Connection(source="cortex", target="cortex", matrix=weight_mv * weights)],
    )


def main(
    out: Path = Path("build/infer_wiring"),
    minutes: float = 10,
    backend: Any = "rtl",
    neurons: int = 100,
    weight_mv: float = 2.0,
) -> dict[str, Any]:
    network, ticks = known_network(neurons, weight_mv), round(minutes * 60_000)
    out.mkdir(parents=True, exist_ok=True)
    network.save(out / "network.toml")
    spikes = dg.run(network, ticks, backend=backend, out=out / "run").spikes
    print(f"{neurons} neurons fired at {len(spikes) / neurons / minutes / 60:.1f} Hz ({backend}).")

    traces = dg.analyze.fluorescence(spikes, RATE_HZ, network=network, ticks=ticks, out=out).result
    print(dg.analyze.calcium(traces, RATE_HZ, out=out))
    results = {}
    for name, activity, rate_hz in (("spikes", spikes, None), ("calcium", traces, RATE_HZ)):
        analysis = dg.analyze.connectivity(
            activity, rate_hz=rate_hz, network=network, hide=True, out=out / f"from_{name}"
        )
        print(f"From {name}: {analysis}")
        results[name] = analysis.result

    methods = {f"from {name}": result.methods["dendrogate"] for name, result in results.items()}
    figure = wiring.scores_figure(results["spikes"].truth, methods)
    print(f"Wrote {style.save(figure, out / 'wiring.png')}")
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--backend", choices=["rtl", "fixed"], default="rtl")
    parser.add_argument("--weight-mv", type=float, default=2.0, help="mean excitatory weight")
    main(**vars(parser.parse_args()))
