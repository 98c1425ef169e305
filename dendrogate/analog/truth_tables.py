"""The distal circuits of Wells' figures 6 to 8, in every state of their compartments."""

from dataclasses import dataclass
from itertools import product

from dendrogate.analog.circuits.block import Deck
from dendrogate.analog.circuits.dendrite import (
    Branch,
    SummationSizes,
    analog_summation,
    dendrite,
    summing,
)
from dendrogate.analog.circuits.register import RegisterSizes, add_bias
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import DC_OPTIONS, OUTPUT, REST


@dataclass(frozen=True)
class TruthTable:
    """The output current for each state of ``lines``, and the digital weight where there is one."""

    name: str
    lines: tuple[str, ...]
    states: tuple[tuple[bool, ...], ...]
    currents_a: tuple[float, ...]
    codes: tuple[int, ...] | None
    netlist: str


def _bench(pdk: Pdk, sizes: RegisterSizes, conditions: Conditions, title: str, lines: int) -> Deck:
    deck = Deck(pdk, title, conditions, DC_OPTIONS)
    add_bias(deck, sizes)
    deck.source("state", "state", "dc 0")
    deck.source("out", "out", f"dc {REST * pdk.supply_v * conditions.supply:g}")
    deck.reference("dump", REST)
    deck.bits("state", [f"line{k}" for k in reversed(range(lines))], "v(vdd)")
    return deck


def _table(deck: Deck, name: str, lines: tuple[str, ...], root: Branch | None) -> TruthTable:
    states = tuple(product((False, True), repeat=len(lines)))
    currents = deck.simulation().sweep("vstate", 0, 1, len(states), [OUTPUT])[0]
    codes = root and tuple(int(root.delivered(state)) for state in states)
    netlist = deck.text([f".dc vstate 0 {len(states) - 1} 1", ".print dc i(vout)"])
    return TruthTable(name, lines, states, tuple(currents.tolist()), codes, netlist)


def cascade_table(
    pdk: Pdk, sizes: RegisterSizes, conditions: Conditions, name: str, codes: dict[str, int]
) -> TruthTable:
    """A chain of compartments with these signed codes, from the proximal one outward."""
    *nearer, tip = enumerate(codes.values())
    chain = Branch(*tip)
    for line, code in reversed(nearer):
        chain = Branch(line, code, (chain,))
    deck = _bench(pdk, sizes, conditions, f"A chain of {len(codes)} compartments", len(codes))
    deck.place("dendrite", dendrite(pdk, sizes, chain), window="vdd", excite="out")
    deck.place("summing", summing(pdk, sizes.codes), excite="out")
    return _table(deck, name, tuple(codes), chain)


def summation_table(
    pdk: Pdk,
    sizes: RegisterSizes,
    conditions: Conditions,
    summation: SummationSizes = SummationSizes(),
) -> TruthTable:
    """Figure 8, which has no digital counterpart. Its floor is always a biased source."""
    biased = sizes if sizes.style == "biased" else RegisterSizes(sizes.bits)
    deck = _bench(pdk, biased, conditions, "Analog summation of two distal compartments", 2)
    deck.place("summation", analog_summation(pdk, biased, summation), near="line0", far="line1")
    return _table(deck, "figure8", ("A2", "A1"), None)


def wells_tables(pdk: Pdk, sizes: RegisterSizes, conditions: Conditions) -> list[TruthTable]:
    """Figures 6, 7 and 8, and a compartment with an inhibitory one beyond it."""
    half, quarter, eighth = (max(sizes.codes // part, 1) for part in (2, 4, 8))
    chains = {
        "figure6": {"B": half, "A": quarter},
        "figure7": {"B": half, "A2": quarter, "A1": eighth},
        "summing": {"excite": quarter, "inhibit": -half},
    }
    tables = [cascade_table(pdk, sizes, conditions, name, codes) for name, codes in chains.items()]
    return [*tables, summation_table(pdk, sizes, conditions)]
