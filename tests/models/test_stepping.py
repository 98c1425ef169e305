"""Results do not depend on blocks, threads or tiles, and the two models agree."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest

import dendrogate as dg
from benchmarks import workloads
from dendrogate.mapping import map_network
from dendrogate.models.fixed import SIGNALS, FixedModel
from dendrogate.models.float import FloatModel
from dendrogate.sim.regression.networks import random_network


def model(backend, network, **options):
    if backend == "fixed":
        return FixedModel(map_network(network), record=["v"], **options)
    return FloatModel(network, record=["v"], **options)


def everything(size=700):
    """Every feature at once, over more than one tile, with settings that differ by neuron."""
    rng = np.random.default_rng(0)
    rule = dg.Plasticity(rule="bcm", eta=0.02)
    soma = dg.Soma(
        tau_ms=20,
        floor_mv=-75,
        threshold_mv=-55,
        noise="cir",
        sigma2=1,
        synapse_tau_ms=2,
        jump_rate_hz=dg.Periodic(base=3, amplitude=2, period_ms=100),
        jump_mv=1,
    )
    tree = {
        "trunk": dg.Compartment(threshold=2, weight_mv=1, plasticity=rule),
        "tip": dg.Compartment(parent="trunk", effect="dec"),
    }
    stimulus = dg.Array(values=rng.uniform(0, 4, (5, size)), step_ms=20, repeat=True)
    shuffled = np.column_stack([rng.integers(0, size, 3000), rng.integers(0, size, 3000)])
    return dg.Network(
        tick_ms=1,
        inputs={"a": dg.Input(size=71, rate_hz=40, pulse_ms=2), "b": dg.Input(size=9)},
        cells={"c": dg.Cell(soma=soma, compartments=tree)},
        populations={
            "p": dg.Population(
                cell="c", size=size, tau_ms=rng.uniform(15, 25, size), stimulus_mv=stimulus
            ),
            "few": dg.Population(cell="c", size=3, bias_mv=9),
        },
        connections=[
            dg.Connection(source="b", target="p", pattern="all", weight_mv=0.5, plasticity=rule),
            dg.Connection(source="a", target="p.tip", fan_in=3, delay_ticks=70),
            dg.Connection(source="p", target="p.trunk", fan_in=4),
            dg.Connection(source="a", target="few.trunk", fan_in=4),
            dg.Connection(source="few", target="p.trunk", fan_in=1, kind="inhibit"),
            dg.Connection(
                source="p",
                target="p",
                pairs=shuffled,
                weight_mv=rng.uniform(0, 1, 3000),
                delay_ticks=rng.integers(0, 3, 3000),
                plasticity=rule,
                short_term=dg.ShortTerm(depression_tau_ms=30),
            ),
        ],
    )


@pytest.mark.parametrize("backend", ["fixed", "float"])
@pytest.mark.parametrize(("threads", "blocks"), [(1, [1, 63, 65, 171]), (2, [300]), (5, [77, 223])])
def test_blocks_and_threads_change_no_bit(backend, threads, blocks):
    network = everything()
    inputs = workloads.stimulus(network, 300)
    whole, cut = model(backend, network, seed=3), model(backend, network, seed=3, threads=threads)
    expected, found = whole.step(300, inputs), [cut.step(ticks, inputs) for ticks in blocks]
    cut.close()
    assert cut.threads == threads and len(expected.spikes) > 1000
    assert np.array_equal(np.concatenate([b.v_mv["p"] for b in found]), expected.v_mv["p"])
    assert np.array_equal(np.concatenate([b.spikes.line for b in found]), expected.spikes.line)
    for i in (0, 5):
        learned = whole.weights().connections_mv[i]
        assert np.array_equal(cut.weights().connections_mv[i], learned)
        assert np.abs(learned - network.weights_mv(i)).max() > 0.2


def test_threads_stop_waiting_for_one_that_failed(monkeypatch):
    running = model("fixed", everything(), threads=2)
    advance = running._advance

    def fail_in_this_thread(*args):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return advance(*args)

    monkeypatch.setattr(running, "_advance", fail_in_this_thread)
    with pytest.raises(KeyboardInterrupt):
        running.step(100)
    running.close()
    assert not any(thread.is_alive() for thread in running._pool._threads)


def test_spikes_are_listed_across_the_end_of_the_ring():
    network = workloads.recurrent(neurons=200)
    whole, cut = model("fixed", network), model("fixed", network)
    lengths = [cut.block_ticks - 5, 50, cut.block_ticks]
    rasters, blocks = whole.rasters(sum(lengths)), [cut.step(n).spikes for n in lengths]
    for name, raster in rasters.items():
        assert raster.any()
        assert np.array_equal(sum(b.raster(name, sum(lengths)) for b in blocks), raster)


@pytest.mark.parametrize("v_bits", [17, 18, 24, 32])
def test_cir_noise_follows_its_definition_all_over_the_range_of_v(v_bits):
    soma = dg.Soma(rest_mv=5, floor_mv=0, tau_ms=10, noise="cir", sigma2=2, firing="none")
    network = dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(v_bits=v_bits),
        cells={"c": dg.Cell(soma=soma)},
        populations={"p": dg.Population(cell="c", size=20_000)},
    )
    mapped, top = map_network(network), 2 ** (v_bits - 1) - 1
    group, running = mapped.populations["p"], FixedModel(mapped, record=["v"])
    v = running._neurons["p"].state["v"]
    v[:] = np.geomspace(1, top + 1, len(v)).round().clip(1, top + 1) - 1
    before, (gain_m, gain_s), (leak_m, leak_s) = (
        v.astype(int),
        group.soma.noise.gain,
        group.soma.leak,
    )

    p = before * 2**17 >> (v_bits - 1)
    j = 3 * np.searchsorted([256, 256 << 3, 256 << 6], p, side="right")
    root = np.array([math.isqrt(x) for x in (2 * (p >> j) + 1) << (j + 12)])
    z = 2 * (group.streams(0, "membrane") >> 20 & 4095).astype(int) - 4095
    noise = ((z * gain_m >> 12 | 1) * root + (1 << gain_s - 1)) >> gain_s
    gap = group.soma.level - before
    leak = np.sign(gap) * -(-np.abs(gap) * leak_m >> leak_s)
    assert np.array_equal(running.step(1).state["v"]["p"][0], (before + leak + noise).clip(0, top))


def test_working_compartments_out_ahead_changes_no_bit(monkeypatch):
    active = 0
    for index in range(40):
        mapped = map_network(random_network(8, index))
        inputs = workloads.stimulus(mapped.network, 200, 0.3)
        ahead = FixedModel(mapped, record=SIGNALS).step(200, inputs)
        unrecorded = FixedModel(mapped, record=["v"]).step(200, inputs)
        with monkeypatch.context() as patch:
            patch.setattr("dendrogate.models.fixed.model.WINDOW", 10**9)
            plain = FixedModel(mapped, record=SIGNALS).step(200, inputs)
        np.testing.assert_equal(ahead.active, plain.active)
        np.testing.assert_equal(unrecorded.v_mv, plain.v_mv)
        active += sum(int(a.sum()) for tree in plain.active.values() for a in tree.values())
    assert active > 10_000


def test_the_models_agree_exactly_where_nothing_rounds():
    network = workloads.dendritic(neurons=600, inputs=100)
    weights_mv = np.random.default_rng(0).integers(-8, 8, 6000) / 4
    loop = dg.Connection(source="neurons", target="neurons", fan_in=10, weight_mv=weights_mv)
    network = replace(
        network,
        populations={"neurons": dg.Population(cell="dendritic", size=600, tau_ms=np.inf)},
        connections=[*network.connections, loop],
    )
    # The ring of lines wraps round several times.
    fixed, exact = (dg.run(network, 40_000, backend=b, threads=1) for b in ("fixed", "float"))
    assert len(fixed.spikes) > 100_000 and fixed.spikes == exact.spikes


@pytest.mark.parametrize("name", workloads.WORKLOADS)
def test_the_models_fire_alike_on_the_workloads(name):
    network = workloads.WORKLOADS[name](neurons=512)
    fixed, exact = (dg.run(network, 10_000, backend=b).spike_count for b in ("fixed", "float"))
    assert 10 < fixed / 512 / 10 < 50 and fixed == pytest.approx(exact, rel=0.03)


def test_a_poisson_input_has_its_rate_on_both_halves_of_a_stream():
    rates_hz = np.array([0, 1000, 10, 300, 50])
    network = replace(
        workloads.dense(inputs=5), inputs={"input": dg.Input(size=5, rate_hz=rates_hz)}
    )
    counts = FixedModel(map_network(network), record=["inputs"]).step(40_000).inputs.counts("input")
    assert (
        np.abs(counts - 40 * rates_hz) <= 4 * np.sqrt(40 * rates_hz * (1 - rates_hz / 1000))
    ).all()


def test_a_transfer_table_replaces_what_codes_deliver_but_not_what_they_learn():
    mapped = map_network(workloads.learning(inputs=32, neurons=8))
    codes = np.tile(np.arange(-128.0, 128), (256, 1))
    plain, ideal = (
        FixedModel(mapped, record=["v"]),
        FixedModel(mapped, record=["v"], transfer={0: codes}),
    )
    np.testing.assert_equal(ideal.step(2000).v_mv, plain.step(2000).v_mv)
    np.testing.assert_equal(ideal.weight_codes(), plain.weight_codes())
    assert not np.array_equal(plain.weight_codes()[0], mapped.weights[0])


def test_a_transfer_table_scales_a_compartments_weight():
    mapped = map_network(workloads.dendritic(neurons=2, activity=1, fan_in=2))
    codes = mapped.populations["neurons"].compartment_weights["proximal0"]
    transfer = {("neurons", "proximal0"): codes * np.array([0.75, 1.25])}
    v_mv = FixedModel(mapped, record=["v"], transfer=transfer).step(1).v_mv["neurons"]
    assert v_mv.tolist() == [[7.5, 8.5]]
    with pytest.raises(dg.InputError, match="has no weights"):
        FixedModel(mapped, transfer={0: codes})


@pytest.mark.long
def test_the_float_model_gives_the_spikes_of_brian2():
    from benchmarks.models import agreement

    assert agreement()
