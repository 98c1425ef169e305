"""What a regression found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dendrogate.sim.regression.case import Case, Outcome
from dendrogate.sim.regression.features import features

_LISTED = 5


@dataclass(frozen=True)
class Failure:
    """``case`` and ``outcome`` are the smallest found, if it was ``shrunk``."""

    original: Case
    case: Case
    outcome: Outcome
    shrunk: bool
    repeat: str | None = None

    @property
    def size(self) -> str:
        case, network = self.case, self.case.network
        events = "" if case.spikes is None else f"input events {len(case.spikes):,}, "
        return (
            f"neurons {network.neurons:,}, compartments {network.compartments:,}, synapses "
            f"{network.synapses:,}, {events}ticks {case.ticks:,}"
        )

    def __str__(self) -> str:
        problem = self.outcome.message.partition("\n")[0]
        lines = [f"{self.case.name} ({self.case.design}, {self.case.simulator}): {problem}"]
        lines += [f"  Shrunk to: {self.size}"] if self.shrunk else []
        return "\n".join(lines + ([f"  Repeat with: {self.repeat}"] if self.repeat else []))


@dataclass(frozen=True)
class Regression:
    """It has ``passed`` if nothing failed and every network was checked on some design."""

    results: Sequence[tuple[Case, Outcome]]
    failures: Sequence[Failure]
    folder: Path | None = None

    @cached_property
    def checked(self) -> list[tuple[Case, Outcome]]:
        return [result for result in self.results if result[1].status != "skipped"]

    @property
    def skipped(self) -> list[tuple[Case, Outcome]]:
        return [result for result in self.results if result[1].status == "skipped"]

    @cached_property
    def networks(self) -> int:
        return len({case.name for case, _ in self.results})

    @property
    def passed(self) -> bool:
        return not self.failures and len({case.name for case, _ in self.checked}) == self.networks

    @property
    def designs(self) -> Counter[tuple[str, str]]:
        """How many cases ran on each design and simulator."""
        return Counter((case.design, case.simulator) for case, _ in self.checked)

    @cached_property
    def features(self) -> dict[str, Counter[str]]:
        """For each feature, how many cases had it on each architecture."""
        found: dict[str, Counter[str]] = {}
        for case, _ in self.checked:
            stimulus = {"reset in mid-run": case.resets, "back-pressure": case.back_pressure}
            for name in features(case.network) | {name for name, on in stimulus.items() if on}:
                found.setdefault(name, Counter())[case.arch] += 1
        return dict(sorted(found.items(), key=lambda item: item[0].lower()))

    @property
    def facts(self) -> dict[str, Any]:
        files = {"junit": "junit.xml", "report": "report.html"}
        return {
            "passed": self.passed,
            "networks": self.networks,
            "cases": len(self.checked),
            "failed": len(self.failures),
            "skipped": len(self.skipped),
            "ticks": sum(outcome.ticks for _, outcome in self.results),
            "cycles": sum(outcome.cycles for _, outcome in self.results),
            "failures": [
                {"name": f.case.name, "message": f.outcome.message, "repeat": f.repeat}
                for f in self.failures
            ],
            "features": self.features,
            **{key: self.folder and self.folder / name for key, name in files.items()},
        }

    @property
    def summary(self) -> str:
        facts = self.facts
        lines = [
            f"{'Passed' if self.passed else 'FAILED'}: {len(self.failures):,} failures in "
            f"{facts['cases']:,} cases of {self.networks:,} networks, with {len(self.features)} "
            f"features ({facts['ticks']:,} ticks, {facts['cycles']:,} clocks).",
            *(f"  {n:>6,} on {d} under {s}" for (d, s), n in sorted(self.designs.items())),
            *map(str, self.failures[:_LISTED]),
            *(f"Skipped {c.name} ({c.design}): {o.message}" for c, o in self.skipped[:_LISTED]),
        ]
        lines += [f"Wrote {facts['junit']}, {facts['report']}"] if self.folder else []
        return "\n".join(lines)
