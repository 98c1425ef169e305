"""The iCE40 logic cells of a genome's unrolled design, without the host link.

A search needs the cost of thousands of small designs that differ by a few cells, so it counts
their parts and prices each. ``python -m benchmarks.evolve_cost`` fits the prices to synthesis.
"""

from typing import NamedTuple

from dendrogate.evolve.genome import SLOWEST_LEAK, Genome, branches, hosts
from dendrogate.mapping import map_network
from dendrogate.network import Network


class Parts(NamedTuple):
    design: float
    lines: float
    delay_registers: float
    leaky_somas: float
    counting_bits: float
    """Of somas that keep all of V or none of it, and so need no fraction bits."""
    weight_ones: float
    """The bits that are set in the weights."""
    compartments: float
    gate_inputs: float
    """Vetoes, and the inputs of compartments that are a plain AND or OR."""
    counter_inputs: float
    """Those of other compartments, past the few that a look-up table or two take in."""


CELLS_EACH = Parts(66.1, 1.8, 1.2, 68.7, 1.8, 1.3, 0.2, 1.0, 2.4)
_FREE_INPUTS = 6


def parts(genome: Genome, lines: int) -> Parts:
    longest: dict[int, int] = {}
    leaky = counting = ones = compartments = gates = counters = 0
    for neuron in genome:
        for synapse in (s for host in hosts(neuron) for s in host.synapses):
            longest[synapse.line] = max(longest.get(synapse.line, 1), synapse.delay)
        weights = [synapse.weight for synapse in neuron.synapses]
        for _, branch in branches(neuron):
            compartments += 1
            weights += [branch.weight] * (branch.effect == "weight")
            vetoes = branch.veto * sum(synapse.weight < 0 for synapse in branch.synapses)
            helpers = sum(child.effect != "weight" for child in branch.children)
            counted = len(branch.synapses) - vetoes + helpers
            plain = branch.veto and branch.threshold in (1, counted)
            gates += vetoes + counted * plain
            counters += max(0, counted - _FREE_INPUTS) * (not plain)
        ones += sum((weight % 16).bit_count() for weight in weights)
        if 0 < neuron.leak < SLOWEST_LEAK:
            leaky += 1
        else:
            counting += (neuron.threshold + sum(map(abs, weights))).bit_length()
    registers = sum(longest.values()) - len(longest)
    return Parts(1, lines, registers, leaky, counting, ones, compartments, gates, counters)


def estimated_cells(genome: Genome, lines: int) -> int:
    return round(sum(n * cells for n, cells in zip(parts(genome, lines), CELLS_EACH, strict=True)))


def synthesised_cells(network: Network) -> int:
    """The logic cells of the unrolled design, placed alone on an iCE40 UP5K."""
    from dendrogate.fpga.measure import measure
    from dendrogate.hdl.unrolled.network import Unrolled

    return measure(Unrolled(map_network(network)), "icebreaker", dsp=False).cells
