import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest

import dendrogate as dg
from dendrogate.api.networks import mapped_network
from dendrogate.hdl.link.retry import Inbox, Outbox
from dendrogate.hdl.unrolled import Unrolled
from dendrogate.sim.formal import dendrites, link, membrane
from dendrogate.sim.formal.parts import parts
from dendrogate.sim.formal.proof import Claim, decide

FIGURE_12 = Path(__file__).parents[2] / "examples" / "dendrites" / "figure12.toml"


def by_name(facts):
    return {proof["name"]: proof for proof in facts["proofs"]}


def test_small_components_are_proved_and_broken_ones_refuted(cli):
    only = ("--only", "counters", "--only", "compartments", "--only", "theta")
    call = cli("prove", *only, "--synapses", 3, "--json")
    assert call.status == 0
    proofs = by_name(call.json)
    assert list(proofs) == ["counters", "compartments", "theta"]
    for proof in proofs.values():
        assert {claim["verdict"] for claim in proof["claims"]} == {"proved"}
        assert {claim["verdict"] for claim in proof["broken"]} == {"refuted"}

    # Each counterexample is one by the definition, worked out here.
    for broken in proofs["counters"]["broken"]:
        (row,) = broken["counterexample"]
        assert row["at_least"] != 2 ** row["lines"].bit_count() - 1
    (row,) = proofs["compartments"]["broken"][0]["counterexample"]
    assert row["active"] and row["inhibit"]
    (row,) = proofs["theta"]["broken"][0]["counterexample"]
    assert row["active"] and not row["excite"]
    with Path("build/prove/theta-broken-1.csv").open() as file:
        assert [line["dec"] for line in csv.DictReader(file)] == [str(row["dec"])]


def test_a_networks_own_parts_are_proved_and_a_wrap_is_found():
    result = dg.prove(FIGURE_12)
    assert result.passed and result.arch == "unrolled"
    compartments, somas = result.proofs
    assert [claim.name for claim in somas.claims] == ["out[0], unrolled"]
    assert any("4 excitatory, 1 inhibitory (veto), 1 DEC" in c.name for c in compartments.claims)
    (top,), (bottom,) = (finding.counterexample for finding in somas.broken)
    assert top["v"] > 0 and top["total"] > 0 and top["next_v"] < 0
    assert bottom["v"] < 0 and bottom["total"] < 0 and bottom["next_v"] > 0


def test_the_current_is_proved_only_for_drives_that_the_format_holds():
    mapped = mapped_network(Path(membrane.__file__).with_name("checks") / "somas.toml")
    (claim,) = (
        claim
        for claim in membrane.unrolled_claims(mapped, parts(Unrolled(mapped)))
        if claim.name.startswith("subtract")
    )
    no_loss = claim.assigning("with a current that never decays", "lost", "0")
    assert [finding.verdict for finding in decide([claim, no_loss])] == ["proved", "refuted"]


def test_buffers_are_proved_by_induction_and_an_invariant_is_never_assumed():
    inbox, outbox = (link.buffer_claim(part(8)) for part in (Inbox, Outbox))
    never_true = re.sub(r"assign invariant =", "assign invariant = 0 &&", outbox.check)
    untrue = replace(outbox, check=never_true, engine="bmc3 -F 2")
    verdicts = [finding.verdict for finding in decide([inbox, outbox, untrue])]
    assert verdicts == ["proved", "proved", "undecided"]


def test_assumptions_that_rule_everything_out_prove_nothing():
    claim = dendrites.counter_claim("sorter", 4)
    empty = replace(claim, check=claim.check.replace("assumed = 1", "assumed = lines == 0"))
    counts_to_five = Claim(
        "deep",
        "",
        """module check (input clk, up, output reg [2:0] count, output assumed, holds, witness);
          initial count = 0;
          always @(posedge clk) count <= count + up;
          assign {assumed, holds, witness} = {1'b1, count != 5, 1'b1};
        endmodule""",
        "bmc3 -F 9",
    )
    vacuous, deep = decide([empty, counts_to_five])
    assert vacuous.verdict == "vacuous"
    assert [row["count"] for row in deep.counterexample] == [0, 1, 2, 3, 4, 5]


def test_a_failed_proof_is_exit_1(cli, monkeypatch):
    real = dendrites.to_verilog
    monkeypatch.setattr(
        dendrites,
        "to_verilog",
        lambda *given: real(*given).replace("count >= 2'd2", "count > 2'd2"),
    )
    call = cli("prove", "--only", "counters", "--synapses", 2)
    assert call.status == 1
    assert "adder of 2: refuted by lines = 3, at_least = 1" in call.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--only", "sorter"], "counters"),
        (["--synapses", 1000], "128"),
        (["--arch", "core"], "give a network"),
        ([FIGURE_12, "--synapses", 4], "its own compartments"),
    ],
)
def test_bad_arguments_are_refused(cli, words, cause):
    call = cli("prove", *words)
    assert call.status == 2 and cause in call.stderr


@pytest.mark.long
def test_every_proof_holds():
    result = dg.prove()
    assert len(result.proofs) == 5
    assert result.passed, result.summary
