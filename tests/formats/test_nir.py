"""NIR in and out, against a direct simulation of the graph and against published results."""

import sys
from dataclasses import replace

import h5py
import nir
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

import dendrogate as dg
from dendrogate.formats.nir.reader import read_nir
from dendrogate.formats.nir.writer import to_nir
from dendrogate.network import (
    Cell,
    Compartment,
    Connection,
    Input,
    Network,
    Plasticity,
    Population,
    Soma,
    Spikes,
)

TICKS = 120


def graph(edges, **nodes):
    """A graph from chains such as "in fc lif, lif rec lif"."""
    chains = [chain.split() for chain in edges.split(",")]
    pairs = [pair for chain in chains for pair in zip(chain, chain[1:], strict=False)]  # noqa: RUF007
    return nir.NIRGraph(nodes, pairs, metadata={}, type_check=False)


def source(*shape):
    return nir.Input(np.array(shape))


def lif(*shape, tau=0.004, **others):
    numbers = {"tau": tau, "r": 4.0, "v_leak": 0.0, "v_threshold": 1.0} | others
    return nir.LIF(**{key: np.full(shape, value) for key, value in numbers.items()})


def cuba(size):
    numbers = {"tau_syn": 0.002, "tau_mem": 0.005, "r": 4.0, "v_leak": 0.1, "v_threshold": 1.0}
    return nir.CubaLIF(**{key: np.full(size, value) for key, value in numbers.items()}, w_in=1.5)


def integrator(*shape, r=1.0):
    return nir.IF(np.full(shape, r), np.ones(shape))


def weights(*shape, scale=1.0):
    return np.random.default_rng(shape).normal(0.15, 0.5, shape) * scale


def convolve(x, weight, stride, padding, dilation, groups):
    dims = x.ndim - 1
    stride, dilation = np.broadcast_to(stride, dims), np.broadcast_to(dilation, dims)
    kernel = np.zeros((*weight.shape[:2], *(np.array(weight.shape[2:]) - 1) * dilation + 1))
    kernel[(..., *(slice(None, None, d) for d in dilation))] = weight
    if isinstance(padding, str):
        edges = [((k - 1) // 2, k // 2) for k in kernel.shape[2:]]
    else:
        edges = [(p, p) for p in np.broadcast_to(padding, dims)]
    x = np.pad(x, [(0, 0), *edges])
    inputs = np.repeat(np.split(x, groups), len(weight) // groups, axis=0)
    full = np.array(
        [correlate(a, k, "valid", "direct")[0] for a, k in zip(inputs, kernel, strict=True)]
    )
    return full[(..., *(slice(None, None, s) for s in stride))]


def simulate(g, raster, late=(), subtract=False, dt=1e-3):
    """Each neuron node's output in every step, by forward Euler. ``late`` edges close loops."""
    history = {name: [] for name in g.nodes}
    fed = {name: [] for name in g.nodes}
    v = {name: getattr(n, "v_leak", 0.0) for name, n in g.nodes.items()}
    current = dict.fromkeys(g.nodes, 0.0)

    def output(name, step):
        if step < 0:
            return np.zeros(g.nodes[name].r.shape)
        if len(history[name]) == step:
            history[name].append(advance(name, g.nodes[name], step))
        return history[name][step]

    def advance(name, n, step):
        x = sum(output(a, step - ((a, b) in late)) for a, b in g.edges if b == name)
        fed[name].append(x)
        match n:
            case nir.Input():
                return raster[step].reshape(n.input_type["input"]).astype(float)
            case nir.Linear() | nir.Affine():
                return n.weight @ x + getattr(n, "bias", 0)
            case nir.Scale():
                return n.scale * x
            case nir.Flatten() | nir.Output():
                return x.ravel()
            case nir.Delay():
                steps = np.rint(n.delay / dt).astype(int)
                return np.array(
                    [fed[name][step - d][i] if d <= step else 0 for i, d in enumerate(steps)]
                )
            case nir.Conv1d() | nir.Conv2d():
                y = convolve(x, n.weight, n.stride, n.padding, n.dilation, n.groups)
                return (y.T + n.bias).T
            case nir.SumPool2d() | nir.AvgPool2d():
                ones = np.ones((len(x), 1, *n.kernel_size))
                y = convolve(x, ones, n.stride, n.padding, 1, len(x))
                return y / ones[0].size if isinstance(n, nir.AvgPool2d) else y
            case nir.IF() | nir.I():
                v[name] = v[name] + n.r * x
            case nir.LIF() | nir.LI():
                v[name] = v[name] + dt / n.tau * (n.v_leak - v[name] + n.r * x)
            case nir.CubaLIF() | nir.CubaLI():
                current[name] = current[name] + dt / n.tau_syn * (n.w_in * x - current[name])
                v[name] = v[name] + dt / n.tau_mem * (n.v_leak - v[name] + n.r * current[name])
        if not hasattr(n, "v_threshold"):
            return v[name]
        fired = v[name] > n.v_threshold
        after = v[name] - (n.v_threshold - n.v_reset) if subtract else n.v_reset
        v[name] = np.where(fired, after, v[name])
        return fired.astype(float)

    for step in range(len(raster)):
        for name in g.nodes:
            output(name, step)
    return {name: np.reshape(steps, (len(raster), -1)) for name, steps in history.items()}


def random_raster(size):
    return np.random.default_rng(size).random((TICKS, size)) < 0.3


def run(network, raster, backend="float", ticks=None):
    spikes = Spikes.from_rasters({next(iter(network.inputs)): raster})
    return dg.run(network, ticks=ticks or len(raster), inputs=spikes, backend=backend, record=["v"])


GRAPHS = {
    "chain with biases": graph(
        "x a first b second out",
        x=source(6),
        a=nir.Affine(weights(5, 6), weights(5, scale=0.1)),
        first=lif(5, tau=np.linspace(0.001, 0.01, 5), v_reset=-0.2, v_leak=0.3),
        b=nir.Affine(weights(4, 5), weights(4, scale=0.2)),
        second=integrator(4),
        out=nir.Output(np.array([4])),
    ),
    "recurrent CubaLIF and a readout": graph(
        "x a first back first, first b second",
        x=source(6),
        a=nir.Affine(weights(5, 6), weights(5, scale=0.1)),
        first=cuba(5),
        back=nir.Linear(weights(5, 5, scale=-0.5)),
        b=nir.Linear(weights(2, 5)),
        second=nir.LI(np.full(2, 0.01), np.ones(2), np.zeros(2)),
    ),
    "skip connection": graph(
        "x a first b second, x c second",
        x=source(6),
        a=nir.Linear(weights(5, 6)),
        first=lif(5),
        b=nir.Linear(weights(4, 5)),
        c=nir.Linear(weights(4, 6, scale=0.4)),
        second=lif(4),
    ),
    "delays and scales": graph(
        "x wait gain first again second",
        x=source(3),
        wait=nir.Delay(np.array([0, 0.002, 0.005])),
        gain=nir.Scale(np.array([0.7, 1.3, 0.9])),
        first=lif(3),
        again=nir.Delay(np.full(3, 0.003)),
        second=lif(3, r=3.3),
    ),
    "a weighted sum as output": graph(
        "x a first b second",
        x=source(6),
        a=nir.Linear(weights(5, 6)),
        first=lif(5),
        b=nir.Affine(weights(2, 5), weights(2)),
        second=nir.Output(np.array([2])),
    ),
    "images": graph(
        "x conv first pool mean flat b second",
        x=source(4, 11, 8),
        conv=nir.Conv2d((11, 8), weights(6, 2, 3, 2), (2, 1), (1, 2), (1, 3), 2, weights(6) / 9),
        first=integrator(6, 6, 9),
        pool=nir.SumPool2d(np.array([2, 3]), np.array([2, 2]), np.array([1, 0])),
        mean=nir.AvgPool2d(np.array([2, 2]), np.array([2, 2]), np.array([0, 0])),
        flat=nir.Flatten({"input": np.array([6, 2, 2])}, start_dim=0),
        b=nir.Linear(weights(3, 24, scale=0.2) - 0.02),
        second=lif(3),
    ),
    "sequences": graph(
        "x conv first same second",
        x=source(2, 9),
        conv=nir.Conv1d(9, weights(3, 2, 3), 2, 1, 1, 1, np.zeros(3)),
        first=lif(3, 5),
        same=nir.Conv1d(5, weights(2, 3, 4), 1, "same", 1, 1, np.zeros(2)),
        second=lif(2, 5),
    ),
}


@pytest.mark.parametrize("reset", ["value", "subtract"])
@pytest.mark.parametrize("g", GRAPHS.values(), ids=GRAPHS)
def test_each_layer_follows_the_graph_at_its_stated_latency(g, reset, tmp_path):
    nir.write(tmp_path / "g.nir", g)
    network, layers, _ = read_nir(tmp_path / "g.nir", 1.0, reset=reset)
    raster = random_raster(network.sizes["x"])
    expected = simulate(g, raster, {("first", "back")}, reset == "subtract")
    result = run(network, raster, ticks=TICKS + 1)
    assert [(layer.node, layer.latency_ticks) for layer in layers] == [("first", 0), ("second", 1)]
    for name, window in ("first", slice(0, TICKS)), ("second", slice(1, None)):
        fires = network.somas[name].firing == "reset"
        found = result.spikes.raster(name, TICKS + 1) if fires else result.v_mv[name]
        assert np.ptp(expected[name]) > 0
        np.testing.assert_allclose(found[window], expected[name], atol=1e-5)


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_a_voltage_exactly_at_threshold_does_not_fire(backend):
    g = graph("x a n", x=source(1), a=nir.Linear(np.array([[0.5]])), n=integrator(1))
    result = run(read_nir(g, 1.0)[0], np.ones((7, 1)), backend)
    assert result.spikes.tick.tolist() == [2, 5]


def test_both_conventions_of_the_integrators_gain():
    def weight(r, **options):
        g = graph("x n", x=source(1), n=integrator(1, r=r))
        return read_nir(g, 1.0, **options)[0].weights_mv(0).item()

    assert [weight(1), weight(500), weight(1, if_gain="euler")] == [1, 0.5, 0.001]


def test_subgraphs_open_out_and_scalar_parameters_spread(tmp_path):
    flat = GRAPHS["recurrent CubaLIF and a readout"]
    inner = graph(
        "input first back first output",
        input=source(5),
        first=flat.nodes["first"],
        back=flat.nodes["back"],
        output=nir.Output(np.array([5])),
    )
    readout = nir.LI(np.array([0.01]), np.ones(1), np.zeros(1))
    parts = {name: flat.nodes[name] for name in "xab"}
    nir.write(tmp_path / "g.nir", graph("x a rnn b second", **parts, rnn=inner, second=readout))
    nested, expected = read_nir(tmp_path / "g.nir", 1.0)[0], read_nir(flat, 1.0)[0]
    assert nested.population_sizes == {"rnn_first": 5, "second": 2}
    raster = random_raster(6)
    np.testing.assert_allclose(
        run(nested, raster).v_mv["second"], run(expected, raster).v_mv["second"]
    )


def test_a_loop_through_two_layers_says_that_it_is_slower():
    g = graph("x first second first", x=source(1), first=lif(1), second=lif(1))
    assert "from 'second' back to 'first' takes 1 more tick" in " ".join(read_nir(g, 1.0)[2])


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("x step n", {"step": nir.Threshold(np.ones(2))}, "'step' is a Threshold"),
        ("x a n", {"a": nir.Linear(np.ones((2, 3)))}, r"'a'.*shape \(2, 3\)"),
        ("x a n", {"a": nir.Linear(np.ones((3, 2)))}, "'n'.*takes 2 values, but 'a' gives 3"),
        ("x a n", {"a": nir.Linear(np.full((2, 2), np.nan))}, "'a': weight holds NaN"),
        ("x a a n", {"a": nir.Scale(np.ones(2))}, "loop a -> a has no neuron"),
        ("x ghost n", {}, "'ghost', which is no node"),
        ("x leak n", {"leak": nir.I(np.ones(2))}, "voltage of the I node 'leak'"),
        ("x fast", {"fast": lif(2, tau=0.0002)}, "'fast': tau is 0.2 ms.*--tick-ms"),
        ("x wait n", {"wait": nir.Delay(np.array([0, -1.0]))}, "'wait': a delay"),
        ("x n, big n", {"big": source(10**6, 10**6)}, "'big'.*past the limit"),
    ],
)
def test_faults_name_the_node(edges, nodes, message):
    with pytest.raises(dg.InputError, match=message):
        read_nir(graph(edges, x=source(2), n=lif(2), **nodes), 1.0)


def test_files_that_cannot_be_imported(cli, tmp_path):
    def refusal(name, *options):
        call = cli("import", name, *options)
        assert (call.status, name in call.stderr) == (2, True)
        return call.stderr

    (tmp_path / "text.nir").write_text("hello")
    assert "not a NIR file" in refusal("text.nir", "--tick-ms", 1)
    nir.write("g.nir", GRAPHS["skip connection"])
    assert "give --tick-ms" in refusal("g.nir")
    with h5py.File("g.nir", "r+") as file:
        file["node/nodes/first/type"][()] = "Izhikevich"
    assert "'first' is a Izhikevich" in refusal("g.nir", "--tick-ms", 1)
    with h5py.File("g.nir", "r+") as file:
        file["node/nodes/itself"] = file["node"]
    assert "nest more than 32 deep" in refusal("g.nir", "--tick-ms", 1)
    assert not (tmp_path / "build" / "import" / "network.toml").exists()


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    nir.write("g.nir", GRAPHS["skip connection"])
    monkeypatch.setitem(sys.modules, "nir", None)
    call = cli("import", "g.nir", "--tick-ms", 1)
    assert (call.status, "[nir]" in call.stderr) == (3, True)


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_the_single_lif_fires_at_the_published_steps(data, backend):
    published = np.loadtxt(data / "nir" / "lif_exact.csv", delimiter=",")
    network = dg.import_file(data / "nir" / "lif_norse.nir", tick_ms=0.1).network
    assert run(network, published[:, :1], backend).spikes.tick.tolist() == [460, 510, 710, 760]


def test_a_file_that_fails_nirs_own_type_check_is_imported(data):
    path, name = data / "nir" / "lif_rockpool.nir", "1_LIFNeuronTorch"
    raster = np.loadtxt(data / "nir" / "lif_exact.csv", delimiter=",")[:, :1]
    expected = simulate(nir.read(path, type_check=False), raster, dt=1e-4)[name]
    assert expected.sum() == 4
    found = run(read_nir(path, 0.1)[0], raster).spikes.raster(name, len(raster))
    assert np.array_equal(found, expected)


@pytest.fixture(scope="module")
def braille(data):
    folder = data / "nir"
    imported = dg.import_file(folder / "braille_noDelay_bias_zero.nir", tick_ms=0.1)
    sample = np.loadtxt(folder / "braille_test_sample0.csv", delimiter=",")
    return imported, sample, np.load(folder / "snntorch_activity_noDelay_bias_zero.npy")


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_braille_gives_snntorchs_hidden_raster(braille, backend):
    imported, sample, hidden = braille
    assert hidden.sum() == 119
    found = run(imported.network, sample, backend).spikes.raster("lif1_lif", 256)
    assert np.array_equal(found, hidden)


def test_braille_runs_on_the_core(braille):
    imported, sample, hidden = braille
    result = dg.run(imported.network, 256, inputs={"input": sample}, backend="rtl", arch="core")
    assert np.array_equal(result.spikes.raster("lif1_lif", 256), hidden)


def test_braille_shows_agreement_falling_with_fewer_bits(braille):
    agreement = {row.weight_bits: row.agreement for row in braille[0].widths}
    assert agreement[16] > agreement[12] > agreement[8] > agreement[4]
    assert "16 bits" in braille[0].summary


def test_the_convolutional_network_follows_its_graph(data):
    path = data / "nir" / "cnn_sinabs.nir"
    network, layers, _ = read_nir(path, 1.0)
    raster = np.random.default_rng(0).random((6, 2312)) < 0.1
    expected, spikes = simulate(nir.read(path), raster), run(network, raster, ticks=10).spikes
    assert network.inputs["input"].shape == (2, 34, 34)
    assert [layer.latency_ticks for layer in layers] == [0, 1, 2, 3, 4]
    assert expected["10"].any()
    for layer in layers:
        found = spikes.raster(layer.population, 10)[layer.latency_ticks :][:6]
        assert np.array_equal(found, expected[layer.node])


def point_network(somas, links):
    return Network(
        tick_ms=1.0,
        inputs={"x": Input(size=4)},
        cells={name: Cell(soma=soma) for name, soma in somas.items()},
        populations={name: Population(cell=name, size=4) for name in somas},
        connections=[
            Connection(source=a, target=b, pattern="all", weight_mv=w, delay_ticks=delay)
            for (a, b, delay), w in zip(links, weights(9, 4, 4, scale=6), strict=False)
        ],
    )


SOMAS = [
    Soma(firing="reset", threshold_mv=-55, reset_mv=-68, drive_mv=0.25),
    Soma(firing="reset", threshold_mv=-59, tau_ms=np.inf),
    Soma(firing="reset", threshold_mv=-50, tau_ms=[5, 6, 7, 8], synapse_tau_ms=3),
    Soma(firing="reset", threshold_mv=-60, reset="subtract", bias_mv=2),
]


def test_an_exported_graph_behaves_alike_in_a_nir_simulator(cli):
    links = [("x", "a", 2), ("a", "a", 0), ("a", "b", 0), ("b", "c", 1), ("x", "c", 0)]
    network = point_network(dict(zip("abc", SOMAS, strict=False)), links)
    call = cli("export", network.save("net.toml"), "--json")
    g, raster = nir.read(call.json["nir"]), random_raster(4)
    assert "In NIR, 'b' answers 1 tick sooner." in call.json["notes"]
    expected, spikes = simulate(g, raster, {("a", "a_to_a")}), run(network, raster).spikes
    for name, lag in ("a", 0), ("b", 1), ("c", 0):
        assert expected[name].any()
        assert np.array_equal(spikes.raster(name, TICKS)[lag:], expected[name][: TICKS - lag])


@settings(max_examples=25)
@given(
    somas=st.lists(st.sampled_from(SOMAS), min_size=3, max_size=3),
    links=st.lists(
        st.tuples(st.sampled_from("xabc"), st.sampled_from("abc"), st.integers(0, 3)), max_size=5
    ),
)
def test_export_then_import_keeps_every_spike(somas, links):
    links = [("x", "a", 0), ("a", "b", 0), ("b", "c", 0), *links]
    network = point_network(dict(zip("abc", somas, strict=True)), links)
    back, raster = read_nir(to_nir(network)[0], 1.0)[0], random_raster(4)
    assert (
        run(back, raster).spikes.regrouped(network.population_sizes) == run(network, raster).spikes
    )


def test_what_nir_cannot_hold_is_refused_with_the_reason():
    plain = point_network({"a": SOMAS[0]}, [("x", "a", 0)])
    dendritic = Cell(soma=SOMAS[0], compartments={"trunk": Compartment(weight_mv=1)})
    learning = replace(plain.connections[0], weight_mv=1, plasticity=Plasticity(rule="bcm"))
    for change, message in [
        ({"cells": {"a": dendritic}}, "dendritic compartments such as 'trunk'"),
        ({"cells": {"a": Cell(soma=Soma(threshold_mv=-55))}}, 'firing = "pulse"'),
        ({"cells": {"a": Cell(soma=replace(SOMAS[0], refractory_ms=2))}}, "refractory_ms"),
        ({"connections": [learning]}, "plasticity"),
    ]:
        with pytest.raises(dg.InputError, match="NIR has no node for " + message):
            to_nir(replace(plain, **change))
