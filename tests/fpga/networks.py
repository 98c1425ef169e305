"""Small networks for the tests of boards."""

import numpy as np

import dendrogate as dg


def relay(size=2, **hardware):
    """Each input spike makes its own neuron fire in the same tick. It has no multiplier."""
    soma = dg.Soma(threshold_mv=-55, tau_ms=np.inf, firing="reset")
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(v_bits=24, **hardware),
        inputs={"in": dg.Input(size=size)},
        cells={"point": dg.Cell(soma=soma)},
        populations={"out": dg.Population(cell="point", size=size)},
        connections=[dg.Connection(source="in", target="out", pattern="one_to_one", weight_mv=12)],
    )


def mixed(*, neurons=3, wiring=0, **hardware):
    """Two driven inputs, a Poisson source, dendrites, a delay, and both kinds of plastic weight."""
    rule = dg.Plasticity(rule="hebb", eta=0.05, max_mv=4)
    compartments = {
        "trunk": dg.Compartment(threshold=2, weight_mv=2, plasticity=rule),
        "tip": dg.Compartment(parent="trunk", effect="dec"),
    }
    weights_mv = np.random.default_rng(wiring).uniform(-1, 5, 3 * 17)
    return dg.Network(
        tick_ms=1,
        seed=wiring,
        hardware=dg.Hardware(v_bits=24, **hardware),
        inputs={
            "a": dg.Input(size=19),
            "noise": dg.Input(size=2, rate_hz=200),
            "module": dg.Input(size=3, pulse_ms=2),
        },
        cells={
            "tree": dg.Cell(
                soma=dg.Soma(threshold_mv=-58, firing="reset"), compartments=compartments
            ),
            "point": dg.Cell(soma=dg.Soma(threshold_mv=-60, tau_ms=np.inf, firing="reset")),
        },
        populations={
            "trees": dg.Population(cell="tree", size=neurons),
            "points": dg.Population(cell="point", size=17),
        },
        connections=[
            dg.Connection(source="a", target="trees.trunk", fan_in=4),
            dg.Connection(source="noise", target="trees.tip", fan_in=1),
            dg.Connection(
                name="learns",
                source="module",
                target="trees",
                pattern="all",
                weight_mv=0.5,
                plasticity=rule,
            ),
            dg.Connection(
                name="fixed", source="a", target="points", fan_in=3, weight_mv=weights_mv
            ),
            dg.Connection(source="trees", target="points", fan_in=1, weight_mv=1, delay_ticks=2),
        ],
    )


def stimulus(network, ticks, activity=0.2, seed=0):
    rng = np.random.default_rng(seed)
    sizes = network.driven_inputs
    return dg.Spikes.from_rasters({n: rng.random((ticks, s)) < activity for n, s in sizes.items()})
