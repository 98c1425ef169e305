import os
import time

import pytest

import dendrogate as dg
from benchmarks import workloads
from dendrogate.executor import Executor


@pytest.mark.parametrize("workers", [1, 2])
def test_answers_come_in_order_and_errors_come_back(workers):
    def square(x):
        if x < 0:
            raise dg.InputError("negative")
        return x * x, os.getpid()

    with Executor(workers) as executor:
        squares, processes = zip(*executor.map(square, range(9)), strict=True)
        assert squares == tuple(x * x for x in range(9))
        assert (os.getpid() in processes) == (workers == 1)
        with pytest.raises(dg.InputError, match="negative"):
            executor.map(square, [1, -1, 2])


def test_a_little_work_stays_in_this_process():
    assert set(Executor().map(lambda _: os.getpid(), range(50))) == {os.getpid()}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_batch_gives_what_single_runs_give(workers):
    networks = [workloads.dense(neurons=n, driven=True) for n in (4, 5)]
    inputs = [workloads.stimulus(networks[0], 200, seed=seed) for seed in range(4)]
    variants = [networks[0], networks[0], networks[1], networks[0]]
    results = dg.run_batch(variants, 200, inputs=inputs, workers=workers)
    for result, network, events in zip(results, variants, inputs, strict=True):
        assert result.network is network and len(result.spikes) > 0
        assert result.spikes == dg.run(network, 200, inputs=events).spikes


def test_lists_of_different_lengths_are_refused():
    with pytest.raises(dg.InputError, match="2 networks and 3 seeds"):
        dg.run_batch([workloads.dense()] * 2, 10, seeds=range(3))


def test_a_worker_killed_midway_changes_no_result(tmp_path):
    from distributed import LocalCluster

    network, killed = workloads.membranes(neurons=100), tmp_path / "killed"

    def count_or_die(result):
        if result.seed == 11 and not killed.exists():
            killed.write_text(str(os.getpid()))
            os.kill(os.getpid(), 9)
        time.sleep(0.02)
        return result.spike_count

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, local_directory=tmp_path, **options) as cluster:
        address = cluster.scheduler_address
        counts = dg.run_batch(network, 500, seeds=range(24), measure=count_or_die, cluster=address)
    assert int(killed.read_text()) != os.getpid()
    assert counts == [dg.run(network, 500, seed=seed).spike_count for seed in range(24)]
    assert len(set(counts)) > 12


def test_an_address_that_is_none_is_refused():
    with pytest.raises(dg.InputError, match="not a scheduler's address"):
        Executor(cluster="nonsense://")
