"""Which architecture is picked, and how near the estimate comes to synthesis."""

import logging
from dataclasses import replace

import pytest

import dendrogate as dg
from dendrogate.fpga.choose import choose, verdict
from dendrogate.fpga.estimate import estimate_unrolled
from dendrogate.fpga.measure import measure
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.hdl.unrolled.network import needs_pipeline
from dendrogate.mapping import map_network
from tests.fpga.networks import mixed, relay


def noisy(size):
    soma = dg.Soma(threshold_mv=-55, noise="ou", sigma2=0.4, firing="reset")
    return replace(relay(size), cells={"point": dg.Cell(soma=soma)})


def dense(size):
    wiring = dg.Connection(source="in", target="out", pattern="all", weight_mv=0.1)
    return replace(relay(size), connections=[wiring])


@pytest.mark.parametrize(
    ("network", "board", "arch", "why"),
    [
        (relay(), None, "unrolled", "logic cells"),
        (relay(), "icebreaker", "unrolled", "of icebreaker's 5,280"),
        (relay(60), "icebreaker", "core", "logic cells, and icebreaker has 5,280"),
        (relay(60), "ulx3s-25f", "unrolled", "logic cells"),
        (dense(256), None, "core", "logic cells"),
        (noisy(3), "icebreaker", "core", "multipliers"),
        (relay(5000), None, "core", "limit"),
        (relay(lanes=4), "ulx3s-25f", "core", "lanes"),
    ],
)
def test_the_choice_and_its_reason(network, board, arch, why, caplog):
    mapped = map_network(network)
    with caplog.at_level(logging.INFO, "dendrogate"):
        choice = choose(mapped, board=board)
    assert choice.arch == arch
    assert why in choice.reason
    assert caplog.messages == [choice.reason]
    if board:
        assert verdict(mapped, board).arch == arch


def test_a_named_architecture_is_given_or_refused():
    mapped = map_network(relay(60))
    assert choose(mapped, "unrolled", "icebreaker").arch == "unrolled"
    assert not verdict(mapped, "icebreaker", "unrolled").fits
    with pytest.raises(dg.InputError, match="did you mean 'core'"):
        choose(mapped, "cor")


def test_a_network_that_fits_neither_way():
    mapped = map_network(dense(600))
    found = verdict(mapped, "icebreaker")
    assert not found.fits
    assert "more than the chip's" in found.problems[0] in str(found)
    with pytest.raises(dg.CheckFailed, match="does not fit"):
        choose(mapped, board="icebreaker")


def test_every_real_morphology_fits_an_icebreaker(data):
    for path in (data / "swc").glob("*.swc"):
        options = {"scale_um": 0.008} if path.stem == "722817260" else {}
        assert dg.check(dg.import_file(path, **options).network, board="icebreaker").fits, path


def test_an_identity_tells_networks_and_seeds_apart(tmp_path):
    def identity(network, seed=0):
        return UnrolledDesign(map_network(network), seed).identity

    assert identity(dg.load(mixed().save(tmp_path / "net.toml"))) == identity(mixed())
    assert len({identity(mixed()), identity(mixed(), 1), identity(mixed(wiring=1))}) == 3
    assert identity(relay(), 1) == identity(relay(), 2), "nothing in it is random"


@pytest.mark.long
@pytest.mark.parametrize("network", [relay(12), dense(10), noisy(1), noisy(4), mixed(neurons=1)])
def test_the_estimate_is_near_the_layout(network):
    mapped = map_network(network)
    made = measure(UnrolledDesign(mapped).engine(), "ulx3s-25f", dsp=needs_pipeline(mapped))
    estimate = estimate_unrolled(mapped, "ecp5")
    assert 0.75 * made.cells < estimate.cells < 2.5 * made.cells
    assert made.layout.used("multipliers") <= estimate.multipliers


def test_a_bare_multiplier_is_capped_at_the_data_sheets_limit():
    verilog = """module mul(input clk, input [15:0] a, b, output reg [31:0] y);
        reg [15:0] p, q;
        always @(posedge clk) begin p <= a; q <= b; y <= p * q; end
    endmodule"""
    made = measure(verilog, "icebreaker")
    assert (made.fmax_mhz, made.layout.capped_by) == (50, "multipliers")
    assert made.layout.used("multipliers") == 1
    assert made.cells < 40, "the ports' registers were counted"
