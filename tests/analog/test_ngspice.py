import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from dendrogate import ToolError
from dendrogate.analog.ngspice import Simulation


def circuit(*lines):
    return Simulation("\n".join([".title test", *lines, ".end"]))


def divider(volts):
    return circuit(f"v1 a 0 {volts}", "r1 a b 1k", "r2 b 0 3k")


def test_values_follow_changes_in_place():
    simulation = divider(4)
    assert simulation.operating_point(["b"]) == pytest.approx([3])
    simulation.alter({"@r2[resistance]": 1e3})
    assert simulation.sweep("v1", 0, 0.1, 4, ["b"])[0] == pytest.approx([0, 0.05, 0.1, 0.15])


def test_a_transient_matches_the_rc_law():
    simulation = circuit("r1 a 0 1k", "c1 a 0 1n", ".ic v(a)=1")
    time_s, v = simulation.transient(1e-8, 3e-6, ["a"])
    assert v == pytest.approx(np.exp(-time_s / 1e-6), abs=1e-3)


def test_simulations_keep_their_changes_while_others_run():
    first, second = divider(4), divider(8)
    first.alter({"@v1[dc]": 2})
    assert [s.operating_point(["b"])[0] for s in (second, first, second)] == pytest.approx(
        [6, 1.5, 6]
    )


def test_threads_take_turns():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda volts: divider(volts).operating_point(["b"])[0], range(40)))
    assert found == pytest.approx(0.75 * np.arange(40))


def test_notes_are_not_errors(caplog):
    caplog.set_level(logging.DEBUG, "dendrogate.analog.ngspice")
    simulation = circuit("v1 a 0 1", "r1 a b 1k", "d1 b 0 d", ".model d d", ".options noopiter")
    assert 0.5 < simulation.operating_point(["b"])[0] < 0.7
    assert "gmin" in caplog.text


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["v1 a 0 1", "m1 a a 0 0 absent"], "absent"),
        (["v1 a 0 1", "x1 a 0 absent"], "unknown subckt"),
        (['.lib "nowhere.lib" typical', "v1 a 0 1"], "nowhere.lib"),
        (["v1 a 0 1", "v2 a 0 2"], "ngspice failed"),
        (["r1 a 0 1", "b1 a 0 i=v(a)*v(a)+5"], "ngspice failed"),
        (["v1 b 0 1"], "vector a not found"),
    ],
)
def test_a_broken_circuit_is_an_error_and_the_next_one_runs(lines, said):
    with pytest.raises(ToolError, match=said):
        circuit(*lines).operating_point(["a"])
    assert divider(4).operating_point(["b"]) == pytest.approx([3])


def test_a_sweep_that_loses_its_solution_gives_no_points():
    # v^2 + v + k = 0 has no root past k = 1/4.
    simulation = circuit("v1 k 0 0", "r1 a 0 1", "b1 a 0 i=v(a)*v(a)+v(k)")
    with pytest.raises(ToolError):
        simulation.sweep("v1", 0, 0.1, 6, ["a"])


def test_a_transient_that_stops_early_is_an_error():
    simulation = circuit("v1 k 0 pwl(0 0 1u 1)", "r1 a 0 1", "b1 a 0 i=v(a)*v(a)+v(k)")
    with pytest.raises(ToolError, match="ngspice failed in 'tran"):
        simulation.transient(1e-8, 1e-6, ["a"])


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_in_a_source_and_ctrl_c_stop_the_run(error):
    times = []

    def source(name, time_s):
        times.append(time_s)
        if time_s > 1e-6 and error is KeyboardInterrupt:
            os.kill(os.getpid(), signal.SIGINT)
        elif time_s > 1e-6:
            raise error
        return 1.0

    with pytest.raises(error):
        circuit("v1 a 0 dc 0 external", "r1 a 0 1").transient(1e-8, 1e-3, ["a"], source)
    assert max(times) < 2e-6
    assert divider(4).operating_point(["b"]) == pytest.approx([3])


def test_memory_is_flat_over_ten_thousand_points():
    def resident_mb():
        return (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        )

    simulation = divider(1)
    simulation.operating_point(["b"])
    before = resident_mb()
    for point in range(10_000):
        simulation.alter({"@v1[dc]": point})
        simulation.operating_point(["b"])
    assert resident_mb() - before < 5
