"""Claims about counters and compartments, against the counting definition."""

from collections.abc import Iterable, Iterator
from typing import Any

from dendrogate.hdl.compartment import Compartment
from dendrogate.hdl.sorter import AdderTree, SortingNetwork
from dendrogate.hdl.verilog import to_verilog
from dendrogate.sim.formal.proof import DESIGN, Claim, Proof, check

COUNTERS = {"sorter": SortingNetwork, "adder": AdderTree}
_RULES = ("veto", "subtract")
# Counts have small decision diagrams, where a SAT solver would try the orders of the lines.
_ENGINE = "collapse -B 2000000; muxes; strash; dsat"


def counter_claim(kind: str, size: int) -> Claim:
    design = to_verilog(COUNTERS[kind](size), DESIGN)
    return Claim(f"{kind} of {size}", design, check("counter", size=size), _ENGINE, held=0)


def compartment_claim(part: Compartment, *, floor_only: bool = False) -> Claim:
    excitatory, inhibitory, decs = part.widths.values()
    name = f"{part.counter or 'default counter'}, {excitatory} excitatory, {inhibitory} inhibitory"
    name += f" ({part.inhibition}), {decs} DEC, threshold {part.threshold}"
    text = check(
        "compartment",
        ports=part.widths,
        bits=max(excitatory, inhibitory + part.threshold, decs).bit_length(),
        threshold=part.threshold,
        subtracts=part.inhibition == "subtract",
        can_be_active=excitatory >= max(1, part.threshold - decs),
        floor_only=floor_only,
    )
    return Claim(name, to_verilog(part, DESIGN), text, _ENGINE, held=0)


def _compartment(
    kind: Any, rule: Any, synapses: int, inhibitory: int, decs: int, threshold: int
) -> Compartment:
    return Compartment(
        excitatory=synapses - inhibitory,
        inhibitory=inhibitory,
        decs=decs,
        threshold=threshold,
        inhibition=rule,
        counter=kind,
    )


def _shapes(synapses: int, every_threshold: bool) -> Iterator[tuple[int, int, int]]:
    """The inhibitory synapses, DEC lines and threshold of compartments of one size."""
    inhibitory = (synapses + 2) // 4
    excitatory = synapses - inhibitory
    # These DEC lines take theta through every value that the synapses can reach, and one more.
    yield inhibitory, excitatory, excitatory + 1
    for threshold in range(1, synapses + 2) if every_threshold else ():
        yield 0, 0, threshold
        yield threshold % synapses, threshold % 3, threshold


def counters(most: int) -> Proof:
    claims = [counter_claim(kind, size) for kind in COUNTERS for size in range(1, most + 1)]
    broken = [
        counter_claim("sorter", 8).broken(
            "with one AND made an OR", r"(smaller7 = \w+) &", r"\1 |"
        ),
        counter_claim("adder", 8).broken("with one line left out", r"lines\[5\]", "1'b0"),
    ]
    statement = f"sorting networks and adder trees of 1 to {most} lines count every input rightly"
    return Proof("counters", statement, claims, broken)


def _broken_compartments() -> list[Claim]:
    veto, subtract = (compartment_claim(_compartment("sorter", r, 8, 2, 2, 4)) for r in _RULES)
    return [
        veto.assigning("with a veto that needs every line", "veto", "&inhibit"),
        subtract.broken("with inhibition that excites", "~inhibit", "inhibit"),
    ]


def compartments(most: int, every_threshold: bool) -> Proof:
    claims = {
        (kind, shape, synapses, rule if shape[0] else None): (kind, rule, synapses, *shape)
        for kind in COUNTERS
        for rule in _RULES
        for synapses in range(1, most + 1)
        for shape in _shapes(synapses, every_threshold)
    }
    statement = (
        f"sorter and adder compartments of 1 to {most} synapses, with veto or subtraction and DEC, "
        "equal the counting definition for every input"
    )
    made = [compartment_claim(_compartment(*shape)) for shape in claims.values()]
    return Proof("compartments", statement, made, _broken_compartments())


def theta(most: int) -> Proof:
    def claim(kind: str, rule: str, threshold: int) -> Claim:
        part = _compartment(kind, rule, threshold + 2, 1, threshold + 2, threshold)
        return compartment_claim(part, floor_only=True)

    thresholds = sorted({min(2**power, most) for power in range(most.bit_length() + 1)})
    claims = [claim(kind, rule, t) for kind in COUNTERS for rule in _RULES for t in thresholds]
    broken = claim("sorter", "veto", 2).broken(
        "with a DEC step past the last tap", r"(assign reached = )", r"\1&dec | "
    )
    statement = "theta never falls below 1, however many DEC lines are high"
    return Proof("theta", statement, claims, [broken])


def own_compartments(parts: Iterable[Compartment]) -> Proof:
    """Of a network: one claim for all that are alike."""
    kinds = {(*p.widths.values(), p.threshold, p.inhibition, p.counter): p for p in parts}
    statement = "the network's compartments equal the counting definition for every input"
    claims = [compartment_claim(part) for part in kinds.values()]
    return Proof("compartments", statement, claims, _broken_compartments())
