"""The gates that `build` synthesises, host link included, driven through the UART's pins."""

import pytest

import dendrogate as dg
from benchmarks import workloads
from dendrogate.fpga.boards import load_board
from dendrogate.fpga.choose import choose, takes_multipliers
from dendrogate.fpga.synthesis import synthesise
from dendrogate.mapping import map_network
from dendrogate.sim import virtual_board
from dendrogate.sim.netlist import with_models
from tests.fpga.networks import mixed
from tests.fpga.test_host import SEED, assert_follows_model, connect
from tests.sim.networks import network

NOISY = network(
    dg.Soma(threshold_mv=-63, firing="reset", noise="cir", sigma2=1, floor_mv=-75),
    {"target": "out", "pattern": "all", "weight_mv": 6},
    size=2,
    lines=8,
)
LEARNING = workloads.learning(inputs=32, neurons=16, driven=True)


@pytest.mark.parametrize(
    ("board", "arch", "source"),
    [
        ("icebreaker", "core", NOISY),
        pytest.param("icebreaker", "unrolled", NOISY, marks=pytest.mark.long),
        pytest.param("icebreaker", "core", LEARNING, marks=pytest.mark.long),
        pytest.param(
            "ulx3s-25f", "core", mixed(lanes=4, somas=1, sparse_lanes=1), marks=pytest.mark.long
        ),
    ],
)
def test_the_synthesised_board_follows_the_model(board, arch, source, monkeypatch):
    mapped, family = map_network(source), load_board(board).chip.family
    dsp, made = takes_multipliers(mapped, arch), []

    def gates(top, name, **_):
        made.append(synthesise(top, board, top=name, dsp=dsp))
        return with_models(made[-1])

    options = (*virtual_board.VERILATOR_OPTIONS, "--top-module", "board")
    monkeypatch.setattr(virtual_board.verilog, "convert", gates)
    monkeypatch.setattr(virtual_board, "VERILATOR_OPTIONS", options)
    design = choose(mapped, arch, board, seed=SEED).design
    with (
        virtual_board.virtual_board(design, family=family) as port,
        connect(source, port, record_v=True) as driver,
    ):
        assert_follows_model(driver, source, [1, 30, 9], activity=0.4)
    assert made[0].luts > 1000
