"""Whether a fault can change what the design shows at all, for any input at any time."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError

from dendrogate.sim.designs import Subject
from dendrogate.sim.formal.circuit import Circuit, Copy, Logic, Register
from dendrogate.sim.formal.yosys import always_low, answers, circuits
from dendrogate.sim.mutation.faults import Fault
from dendrogate.sim.mutation.planting import ACTS, CHOICE, planted
from dendrogate.sim.mutation.sites import Module

_USED = "used$"
_COUNT = "at_least"
_CUT = ("*.state", "*_stretcher.lines", "inner$.seen_*")
"""In a large design, random streams and the lines between neurons are cut like memories."""
_STEPS = ["expose " + " ".join(f"w:{wire}" for wire in (f"*{ACTS}", f"*.{_COUNT}", *_CUT))]
_INDUCTION_S = 120
_SWEPT_BYTES, _SWEPT_REGISTERS = 100_000, 150
"""Past either size of AIGER, induction is over the registers alone, and not over every gate."""
_SEARCHED_BYTES = 40_000
_FEW_REGISTERS = 40
_SEARCH = "addflop; pdr -C 2000 -F 12 -T 1"
_VALID = {
    "outputs__payload": "outputs__valid",
    "bus__read_data": "bus__done",
    "watch": "watch_valid",
}


def _as_used(top: Module, unrolled: bool) -> str:
    """The design under the rules of its ports: an output counts only while it is marked valid,
    and the unrolled design gets no ``tick`` before the last is ``done``."""
    header, body = [f"input [31:0] {CHOICE}"], []
    wired = {port: port for port in [CHOICE, *top.ports]}
    for port, way in top.ports.items():
        size = f"[{top.widths[port] - 1}:0]"
        header.append(f"{way} {size} {port}")
        valid = "done" if unrolled else _VALID.get(port)
        if way == "output" and valid and port != valid:
            wired[port] = f"{port}$"
            body.append(f"wire {size} {port}$; assign {port} = {valid} ? {port}$ : 0;")
    if unrolled:
        wired["tick"] = "tick$"
        body.append("reg begun$ = 0; wire waits$ = begun$ & !done, tick$ = tick & !waits$;")
        body.append("always @(posedge clk) begun$ <= !rst & (tick$ | waits$);")
    ends = ", ".join(f".{port}({wire})" for port, wire in wired.items())
    body.append(f"{top.name} inner$ ({ends});")
    return "\n".join([f"module {_USED} ({', '.join(header)});", *body, "endmodule\n"])


class _Comparison:
    """A design with no fault, beside which the same with any of its faults can be put."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.logic = circuit, Logic()
        self._good = self.logic.copy(circuit, {CHOICE: 0})
        self._acts = [name for name in circuit.outputs if name.endswith(ACTS)]
        self._counts, self._shown = [], []
        for name, bits in circuit.outputs.items():
            if name not in self._acts:
                (self._counts if name.endswith(f".{_COUNT}") else self._shown).extend(bits)

    def _differs(self, bad: Copy, literals: Sequence[int]) -> int:
        good, logic = self._good.literals, self.logic
        return logic.any(logic.differ(good[at], bad.literals[at]) for at in literals)

    def _step(self, number: int) -> tuple[Copy, list[Register]]:
        """One clock with a fault, from the good design's state, and the registers that it meets."""
        step, good = self.logic.copy(self.circuit, {CHOICE: number}, self._good), self._good
        registers = self.circuit.registers
        return step, [r for r in registers if step.literals[r.next] != good.literals[r.next]]

    def strays(self, number: int, fault: Fault) -> int:
        """High when the fault would change an output or a register. If it never is, the faulty
        design never leaves the good one's path; this needs only one copy of the state."""
        step, met = self._step(number)
        acts = self.logic.any(step.port(name)[0] for name in self._acts)
        if fault.site.module.ports.get(_COUNT) == "output":
            acts = self._differs(step, self._counts)
        return self.logic.both(acts, self._differs(step, [*self._shown, *(r.next for r in met)]))

    def has_no_path(self, number: int) -> bool:
        """Whether no logic at all leads from the fault to an output."""
        own = self.circuit.downstream(self._step(number)[1])
        run = self.logic.copy(self.circuit, {CHOICE: number}, self._good, own)
        return not self._differs(run, self._shown)

    def escapes(self, number: int) -> int:
        """As `strays`, but the few registers that the fault meets may differ, as long as the
        difference gets no further."""
        own = self._step(number)[1]
        if len(further := self.circuit.downstream(own)) <= _FEW_REGISTERS:
            own = further
        if not 0 < len(own) <= _FEW_REGISTERS:
            return 1
        run = self.logic.copy(self.circuit, {CHOICE: number}, self._good, own)
        others = [register.next for register in self.circuit.registers if register not in own]
        return self._differs(run, [*self._shown, *others])

    def settled(self) -> "_Comparison":
        """With wires for the registers that have no reset. In the unrolled design those are
        pipeline stages, which have settled by the clock that uses them."""
        reset = self.logic.copy(self.circuit, {CHOICE: 0, "rst": 1}, self._good).literals
        if stages := {register for register in self.circuit.registers if reset[register.next] > 1}:
            with suppress(CycleError):
                return _Comparison(self.circuit.without(stages))
        return self

    def never(self, targets: Mapping[int, int], *, only_small: bool = False) -> set[int]:
        """Of which keys the target is never high, by one induction over all registers."""
        if not any(targets.values()):
            return set(targets)
        question = self.logic.question(*targets.values())
        if len(question.aiger) <= _SWEPT_BYTES and question.registers <= _SWEPT_REGISTERS:
            low = always_low(question, "scorr -C 3000", _INDUCTION_S)
        elif only_small:
            return set()
        else:
            noted = [self.logic.register(0) for _ in targets]
            for register, target in zip(noted, targets.values(), strict=True):
                self.logic.drive(register, target)
            question = self.logic.question(*noted)
            low = always_low(question, "&get; &lcorr -C 10000; &put", _INDUCTION_S)
        return {key for key, is_low in zip(targets, low, strict=True) if is_low}

    def search(self, targets: Mapping[int, int]) -> set[int]:
        """As `never`, by a search for an invariant for each target whose logic is small."""
        questions = {key: self.logic.question(target) for key, target in targets.items()}
        asked = {key: q for key, q in questions.items() if len(q.aiger) <= _SEARCHED_BYTES}
        found = answers([(question, _SEARCH) for question in asked.values()])
        return {key for key, answer in zip(asked, found, strict=True) if answer.verdict == "never"}


def equivalent(
    subject: Subject, modules: Mapping[str, Module], faults: Sequence[Fault]
) -> list[bool]:
    """Which of ``faults`` are proved to change no output, for any inputs and resets."""
    if not faults:
        return []
    unrolled, left = subject.arch == "unrolled", dict(enumerate(faults, 1))
    verilog = planted(subject.verilog, modules, faults) + _as_used(modules[subject.top], unrolled)
    (circuit,) = circuits(verilog, [_USED], steps=_STEPS)
    cut = [name for pattern in _CUT for name in fnmatch.filter(circuit.outputs, pattern)]
    ports = {name: bits for name, bits in circuit.outputs.items() if name not in cut}
    whole = _Comparison(replace(circuit, outputs=ports))
    exact = whole if len(circuit.registers) <= _SWEPT_REGISTERS else _Comparison(circuit.cut(cut))
    settled = exact.settled() if unrolled else exact

    def proved(numbers: Iterable[int]) -> None:
        for number in numbers:
            del left[number]

    proved([number for number in left if whole.has_no_path(number)])
    # A fault in a register's enable could catch a pipeline before it has settled.
    models = {n: exact if fault.site.is_if else settled for n, fault in left.items()}
    for model in dict.fromkeys(models.values()):
        strays = {n: model.strays(n, left[n]) for n in left if models[n] is model}
        proved(model.never(strays))
        # Most of what is left needs the range of V, which one kind of soma at a time can give.
        for soma in (module for module in modules.values() if "next_v" in module.ports):
            part = {n: strays[n] for n in left if n in strays and left[n].site.module is soma}
            proved(model.never(part, only_small=True))
        escapes = {n: model.escapes(n) for n in strays if n in left}
        proved(model.search(escapes))
        proved(model.search({n: strays[n] for n in escapes if n in left}))
    return [number not in left for number in range(1, len(faults) + 1)]
