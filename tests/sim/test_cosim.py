import shlex
from dataclasses import replace

import pytest

import dendrogate as dg
from dendrogate.mapping import map_network
from dendrogate.sim.cosim import cosimulate, pinpointed
from dendrogate.sim.designs import subject_for
from dendrogate.sim.stimulus import Stimulus
from tests.sim.networks import COUNTER, FIGURE12, HIGHER_THRESHOLD, LEARNER, edited, events, network

THREE_EVENTS = events((3, 1), (10, 1), (17, 1))


def check(copy, source=COUNTER, inputs=THREE_EVENTS, simulator="icarus", **options):
    return dg.cosim(source, 40, inputs=inputs, verilog=copy, simulator=simulator, **options)


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_wells_compartment_passes_with_every_corner_reached(cli, arch, simulator):
    call = cli("cosim", FIGURE12, "--arch", arch, "--sim", simulator, "--ticks", 600, "--json")
    facts = call.json
    assert (call.status, facts["passed"], facts["ticks"]) == (0, True, 600)
    assert {"active", "v", "spike"} <= set(facts["signals"])
    assert facts["spikes"] > 0
    assert facts["coverage"]["reached"] == facts["coverage"]["total"] > 0


def test_a_mismatch_is_named_and_its_command_finds_it_again(cli, tmp_path):
    copy = edited(COUNTER, tmp_path, *HIGHER_THRESHOLD)
    (tmp_path / "my events.csv").write_text("tick,index\n3,1\n10,1\n17,1\n")
    path = COUNTER.save(tmp_path / "net.toml")
    call = cli("cosim", path, "--input", "my events.csv", "--verilog", copy, "--json")
    mismatch = call.json["mismatch"]
    assert (call.status, call.json["passed"], call.json["ticks"]) == (1, False, 17)
    assert [mismatch[key] for key in ("tick", "group", "index", "signal")] == [17, "out", 1, "v"]
    assert "model 0 (0 mV)" in mismatch["description"]
    assert mismatch["description"].endswith("(6 mV)")
    assert "out_neuron1" in (tmp_path / call.json["waveform"]).read_text()
    again = cli(*shlex.split(call.json["repeat"])[1:])
    assert again.status == 1
    assert f"tick 17: {mismatch['description']}" in again.stdout


def test_verilator_finds_the_same_and_keeps_only_the_ticks_before_it(cli, tmp_path):
    late = events((3000, 1), (3010, 1), (3017, 1))
    copy = edited(COUNTER, tmp_path, *HIGHER_THRESHOLD)
    result = dg.cosim(COUNTER, inputs=late, verilog=copy, simulator="verilator", out="out")
    assert (result.mismatch.tick, result.mismatch.index) == (3017, 1)
    times = [int(w[1:]) for w in result.waveform.read_text().splitlines() if w.startswith("#")]
    assert 2900 < times[0] / 10_000 < 3017 < times[-1] / 10_000 < 3030
    assert cli(*shlex.split(result.repeat)[1:], "--json").json["mismatch"]["tick"] == 3017


def test_a_copy_as_an_editor_saves_it_passes(tmp_path):
    copy = edited(COUNTER, tmp_path, "endmodule", "endmodule // µ")
    copy.write_text(copy.read_text(), "utf-8-sig", newline="\r\n")
    assert check(copy).passed


def test_one_inverted_output_fails_in_the_first_tick(tmp_path):
    copy = edited(COUNTER, tmp_path, "spike_out = seen_out", "spike_out = seen_out ^ 2'b10")
    found = check(copy).mismatch
    assert (found.tick, found.signal, found.index, found.model, found.rtl) == (0, "spike", 1, 0, 1)


@pytest.mark.parametrize("level", ["x", "z"])
def test_an_unknown_bit_is_never_taken_for_zero(tmp_path, level):
    copy = edited(COUNTER, tmp_path, "spike_out = seen_out", f"spike_out = {{1'b0, 1'b{level}}}")
    found = check(copy).mismatch
    assert (found.tick, found.signal, found.index, found.rtl) == (0, "spike", 0, None)
    assert "RTL X" in found.description


def test_a_fault_behind_a_silent_soma_shows_in_its_compartment(tmp_path):
    silent = network(
        dg.Soma(firing="none"),
        {"target": "out.gate", "pattern": "all"},
        compartments={"gate": dg.Compartment(threshold=2)},
    )
    copy = edited(silent, tmp_path, r"assign active = ", "assign active = excite[0] | ")
    found = check(copy, silent, inputs=None).mismatch
    assert (found.signal, found.compartment, found.model, found.rtl) == ("active", "gate", 0, 1)


def test_its_own_stimulus_finds_a_register_that_is_not_reset(tmp_path):
    copy = edited(COUNTER, tmp_path, r"\bv <= 24'd0;", "")
    assert check(copy).passed
    assert not check(copy, reset_at=[12]).passed
    assert not dg.cosim(COUNTER, verilog=copy, simulator="icarus").passed


def test_back_pressure_finds_a_design_that_ignores_its_strobe(tmp_path):
    copy = edited(COUNTER, tmp_path, r"\.tick\(advance\)", ".tick(1'b1)")
    assert not check(copy, back_pressure=True).passed


@pytest.mark.parametrize(
    ("pattern", "replacement", "problem"),
    [("done <= advance", "done <= 1'b0", "high 0 times"), ("done <= advance", "done <= 1'bx", "X")],
)
def test_a_design_that_ends_no_tick_fails(tmp_path, pattern, replacement, problem):
    found = check(edited(COUNTER, tmp_path, pattern, replacement)).mismatch
    assert (found.tick, found.signal) == (0, "protocol")
    assert problem in found.description


@pytest.mark.parametrize(
    ("pattern", "replacement", "problem"),
    [
        (r"\(outputs__ready\)", "(1'b1)", "withdrawn while it was refused"),
        (r"\(inputs__valid\)", "(1'b0)", "hung"),
    ],
)
def test_a_core_that_breaks_its_handshakes_fails(tmp_path, pattern, replacement, problem):
    copy = edited(COUNTER, tmp_path, pattern, replacement, arch="core")
    result = dg.cosim(COUNTER, 300, verilog=copy, simulator="icarus")
    assert result.arch == "core"
    assert problem in result.mismatch.description


def test_a_wrong_count_of_saturations_is_traced_to_its_tick(tmp_path):
    copy = edited(COUNTER, tmp_path, "= earlier_saturations", "= earlier_saturations + past_eye[0]")
    found = dg.cosim(COUNTER, 900, inputs=events((611, 0)), verilog=copy).mismatch
    assert (found.tick, found.signal, found.model, found.rtl) == (611, "saturations", 0, 1)


def test_a_wrong_weight_in_a_core_is_traced_to_its_tick():
    # The model is given a lower bound on its weights than the core is.
    mapped = map_network(LEARNER)
    group = mapped.populations["out"]
    bounded = replace(group.learning, highest=round(4 / group.steps.weight_mv))
    other = replace(mapped, populations={"out": replace(group, learning=bounded)})
    spikes = events(*((tick, line) for tick in range(0, 120, 3) for line in (0, 1)))

    def heaviest_mv(tick):
        result = dg.run(LEARNER, tick + 1, inputs=spikes.between(0, tick + 1))
        return result.weights.connections_mv[0].max()

    first = next(tick for tick in range(120) if heaviest_mv(tick) > 4)
    subject = replace(subject_for(mapped, 0, "core", None), mapped=other)
    stimulus = Stimulus(120, spikes.between)
    verdict = cosimulate(subject, stimulus, "icarus", cocotb=False)
    found, _ = pinpointed(subject, stimulus, "icarus", verdict)
    assert (found.tick, found.signal, found.connection) == (first, "weight", 0)
    assert verdict.mismatch.tick > first


@pytest.mark.parametrize(
    ("pattern", "replacement", "simulator", "status", "words"),
    [
        ("endmodule", "end module", "icarus", 2, "does not compile"),
        ("endmodule", "end module", "verilator", 2, "does not compile"),
        (r"input wire \[1:0\] in_eye", "input wire [1:0] in_ear", "icarus", 2, "does not compile"),
        ("module dendrogate_network ", "module mine ", "icarus", 2, "no module dendrogate_network"),
        ("endmodule", '`include "more.v"\nendmodule', "icarus", 2, "self-contained"),
        ("endmodule", "always @(posedge done) $finish;\nendmodule", "icarus", 3, "stopped before"),
    ],
)
def test_a_broken_copy_never_passes(cli, tmp_path, pattern, replacement, simulator, status, words):
    copy = edited(COUNTER, tmp_path, pattern, replacement)
    call = cli("cosim", COUNTER.save("net.toml"), "--verilog", copy, "--sim", simulator)
    assert call.status == status
    assert words in call.stderr
    assert "Traceback" not in call.stderr


def test_a_run_in_which_cocotb_finds_no_test_fails(cli, monkeypatch):
    from dendrogate.sim.bench import simulation

    environment = simulation._cocotb_environment() | {"COCOTB_TEST_FILTER": "no such test"}
    monkeypatch.setattr(simulation, "_cocotb_environment", lambda: environment)
    call = cli("cosim", FIGURE12, "--sim", "icarus", "--ticks", 10)
    assert call.status == 3
    assert "Passed" not in call.stdout


def test_coverage_lists_what_a_stimulus_never_reached():
    # Three of the four excitatory lines, alone: the threshold without its DEC step.
    spikes = dg.Spikes.from_events({"excite": 4}, {"excite": ([5, 5, 5], [0, 1, 3])})
    result = dg.cosim(FIGURE12, 30, inputs=spikes, simulator="icarus")
    assert {(point.part, point.goal) for point in result.coverage.never_reached} == {
        ("compartment 'main'", "one short of its threshold with 0 of 1 DEC steps"),
        ("compartment 'main'", "at its threshold with 1 of 1 DEC steps"),
        ("compartment 'main'", "one short of its threshold with 1 of 1 DEC steps"),
        ("compartment 'main'", "vetoed at its threshold"),
        ("compartment 'upstream'", "at its threshold"),
    }
    assert "vetoed at its threshold" in result.summary


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--ticks", 10, "--reset-at", 10], "reset_at"),
        (["--verilog", "absent.v"], "absent.v"),
        (["--profile", "xyz"], "hexadecimal"),
        (["--profile", "12"], "core's identity"),
        (["--profile", "12", "--arch", "unrolled"], "describes a core"),
    ],
)
def test_bad_options_are_named(cli, options, words):
    call = cli("cosim", FIGURE12, *options)
    assert call.status == 2
    assert words in call.stderr
