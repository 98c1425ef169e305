"""Measure how many single faults in the Verilog co-simulation catches."""

import json
import logging
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from dendrogate import tools
from dendrogate.api.cosim import check_choices, stimulus_for
from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.api.run import InputSpikes
from dendrogate.errors import InputError
from dendrogate.executor import Executor
from dendrogate.network import values
from dendrogate.output import output_folder
from dendrogate.sim.designs import Arch, subject_for
from dendrogate.sim.mutation.campaign import mismatches
from dendrogate.sim.mutation.equivalence import equivalent
from dendrogate.sim.mutation.faults import Fault, Kind, list_faults
from dendrogate.sim.mutation.sites import read_modules
from dendrogate.sim.scoreboard import Mismatch

log = logging.getLogger(__name__)

_REPORT, _DESIGN = "mutate.json", "design.v"
_LISTED = 20

Status = Literal["caught", "equivalent", "survived"]


@dataclass(frozen=True)
class Mutant:
    """A fault, at ``line`` and ``column`` of the Verilog (from 1), where ``old`` became ``new``."""

    status: Status
    kind: Kind
    change: str
    module: str
    line: int
    column: int
    old: str
    new: str
    caught_by: str | None

    def applied(self, verilog: str) -> str:
        """The result's ``verilog`` with this fault alone, as ``cosim`` can take it."""
        at = sum(map(len, verilog.splitlines(keepends=True)[: self.line - 1])) + self.column - 1
        return verilog[:at] + self.new + verilog[at + len(self.old) :]


@dataclass(frozen=True, kw_only=True)
class MutationResult:
    """``mutants`` are all or a sample of the ``possible`` faults of ``verilog``."""

    arch: Arch
    ticks: int
    possible: int
    required: float
    mutants: Sequence[Mutant]
    verilog: str = field(repr=False)
    folder: Path | None = None

    def count(self, status: Status) -> int:
        return sum(mutant.status == status for mutant in self.mutants)

    @property
    def survivors(self) -> list[Mutant]:
        """Neither caught nor shown to be equivalent."""
        return [mutant for mutant in self.mutants if mutant.status == "survived"]

    @property
    def share(self) -> float:
        """Caught, of the faults that are not shown to be equivalent."""
        judged = len(self.mutants) - self.count("equivalent")
        return self.count("caught") / judged if judged else 1.0

    @property
    def passed(self) -> bool:
        return self.share >= self.required

    @property
    def facts(self) -> dict[str, Any]:
        """All but the faults that did not survive, in plain types."""
        plain = ("passed", "share", "required", "arch", "ticks", "possible")
        kinds = sorted({mutant.kind for mutant in self.mutants})
        return {
            **{name: getattr(self, name) for name in plain},
            "faults": len(self.mutants),
            **{status: self.count(status) for status in ("caught", "equivalent", "survived")},
            "kinds": {
                k: dict(Counter(m.status for m in self.mutants if m.kind == k)) for k in kinds
            },
            "survivors": [asdict(mutant) for mutant in self.survivors],
            "verilog": self.folder and str(self.folder / _DESIGN),
        }

    @property
    def summary(self) -> str:
        tried, harmless, survivors = len(self.mutants), self.count("equivalent"), self.survivors
        sample = f", drawn from {self.possible:,}," * (tried < self.possible)
        file = f"{self.folder / _DESIGN}:" if self.folder else "line "
        lines = [
            f"{'Passed' if self.passed else 'FAILED'}: co-simulation caught "
            f"{self.count('caught'):,} of {tried - harmless:,} faults "
            f"({self.share:.1%}; required: {100 * self.required:g}%).",
            f"{tried:,} faults{sample} were run in the {self.arch} design for up to "
            f"{self.ticks:,} ticks; Yosys proved that {harmless:,} change no output.",
            *["Survivors:"] * bool(survivors),
            *(f"  {file}{m.line}:{m.column}: {m.change}" for m in survivors[:_LISTED]),
        ]
        if rest := survivors[_LISTED:]:
            where = self.folder / _REPORT if self.folder else "survivors"
            lines.append(f"  and {len(rest):,} more, in {where}")
        return "\n".join(lines)


def _mutant(verilog: str, fault: Fault, mismatch: Mismatch | None, harmless: bool) -> Mutant:
    return Mutant(
        status="caught" if mismatch else "equivalent" if harmless else "survived",
        kind=fault.kind,
        change=fault.change,
        module=fault.site.module.name,
        line=verilog.count("\n", 0, fault.start) + 1,
        column=fault.start - verilog.rfind("\n", 0, fault.start),
        old=verilog[fault.start : fault.stop],
        new=fault.applied(verilog, fault.start, fault.stop),
        caught_by=mismatch and str(mismatch),
    )


def mutate(
    network: NetworkSource,
    ticks: int | None = None,
    *,
    inputs: InputSpikes | None = None,
    merge: bool = False,
    seed: int = 0,
    arch: Arch | None = None,
    board: str | Path | None = None,
    faults: int = 400,
    every_bit: bool = False,
    require: float = 0.95,
    workers: int | None = None,
    out: str | Path | None = None,
) -> MutationResult:
    """Run single faults against the stimulus that `cosim` takes with the same arguments.

    Of more than ``faults`` possible ones, that many are drawn with ``seed``. ``every_bit`` lets
    each bit of a value be stuck, in place of one at 0 and one at 1. A share below ``require`` is a
    result, not an exception. Files are written only with ``out``.
    """
    check_choices(seed, arch)
    values.integer("faults", faults, least=1)
    if not (isinstance(require, int | float) and 0 <= require <= 1):
        raise InputError(f"require must be a share from 0 to 1, such as 0.95, not {require!r}")
    workers = Executor(workers).workers
    mapped = mapped_network(network)
    stimulus = stimulus_for(mapped, ticks, inputs, merge=merge, seed=seed)
    with ExitStack() as stack:
        output = None
        if out is not None:
            names = (_REPORT, _DESIGN)
            output = stack.enter_context(output_folder(out, "mutate", names=names, seed=seed))
        subject = subject_for(mapped, seed, arch, board)
        verilog, modules = subject.verilog, read_modules(subject.verilog)
        possible = list_faults(verilog, modules, seed, every_bit=every_bit)
        drawn = random.Random(seed).sample(possible, min(faults, len(possible)))
        drawn.sort(key=lambda fault: fault.start)
        log.info(f"Running {len(drawn):,} of {len(possible):,} possible faults")
        found = dict(
            zip(drawn, mismatches(subject, stimulus, modules, drawn, workers), strict=True)
        )
        unseen = [fault for fault, mismatch in found.items() if mismatch is None]
        log.info(f"Asking Yosys whether the {len(unseen):,} that were not caught can ever show")
        harmless = dict(zip(unseen, equivalent(subject, modules, unseen), strict=True))
        result = MutationResult(
            arch=subject.arch,
            ticks=stimulus.ticks,
            possible=len(possible),
            required=require,
            mutants=[_mutant(verilog, f, found[f], harmless.get(f, False)) for f in drawn],
            verilog=verilog,
        )
        if output is not None:
            result = replace(result, folder=output.folder)
            report = result.facts | {"mutants": [asdict(mutant) for mutant in result.mutants]}
            (output.staging / _REPORT).write_text(json.dumps(report, indent=2) + "\n")
            (output.staging / _DESIGN).write_text(verilog, encoding="utf-8")
            output.record |= {
                "passed": result.passed,
                "tools": tools.versions("verilator", "yosys"),
            }
        return result
