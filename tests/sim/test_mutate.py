import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import dendrogate as dg
from dendrogate.api.cosim import stimulus_for
from dendrogate.api.networks import mapped_network
from dendrogate.sim.cosim import cosimulate
from dendrogate.sim.designs import subject_for
from dendrogate.sim.mutation.equivalence import equivalent
from dendrogate.sim.mutation.faults import list_faults
from dendrogate.sim.mutation.sites import read_modules

EXAMPLES = Path(__file__).parents[2] / "examples" / "dendrites"
FIGURE_12 = EXAMPLES / "figure12.toml"

SMALL = """\
module top (
  input wire clk,
  input wire signed [3:0] a,
  output reg [3:0] y = 4'd0
);
  wire [3:0] half = a[3] ? ~a : a + 4'd2;

  always @(posedge clk) begin
    if (a <= 4'sd3) begin
      y[1:0] <= half[2:1];
    end
  end
endmodule
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return dg.mutate(FIGURE_12, faults=120, out=tmp_path_factory.mktemp("mutate"))


def test_each_kind_of_fault_is_listed():
    faults = list_faults(SMALL, read_modules(SMALL), 0, every_bit=True)
    assert sum(fault.kind == "stuck bit" for fault in faults) == 2 * (4 + 2)
    assert {fault.change for fault in faults if fault.kind != "stuck bit"} == {
        *("a[3] becomes a[2]", "a[3] becomes 1'b0", "a[3] becomes 1'b1", "~ is left out"),
        *("+ becomes -", "4'd2 becomes 4'd3", "<= becomes <", "4'sd3 becomes 4'sd2"),
        *("the condition is stuck at 0", "the condition is stuck at 1"),
        "half[2:1] becomes half[3:2]",
    }
    assert len(list_faults(SMALL, read_modules(SMALL), 0)) == len(faults) - 2 * (3 + 1)


def test_the_default_stimulus_catches_the_required_share(result):
    assert result.passed and result.share >= 0.95
    assert len(result.mutants) == 120 < result.possible
    assert result.count("caught") > 80 and result.count("equivalent") > 0


def test_each_fault_is_at_its_stated_place(result):
    lines = (result.folder / "design.v").read_text().splitlines()
    for mutant in json.loads((result.folder / "mutate.json").read_text())["mutants"]:
        assert lines[mutant["line"] - 1][mutant["column"] - 1 :].startswith(
            mutant["old"].split("\n")[0]
        )


def test_verdicts_hold_for_the_edited_verilog_under_icarus(result):
    """One fault in plain Verilog, another simulator and, for the equivalent, another stimulus."""
    mapped, rng = mapped_network(FIGURE_12), random.Random(0)
    subject = subject_for(mapped, 0, "unrolled", None)
    for status, seed in (("caught", 0), ("equivalent", 1)):
        stimulus = stimulus_for(mapped, None, None, seed=seed)
        for mutant in rng.sample([m for m in result.mutants if m.status == status], 6):
            edited = replace(subject, verilog=mutant.applied(result.verilog))
            found = cosimulate(edited, stimulus, "icarus", cocotb=False).mismatch
            assert (found is not None) == (status == "caught"), mutant


def proved_though_caught(network, result, every):
    subject = subject_for(mapped_network(network), 0, result.arch, None)
    modules = read_modules(subject.verilog)
    caught = {m.applied(result.verilog) for m in result.mutants if m.status == "caught"}
    faults = list_faults(subject.verilog, modules, 0)
    faults = [fault for fault in faults if fault.applied(subject.verilog) in caught][::every]
    assert len(faults) > 10
    verdicts = equivalent(subject, modules, faults)
    return [fault.change for fault, proved in zip(faults, verdicts, strict=True) if proved]


def test_no_fault_that_is_caught_can_be_proved_equivalent(result):
    assert not proved_though_caught(FIGURE_12, result, every=6)


def with_poisson_pulses():
    """Its random streams and its lines are cut out of the proofs."""
    return dg.Network(
        tick_ms=1,
        inputs={"lines": dg.Input(size=2, rate_hz=40, pulse_ms=3)},
        cells={"plain": dg.Cell(soma=dg.Soma(threshold_mv=-55, tau_ms=5))},
        populations={"out": dg.Population(cell="plain", size=1)},
        connections=[dg.Connection(source="lines", target="out", pattern="all", weight_mv=4)],
    )


def test_a_fault_that_shows_once_in_many_ticks_is_not_equivalent():
    subject = subject_for(mapped_network(with_poisson_pulses()), 0, "unrolled", None)
    modules = read_modules(subject.verilog)
    faults = list_faults(subject.verilog, modules, 0)
    rare = [f for f in faults if f.site.target == "events" and f.change == "< becomes <="]
    assert equivalent(subject, modules, rare) == [False, False]


@pytest.mark.long
def test_cutting_wires_hides_no_fault():
    network = with_poisson_pulses()
    assert not proved_though_caught(network, dg.mutate(network, faults=150), every=1)


def test_a_weak_stimulus_fails_and_lists_its_survivors(cli):
    Path("one.csv").write_text("tick,group,index\n0,excite,0\n")
    call = cli("mutate", FIGURE_12, "--input", "one.csv", "--ticks", 5, "--faults", 20, "--json")
    facts = call.json
    assert call.status == 1 and not facts["passed"]
    assert facts["caught"] + facts["equivalent"] + len(facts["survivors"]) == 20
    assert facts["share"] == facts["caught"] / (20 - facts["equivalent"]) < 0.95


@pytest.mark.parametrize(
    ("words", "cause"), [(["--require", 95], "0.95"), (["--faults", 0], "1 or more")]
)
def test_bad_arguments_are_refused(cli, words, cause):
    call = cli("mutate", FIGURE_12, *words)
    assert call.status == 2 and cause in call.stderr


@pytest.mark.long
@pytest.mark.parametrize("name", ["direction", "figure6", "figure7", "xor"])
def test_the_examples_reach_the_required_share(name):
    result = dg.mutate(EXAMPLES / f"{name}.toml")
    assert result.passed, result.summary


@pytest.mark.long
def test_faults_in_a_core_are_caught():
    result = dg.mutate(FIGURE_12, arch="core", faults=40, require=0.6)
    assert result.arch == "core" and result.passed, result.summary
