"""The standard workloads. All have a tick of 1 ms, and neurons that fire at some tens of Hz.

``activity`` is the share of ticks in which an input is high. Inputs are Poisson sources inside the
network, or with ``driven=True`` take the events of `stimulus`.
"""

import math

import numpy as np

import dendrogate as dg

TAU_MS = 20.0
_LOST_PER_TICK = -math.expm1(-1 / TAU_MS)
_OVERSHOOT = 1.25
"""Where the mean drive would take V, in thresholds: a spike every 32 ticks."""


def _input(size: int, activity: float, driven: bool) -> dict[str, dg.Input]:
    return {"input": dg.Input(size=size, rate_hz=None if driven else 1000 * activity)}


def _leaky(mean_drive_mv: float) -> dg.Soma:
    threshold_mv = float(np.float16(mean_drive_mv / _LOST_PER_TICK / _OVERSHOOT))
    return dg.Soma(rest_mv=0, tau_ms=TAU_MS, threshold_mv=threshold_mv, firing="reset")


def dense(
    *,
    inputs: int = 256,
    neurons: int = 256,
    activity: float = 0.1,
    weight_bits: int = 8,
    driven: bool = False,
    bcm: bool = False,
) -> dg.Network:
    """All-to-all onto leaky ``reset`` neurons, with random weights that use every code."""
    half = 2 ** (weight_bits - 1)
    step_mv = 0.25 / half
    rng = np.random.default_rng(1)
    codes = rng.integers(0, half, (inputs, neurons))
    if not bcm:
        codes = np.where(rng.random(codes.shape) < 0.2, -1 - codes, codes)
    rule = dg.Plasticity(rule="bcm", eta=2e-4, max_mv=(half - 1) * step_mv, target_hz=30)
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(weight_bits=weight_bits),
        inputs=_input(inputs, activity, driven),
        cells={"point": dg.Cell(soma=_leaky(inputs * activity * codes.mean() * step_mv))},
        populations={"neurons": dg.Population(cell="point", size=neurons)},
        connections=[
            dg.Connection(
                source="input",
                target="neurons",
                pattern="all",
                weight_mv=codes * step_mv,
                plasticity=rule if bcm else None,
            )
        ],
    )


def learning(**options: float) -> dg.Network:
    """`dense`, with BCM on every synapse, whose weights are therefore not negative."""
    return dense(bcm=True, **options)  # pyright: ignore[reportArgumentType]


def dendritic(
    *,
    neurons: int = 4096,
    fan_in: int = 8,
    inputs: int = 1024,
    activity: float = 0.1,
    weight_bits: int = 8,
    driven: bool = False,
) -> dg.Network:
    """Four proximal compartments, each with a ``dec`` child, all with ``fan_in`` synapses."""
    chances = [
        math.comb(fan_in, k) * activity**k * (1 - activity) ** (fan_in - k)
        for k in range(fan_in + 1)
    ]
    distal = min(fan_in, round(fan_in * activity) + 1)
    lowered = sum(chances[distal:])
    active = lowered * sum(chances[distal:]) + (1 - lowered) * sum(chances[distal + 1 :])
    compartments = {}
    for i in range(4):
        compartments[f"proximal{i}"] = dg.Compartment(threshold=distal + 1, weight_mv=2)
        compartments[f"distal{i}"] = dg.Compartment(
            parent=f"proximal{i}", effect="dec", threshold=distal
        )
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(weight_bits=weight_bits),
        inputs=_input(inputs, activity, driven),
        cells={"dendritic": dg.Cell(soma=_leaky(4 * 2 * active), compartments=compartments)},
        populations={"neurons": dg.Population(cell="dendritic", size=neurons)},
        connections=[
            dg.Connection(source="input", target=f"neurons.{name}", fan_in=fan_in)
            for name in compartments
        ],
    )


def membranes(*, neurons: int = 10_000) -> dg.Network:
    """Höpfner's "level 10" neurons, which fire at 50 Hz while V is above its mean."""
    soma = dg.Soma(
        rest_mv=-37.5,
        floor_mv=-40,
        tau_ms=200,
        noise="cir",
        sigma2=0.4,
        firing="poisson",
        threshold_mv=-37.5,
        rate_hz=50,
    )
    return dg.Network(
        tick_ms=1,
        cells={"level10": dg.Cell(soma=soma)},
        populations={"neurons": dg.Population(cell="level10", size=neurons)},
    )


def recurrent(*, neurons: int = 1_000_000, fan_in: int = 50) -> dg.Network:
    """Noisy neurons, four in five excitatory, each with ``fan_in`` synapses from the others."""
    soma = dg.Soma(
        rest_mv=0, bias_mv=7, tau_ms=TAU_MS, noise="ou", sigma2=12, threshold_mv=10, firing="reset"
    )
    sizes = {"excitatory": neurons - neurons // 5, "inhibitory": neurons // 5}
    wiring = {"excitatory": (fan_in - fan_in // 5, 0.25), "inhibitory": (fan_in // 5, -1.0)}
    return dg.Network(
        tick_ms=1,
        cells={"noisy": dg.Cell(soma=soma)},
        populations={name: dg.Population(cell="noisy", size=size) for name, size in sizes.items()},
        connections=[
            dg.Connection(source=source, target=target, fan_in=count, weight_mv=weight_mv)
            for source, (count, weight_mv) in wiring.items()
            for target in sizes
        ],
    )


def stimulus(network: dg.Network, ticks: int, activity: float = 0.1, seed: int = 0) -> dg.Spikes:
    """Random events for a workload that was made with ``driven=True``."""
    rng = np.random.default_rng(seed)
    sizes = network.driven_inputs
    return dg.Spikes.from_rasters({n: rng.random((ticks, s)) < activity for n, s in sizes.items()})


WORKLOADS = {"dense": dense, "learning": learning, "dendritic": dendritic, "membranes": membranes}
