"""Many variants or trials in one call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dendrogate.api.networks import loaded
from dendrogate.api.run import InputSpikes, Settings, input_spikes, recorded, simulate, warn
from dendrogate.errors import InputError, located
from dendrogate.executor import Executor
from dendrogate.mapping import map_network
from dendrogate.models.result import Result
from dendrogate.network import Network, Spikes, values
from dendrogate.progress import Progress

_JOBS_PER_WORKER = 8


@dataclass(frozen=True)
class _Job:
    """Runs of one network, which is sent and mapped once for all of them."""

    network: Network
    ticks: int
    runs: Sequence[tuple[int, Settings, Spikes]]
    measure: Callable[[Result], Any] | None

    def __call__(self) -> list[Any]:
        first, settings, _ = self.runs[0]
        with located(f"run {first}"):
            mapped = None if settings.backend == "float" else map_network(self.network)
        answers = []
        for _, settings, events in self.runs:
            result = simulate(self.network, mapped, self.ticks, events, settings)
            if result.interrupted:
                raise KeyboardInterrupt
            # The caller has the network, so it does not travel back.
            answer = self.measure(result) if self.measure else replace(result, network=None)
            answers.append((answer, result.saturations, result.late_inputs))
        return answers


def run_batch(
    networks: Network | str | Path | Iterable[Network | str | Path],
    ticks: int,
    *,
    seeds: int | Iterable[int] = 0,
    inputs: InputSpikes | Iterable[InputSpikes] | None = None,
    backend: Literal["fixed", "float"] = "fixed",
    record: str | Iterable[str] = (),
    measure: Callable[[Result], Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> list[Any]:
    """The `Result` of each run, in order: the same as from `run`, wherever it ran.

    Each of ``networks``, ``seeds`` and ``inputs`` is one value for all runs, or a list with one for
    each. With ``measure``, what it makes of each result comes back in its place; it runs on the
    worker, so that large results need not travel.
    """
    ticks = values.integer("ticks", ticks, least=1)
    values.choice("backend", backend, ("fixed", "float"))
    given = {
        "networks": [loaded(n) for n in _listed(networks)],
        "seeds": _listed(seeds),
        "inputs": _listed(inputs),
    }
    lengths = {key: len(each) for key, each in given.items() if len(each) != 1}
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{length} {key}" for key, length in lengths.items())
        raise InputError(f"there are {found}; give one of each for every run, or one for all")
    total, chosen = max(lengths.values(), default=1), recorded(record)
    runs = []
    for i in range(total):
        network, seed, spikes = (each[i % len(each)] for each in given.values())
        with located(f"run {i}"):
            settings = Settings(backend=backend, record=chosen, seed=seed, threads=1)
            runs.append((network, (i, settings, input_spikes(network, spikes))))
    answers: list[Any] = []
    saturations = late = 0
    with Executor(workers, cluster) as executor:
        size = max(1, total // (executor.workers * _JOBS_PER_WORKER))
        jobs = []
        for _, group in groupby(runs, lambda run: id(run[0])):
            (network, *_), same = zip(*group, strict=True)
            jobs += [
                _Job(network, ticks, same[i : i + size], measure) for i in range(0, len(same), size)
            ]
        progress = Progress(total, "runs")
        for job, found in zip(jobs, executor.each(_Job.__call__, jobs), strict=True):
            for answer, saturated, unused in found:
                answers.append(answer if measure else replace(answer, network=job.network))
                saturations, late = saturations + saturated, late + unused
            progress.reached(len(answers))
    warn(saturations, late)
    return answers


def _listed(value: Any) -> list[Any]:
    single = Network | Spikes | Mapping | str | Path | int | float | np.number | None
    return [value] if isinstance(value, single) else list(value)
