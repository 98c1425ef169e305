"""Time and peak memory of every command and its Python call, at a usual size and at ten times it.

    python -m benchmarks.commands [JOB ...]

A command is timed from outside, with Python's start. A call is timed in a process that has already
made the same call on another input, as in a notebook. Each run has an input of its own, so that no
build is found in the cache, unless it is a core that serves both.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager
from multiprocessing import get_context
from typing import Any

SCALES = (1, 10)


@contextmanager
def scratch() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def command(words: list[str]) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "dendrogate", *words], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"dendrogate {' '.join(words)} failed:\n{log.read()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """A child's peak memory starts from its parent's, so this process does no work itself."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def names() -> list[str]:
    from benchmarks.jobs import JOBS

    return list(JOBS)


def prepare(name: str, scale: int, seed: int) -> tuple[str, list[str]]:
    from benchmarks.jobs import JOBS

    job = JOBS[name](scale, seed)
    return job.size, job.words


def calls(name: str) -> list[tuple[float, float]]:
    """Seconds and peak megabytes at each scale."""
    from joblib.externals.loky import get_reusable_executor

    from benchmarks.jobs import JOBS

    found = []
    for seed, scale in enumerate((1, *SCALES)):
        with scratch():
            job = JOBS[name](scale, seed)
            start = time.perf_counter()
            job.call()
            seconds = time.perf_counter() - start
        found.append((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
    get_reusable_executor().shutdown()  # or this process would wait for its idle workers
    return found[1:]


def cells(seconds: float, megabytes: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 0}f} | {megabytes:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="by default all, and the commands without input")
    chosen = parser.parse_args().jobs
    print("| Job | Size | Command (s) | MB | Call (s) | MB |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("DENDROGATE_BUILD_CACHE", cache)
        for name in chosen or in_new_process(names):
            for scale, call in zip(SCALES, in_new_process(calls, name), strict=True):
                with scratch():
                    size, words = in_new_process(prepare, name, scale, 100 + scale)
                    label = f"`{name}`" if scale == 1 else ""
                    row = f"| {label} | {size} | {cells(*command(words))} | {cells(*call)} |"
                    print(row, flush=True)
        for word in [] if chosen else ["--help", "doctor", "demo"]:
            with scratch():
                print(f"| `{word}` | | {cells(*command([word]))} | | |", flush=True)


if __name__ == "__main__":
    main()
