"""The few designs that these tests share, so that each is compiled once."""

import re
from pathlib import Path

import dendrogate as dg

EXAMPLES = Path(__file__).parents[2] / "examples"
FIGURE12 = EXAMPLES / "dendrites" / "figure12.toml"


def network(soma, *connections, size=1, lines=2, compartments=None, **hardware):
    return dg.Network(
        tick_ms=1.0,
        hardware=dg.Hardware(**hardware),
        inputs={"eye": dg.Input(size=lines)},
        cells={"cell": dg.Cell(soma=soma, compartments=compartments or {})},
        populations={"out": dg.Population(cell="cell", size=size)},
        connections=[dg.Connection(source="eye", **keys) for keys in connections],
    )


COUNTER = network(
    dg.Soma(rest_mv=0, tau_ms=float("inf"), threshold_mv=6, firing="reset"),
    {"target": "out.gate", "pattern": "one_to_one"},
    size=2,
    compartments={"gate": dg.Compartment(weight_mv=2)},
)
"""Each neuron gains 2 mV for each event on its line, and fires on every third."""

LEARNER = network(
    dg.Soma(threshold_mv=-58, firing="reset"),
    {
        "target": "out",
        "pattern": "all",
        "weight_mv": 2,
        "plasticity": dg.Plasticity(rule="hebb", eta=0.05, target_hz=100, activity_tau_ms=10),
    },
)

HIGHER_THRESHOLD = r"~\(clamped < ", "~(clamped <= "


def events(*pairs):
    """From (tick, line) on the input of these networks."""
    return dg.Spikes.from_events({"eye": 2}, {"eye": tuple(zip(*pairs, strict=True))})


def edited(source, folder, pattern, replacement, **options):
    """A copy of the Verilog with one change."""
    text = dg.verilog(source, folder / "generated", **options).verilog.read_text()
    text, count = re.subn(pattern, replacement, text, count=1)
    assert count == 1
    (folder / "copy.v").write_text(text)
    return folder / "copy.v"
