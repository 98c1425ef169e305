import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from dendrogate import tools
from dendrogate.mapping import map_network
from dendrogate.sim.bench.build import build
from dendrogate.sim.designs import subject_for
from tests.sim.networks import COUNTER, FIGURE12


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """A cache without designs. The compiled models and Verilator's runtime are borrowed."""
    from dendrogate.sim.bench.build import runtime

    shared, folder = runtime().folder.parents[1], tmp_path / "builds"
    folder.mkdir()
    for kind in shared.iterdir():
        if kind.name not in ("icarus", "verilator", "verilog"):
            (folder / kind.name).symlink_to(kind)
    monkeypatch.setenv("DENDROGATE_BUILD_CACHE", str(folder))
    return folder


def test_a_build_is_kept_by_its_text_and_its_tools_version(builds, monkeypatch):
    bench = subject_for(map_network(COUNTER), 0, "unrolled", None).player().bench
    first = build(bench, "icarus")
    made = first.stat().st_mtime_ns
    assert build(bench, "icarus") == first
    assert first.stat().st_mtime_ns == made
    assert build(replace(bench, verilog=bench.verilog + "// more\n"), "icarus") != first
    newer = replace(tools.find("iverilog"), version="99")
    monkeypatch.setattr(tools, "find", lambda name: newer)
    assert build(bench, "icarus") != first


def test_runs_at_once_finish_a_build_that_was_killed(builds, tmp_path):
    def start(out):
        words = ["cosim", FIGURE12, "--sim", "verilator", "--ticks", "50", "--out", tmp_path / out]
        return subprocess.Popen([sys.executable, "-m", "dendrogate", *words], process_group=0)

    killed = start("killed")
    while not list(builds.glob("verilator/*/all.cpp")):
        assert killed.poll() is None
        time.sleep(0.01)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    assert not list(builds.glob("verilator/*/.complete"))
    assert [run.wait() for run in [start("a"), start("b")]] == [0, 0]
    assert len(list(builds.glob("verilator/*/bench"))) == 1
