"""A proof: claims about generated Verilog, and broken designs on which they must fail."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from dendrogate.errors import ToolError
from dendrogate.progress import Progress
from dendrogate.sim.formal.circuit import Circuit, Logic, Question
from dendrogate.sim.formal.yosys import Answer, Verdict, answers, circuits

SEARCH = "bmc3 -F 100 -C 100000"
"""Finds the shortest run in which something happens, and proves nothing."""
DESIGN = "dut"
"""The name to give the top module of the design, or the start of it if there are several."""

_CHECKS = Environment(
    loader=PackageLoader("dendrogate.sim.formal", "checks"),
    undefined=StrictUndefined,
    trim_blocks=True,
)
_BATCH = 100_000
"""Characters of Verilog for one run of Yosys."""
_UNSHOWN = ("clk", "assumed", "witness", "invariant")

Trace = list[dict[str, int]]
"""The ports of a check in each clock."""


def check(name: str, **values: Any) -> str:
    """The Verilog of one of ``checks/``.

    Its module ``check`` holds the design, and has three outputs of one bit. ``holds`` must be high
    for as long as ``assumed`` has always been. ``witness`` is something that must be able to happen
    meanwhile, which shows that the assumptions leave the design room to work.
    """
    return _CHECKS.get_template(f"{name}.v").render(values)


@dataclass(frozen=True)
class Claim:
    """``engine`` is ABC's commands. With ``held``, the claim is about the clock in which the inputs
    have been held for that many, from any state; without, about every clock from power-up.

    With ``induction``, the check also has an output ``invariant``, and the two are proved together
    by induction over that many clocks. ``engine`` is then asked only if that fails.
    """

    name: str
    design: str
    check: str
    engine: str
    held: int | None = None
    induction: int = 0

    def broken(self, how: str, pattern: str, replacement: str) -> "Claim":
        """The same claim about a design in which ``pattern`` is replaced."""
        design, count = re.subn(pattern, replacement, self.design)
        if not count:
            raise ToolError(f"cannot break the design of {self.name!r}: it has no {pattern!r}")
        return replace(self, name=f"{self.name}, {how}", design=design, induction=0)

    def assigning(self, how: str, signal: str, value: str) -> "Claim":
        """`broken` by giving a wire another value."""
        return self.broken(how, rf"\b({signal} =)\s[^;]+;", rf"\1 {value};")


@dataclass(frozen=True)
class Finding:
    """Whether a claim can fail, with the ``counterexample`` if so, and whether its witness can
    happen."""

    name: str
    fails: Verdict
    witness: Verdict
    counterexample: Trace

    @property
    def verdict(self) -> Literal["proved", "refuted", "vacuous", "undecided"]:
        if self.fails == "possible":
            return "refuted"
        if "undecided" in (self.fails, self.witness):
            return "undecided"
        return "proved" if self.witness == "possible" else "vacuous"

    @property
    def facts(self) -> dict[str, Any]:
        return {"name": self.name, "verdict": self.verdict, "counterexample": self.counterexample}

    def __str__(self) -> str:
        how = f" in {len(self.counterexample)} clocks" * bool(self.counterexample)
        if len(self.counterexample) == 1:
            (row,) = self.counterexample
            how = " by " + ", ".join(f"{port} = {row[port]}" for port in row if port != "holds")
        return f"{self.name}: {self.verdict}{how}"


@dataclass(frozen=True)
class Proof:
    name: str
    statement: str
    claims: Sequence[Claim]
    broken: Sequence[Claim]


def _induction(circuit: Circuit, clocks: int) -> Question:
    """Can the claim or its invariant fail in the first clocks, or after holding for as many?"""
    logic, failures = Logic(), []
    for start in (True, False):
        so_far = 1
        for clock, copy in enumerate(logic.unrolled(circuit, clocks + 1, start=start)):
            so_far = logic.both(so_far, *copy.port("assumed"))
            fine = logic.all(copy.port("holds") + copy.port("invariant"))
            failures += [logic.both(so_far, fine ^ 1)] * (start or clock == clocks)
            so_far = logic.both(so_far, fine)
    return logic.question(logic.any(failures))


class _Posed:
    """A claim as questions to ABC."""

    def __init__(self, claim: Claim, circuit: Circuit) -> None:
        self.claim, self.circuit, self._logic = claim, circuit, Logic()
        logic, clocked = self._logic, claim.held is None
        if claim.held is None:
            self._copy = copy = logic.copy(circuit)
        else:
            self._copy = copy = logic.unrolled(circuit, claim.held + 1, held=True)[-1]
        (assumed,), (holds,), (witness,) = map(copy.port, ("assumed", "holds", "witness"))
        assumed = logic.so_far(assumed) if clocked else assumed
        self.fails = logic.question(logic.both(assumed, holds ^ 1)), claim.engine
        self.witness = logic.question(logic.both(assumed, witness)), SEARCH if clocked else "dsat"

    def trace(self, answer: Answer) -> Trace:
        names = (*self.circuit.inputs, *self.circuit.outputs)
        shown = {n: self._copy.port(n) for n in names if n not in _UNSHOWN and "." not in n}
        header = self.claim.check.partition("module")[2].partition(";")[0]
        signed = re.findall(r"\w+", " ".join(re.findall(r"signed \[.*?\](.*)", header)))
        rows = self._logic.replay(answer.high, shown)
        for row in rows:
            for name in signed:
                row[name] -= 2 * (row[name] & 1 << len(shown[name]) - 1)
        return rows


def decide(claims: Sequence[Claim]) -> list[Finding]:
    """All of ``claims``, in a few runs of Yosys."""
    verilog = "\n".join(
        re.sub(rf"\b({DESIGN}\w*|check)\b(?=\s+[\w(])", rf"claim{i}_\1", claim.design + claim.check)
        for i, claim in enumerate(claims)
    )
    tops = [f"claim{i}_check" for i in range(len(claims))]
    posed = list(map(_Posed, claims, circuits(verilog, tops)))
    inductive = [p for p in posed if p.claim.induction]
    steps = answers([(_induction(p.circuit, p.claim.induction), "dc2; dsat") for p in inductive])
    fails = {p: step for p, step in zip(inductive, steps, strict=True) if step.verdict == "never"}
    left = [p for p in posed if p not in fails]
    found = answers([p.witness for p in posed] + [p.fails for p in left])
    fails |= dict(zip(left, found[len(posed) :], strict=True))
    return [
        Finding(p.claim.name, fails[p].verdict, witness.verdict, p.trace(fails[p]))
        for p, witness in zip(posed, found, strict=False)
    ]


def decide_all(claims: Sequence[Claim], workers: int) -> list[Finding]:
    """`decide` in batches, that many at once."""
    # A claim about every clock takes as long as a whole batch of the others.
    sizes = accumulate(_BATCH if c.held is None else len(c.design + c.check) for c in claims)
    runs = groupby(zip(claims, sizes, strict=True), lambda pair: pair[1] // _BATCH)
    found, progress = [], Progress(len(claims), "claims")
    with ThreadPoolExecutor(workers) as pool:
        for findings in pool.map(decide, [[claim for claim, _ in run] for _, run in runs]):
            found += findings
            progress.reached(len(found))
    return found
