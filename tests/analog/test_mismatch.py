import re

import numpy as np
import pytest
from scipy.stats import binomtest

from dendrogate import CheckFailed
from dendrogate.analog import sizing
from dendrogate.analog.circuits.block import Deck, Size
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.mismatch import MismatchedBench, Yield, monte_carlo, spread, yield_of
from dendrogate.analog.ngspice import Simulation
from dendrogate.analog.pdk import Conditions
from dendrogate.executor import Executor


def test_the_default_register_is_monotonic_in_99_percent_of_200_samples(pdk):
    samples = monte_carlo(pdk, RegisterSizes(), 200, executor=Executor(1))
    assert yield_of(samples).good >= 198
    # The middle step swaps 31 independent unit legs for 32 others; the first step is one leg.
    steps = samples.dnl_by_step_lsb
    leg = np.diff(samples.currents_a)[:, 48] / np.diff(samples.currents_a[:, ::8])[:, 6] * 8
    assert steps[:, 31].std() / leg.std() == pytest.approx(63**0.5, rel=0.25)


def test_tiny_legs_lose_monotonicity(pdk):
    samples = monte_carlo(pdk, RegisterSizes(unit=Size(0.22, 0.4)), 30)
    assert 5 < yield_of(samples).good < 29


@pytest.mark.parametrize("kind", ["nmos", "pmos"])
def test_our_spread_is_that_of_the_foundrys_own_mismatch(pdk, kind):
    deck = Deck(pdk, "devices", Conditions())
    deck.source("g", "g", "dc 1.0" if kind == "nmos" else "dc 2.2")
    for k in range(400):
        deck.source(f"d{k}", f"d{k}", "dc 1.6")
        getattr(deck, kind)(f"t{k}", f"d{k} g {'0' if kind == 'nmos' else 'vdd'}", Size(0.3, 0.6))
    probes = [f"vd{k}#branch" for k in range(400)]
    foundry = Simulation(deck.text([".param sw_stat_mismatch=1", ".options seed=1"]))
    theirs = foundry.operating_point(probes).std()

    ours, first = deck.simulation(), deck.transistors[0]
    threshold_v, gain = spread(first)
    ours.alter({f"@m.{first.path}[delvto]": threshold_v / 10})
    ours.alter({f"@m.{deck.transistors[1].path}[mulu0]": 1 + gain})
    by_threshold, by_gain, nominal = ours.operating_point(probes[:3])
    assert np.hypot(10 * (by_threshold - nominal), by_gain - nominal) == pytest.approx(theirs, 0.12)


def test_parallel_units_act_as_one_device_with_their_mean_draw(pdk):
    sizes = RegisterSizes(5, unit=Size(0.5, 4))
    units, folded = MismatchedBench(pdk.with_unit_devices(), sizes), MismatchedBench(pdk, sizes)
    draws = units.draws(0, 0)
    owners = np.array([re.sub(r"_\d+(\.m0)$", r"\1", t.path) for t in units.deck.transistors])
    paths = np.array([t.path for t in units.deck.transistors])
    means = [
        draws[(owners if t.units > 1 else paths) == t.path].sum(axis=0) / t.units**0.5
        for t in folded.deck.transistors
    ]
    nominal, each = folded.transfer().currents_a, units.transfer_with(draws).currents_a
    together = folded.transfer_with(np.array(means)).currents_a
    assert np.abs(each - together).max() < 0.1 * np.abs(each - nominal).max()


def test_a_sample_depends_on_its_seed_and_number_alone(pdk):
    sizes = RegisterSizes(2)
    here = monte_carlo(pdk, sizes, 60, seed=3, executor=Executor(1)).currents_a
    assert np.array_equal(
        here, monte_carlo(pdk, sizes, 60, seed=3, executor=Executor(2)).currents_a
    )
    assert np.array_equal(here[41], MismatchedBench(pdk, sizes).sample(3, 41).currents_a)
    assert not np.allclose(here[:2], monte_carlo(pdk, sizes, 2, seed=4).currents_a, 1e-3, 0)


@pytest.mark.long
def test_a_cluster_of_threads_gives_the_same_samples(pdk):
    from distributed import LocalCluster

    sizes = RegisterSizes(3)
    with LocalCluster(n_workers=1, threads_per_worker=3, dashboard_address=None) as cluster:
        with Executor(cluster=cluster.scheduler_address) as executor:
            there = monte_carlo(pdk, sizes, 200, executor=executor)
    assert np.array_equal(there.currents_a, monte_carlo(pdk, sizes, 200).currents_a)


@pytest.mark.parametrize("good", [0, 7, 198, 200])
def test_the_interval_is_the_exact_one(good):
    assert Yield(good, 200).interval == pytest.approx(binomtest(good, 200).proportion_ci())


def test_the_search_finds_the_smallest_size_that_holds_up(pdk, monkeypatch):
    monkeypatch.setattr(sizing, "UNIT_LENGTHS_UM", (0.5, 2, 8, 32))
    monkeypatch.setattr(sizing, "MIRRORS", (Size(1, 0.5), Size(2, 4), Size(16, 16)))
    found = next(sizing.sizings(pdk, RegisterSizes(4), 0.2, 0.9))
    assert found.samples == 29  # 0.9**29 < 0.05 < 0.9**28
    assert yield_of(monte_carlo(pdk, found.sizes, 50), 0.2).share >= 0.9
    shorter = RegisterSizes(4, unit=Size(0.22, found.sizes.unit.length_um / 4), mirror=Size(16, 16))
    assert yield_of(monte_carlo(pdk, shorter, 50), 0.2).share < 0.9
    with pytest.raises(CheckFailed, match="no 4-bit biased register"):
        next(sizing.sizings(pdk, RegisterSizes(4), 0.001, 0.9))
