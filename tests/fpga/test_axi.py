"""The AXI wrapper's Verilog, under cocotbext-axi's masters and streams."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

import dendrogate as dg
from dendrogate import tools
from dendrogate.hdl.link.axi import AXI_TOP, AxiTop
from dendrogate.hdl.verilog import to_verilog
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from tests.fpga.echo import EchoDesign
from tests.fpga.networks import relay, stimulus


def simulate(verilog, prefix, monkeypatch):
    """How many of the bench's tests with this prefix ran, and how many failed."""
    for name, value in tools.find("iverilog").env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner, folder = get_runner("icarus"), verilog.parent
    runner.build(
        sources=[verilog], hdl_toplevel=AXI_TOP, build_dir=folder, timescale=("1ns", "1ps")
    )
    results = runner.test(
        test_module="axi_bench",
        hdl_toplevel=AXI_TOP,
        test_filter=prefix,
        seed=0,
        extra_env={"COCOTB_LOG_LEVEL": "WARNING"},
    )
    return get_results(results)


def test_the_wrapper(tmp_path, monkeypatch):
    verilog = tmp_path / "echo.v"
    verilog.write_text(to_verilog(AxiTop(EchoDesign()), AXI_TOP))
    assert simulate(verilog, "echo_", monkeypatch) == (4, 0)


def test_a_processor_can_run_the_core_from_the_written_files(cli, tmp_path, monkeypatch):
    weights_mv = np.random.default_rng(0).integers(-8, 24, 18 * 2) / 4
    wiring = dg.Connection(source="in", target="out", fan_in=2, weight_mv=weights_mv)
    network = replace(relay(18, lanes=4, somas=1), connections=[wiring])
    network.save(tmp_path / "net.toml")
    written = Path(cli("verilog", "net.toml", "--arch", "core", "--json").json["axi"]).resolve()
    tools.find("verilator").run("--lint-only", written, cwd=tmp_path)

    inputs = stimulus(network, 12, activity=0.5)
    block = FixedModel(map_network(network), record={"v"}).step(12, inputs)
    case = {
        "inputs": [np.flatnonzero(row).tolist() for row in inputs.raster("in", 12)],
        "outputs": [np.flatnonzero(row).tolist() for row in block.spikes.raster("out", 12)],
        "state": {"v": block.v_mv["out"][-1].tolist(), "weight": weights_mv.tolist()},
    }
    assert len(block.spikes) > 10
    written.with_name("case.json").write_text(json.dumps(case))
    assert simulate(written, "network_", monkeypatch) == (1, 0)
