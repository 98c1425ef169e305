"""A network, its formats and its rounding as tables, for the terminal and the page alike."""

import math
from collections.abc import Sequence

from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.rounding import Rounding
from dendrogate.network import Network
from dendrogate.network.census import synapses_per_neuron
from dendrogate.text import counted

Rows = list[list[str]]


def headline(network: Network) -> str:
    sizes = {
        "neuron": network.neurons,
        "compartment": network.compartments,
        "synapse": network.synapses,
    }
    parts = ", ".join(counted(count, noun) for noun, count in sizes.items())
    return f"{parts}; a tick is {network.tick_ms:g} ms"


def group_table(network: Network) -> Rows:
    rows = [["group", "size", "what"]]
    for name, group in network.inputs.items():
        what = "input, from spikes" if group.rate_hz is None else "input, Poisson"
        held = group.pulse_ticks(network.tick_ms)
        rows.append([name, f"{group.size:,}", what + f", pulses of {held} ticks" * (held > 1)])
    for name, group in network.populations.items():
        soma, rule = network.somas[name], network.rules.get(name)
        words = [f"cell {group.cell}", f"firing {soma.firing}"]
        words += [f"{soma.noise.upper()} noise"] if soma.noise else []
        words += [f"learns by {rule.rule}"] if rule else []
        refractory = round(soma.bounds("refractory_ms")[1] / network.tick_ms + 1e-9)
        words += [f"refractory for {counted(refractory, 'tick')}"] * (refractory > 0)
        rows.append([name, f"{group.size:,}", ", ".join(words)])
    return rows


def compartment_table(network: Network, population: str) -> Rows:
    rows = [["compartment", "parent", "effect", "threshold", "excite", "inhibit"]]
    weights = network.compartment_weights_mv(population)
    for name, (excite, inhibit) in synapses_per_neuron(network, population).items():
        part = network.cell_of(population).compartments[name]
        effect = part.effect
        if name in weights:
            low, high = weights[name].min(), weights[name].max()
            effect = f"{low:.4g}" + f" to {high:.4g}" * bool(high > low) + " mV"
        against = f"{inhibit:.3g} ({part.inhibition})" if inhibit else "0"
        parents = ", ".join(part.parents) or "(soma)"
        rows.append([name, parents, effect, str(part.threshold), f"{excite:.3g}", against])
    return rows


def format_table(mapped: MappedNetwork) -> Rows:
    weights, v = f"weights, {mapped.weight_bits} bits", f"V, {mapped.v_bits} bits"
    rows = [["population", weights, v, "range of V"]]
    for name, group in mapped.populations.items():
        steps, network = group.steps, mapped.network
        weighted = group.compartment_weights or set(network.incoming[name]) & mapped.weights.keys()
        reach = steps.v_mv * 2 ** (mapped.v_bits - 1)
        origin = "the floor" if network.somas[name].noise == "cir" else "rest"
        rows.append(
            [
                name,
                f"steps of {steps.weight_mv:.6g} mV" if weighted else "none",
                f"steps of 2^{math.log2(steps.v_mv):.0f} mV",
                f"{origin} ± {reach:,.6g} mV" + ", can saturate" * steps.can_saturate,
            ]
        )
    return rows


def rounding_table(roundings: Sequence[Rounding]) -> Rows:
    rows = [["where", "key", "given", "used", ""]]
    for found in roundings:
        note = "" if found.rms_share is None else f"RMS error {found.rms_share:.2%}"
        note += f"; {found.vanished:,} became 0" * bool(found.vanished)
        rows.append([found.place, found.key, f"{found.given:.7g}", f"{found.used:.7g}", note])
    return rows
