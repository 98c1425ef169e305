"""The network file: what it accepts, and the message for each kind of mistake."""

import numpy as np
import pytest
import scipy.sparse

import dendrogate as dg

FILE = """\
format = 1
tick_ms = 1.0

[inputs.eye]
size = 4

[cells.pyramid.soma]
rest_mv = -65
tau_ms = 20
threshold_mv = -55
firing = "reset"

[cells.pyramid.compartments.trunk]
threshold = 2
weight_mv = 6

[cells.pyramid.compartments.tip]
parent = "trunk"
effect = "dec"

[populations.out]
cell = "pyramid"
size = 2

[[connections]]
source = "eye"
target = "out.trunk"
pairs = [[0, 0], [1, 0]]

[[connections]]
source = "eye"
target = "out"
pattern = "all"
weight_mv = 0.5
"""


@pytest.fixture
def edited(tmp_path):
    def write(old="", new=""):
        assert old in FILE
        (tmp_path / "net.toml").write_text(FILE.replace(old, new, 1))
        return tmp_path / "net.toml"

    return write


MISTAKES = [
    ("tau_ms", "tau", "cells.pyramid.soma: unknown key 'tau'; did you mean 'tau_ms'?"),
    ("[inputs.", "[input.", "unknown key 'input'; did you mean 'inputs'?"),
    ("format = 1", "", "format is missing"),
    ("format = 1", "format = 2", "format is 2, but this release reads format 1"),
    ("tick_ms = 1.0", "", "tick_ms is missing"),
    ("tick_ms = 1.0", "tick_ms = 1,0", "not valid TOML"),
    ("tau_ms = 20", "tau_ms = nan", "cells.pyramid.soma: tau_ms is nan; give a number"),
    ("tau_ms = 20", "tau_ms = -1", "tau_ms is -1; give more than 0"),
    ("tau_ms = 20", 'tau_ms = "20 ms"', "tau_ms is '20 ms'; give a number"),
    ("rest_mv = -65", "rest_mv = inf", "rest_mv is inf; give a finite number"),
    ("rest_mv = -65", "rest_mv = true", "rest_mv is True; give a number"),
    ("rest_mv = -65", "rest_mv = -50", "reset_mv (-50) must be below threshold_mv (-55)"),
    ('"reset"', '"rest"', "firing is 'rest'; did you mean 'reset'?"),
    ('firing = "reset"', "refractory_ms = 2", 'refractory_ms has no effect with firing = "pulse"'),
    ('firing = "reset"', "release_mv = -50", "release_mv (-50) must be at most threshold_mv"),
    ('firing = "reset"', 'firing = "poisson"\nrate_hz = 2000', "use tick_ms = 0.5 or less"),
    ('firing = "reset"', 'noise = "cir"\nsigma2 = 1', "floor_mv is missing"),
    ('firing = "reset"', "sigma2 = 1", "sigma2 has no effect without noise"),
    ('firing = "reset"', 'stimulus_mv = { shape = "bel" }', "did you mean 'bell'?"),
    ("threshold = 2", 'parent = "tip"\nthreshold = 2', "compartments form a cycle"),
    (
        "threshold = 2",
        "threshold = 4",
        "trunk: threshold 4 (3 with every dec child) is unreachable",
    ),
    ("threshold = 2", "threshold = 1.5", "threshold is 1.5; give a whole number"),
    ('parent = "trunk"', 'parent = "trunc"', "did you mean 'trunk'?"),
    ('parent = "trunk"', "", 'effect = "dec" acts on a compartment; give a parent'),
    ('effect = "dec"', 'effect = "dec"\nweight_mv = 1', "tip: weight_mv has no effect"),
    (
        'effect = "dec"',
        'effect = "dec"\n[cells.pyramid.compartments.twig]\nparent = "tip"\nweight_mv = 1',
        "twig: its weight cannot reach the soma through 'tip'",
    ),
    ('cell = "pyramid"', 'cell = "pyramids"', "populations.out: there is no cell 'pyramids'"),
    ("size = 2", "size = 2\nbias_mv = [1, 2, 3]", "bias_mv has 3 values for 2 neurons"),
    ("size = 2", "size = 2\nweights_mv = { tip = 1 }", "no compartment with a weight"),
    ("size = 2", "size = 1_000_000_000", "size is 1000000000; give at most 16,777,216"),
    ("size = 4", "size = 4\nrate_hz = 2000", "inputs.eye: rate_hz = 2000 is more than one event"),
    ("size = 4", "size = 4\npulse_ms = 0.1", "pulse_ms is under half a tick"),
    ("size = 4", "size = 4\nshape = [3, 2]", "shape [3, 2] holds 6 lines"),
    ("[1, 0]]", "[4, 0]]", "connections[0] (eye -> out.trunk): pairs[1] is [4, 0], but index 4 is"),
    ("[1, 0]]", "[1, -1]]", "pairs[1][1] is -1; give 0 or more"),
    ("[1, 0]]", "[1]]", "give a table of whole numbers in rows of one length"),
    (
        "[1, 0]]",
        "[1, 0]]\nweight_mv = 1",
        "weight_mv has no effect on a connection to a compartment",
    ),
    ("out.trunk", "out.trunks", "has no compartment 'trunks'; did you mean 'trunk'?"),
    ('source = "eye"', 'source = "eyes"', "did you mean 'eye'?"),
    ('pattern = "all"', 'pattern = "one_to_one"', "needs groups of one size, not 4 and 2"),
    ('pattern = "all"', "fan_in = 5", "fan_in is 5, but a neuron can draw from only 4"),
    ('pattern = "all"', 'pattern = "all"\nfan_in = 2', "pattern and fan_in are both set"),
    ('pattern = "all"', 'pattern = "all"\nkind = "excite"', "kind has no effect on the soma"),
    ('pattern = "all"', 'file = "absent.csv"', "there is no file"),
    ("weight_mv = 0.5", "", "weight_mv is missing"),
    ("weight_mv = 0.5", "weight_mv = [1, 2]", "weight_mv has 2 values for 8 pairs"),
    ("weight_mv = 0.5", "weight_mv = 1\ndelay_ticks = -1", "delay_ticks is -1; give 0 or more"),
    (
        "0.5",
        '-1\nplasticity = { rule = "bcm" }',
        "weight_mv -1 is outside the plastic range 0 to 10",
    ),
    ("0.5", "[" * 2000 + "]" * 2000, "nested too deeply"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[m[2][:40] for m in MISTAKES])
def test_a_mistake_is_one_message_that_names_the_file(cli, edited, old, new, message):
    path = edited(old, new)
    call = cli("check", path)
    assert call.status == 2
    assert call.stderr.startswith(f"dendrogate: {path}: ") and call.stderr.count("\n") == 1
    assert message in call.stderr


def test_too_many_synapses_are_refused_before_they_are_made(edited):
    path = edited("size = 2", "size = 8_000_000")
    path.write_text(path.read_text().replace("size = 4", "size = 8_000_000"))
    with pytest.raises(dg.InputError, match="64,000,000,000,002 synapses is past the limit"):
        dg.load(path)


def test_check_counts_and_shows_rounding(cli, edited):
    facts = cli("check", edited("weight_mv = 0.5", "weight_mv = 0.51"), "--json").json
    assert (facts["neurons"], facts["compartments"], facts["synapses"]) == (2, 4, 10)
    (weight,) = [found for found in facts["rounding"] if found["key"] == "weight_mv"]
    assert (weight["given"], weight["used"]) == (0.51, 0.5)
    assert weight["rms_share"] == pytest.approx(0.01 / 0.51)
    assert facts["notes"] == ["out.tip has no excitatory input, so it is never active"]


def test_a_file_from_windows_is_the_same_network(edited, tmp_path):
    (tmp_path / "notepad.toml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert dg.load(tmp_path / "notepad.toml") == dg.load(edited())


def test_overrides_may_stand_under_soma(edited):
    direct = dg.load(edited("size = 2", "size = 2\ntau_ms = [5, inf]"))
    assert direct == dg.load(edited("size = 2", "size = 2\nsoma = { tau_ms = [5, inf] }"))
    assert direct.somas["out"].tau_ms.tolist() == [5, np.inf]


def test_every_form_of_a_matrix_gives_the_same_synapses(edited, tmp_path):
    matrix = np.array([[0, 1.5], [0, 0], [-2, 0.25], [0, 0]])
    np.save(tmp_path / "w.npy", matrix)
    scipy.sparse.save_npz(tmp_path / "w.npz", scipy.sparse.csc_array(matrix))
    (tmp_path / "w.csv").write_text("source,target,weight_mv\n0,1,1.5\n2,0,-2\n2,1,0.25\n")
    last = 'pattern = "all"\nweight_mv = 0.5'
    networks = [dg.load(edited(last, f'file = "w.{end}"')) for end in ("npy", "npz", "csv")]
    for given in (matrix, matrix.tolist(), scipy.sparse.coo_array(matrix)):
        connections = [
            networks[0].connections[0],
            dg.Connection(source="eye", target="out", matrix=given),
        ]
        networks.append(dg.Network(**networks[0].settings() | {"connections": connections}))
    for network in networks:
        assert np.transpose(network.pairs[1]).tolist() == [[0, 1], [2, 0], [2, 1]]
        assert network.weights_mv(1).tolist() == [1.5, -2, 0.25]


def test_a_pickle_beside_the_network_is_never_loaded(edited, tmp_path):
    np.save(tmp_path / "w.npy", np.array([{"code": 1}] * 8), allow_pickle=True)
    with pytest.raises(dg.InputError, match="is not a NumPy file of numbers"):
        dg.load(edited("0.5", '"w.npy"'))


def test_large_arrays_are_saved_beside_the_file(edited, tmp_path):
    weights = np.random.default_rng(0).normal(size=4 * 300)
    path = edited("size = 2", "size = 300")
    network = dg.load(path).with_weights({1: weights})
    saved = network.save(tmp_path / "new" / "copy.toml")
    assert len(list(saved.parent.glob("copy.*.npy"))) == 1
    assert dg.load(saved) == network != dg.load(path)
    assert np.array_equal(dg.load(saved).weights_mv(1), weights)
