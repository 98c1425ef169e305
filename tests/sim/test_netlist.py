import pytest

import dendrogate as dg
from tests.sim.networks import COUNTER, network

FAMILIES = {"icebreaker": "ice40", "ulx3s-25f": "ecp5"}
HARD_CELLS = {"ice40": {"SB_RAM40_4K", "SB_MAC16"}, "ecp5": {"DP16KD", "MULT18X18D"}}
NOISY = network(
    dg.Soma(threshold_mv=-58, firing="reset", noise="cir", sigma2=0.1, floor_mv=-75),
    {"target": "out", "pattern": "all", "weight_mv": 2},
)
DENSE = network(
    dg.Soma(threshold_mv=-50, firing="reset"),
    {"target": "out", "pattern": "all", "weight_mv": [(i * 7 % 23 - 8) / 8 for i in range(2048)]},
    size=32,
    lines=64,
    lanes=2,
)


@pytest.mark.parametrize("board", FAMILIES)
def test_a_netlist_equals_the_model(board):
    result = dg.cosim(COUNTER, 200, netlist=True, board=board, simulator="icarus")
    assert result.passed
    assert result.netlist == FAMILIES[board]
    assert any("LUT4" in cell for cell in result.cells)
    assert result.spikes > 0


@pytest.mark.long
@pytest.mark.parametrize("board", FAMILIES)
@pytest.mark.parametrize(("arch", "source"), [("unrolled", NOISY), ("core", DENSE)])
def test_block_ram_and_multipliers_are_simulated(board, arch, source):
    result = dg.cosim(source, 60, netlist=True, board=board, arch=arch, simulator="icarus")
    assert result.passed
    assert result.spikes > 0
    assert HARD_CELLS[FAMILIES[board]] <= set(result.cells)


@pytest.mark.long
def test_a_core_with_its_weights_in_spram_passes_under_verilator():
    wide = network(
        dg.Soma(threshold_mv=-50, firing="reset"),
        {"target": "out", "pattern": "all", "weight_mv": [(i % 23 - 9) / 16 for i in range(16384)]},
        size=64,
        lines=256,
        lanes=2,
    )
    result = dg.cosim(wide, 60, netlist=True, arch="core", simulator="verilator")
    assert result.passed
    assert result.spikes > 0
    assert "SB_SPRAM256KA" in result.cells
