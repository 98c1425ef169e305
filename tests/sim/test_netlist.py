import pytest

import dendrogate as dg
from dendrogate import tools
from dendrogate.fpga.synthesis import synthesise
from dendrogate.sim.netlist import with_models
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


@pytest.mark.parametrize(
    ("board", "arch", "source"),
    [
        ("icebreaker", "unrolled", NOISY),
        pytest.param("icebreaker", "core", NOISY, marks=pytest.mark.long),
        pytest.param("icebreaker", "core", DENSE, marks=pytest.mark.long),
        pytest.param("ulx3s-25f", "unrolled", NOISY, marks=pytest.mark.long),
        pytest.param("ulx3s-25f", "core", DENSE, marks=pytest.mark.long),
    ],
)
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


MEMORY = """
  (* ram_style = "block" *) reg [{top}:0] memory{width} [0:{last}];
  reg [{top}:0] read{width} = 0;
  initial for (i = 0; i <= {last}; i = i + 1) memory{width}[i] = i < 64 ? i * 40503 >> 3 : 0;
  always @(posedge clk) begin
    if (r[0]) memory{width}[to & {last}][{top}:{half}] <= r[63:20];
    if (r[{other}]) memory{width}[to & {last}][{low}:0] <= r[55:16];
    if (r[2]) read{width} <= memory{width}[from & {last}];
  end
"""
BENCH = """
module bench;
  reg clk = 0;
  reg [63:0] r;
  wire [69:0] wanted, given;
  written a (clk, r, wanted);
  memories b (.clk(clk), .r(r), .out(given));
  initial begin
    repeat (3000) begin
      r = {$random, $random};
      #1 clk = 1;
      #1 clk = 0;
      if (given !== wanted || ^wanted === 1'bx) $fatal(1, "%h, not %h", given, wanted);
    end
    $display("equal");
  end
endmodule
"""


@pytest.mark.long
def test_our_model_of_the_ecp5s_ram_acts_like_the_memories_that_yosys_maps_to_it(tmp_path):
    depths = {1: 16384, 2: 8192, 4: 4096, 9: 2048, 18: 1024, 36: 512}
    text = "module memories (input clk, input [63:0] r, output [69:0] out);\n  integer i;\n"
    text += "  wire [13:0] to = {r[3], 3'd0, r[4], 4'd0, r[9:5]};\n"
    text += "  wire [13:0] from = {r[10], 3'd0, r[11], 4'd0, r[16:12]};\n"
    for width, depth in depths.items():
        half = width // 2 * (width > 9)
        sizes = {"top": width - 1, "last": depth - 1, "half": half, "low": (half or width) - 1}
        text += MEMORY.format(width=width, other=int(width > 9), **sizes)
    text += f"  assign out = {{{', '.join(f'read{width}' for width in depths)}}};\nendmodule\n"
    netlist = synthesise(text, "ulx3s-25f", top="memories")
    assert netlist.cell_counts["DP16KD"] == len(depths)
    written = text.replace("module memories", "module written")
    (tmp_path / "all.v").write_text(with_models(netlist) + written + BENCH)
    tools.find("iverilog").run("-g2012", "-s", "bench", "-o", "all", "all.v", cwd=tmp_path)
    assert "equal" in tools.find("vvp").run("all", cwd=tmp_path).stdout
