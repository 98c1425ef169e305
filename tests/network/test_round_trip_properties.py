"""Any network survives its file, and any damage to a file gives one clear error."""

import tomllib

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dendrogate as dg
from dendrogate.network import (
    Array,
    Bell,
    Cell,
    Compartment,
    Connection,
    Hardware,
    Input,
    Network,
    Periodic,
    Plasticity,
    Population,
    ShortTerm,
    Soma,
    Table,
)

NAMES = st.sampled_from(
    ["module", "a b", "<b>", "=1+1", "$x$", 'q"', "a\\n", "7", "é", "🧠"]
) | st.text(
    st.characters(categories=["L", "N", "P", "S"], exclude_characters="."), min_size=1, max_size=4
)
SIZES = st.sampled_from([1, 3, 600])  # 600 values go in a file beside the network


def numbers(low, high, size=None):
    one = st.floats(low, high)
    if size is None:
        return one
    seeds = st.integers(0, 99)
    return one | seeds.map(lambda seed: np.random.default_rng(seed).uniform(low, high, size))


def keywords(required=None, **optional):
    fixed = {key: st.just(value) for key, value in (required or {}).items()}
    return st.fixed_dictionaries(fixed, optional=optional)


WAVEFORMS = st.one_of(
    st.builds(Bell, peak=numbers(0, 5), centre_ms=numbers(0, 99), width_ms=numbers(1, 9)),
    st.builds(Periodic, amplitude=numbers(0, 2), period_ms=numbers(5, 99), base=st.just(2)),
    st.builds(
        Table, times_ms=st.just([0, 1, 1]), values=st.just([0, 0.1, 3]), repeat=st.booleans()
    ),
    st.builds(Array, values=st.just(np.linspace(0, 1, 700)), step_ms=numbers(1, 2)),
)
FIRING = st.one_of(
    keywords({"threshold_mv": -50}, release_mv=numbers(-59, -50), fall_tau_ms=numbers(0.5, 3)),
    keywords(
        {"firing": "reset", "threshold_mv": -50},
        reset=st.sampled_from(["value", "subtract"]),
        reset_mv=numbers(-70, -60),
        refractory_ms=numbers(0, 5),
    ),
    keywords({"firing": "poisson", "threshold_mv": -50, "rate_hz": 1 / 3}),
    keywords({"firing": "none"}),
)
MEMBRANES = st.one_of(
    keywords({"tau_ms": np.inf}, drive_mv=numbers(-1, 1), synapse_tau_ms=numbers(1, 9)),
    keywords(rest_mv=numbers(-70, -60), tau_ms=numbers(1, 99), stimulus_mv=WAVEFORMS),
    keywords({"noise": "cir", "sigma2": 0.4, "floor_mv": -75}, bias_mv=numbers(0, 5)),
    keywords({"noise": "ou", "sigma2": 1e-7, "jump_mv": 2, "jump_rate_hz": 10}),
)


@st.composite
def cells(draw):
    parts = {}
    for name in draw(st.lists(NAMES, max_size=4, unique=True)):
        parent = draw(st.sampled_from([None, *parts]))
        effects = ["dec", "excite"] * (parent is not None)
        effects += ["weight"] * (parent is None or parts[parent].effect == "weight")
        effect = draw(st.sampled_from(effects))
        parts[name] = Compartment(
            parent=draw(st.sampled_from([parent, list(parts)])) if effect == "dec" else parent,
            effect=effect,
            weight_mv=draw(numbers(-9, 9)) if effect == "weight" else None,
            **draw(keywords(inhibition=st.just("subtract"), counter=st.just("adder"))),
        )
    return Cell(soma=Soma(**draw(FIRING), **draw(MEMBRANES)), compartments=parts)


@st.composite
def connections(draw, source, sources, population, targets, cell):
    compartment = draw(st.sampled_from([None, *cell.compartments]))
    count = draw(SIZES)
    pairs = np.random.default_rng(count).integers(0, [sources, targets], (count, 2))
    patterns = [{"pairs": pairs}, {"fan_in": 1}, {"probability": 1 / (sources * targets)}]
    patterns += [{"pattern": "one_to_one" if sources == targets else "all"}]
    settings = dict(draw(st.sampled_from(patterns)))
    each = count if "pairs" in settings else None
    settings["delay_ticks"] = draw(st.sampled_from([0, 3, np.arange(count) % 5 if each else 1]))
    if compartment is not None:
        kind = draw(st.sampled_from([None, "excite", "inhibit"]))
        return Connection(
            source=source, target=f"{population}.{compartment}", kind=kind, **settings
        )
    settings |= draw(keywords(short_term=st.just(ShortTerm(use=0.3, depression_tau_ms=99))))
    if cell.soma.firing != "none" and draw(st.booleans()):
        settings["plasticity"] = Plasticity(rule="bcm", min_mv=-2, max_mv=2)
    return Connection(
        source=source, target=population, weight_mv=draw(numbers(-2, 2, each)), **settings
    )


@st.composite
def networks(draw):
    source, population, kind = draw(st.lists(NAMES, min_size=3, max_size=3, unique=True))
    sources, targets, cell = draw(SIZES), draw(SIZES), draw(cells())
    lines = keywords(rate_hz=numbers(0, 99, sources), pulse_ms=numbers(1, 5))
    overrides = keywords(drive_mv=numbers(-1, 1, targets), initial_mv=numbers(-70, -60, targets))
    widths = keywords(weight_bits=st.integers(2, 16), v_bits=st.integers(8, 32))
    return Network(
        tick_ms=draw(numbers(0.01, 1)),
        seed=draw(st.integers(0, 10**12)),
        hardware=Hardware(**draw(widths)),
        inputs={source: Input(size=sources, **draw(lines))},
        cells={kind: cell},
        populations={population: Population(cell=kind, size=targets, **draw(overrides))},
        connections=draw(
            st.lists(connections(source, sources, population, targets, cell), max_size=3)
        ),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("networks")


@settings(max_examples=120, suppress_health_check=list(HealthCheck))
@given(networks())
def test_a_saved_network_is_read_back_without_loss(folder, network):
    text = network.save(folder / "net.toml").read_bytes()
    back = dg.load(folder / "net.toml")
    assert back == network
    assert list(back.sizes.items()) == list(network.sizes.items())
    assert all(map(np.array_equal, back.pairs, network.pairs))
    assert back.save(folder / "net.toml").read_bytes() == text


def places(value):
    keys = value if isinstance(value, dict) else range(len(value[:3]))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


WRONG = [
    "text",
    "",
    -1,
    0,
    0.5,
    True,
    10**15,
    np.nan,
    np.inf,
    [],
    [[]],
    [1, "a"],
    {},
    {"a": 1},
    None,
]


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(networks(), st.integers(0, 999))
def test_any_wrong_value_gives_a_network_or_an_error_that_names_the_file(folder, network, seed):
    rng = np.random.default_rng(seed)
    text = network.save(folder / "net.toml").read_text(encoding="utf-8")
    for wrong in WRONG:
        document = tomllib.loads(text)
        found = list(places(document))
        holder, key = found[rng.integers(len(found))]
        if wrong is None:
            del holder[key]
        else:
            holder[key] = wrong
        (folder / "wrong.toml").write_text(tomli_w.dumps(document), encoding="utf-8")
        try:
            assert dg.load(folder / "wrong.toml").neurons
        except dg.InputError as error:
            assert "wrong.toml" in str(error)
