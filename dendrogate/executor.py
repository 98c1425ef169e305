"""Independent jobs, on this machine's cores or on a Dask cluster.

A job must depend on its argument alone. Then the results are the same wherever it runs, and a
cluster may run it again when a worker is lost.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar

from dendrogate.errors import InputError, ToolError, optional_module
from dendrogate.progress import Progress

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_WORTH_PROCESSES_S = 3.0
_CONNECT_S = 10


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Executor:
    """``cluster`` is a Dask scheduler's address; without one, jobs run in ``workers`` processes.

    ``workers=1`` is this process. By default jobs start in this process, and move to one process
    for each core once there is enough work to pay for starting them.
    """

    def __init__(self, workers: int | None = None, cluster: str | None = None) -> None:
        if workers is not None and cluster is not None:
            raise InputError("a cluster has its own workers; give workers or cluster, not both")
        if workers is not None and workers < 1:
            raise InputError(f"workers must be 1 or more, not {workers}")
        self._workers = workers
        self._spent_s = 0.0
        self._client = None if cluster is None else _connect(cluster)

    @property
    def workers(self) -> int:
        """How many jobs may run at once."""
        if self._client is not None:
            return max(1, sum(self._client.nthreads().values()))
        return self._workers or cores()

    def map(
        self, function: Callable[[Job], Answer], jobs: Iterable[Job], *, unit: str | None = None
    ) -> list[Answer]:
        """The answers, in order. With ``unit`` (such as "trials"), long work logs its progress."""
        jobs, answers = list(jobs), []
        progress = Progress(len(jobs), unit or "")
        for answer in self.each(function, jobs):
            answers.append(answer)
            if unit is not None:
                progress.reached(len(answers))
        return answers

    def each(self, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> Iterator[Answer]:
        """The answers in order, each as soon as it is there. A job's error is raised here."""
        if self._client is not None:
            yield from self._on_cluster(function, jobs)
            return
        done, mean_s = 0, 0.0
        while done < len(jobs) and self._stays_here(len(jobs) - done, mean_s):
            start = time.monotonic()
            answer = function(jobs[done])
            took_s = time.monotonic() - start
            self._spent_s += took_s
            # The first job pays for imports, and says little of the others.
            mean_s += (took_s - mean_s) / done if done else 0
            done += 1
            yield answer
        if done < len(jobs):
            yield from self._in_processes(function, jobs[done:])

    def _stays_here(self, left: int, mean_s: float) -> bool:
        if self.workers == 1 or left == 1:
            return True
        return self._workers is None and self._spent_s + left * mean_s < _WORTH_PROCESSES_S

    def _in_processes(
        self, function: Callable[[Job], Answer], jobs: Sequence[Job]
    ) -> Iterator[Any]:
        from concurrent.futures import BrokenExecutor

        from joblib import Parallel, delayed

        self._spent_s = _WORTH_PROCESSES_S
        try:
            pool = Parallel(self.workers, return_as="generator", max_nbytes=None)
            yield from pool(delayed(function)(job) for job in jobs)
        except BrokenExecutor:
            raise ToolError(
                "a worker process died, most often for lack of memory; use fewer workers"
            ) from None

    def _on_cluster(self, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> Iterator[Any]:
        from concurrent.futures import CancelledError

        import cloudpickle
        from distributed import KilledWorker

        assert self._client is not None
        # As bytes, so that Dask does not look inside jobs for keys and tasks of its own.
        futures = self._client.map(
            _call, [cloudpickle.dumps((function, job)) for job in jobs], pure=False
        )
        try:
            for future in futures:
                yield future.result()
        except (KilledWorker, CancelledError) as error:
            raise ToolError(f"the cluster could not finish a job: {error}") from None
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _call(pickled: bytes) -> Any:
    import pickle

    function, job = pickle.loads(pickled)
    return function(job)


def _connect(address: str) -> Any:
    distributed = optional_module("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"{address!r} is not a scheduler's address ({error}); give one such as tcp://host:8786"
        ) from None
    except OSError:
        raise ToolError(
            f"no Dask scheduler answered at {address}; start one with 'dask scheduler', and "
            "workers with 'dask worker ADDRESS'"
        ) from None
    try:
        client.wait_for_workers(1, timeout=6 * _CONNECT_S)
    except TimeoutError:
        client.close()
        raise ToolError(f"the cluster has no workers; start 'dask worker {address}'") from None
    return client
