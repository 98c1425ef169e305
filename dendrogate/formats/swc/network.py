"""A reduced morphology as a network that runs and fires as it is."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dendrogate.errors import InputError
from dendrogate.formats.swc.reduce import Reduction, Region
from dendrogate.network import Cell, Compartment, Connection, Input, Network, Population, Soma
from dendrogate.network.values import choice, number

Attenuation = Literal["cable", "gaussian"]

POISSON_LINES = 32
"""Each costs a generator in hardware, so compartments share them."""
RATE_HZ = 40.0
WINDOW_MS = 5.0
"""How long a synapse stays active, which is the window for coincidence."""
SOMA = Soma(rest_mv=-65, tau_ms=20, threshold_mv=-55)
MEAN_DRIVE = 1.25
"""The expected depolarisation, in units of the distance from rest to threshold."""
LEAST_GAIN = 1 / 64
"""A weight this far below the largest is about two steps of an 8-bit register."""


@dataclass(frozen=True)
class _Part:
    region: Region
    gain: float
    synapses: int
    threshold: int
    dec: bool


def to_network(
    reduction: Reduction,
    *,
    tick_ms: float = 1.0,
    attenuation: Attenuation = "cable",
    lambda_um: float = 400.0,
) -> tuple[Network, list[str]]:
    """One neuron with a compartment for each region, driven by Poisson lines; and notes on it.

    A weight falls with the path distance d as exp(-d/lambda) (``"cable"``) or exp(-(d/lambda)^2).
    """
    choice("--attenuation", attenuation, ("cable", "gaussian"))
    number("--lambda-um", lambda_um, least=1e-3)
    if not 1e-3 <= tick_ms <= WINDOW_MS:
        raise InputError(f"--tick-ms is {tick_ms}; for a morphology give 0.001 to {WINDOW_MS:g}")
    parts = _parts(reduction.regions, 2 if attenuation == "gaussian" else 1, lambda_um)
    lines = Input(
        size=min(POISSON_LINES, sum(part.synapses for part in parts)),
        rate_hz=RATE_HZ,
        pulse_ms=WINDOW_MS,
    )
    p_high = 1 - (1 - RATE_HZ * tick_ms / 1000) ** lines.pulse_ticks(tick_ms)
    weights_mv = _weights_mv(parts, p_high, tick_ms)
    compartments, connections, used = {}, [], 0
    for part in parts:
        name = part.region.name
        compartments[name] = Compartment(
            parent=part.region.parent,
            effect="dec" if part.dec else "weight",
            threshold=part.threshold,
            weight_mv=weights_mv.get(name),
        )
        pairs = [[line, 0] for line in _draw_lines(used, part.synapses, lines.size)]
        connections.append(Connection(source="afferents", target=f"neuron.{name}", pairs=pairs))
        used += part.synapses
    network = Network(
        tick_ms=tick_ms,
        inputs={"afferents": lines},
        cells={"cell": Cell(soma=SOMA, compartments=compartments)},
        populations={"neuron": Population(cell="cell", size=1)},
        connections=connections,
    )
    raised = [part.region.name for part in parts if part.gain < LEAST_GAIN and not part.dec]
    notes = [
        f"The weights of {', '.join(raised)} were raised to 1/{1 / LEAST_GAIN:g} of the largest, "
        "as they would round to nothing; a larger --lambda-um avoids that."
    ]
    return network, notes if raised else []


def _draw_lines(used: int, count: int, lines: int) -> list[int]:
    """The next ``count`` lines in turn. Each lap has its own odd stride, so that sets differ."""
    stride = 2 * (used // lines) + 1
    return sorted((used + step) * stride % lines for step in range(count))


def _parts(regions: tuple[Region, ...], power: int, lambda_um: float) -> list[_Part]:
    """Distal tips lower their parent's threshold, as do regions too far away to carry a weight."""
    length = np.array([region.length_um for region in regions]) + 1e-9
    distance = np.array([region.distance_um for region in regions])
    loss = (distance / lambda_um) ** power
    gain = np.exp(loss.min() - loss)
    synapses = np.clip(np.rint(4 * length / length.mean()), 3, 8).astype(int)
    parents = {region.parent for region in regions}
    tips = [i for i, r in enumerate(regions) if r.parent is not None and r.name not in parents]
    distal = sorted(tips, key=lambda i: -distance[i])[: (len(tips) + 1) // 2]
    dec: set[str | None] = set()
    for i, region in enumerate(regions):
        if region.parent and (i in distal or gain[i] < LEAST_GAIN or region.parent in dec):
            dec.add(region.name)
    # A trunk that only passes on its children's weights must be easy to open, or they never count.
    trunks = parents - {region.parent for region in regions if region.name in dec}
    return [
        _Part(
            region,
            gain=float(gain[i]),
            synapses=int(synapses[i]),
            threshold=1 if region.name in trunks else 2 if synapses[i] < 6 else 3,
            dec=region.name in dec,
        )
        for i, region in enumerate(regions)
    ]


def _weights_mv(parts: list[_Part], p_high: float, tick_ms: float) -> dict[str, float]:
    """Attenuated weights, in exact 8-bit steps, whose expected drive fires the soma."""
    active: dict[str, float] = {}
    lowered = {part.region.name: np.ones(1) for part in parts}
    for part in reversed(parts):
        name, n = part.region.name, part.synapses
        exactly = [math.comb(n, k) * p_high**k * (1 - p_high) ** (n - k) for k in range(n + 1)]
        active[name] = sum(
            chance * sum(exactly[max(1, part.threshold - by) :])
            for by, chance in enumerate(lowered[name])
        )
        if part.dec and (parent := part.region.parent) is not None:
            lowered[parent] = np.convolve(lowered[parent], [1 - active[name], active[name]])
    reaches: dict[str | None, float] = {None: 1.0}
    gains = {}
    for part in parts:
        if not part.dec:
            name = part.region.name
            reaches[name] = reaches[part.region.parent] * active[name]
            gains[name] = max(part.gain, LEAST_GAIN)
    gap_mv = (SOMA.value("threshold_mv") - SOMA.value("rest_mv")).item()
    drive_mv = MEAN_DRIVE * gap_mv * -math.expm1(-tick_ms / SOMA.value("tau_ms").item())
    scale_mv = drive_mv / sum(reaches[name] * gain for name, gain in gains.items())
    step_mv = 2.0 ** math.ceil(math.log2(scale_mv * max(gains.values()) / 127))
    return {name: round(scale_mv * gain / step_mv) * step_mv for name, gain in gains.items()}
