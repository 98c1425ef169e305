"""What dendrites compute: run the five networks in ``dendrites/`` and draw them on one page."""

from itertools import takewhile
from pathlib import Path

import dendrogate as dg
from dendrogate.network.census import synapses_per_neuron
from dendrogate.report.activity import activity_figure
from dendrogate.report.cell import cell_figure
from dendrogate.report.html import Page

FOLDER = Path(__file__).with_name("dendrites")
TICKS = 160
TITLES = {
    "figure6": "A distal spine raises a weight",
    "figure7": "The gain cascade",
    "figure12": "Threshold, DEC and veto",
    "direction": "Direction selectivity",
    "xor": "XOR in one neuron",
}


def main(out: Path = Path("build/dendrites")) -> dict[str, dg.Result]:
    page = Page("What dendrites compute", "Each network's Verilog is checked on the input shown.")
    results = {}
    for name, title in TITLES.items():
        path = FOLDER / f"{name}.toml"
        network = dg.load(path)
        inputs = dg.read_spikes(path.with_suffix(".csv"), network)
        result = results[name] = dg.run(network, TICKS, inputs=inputs, record="v")
        comment = takewhile(lambda line: line.startswith("#"), path.read_text().splitlines())
        section = page.section(title, passed=dg.cosim(network, TICKS, inputs=inputs).passed)
        section.text(" ".join(line[2:] for line in comment))
        cell = cell_figure(network.cell_of("out"), synapses_per_neuron(network, "out"))
        section.figure(cell, f"The cell of {path.name}.")
        activity = activity_figure(network, TICKS, result.spikes, result.v_mv, inputs)
        section.figure(activity, "Input, output and voltage. The dashed line is the threshold.")
    out.mkdir(parents=True, exist_ok=True)
    print(page.write(out / "dendrites.html"))
    return results


if __name__ == "__main__":
    main()
