"""Yosys turns Verilog into circuits, and the ABC within it answers questions about them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dendrogate import tools
from dendrogate.errors import ToolError
from dendrogate.sim.formal.circuit import Circuit, Question

_TO_GATES = [
    *("opt_expr -keepdc", "wreduce -keepdc", "opt_merge", "opt_clean", "aigmap"),
    *("techmap", "opt_expr -keepdc", "aigmap", "setundef -anyseq", "opt_clean"),
]
# ABC is reached through the pass that maps logic, so it is given one gate, and gives that back.
_ONE_GATE = "module one_gate (input a, b, output y); assign y = a & b; endmodule\n"
_VERDICTS: dict[str, "Verdict"] = {"snl_UNSAT": "never", "snl_SAT": "possible"}

Verdict = Literal["never", "possible", "undecided"]


@dataclass(frozen=True)
class Answer:
    """Where it is ``"possible"``, ``high`` has the inputs that are high in each clock."""

    verdict: Verdict
    high: Sequence[set[int]] = ()


def _run(folder: Path, script: Sequence[str], timeout_s: float | None = None) -> None:
    (folder / "script.ys").write_text("\n".join(script) + "\n")
    tools.find("yosys").run("-q", "script.ys", cwd=folder, timeout_s=timeout_s)


def circuits(verilog: str, tops: Sequence[str], *, steps: Sequence[str] = ()) -> list[Circuit]:
    """Each of the modules ``tops``, after flattening and Yosys's commands ``steps``.

    Memories are cut out: what goes into them becomes an output and what they give an input, so
    that an answer of "never" holds for any contents.
    """
    script = [
        *("read_verilog -sv design.v", "hierarchy -check", "proc -norom", "flatten -noscopeinfo"),
        *(f"select -set tops {' '.join(tops)}", "delete @tops %n", *steps),
        *("opt_clean", "memory_collect", "expose -evert t:$mem_v2", *_TO_GATES),
    ]
    for number, top in enumerate(tops):
        script += [f"select {top}", f"write_aiger -ascii -symbols {number}.aag"]

    def make(folder: Path) -> None:
        (folder / "design.v").write_text(verilog, encoding="utf-8")
        _run(folder, script)

    folder = tools.cached("circuits", [verilog, script, tools.versions("yosys")], make)
    return [Circuit.read(folder / f"{number}.aag") for number in range(len(tops))]


def _abc(
    jobs: Sequence[tuple[Question, str]], write: str, timeout_s: float | None = None
) -> list[bytes]:
    """What ABC's command ``write`` writes after each job's commands, or nothing where they gave up.

    A command that meets its limit may end the run, which then starts again after that job.
    """
    written: list[bytes] = []
    with tempfile.TemporaryDirectory(prefix="dendrogate-") as name:
        folder, lines = Path(name), []
        for number, (question, commands) in enumerate(jobs):
            (folder / f"{number}.aig").write_bytes(question.aiger)
            lines.append(f"read {number}.aig; {commands}; {write} {number}.out")
        (folder / "gate.v").write_text(_ONE_GATE)
        while left := lines[len(written) :]:
            (folder / "jobs.abc").write_text(
                "\n".join(["write_blif gate.blif", *left, "read gate.blif\n"])
            )
            try:
                _run(
                    folder, ["read_verilog gate.v", "simplemap", "abc -script jobs.abc"], timeout_s
                )
            except ToolError:
                if not (folder / "gate.blif").exists():
                    raise
            while (answer := folder / f"{len(written)}.out").exists():
                written.append(answer.read_bytes())
            written += [b""] * (len(written) < len(jobs))
    return written


def answers(jobs: Sequence[tuple[Question, str]]) -> list[Answer]:
    """Put each question, of one output, to ABC with its commands."""
    constant: dict[tuple[int, ...], Answer] = {(0,): Answer("never")}
    constant[1,] = Answer("possible", [set()])
    written = iter(_abc([job for job in jobs if job[0].targets not in constant], "write_status"))
    return [constant.get(q.targets) or _answer(q, next(written).decode()) for q, _ in jobs]


def always_low(question: Question, commands: str, timeout_s: float) -> list[bool]:
    """Which of many outputs ABC's ``commands`` reduce to the constant 0 in that time."""
    (aiger,) = _abc([(question, commands)], "write_aiger", timeout_s)
    if not aiger:
        return [False] * len(question.targets)
    header, *lines = aiger.split(b"\n")
    registers, outputs = map(int, header.split()[3:5])
    return [line == b"0" for line in lines[registers : registers + outputs]]


def _answer(question: Question, status: str) -> Answer:
    """ABC's status is a verdict, the first state, and the inputs of each clock as one word."""
    if not status:
        return Answer("undecided")
    first, *_, bits = status.strip().split("\n")
    verdict, count = _VERDICTS.get(first.split()[0], "undecided"), len(question.inputs)
    if verdict != "possible" or set(bits) - set("01"):
        return Answer(verdict)
    clocks = (bits[at : at + count] for at in range(0, len(bits), count))
    return Answer(
        verdict,
        [{i for i, bit in zip(question.inputs, c, strict=True) if bit == "1"} for c in clocks],
    )
