"""Networks that between them use every part of the core, and a run beside the integer model."""

from dataclasses import replace

import numpy as np

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.sim.bench.simulation import Simulation
from dendrogate.sim.cosim import blocks, play
from dendrogate.sim.designs import engine_subject
from dendrogate.sim.scoreboard import Reference
from dendrogate.sim.stimulus import Stimulus

LEAKY = {"rest_mv": 0, "tau_ms": 20, "threshold_mv": 10, "firing": "reset"}
BCM = dg.Plasticity(rule="bcm", eta=0.2, theta_tau_ms=200)


def with_hardware(network, **keys):
    return replace(network, hardware=replace(network.hardware, **keys))


def layer(inputs, neurons, soma=None, *, weight_mv=None, **connection):
    """One population, joined to one input by random weights."""
    if weight_mv is None:
        weight_mv = np.random.default_rng(0).uniform(0, 2, inputs * neurons)
    return dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=inputs)},
        cells={"cell": dg.Cell(soma=dg.Soma(**LEAKY | (soma or {})))},
        populations={"out": dg.Population(cell="cell", size=neurons)},
        connections=[
            dg.Connection(
                source="in", target="out", weight_mv=weight_mv, **(connection or {"pattern": "all"})
            )
        ],
    )


def tree(inputs=20, neurons=5, fan_in=3):
    """Every effect and both kinds of inhibition, with a delay and a recurrent connection."""
    compartments = {
        "trunk": dg.Compartment(threshold=3, weight_mv=3, plasticity=BCM),
        "lower": dg.Compartment(parent="trunk", effect="dec"),
        "lower too": dg.Compartment(parent=["trunk", "twig"], effect="dec", threshold=2),
        "twig": dg.Compartment(parent="trunk", threshold=2, inhibition="subtract", weight_mv=2),
        "tip": dg.Compartment(parent="twig", weight_mv=-1),
        "helper": dg.Compartment(parent=["trunk", "twig"], effect="excite", threshold=2),
    }
    return dg.Network(
        tick_ms=1,
        inputs={"in": dg.Input(size=inputs)},
        cells={"cell": dg.Cell(soma=dg.Soma(**LEAKY), compartments=compartments)},
        populations={"out": dg.Population(cell="cell", size=neurons)},
        connections=[
            *(dg.Connection(source="in", target=f"out.{n}", fan_in=fan_in) for n in compartments),
            dg.Connection(source="in", target="out.twig", fan_in=2, kind="inhibit", delay_ticks=2),
            dg.Connection(source="out", target="out.trunk", fan_in=1, kind="inhibit"),
        ],
    )


def whole_tick():
    """`tree`, and all else that a tick can hold."""
    base = tree(neurons=3)
    noisy = {"rest_mv": -65, "tau_ms": 20, "threshold_mv": -62, "sigma2": 1}
    somas = {
        "pulsing": dg.Soma(
            **noisy,
            floor_mv=-70,
            noise="cir",
            stimulus_mv=dg.Periodic(amplitude=2, period_ms=37.3),
            jump_rate_hz=dg.Bell(peak=15, centre_ms=20, width_ms=10),
            jump_mv=2,
            jump_sizes="exponential",
        ),
        "poisson": dg.Soma(
            **noisy,
            noise="ou",
            firing="poisson",
            rate_hz=500,
            synapse_tau_ms=3,
            stimulus_mv=dg.Array(values=np.arange(12).reshape(4, 3), step_ms=5),
        ),
        "resting": dg.Soma(**LEAKY, reset="subtract", refractory_ms=2, drive_mv=1.5),
    }
    depressing = dg.ShortTerm(use=0.3, depression_tau_ms=20, facilitation_tau_ms=50)
    return replace(
        base,
        inputs=base.inputs
        | {"held": dg.Input(size=3, pulse_ms=3), "random": dg.Input(size=3, rate_hz=[0, 200, 900])},
        cells=base.cells | {name: dg.Cell(soma=soma) for name, soma in somas.items()},
        populations=base.populations
        | {name: dg.Population(cell=name, size=3, tau_ms=[10, 20, 40]) for name in somas},
        connections=[
            *base.connections,
            dg.Connection(source="random", target="out", fan_in=2, weight_mv=1, plasticity=BCM),
            dg.Connection(source="held", target="pulsing", pattern="one_to_one", weight_mv=1),
            dg.Connection(
                source="resting",
                target="poisson",
                pairs=[[0, 0], [0, 0], [1, 2], [2, 1]],
                weight_mv=[1, 2, -1, 0.5],
                delay_ticks=[0, 0, 3, 1],
                short_term=depressing,
            ),
        ],
    )


def random_spikes(network, ticks, activity):
    rng = np.random.default_rng(1)
    sizes = network.driven_inputs
    return dg.Spikes.from_rasters({n: rng.random((ticks, s)) < activity for n, s in sizes.items()})


def agree(design, spikes, ticks, *, pressure=True, verilog=None):
    """Hold every signal to the integer model's; give the clocks taken and the spikes made."""
    mapped, fired = design.placement.mapped, []
    subject = engine_subject(mapped, 1, design)
    subject = replace(subject, verilog=verilog or subject.verilog)
    stimulus = Stimulus(ticks, spikes.between, (ticks // 3,) * pressure, pressure)
    player = subject.player()
    with Simulation(player.bench, "icarus", cocotb=False) as simulation:
        verdict = play(
            *(subject, player, simulation, stimulus, blocks(subject, stimulus, "icarus")),
            Reference(mapped, 1).step,
            lambda expected, observed, mismatch: fired.append(len(observed.spikes)),
        )
    assert verdict.mismatch is None
    assert verdict.ticks == ticks
    return verdict.cycles, sum(fired)


def mapped(network, **hardware):
    return map_network(with_hardware(network, **hardware))
