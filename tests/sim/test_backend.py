import numpy as np
import pytest

import dendrogate as dg
from tests.sim.networks import COUNTER, FIGURE12, LEARNER, events


@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_the_verilog_counts_to_three(arch):
    spikes = events((0, 0), (1, 0), (2, 0), (4, 1), (8, 1), (9, 1))
    options = {"backend": "rtl", "arch": arch, "simulator": "icarus", "record": "v"}
    result = dg.run(COUNTER, 10, inputs=spikes, **options)
    assert (result.spikes.tick.tolist(), result.spikes.index.tolist()) == ([2, 9], [0, 1])
    assert result.v_mv["out"][:, 1].tolist() == [0, 0, 0, 0, 2, 2, 2, 2, 4, 0]
    assert result.cycles == 10 if arch == "unrolled" else result.cycles > 10


@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_learned_weights_equal_the_models(arch):
    spikes = dg.Spikes.from_rasters({"eye": np.random.default_rng(0).random((60, 2)) < [0.6, 0.1]})
    model = dg.run(LEARNER, 60, inputs=spikes)
    rtl = dg.run(LEARNER, 60, inputs=spikes, backend="rtl", arch=arch, simulator="icarus")
    assert rtl.spikes == model.spikes
    assert rtl.weights.connections_mv[0].tolist() == model.weights.connections_mv[0].tolist()
    assert np.all(rtl.weights.connections_mv[0] != 2)


@pytest.mark.parametrize(("arch", "ticks"), [("unrolled", 1_200_000), ("core", 50_000)])
def test_a_run_of_several_blocks_equals_the_model(arch, ticks):
    raster = np.random.default_rng(0).random((ticks, 4)) < 0.2
    model = dg.run(FIGURE12, ticks, inputs={"excite": raster})
    rtl = dg.run(FIGURE12, ticks, inputs={"excite": raster}, backend="rtl", arch=arch)
    assert rtl.spikes == model.spikes
    assert rtl.spikes.tick[-1] > 0.99 * ticks


def test_the_command_reports_cycles(cli):
    call = cli("run", FIGURE12, "--ticks", 50, "--backend", "rtl", "--json")
    assert (call.status, call.json["cycles"], call.json["spikes"]) == (0, 50, 0)
