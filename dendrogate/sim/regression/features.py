"""Which features a network uses, so that a regression can say what it covered."""

import numpy as np

from dendrogate.network import Network, Waveform


def features(network: Network) -> set[str]:
    """Short names, mostly the keys of the network file."""
    asked = {key for key, value in network.hardware.settings().items() if value is not None}
    found = {key if key.endswith(("bits", "lanes", "somas")) else "room in a core" for key in asked}
    for group in network.inputs.values():
        found.add("driven input" if group.rate_hz is None else "Poisson input")
        found |= {"pulse_ms"} if group.pulse_ticks(network.tick_ms) > 1 else set()
    for name, soma in network.somas.items():
        population = network.populations[name]
        for key, value in soma.settings().items():
            if isinstance(value, Waveform):
                found |= {f"varying {key}", f"{value.shape} waveform"}
            elif isinstance(value, str):
                found.add(f"{key} = {value}")
            elif value is not None and key not in ("rest_mv", "tau_ms", "threshold_mv"):
                found.add(key)
        used = {
            "no leak": np.isinf(soma.value("tau_ms")).any(),
            "values for each neuron": population.soma or population.weights_mv,
            "over 16 neurons": population.size > 16,
        }
        found |= {feature for feature, present in used.items() if present}
        for part in network.cell_of(name).compartments.values():
            found |= {f"effect = {part.effect}"}
            used = {
                f"counter = {part.counter}": part.counter,
                "several parents": len(part.parents) > 1,
                "gain cascade": part.parents and part.effect == "weight",
                "plastic compartment": part.plasticity,
            }
            found |= {feature for feature, present in used.items() if present}
    for connection in network.connections:
        part = network.cell_of(connection.population).compartments.get(connection.compartment or "")
        short = connection.short_term
        used = {
            f"pattern = {connection.pattern}": connection.pattern,
            "pairs": connection.pairs is not None,
            "fan_in": connection.fan_in,
            "probability": connection.probability,
            "delay": np.any(connection.delay_ticks),
            "delay for each pair": np.ndim(connection.delay_ticks),
            "neuron to neuron": connection.source in network.populations,
            "plastic connection": connection.plasticity,
            "depression": short and short.depression_tau_ms,
            "facilitation": short and short.facilitation_tau_ms,
            f"inhibition = {part and part.inhibition}": connection.kind == "inhibit",
        }
        found |= {feature for feature, present in used.items() if present}
    return found | {f"rule = {rule.rule}" for rule in network.rules.values()}
