import io
from importlib.resources import files

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.text import Text

import dendrogate as dg
from dendrogate.network import Cell, Compartment, Connection, Input, Network, Population, Soma
from dendrogate.report.network import MOST_GROUPS

CELL = Cell(soma=Soma(threshold_mv=-55), compartments={"$x^$": Compartment(weight_mv=6)})
NETWORK = Network(
    tick_ms=1,
    inputs={"<b>": Input(size=3, rate_hz=200)},
    cells={"cell": CELL},
    populations={"$y_$": Population(cell="cell", size=2)},
    connections=[
        Connection(source="<b>", target="$y_$.$x^$", pattern="all"),
        Connection(source="$y_$", target="$y_$", pattern="one_to_one", weight_mv=-1),
    ],
)


def words(figure):
    return " | ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: CELL, [r"\$x^\$", "6 mV"]),
        (lambda: NETWORK, ["<b>", "3 × Poisson input", "6 synapses", "2 synapses"]),
        (lambda: dg.run(NETWORK, ticks=50, record="v"), [r"\$y_\$[1]", "V (mV)"]),
        (lambda: dg.import_file(files("dendrogate") / "demo_cell.swc"), ["DEC on", "left out"]),
    ],
    ids=["cell", "network", "result", "morphology"],
)
def test_objects_show_themselves_and_keep_names_as_text(make, shown):
    thing = make()
    assert np.ptp(imread(io.BytesIO(thing._repr_png_()))[..., :3]) > 0.5
    labels = words(thing.plot())
    assert [word for word in shown if word not in labels] == []


def test_a_plot_shows_itself_without_pyplot():
    assert CELL.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_network_of_many_groups_says_how_many_are_not_shown():
    populations = {f"p{n}": Population(cell="cell", size=1) for n in range(MOST_GROUPS + 5)}
    network = Network(tick_ms=1, cells={"cell": CELL}, populations=populations)
    assert "Groups not shown: 5" in words(network.plot())
