"""Rewire a network's idle synapses from its activity."""

from pathlib import Path

from dendrogate.api.networks import NetworkSource, loaded
from dendrogate.api.run import InputSpikes, input_spikes, warn
from dendrogate.evolve.rewire import Rewired, rewire_once
from dendrogate.network import values
from dendrogate.output import output_folder
from dendrogate.progress import Progress

NETWORK_FILE = "rewired.toml"


def rewire(
    network: NetworkSource,
    ticks: int,
    *,
    inputs: InputSpikes | None = None,
    merge: bool = False,
    rounds: int = 10,
    idle: float = 0.5,
    seed: int = 0,
    out: str | Path | None = None,
) -> Rewired:
    """In each round, run ``ticks`` ticks, and move the idlest excitatory synapse of a compartment.

    A synapse is idle if it is high together with its compartment, beyond chance, less than ``idle``
    times as often as the compartment's best synapse. It moves to the free line of its source that
    does so most. Counts of synapses and their delays stay as they are.
    """
    ticks = values.integer("ticks", ticks, least=1)
    rounds = values.integer("rounds", rounds, least=1)
    idle = values.number("idle", idle, above=0, most=1)
    seed = values.seed("seed", seed)
    network = loaded(network)
    events = input_spikes(network, inputs, merge=merge)
    moved, progress = [], Progress(rounds, "rounds")
    warn(0, len(events) - len(events.between(0, ticks)))
    for done in range(rounds):
        network, count = rewire_once(network, ticks, events, seed + done, idle)
        moved.append(count)
        progress.reached(done + 1)
    if out is not None:
        with output_folder(out, "rewire", seed=seed, ticks=ticks, moved=moved) as output:
            network.save(output.staging / NETWORK_FILE)
    return Rewired(network, tuple(moved))
