"""Co-simulate many networks: seeded random ones, or a folder of the user's."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from dendrogate import tools
from dendrogate.api.cosim import check_choices, command
from dendrogate.api.networks import mapped_network
from dendrogate.errors import InputError, located
from dendrogate.executor import Executor
from dendrogate.formats.spike_writer import write_spikes
from dendrogate.mapping import MappedNetwork
from dendrogate.network import values
from dendrogate.network.reader import read_toml
from dendrogate.output import Output, output_folder
from dendrogate.progress import Progress
from dendrogate.sim.bench.build import SIMULATORS, Simulator
from dendrogate.sim.designs import Arch, profile_text
from dendrogate.sim.regression import plan
from dendrogate.sim.regression.case import Case, Outcome, check
from dendrogate.sim.regression.junit import write_junit
from dendrogate.sim.regression.results import Failure, Regression
from dendrogate.sim.regression.shrink import shrink as shrink_case

log = logging.getLogger(__name__)

DEFAULT_NETWORKS = 40
MOST_NETWORKS = 100_000
MOST_TICKS = 1_000_000
_NETWORK_KEYS = {"populations", "cells", "connections"}
"""These tell a network, even a broken one, from other TOML files such as pyproject.toml."""


def regress(
    folder: str | Path | None = None,
    *,
    networks: int | None = None,
    seed: int = 0,
    ticks: int | None = None,
    arch: Arch | None = None,
    simulator: Simulator | None = None,
    shrink: int = 3,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
) -> Regression:
    """Check every network file under ``folder``, or else that many random ``networks``.

    The first ``shrink`` failures are made as small as they can be. With ``out``, it writes
    ``junit.xml``, ``report.html``, and each failure's network and stimulus.
    """
    check_choices(seed, arch, simulator)
    values.integer("shrink", shrink, least=0)
    if ticks is not None:
        values.integer("ticks", ticks, least=1, most=MOST_TICKS)
    if folder is not None and networks is not None:
        raise InputError("a folder has its own networks; give a folder or a number, not both")
    count = DEFAULT_NETWORKS if networks is None else networks
    values.integer("networks", count, least=1, most=MOST_NETWORKS)
    given = None if folder is None else _read_folder(Path(folder), out)
    with ExitStack() as stack:
        executor, output = stack.enter_context(Executor(workers, cluster)), None
        if out is not None:
            names = ("junit.xml", "report.html")
            output = stack.enter_context(output_folder(out, "regress", names=names, seed=seed))
        if given is not None:
            cases = plan.users_cases(given, seed=seed, ticks=ticks, arch=arch, simulator=simulator)
        else:
            draw = partial(plan.random_case, seed=seed, ticks=ticks, arch=arch)
            drawn = executor.map(draw, range(count), unit="networks drawn")
            cases = plan.random_cases(drawn, ticks=ticks, arch=arch, simulator=simulator)
        versions = tools.versions(*{SIMULATORS[case.simulator]: None for case in cases})
        results = _checked(cases, executor)
        failed = [result for result in results if result[1].status in ("failed", "error")]
        regression = Regression(results, _shrunk(failed, shrink, executor))
        if output is not None:
            output.record |= {"passed": regression.passed, "tools": versions}
            regression = _written(regression, output)
    return regression


def _checked(cases: Sequence[Case], executor: Executor) -> list[tuple[Case, Outcome]]:
    results, progress = [], Progress(len(cases), "cases")
    for case, outcome in zip(cases, executor.each(check, cases), strict=True):
        results.append((case, outcome))
        if outcome.status in ("failed", "error"):
            log.info(Failure(case, case, outcome, shrunk=False))
        progress.reached(len(results))
    return results


def _read_folder(folder: Path, out: str | Path | None) -> dict[str, MappedNetwork]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds network files")
    paths = sorted(folder.rglob("*.toml"))
    if out is not None:
        ours = Path(out, "failures").resolve()
        if not folder.resolve().is_relative_to(ours):
            paths = [path for path in paths if not path.resolve().is_relative_to(ours)]
    names = {path.relative_to(folder).as_posix(): path for path in paths}
    shown = {name: path for name, path in names.items() if "/." not in f"/{name}"}
    for name, path in list(shown.items()):
        with located(path):
            if not _NETWORK_KEYS & read_toml(path).keys():
                log.info(f"{shown.pop(name)} is not a network file, so it is left out.")
    if not shown:
        raise InputError(f"{folder} has no network files (*.toml)")
    return {name: mapped_network(path) for name, path in shown.items()}


def _shrink(result: tuple[Case, Outcome]) -> tuple[Case, Outcome]:
    return shrink_case(*result)


def _shrunk(failed: Sequence[tuple[Case, Outcome]], most: int, executor: Executor) -> list[Failure]:
    if failed[:most]:
        log.info(f"{len(failed):,} cases failed; shrinking {len(failed[:most])}")
    smallest = executor.map(_shrink, failed[:most], unit="failures shrunk")
    return [
        Failure(case, *(smallest[i] if i < most else (case, outcome)), shrunk=i < most)
        for i, (case, outcome) in enumerate(failed)
    ]


def _written(regression: Regression, output: Output) -> Regression:
    from dendrogate.report.regress import regression_page

    failures = [
        replace(failure, repeat=_saved(failure.case, Path("failures", str(number)), output))
        for number, failure in enumerate(regression.failures, 1)
    ]
    regression = replace(regression, failures=failures, folder=output.folder)
    notes = {failure.original: str(failure) for failure in failures}
    write_junit(output.staging / "junit.xml", regression.results, notes)
    regression_page(regression).write(output.staging / "report.html")
    return regression


def _saved(case: Case, place: Path, output: Output) -> str:
    """Write the case's files, and give the command that runs them."""
    (output.staging / place).mkdir(parents=True)
    case.network.save(output.staging / place / "network.toml")
    if case.spikes is not None:
        write_spikes(output.staging / place / "stimulus.csv", case.spikes, case.network.tick_ms)
    options = {
        "--input": case.spikes is not None and output.folder / place / "stimulus.csv",
        "--reset-at": ",".join(map(str, case.resets)),
        "--back-pressure": case.back_pressure,
        "--board": None if case.profile else case.board,
        "--profile": case.profile and profile_text(case.profile),
    }
    network = output.folder / place / "network.toml"
    return command(network, case.ticks, case.seed, case.arch, case.simulator, options)
