"""Prove properties of the generated Verilog, and show that each proof can fail."""

import csv
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from dendrogate import tools
from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.errors import InputError
from dendrogate.executor import Executor
from dendrogate.fpga.choose import Arch, choose
from dendrogate.hdl.compartment import Compartment
from dendrogate.hdl.unrolled import Unrolled
from dendrogate.network import values
from dendrogate.output import Output, output_folder
from dendrogate.sim.formal import dendrites, link, membrane
from dendrogate.sim.formal.parts import parts
from dendrogate.sim.formal.proof import Finding, Proof, decide_all

log = logging.getLogger(__name__)

_REPORT = "prove.json"
_SYNAPSES, _MOST_SYNAPSES = 32, 128
_LISTED = 10


@dataclass(frozen=True)
class Proved:
    """What came of one proof: its ``claims``, and the same on designs that are ``broken``."""

    name: str
    statement: str
    claims: Sequence[Finding]
    broken: Sequence[Finding]

    @property
    def passed(self) -> bool:
        can_fail = all(finding.verdict == "refuted" for finding in self.broken)
        return can_fail and all(finding.verdict == "proved" for finding in self.claims)

    @property
    def summary(self) -> str:
        unproved = [finding for finding in self.claims if finding.verdict != "proved"]
        lines = [
            f"{self.name}: {'proved' if self.passed else 'FAILED'}: {self.statement} "
            f"({len(self.claims) - len(unproved):,} of {len(self.claims):,} claims)",
            *(f"  {finding}" for finding in unproved[:_LISTED]),
            *(f"  broken on purpose, {finding}" for finding in self.broken),
        ]
        return "\n".join(lines)


@dataclass(frozen=True)
class ProofResult:
    """``arch`` is that of the network's design, where a network was given."""

    proofs: Sequence[Proved]
    arch: Arch | None = None
    folder: Path | None = None

    @property
    def passed(self) -> bool:
        return all(proof.passed for proof in self.proofs)

    @property
    def facts(self) -> dict[str, Any]:
        """Everything, in plain types."""
        proofs = [
            {
                "name": proof.name,
                "statement": proof.statement,
                "passed": proof.passed,
                "claims": [finding.facts for finding in proof.claims],
                "broken": [finding.facts for finding in proof.broken],
            }
            for proof in self.proofs
        ]
        return {"passed": self.passed, "arch": self.arch, "proofs": proofs}

    @property
    def summary(self) -> str:
        lines = [proof.summary for proof in self.proofs]
        if self.arch == "core":
            lines.append("A core's compartments are counts in memory, which only cosim checks.")
        if self.folder is not None:
            lines.append(f"Every claim and counterexample is in {self.folder}")
        return "\n".join(lines)


def _library(synapses: int, every_threshold: bool) -> dict[str, Callable[[], Proof]]:
    return {
        "counters": partial(dendrites.counters, synapses),
        "compartments": partial(dendrites.compartments, synapses, every_threshold),
        "theta": partial(dendrites.theta, synapses),
        "membrane": membrane.membrane,
        "link": link.link,
    }


def _own(
    network: NetworkSource, arch: Arch | None, board: str | Path | None
) -> tuple[Arch, dict[str, Callable[[], Proof]]]:
    mapped = mapped_network(network)
    design = choose(mapped, arch, board).design
    components = parts(Unrolled(mapped) if design.arch == "unrolled" else design.engine())
    somas = membrane.unrolled_claims if design.arch == "unrolled" else membrane.core_claims
    proofs: dict[str, Callable[[], Proof]] = {}
    if compartments := [part for part in components if isinstance(part, Compartment)]:
        proofs["compartments"] = partial(dendrites.own_compartments, compartments)
    proofs["membrane"] = partial(membrane.own_membrane, somas(mapped, components))
    return design.arch, proofs


def prove(
    network: NetworkSource | None = None,
    *,
    only: str | Iterable[str] = (),
    synapses: int | None = None,
    every_threshold: bool = False,
    arch: Arch | None = None,
    board: str | Path | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
) -> ProofResult:
    """Prove the components, or else the compartments and somas of ``network``.

    ``only`` names the proofs to run. ``synapses`` is the size of the largest counter and
    compartment (default 32). A proof that fails is a result, not an exception. Files are written
    only with ``out``.
    """
    workers = Executor(workers).workers
    if network is not None:
        if synapses is not None or every_threshold:
            raise InputError(
                "a network has its own compartments; leave out synapses and thresholds"
            )
        if arch is not None:
            values.choice("arch", arch, ("unrolled", "core"))
        arch, known = _own(network, arch, board)
    elif arch is not None or board is not None:
        raise InputError("an architecture or a board chooses a network's design; give a network")
    else:
        most = _SYNAPSES if synapses is None else synapses
        known = _library(
            values.integer("synapses", most, least=1, most=_MOST_SYNAPSES), every_threshold
        )
    names = [only] if isinstance(only, str) else list(only)
    for name in names:
        values.choice("only", name, tuple(known))
    with ExitStack() as stack:
        output = None
        if out is not None:
            output = stack.enter_context(output_folder(out, "prove", names=[_REPORT]))
        proofs = [make() for name, make in known.items() if name in names or not names]
        claims = [claim for proof in proofs for claim in (*proof.claims, *proof.broken)]
        log.info(f"Putting {len(claims):,} claims to Yosys")
        found = dict(zip(claims, decide_all(claims, workers), strict=True))
        result = ProofResult(
            [
                Proved(
                    p.name, p.statement, [found[c] for c in p.claims], [found[c] for c in p.broken]
                )
                for p in proofs
            ],
            arch,
        )
        return result if output is None else _written(result, output)


def _written(result: ProofResult, output: Output) -> ProofResult:
    (output.staging / _REPORT).write_text(json.dumps(result.facts, indent=2) + "\n")
    for proof in result.proofs:
        for kind, findings in (("refuted", proof.claims), ("broken", proof.broken)):
            traces = (finding.counterexample for finding in findings if finding.counterexample)
            for number, trace in enumerate(traces, 1):
                with (output.staging / f"{proof.name}-{kind}-{number}.csv").open(
                    "w", newline=""
                ) as file:
                    table = csv.DictWriter(file, ["clock", *trace[0]])
                    table.writeheader()
                    table.writerows({"clock": clock, **row} for clock, row in enumerate(trace))
    output.record |= {"passed": result.passed, "tools": tools.versions("yosys")}
    return replace(result, folder=output.folder)
