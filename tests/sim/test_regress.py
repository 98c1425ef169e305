import re
import shlex
from dataclasses import fields, replace
from xml.etree import ElementTree

import pytest

import dendrogate as dg
from dendrogate.hdl.core import design_for
from dendrogate.mapping import map_network
from dendrogate.network import ShortTerm
from dendrogate.sim.designs import profile_text
from dendrogate.sim.regression import case as cases
from dendrogate.sim.regression import plan
from dendrogate.sim.regression.networks import random_network
from tests.sim.networks import COUNTER, FIGURE12, LEARNER


def test_a_seeded_share_passes_on_both_architectures_and_simulators(cli):
    call = cli("regress", "--networks", 12, "--workers", 1, "--json")
    assert (call.status, call.json["cases"], call.json["failed"]) == (0, 24, 0)
    suite = ElementTree.parse(call.json["junit"]).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("24", "0", "0")
    assert {test.get("classname") for test in suite} >= {
        f"{arch}.{name}" for arch in ("unrolled", "core") for name in ("icarus", "verilator")
    }
    assert {"reset in mid-run", "back-pressure"} <= call.json["features"].keys()


@pytest.mark.long
def test_many_networks_pass():
    result = dg.regress(networks=200, seed=1)
    assert result.passed, result.summary
    assert ("shared-core", "verilator") in result.designs


def test_random_networks_use_every_key_that_reaches_the_gates():
    used = set()
    for index in range(150):
        network = random_network(0, index)
        parts = [*network.inputs.values(), *network.somas.values(), *network.connections]
        parts += [part for cell in network.cells.values() for part in cell.compartments.values()]
        parts += [
            getattr(part, key, None) for part in parts for key in ("plasticity", "short_term")
        ]
        for part in filter(None, parts):
            used |= {
                (type(part), f.name) for f in fields(part) if getattr(part, f.name) is not None
            }
    kinds = dg.Input, dg.Soma, dg.Compartment, dg.Connection, dg.Plasticity, ShortTerm
    unused = {f.name for kind in kinds for f in fields(kind) if (kind, f.name) not in used}
    assert unused <= {"shape", "file", "matrix"}


def test_a_stimulus_has_silence_and_every_line_high():
    case, _ = plan.random_case(0, seed=0, ticks=80, arch="unrolled")
    high = [len(case.spikes.between(tick, tick + 1)) for tick in range(80)]
    assert high.count(0) >= 10 <= high.count(sum(case.spikes.sizes.values()))


@pytest.fixture
def deaf_to_vetoes(monkeypatch):
    """A generator with a fault: no compartment hears its inhibitory synapses."""
    right = cases.subject_for

    def wrong(*arguments):
        subject = right(*arguments)
        deaf = re.sub(r"\.inhibit\(\w+\)", ".inhibit(0)", subject.verilog)
        return replace(subject, verilog=deaf)

    monkeypatch.setattr(cases, "subject_for", wrong)


def test_a_failure_is_shrunk_to_its_cause_and_reported(cli, tmp_path, deaf_to_vetoes):
    (tmp_path / "nets").mkdir()
    dg.load(FIGURE12).save(tmp_path / "nets" / "<b>.toml")
    COUNTER.save(tmp_path / "nets" / "counter.toml")
    (tmp_path / "nets" / "pyproject.toml").write_text("[project]\nname = 'mine'\n")
    options = ["--arch", "unrolled", "--sim", "icarus", "--workers", 1, "--ticks", 100]
    call = cli("regress", "nets", *options, "--json")
    assert (call.status, call.json["cases"], call.json["failed"]) == (1, 2, 1)

    # A veto needs one synapse to excite and one to inhibit, both high in one tick.
    words = shlex.split(call.json["failures"][0]["repeat"])
    smallest = dg.load(words[2])
    assert (smallest.neurons, smallest.compartments, smallest.synapses) == (1, 1, 2)
    assert words[words.index("--ticks") + 1] == "1"
    assert len(dg.read_spikes(words[words.index("--input") + 1], smallest)) == 2
    assert cli(*words[1:]).status == 0, "the command runs, and the real generator is right"

    (failure,) = ElementTree.parse(call.json["junit"]).iter("failure")
    assert "active of compartment 'main'" in failure.get("message")
    page = (tmp_path / call.json["report"]).read_text()
    assert "&lt;b&gt;.toml" in page
    assert "<b>.toml" not in page


def test_a_crash_is_a_finding_and_the_other_cases_still_run(monkeypatch):
    right = cases.subject_for

    def crashing(mapped, seed, arch, *rest):
        return 1 / 0 if arch == "core" else right(mapped, seed, arch, *rest)

    monkeypatch.setattr(cases, "subject_for", crashing)
    result = dg.regress(networks=1, simulator="icarus", shrink=0, workers=1)
    assert not result.passed
    assert [outcome.status for _, outcome in result.results] == ["passed", "error"]


def test_two_workers_give_the_same_results():
    options = {"networks": 3, "arch": "unrolled", "simulator": "icarus"}
    alone, shared = (dg.regress(workers=workers, **options).facts for workers in (1, 2))
    assert alone == shared
    assert alone["ticks"] > 0


def test_a_folder_without_networks_is_refused(cli, tmp_path):
    call = cli("regress", tmp_path)
    assert call.status == 2
    assert "no network files" in call.stderr
    (tmp_path / "broken.toml").write_text("[populations.out]\n")
    assert "broken.toml" in cli("regress", tmp_path).stderr


def test_a_core_with_room_for_wider_weights_raises_no_false_alarm():
    (connection,) = LEARNER.connections
    hasty = replace(connection, plasticity=replace(connection.plasticity, eta=20))
    network = replace(LEARNER, connections=[hasty], hardware=dg.Hardware(weight_bits=6))
    profile = design_for(map_network(network)).profile
    wider = replace(profile, weight_bits=12, sum_bits=profile.sum_bits + 6, built_in_rule=0)
    busy = {"eye": [[1, 1]] * 60}
    text = profile_text(wider.identity)
    result = dg.cosim(network, 60, inputs=busy, profile=text, simulator="icarus")
    assert result.passed, result.summary
    assert "modification" in result.signals
