import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import dendrogate as dg
from dendrogate.sim.testbench import runner_for
from tests.sim.networks import COUNTER, EXAMPLES, HIGHER_THRESHOLD, LEARNER, edited


@pytest.fixture
def failures(tmp_path, monkeypatch):
    """Run own_benches.py on some Verilog; give the message of each test that fails."""

    def run(verilog, name, arch, simulator="icarus"):
        # Under pytest, the runner exits where a test fails.
        monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
        for variable in ("PATH", "MAKEFLAGS"):  # so that they are put back
            monkeypatch.setenv(variable, os.environ.get(variable, ""))
        runner = runner_for(simulator)
        top = "dendrogate_core" if arch == "core" else "dendrogate_network"
        runner.build(
            sources=[verilog], hdl_toplevel=top, build_dir=tmp_path, timescale=("1ns", "1ps")
        )
        report = runner.test(
            "tests.sim.own_benches", top, extra_env={"ARCH": arch, "NETWORK": name}
        )
        cases = list(ElementTree.parse(report).iter("testcase"))
        assert len(cases) == 3
        return {
            case.get("name"): ElementTree.tostring(failure, "unicode")
            for case in cases
            for failure in case.iter("failure")
        }

    return run


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_a_users_bench_passes_unless_it_checks_nothing(failures, tmp_path, arch, simulator):
    verilog = dg.verilog(LEARNER, tmp_path / "verilog", arch=arch).verilog
    found = failures(verilog, "learner", arch, simulator)
    assert list(found) == ["no_tick"]
    assert "nothing was checked" in found["no_tick"]


def test_the_scoreboard_fails_on_a_fault_in_the_very_last_tick(failures, tmp_path):
    found = failures(edited(COUNTER, tmp_path, *HIGHER_THRESHOLD), "counter", "unrolled")
    assert "tick 2: out[1], v: model 0 (0 mV)" in found["three_events"]


def test_the_cores_monitor_sees_wrong_state(failures, tmp_path):
    copy = edited(COUNTER, tmp_path, "assign watch = ", "assign watch = ~", arch="core")
    assert "tick 0: out[0], active" in failures(copy, "counter", "core")["three_events"]


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_the_example_passes(tmp_path, simulator):
    command = [sys.executable, EXAMPLES / "own_bench" / "motion_bench.py", simulator]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "140 ticks equal the model" in done.stdout
