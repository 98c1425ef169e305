from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import dendrogate as dg
from dendrogate.analysis import cable as methods
from dendrogate.analysis.cable import kalman, planted
from dendrogate.analysis.cable.dense import DenseFilter
from dendrogate.analysis.cable.lasso import lasso_path

DEMO = Path(dg.__file__).with_name("demo_cell.swc")


@pytest.fixture(scope="module")
def small():
    return dg.analyze.load_cable(DEMO, 50)


def resting(cable, steps):
    return cable.simulate(np.zeros((steps, len(cable))))


def test_ball_and_stick_has_ralls_input_resistance_and_attenuation(tmp_path):
    (tmp_path / "stick.swc").write_text("1 1 0 0 0 10 -1\n2 3 10 0 0 1 1\n3 3 810 0 0 1 2\n")
    cable = dg.analyze.load_cable(tmp_path / "stick.swc", 200, leak_ms_cm2=0.1, axial_ohm_cm=100)
    currents = np.zeros((300, 200))
    currents[:, 0] = 50
    v_mv = cable.simulate(currents, rest_mv=0, seed=None)[-1]
    radius_cm, membrane_ohm_cm2 = 1e-4, 1e4
    lambda_cm = np.sqrt(radius_cm * membrane_ohm_cm2 / (2 * 100))
    stick_s = np.pi * radius_cm**2 / (100 * lambda_cm) * np.tanh(0.08 / lambda_cm)
    soma_s = 4 * np.pi * 1e-3**2 / membrane_ohm_cm2
    assert v_mv[0] == pytest.approx(50e-12 / (stick_s + soma_s) * 1e3, rel=1e-3)
    assert v_mv[-1] / v_mv[0] == pytest.approx(1 / np.cosh(0.08 / lambda_cm), rel=1e-3)


def test_a_real_tree_keeps_its_membrane_at_any_resolution(data):
    trees = [
        dg.analyze.load_cable(data / "swc/pyramidal.swc", size).tree for size in (2, 300, 9000)
    ]
    assert [len(tree) for tree in trees] == [2, 300, 9000]
    assert np.ptp([tree.area_um2.sum() for tree in trees]) < 1e-6


def test_missing_radii_are_asked_for(data):
    with pytest.raises(dg.InputError, match=r"C4\.swc.*--radius-um"):
        dg.analyze.load_cable(data / "swc/C4.swc")
    assert (dg.analyze.load_cable(data / "swc/C4.swc", 100, radius_um=0.5).axial_ns[1:] > 0).all()


@pytest.mark.parametrize("scheme", ["random", "fixed", "compressed"])
@pytest.mark.parametrize(("tolerance", "error"), [(1e-12, 1e-6), (kalman.TOLERANCE, 0.01)])
def test_filter_and_smoother_agree_with_the_dense_ones(small, scheme, tolerance, error):
    scan = methods.observe(resting(small, 40), 5, scheme, noise_mv=0.5)
    scan.v_mv[7], scan.v_mv[12, 2] = np.nan, np.nan
    dense = DenseFilter(small)
    for fast, slow in (
        (methods.filter_voltage, dense.filter),
        (methods.smooth_voltage, dense.smooth),
    ):
        means, covariances = zip(*slow(scan, -65), strict=True)
        sd_mv = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        voltage = fast(small, scan, rest_mv=-65, tolerance=tolerance)
        assert np.abs((voltage.v_mv + 65 - means) / sd_mv).max() < error
        assert 1 - 1e-9 < (voltage.sd_mv / sd_mv).min() <= (voltage.sd_mv / sd_mv).max() < 1 + error


def test_checkpoints_give_the_same_smoother(small, monkeypatch):
    scan = methods.observe(resting(small, 40), 5)
    whole = methods.smooth_voltage(small, scan)
    monkeypatch.setattr(kalman, "_KEPT_BYTES", 50_000)
    np.testing.assert_allclose(methods.smooth_voltage(small, scan).v_mv, whole.v_mv, atol=1e-10)


def test_error_bars_cover_the_truth_and_rest_is_found(small):
    truth = resting(small, 1500) - 7
    voltage = methods.smooth_voltage(small, methods.observe(truth, 4))
    assert np.mean(np.abs(voltage.v_mv - truth) < 1.96 * voltage.sd_mv) == pytest.approx(
        0.95, abs=0.015
    )
    assert voltage.rest_mv == pytest.approx(-72, abs=0.3)
    assert voltage.surprise == pytest.approx(1, abs=0.03)


def test_rank_does_not_grow_with_compartments():
    ranks = []
    for size in (300, 1200):
        cable = dg.analyze.load_cable(DEMO, size)
        ranks.append(methods.filter_voltage(cable, methods.observe(resting(cable, 30), 10)).rank)
    assert ranks[1] <= ranks[0] + 5 < 80


def test_each_greedy_site_is_the_best_by_the_dense_smoother():
    cable = dg.analyze.load_cable(DEMO, 16, leak_ms_cm2=0.2)
    dense, chosen = DenseFilter(cable), methods.choose_sites(cable, 2, 0.5)

    def error_mv(sites):
        scan = methods.Scan(np.zeros((50, len(sites))), 0.5, np.array(sites))
        variance = np.diag(dense.smooth(scan, 0)[25][1])
        return np.sqrt(np.average(variance, weights=cable.tree.area_um2))

    for k in range(2):
        errors = [error_mv([*chosen.compartments[:k], site]) for site in range(16)]
        assert chosen.compartments[k] == np.argmin(errors)
        assert chosen.error_mv[k + 1] == pytest.approx(min(errors), rel=1e-4)


def test_membrane_is_recovered_through_measurement_noise(small):
    far = small.tree.distance_um > np.median(small.tree.distance_um)
    true = replace(small, leak_ms_cm2=np.where(far, 0.12, 0.04), axial_ohm_cm=220)
    v_mv, currents = planted.inject_currents(true, 800)
    v_mv += np.random.default_rng(0).normal(0, 0.2, v_mv.shape)
    fit = methods.fit_membrane(small, v_mv, currents, regions=np.where(far, "far", "near"))
    assert fit.axial_ohm_cm == pytest.approx(220, rel=0.03)
    assert fit.leak_ms_cm2 == pytest.approx({"far": 0.12, "near": 0.04}, rel=0.1)
    assert fit.rest_mv == pytest.approx(-65, abs=0.5)


def test_channel_densities_are_recovered_and_never_negative(small):
    rng = np.random.default_rng(0)
    present, absent = rng.random((2, 30)).repeat(10, axis=1)
    _, currents = planted.inject_currents(small, 300)
    v_mv = np.full(currents.shape, -65.0)
    conductance_ns = 0.3 * 0.01 * small.tree.area_um2
    passive = np.diag(small.capacitance_pf) @ np.linalg.inv(DenseFilter(small).transition)
    for t in range(1, 300):
        open_ns = present[t] * conductance_ns
        charge = small.capacitance_pf * (v_mv[t - 1] + 65) + currents[t] + open_ns * (-90 + 65)
        v_mv[t] = np.linalg.solve(passive + np.diag(open_ns), charge) - 65
    channels = {"K": methods.Channel(present, -90), "Na": methods.Channel(absent, 50)}
    fit = methods.fit_membrane(small, v_mv, currents, channels=channels, regions=["all"] * 50)
    assert fit.channels_ms_cm2["K"]["all"] == pytest.approx(0.3, rel=1e-4)
    assert 0 <= fit.channels_ms_cm2["Na"]["all"] < 1e-6


def test_lasso_path_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    design = np.cumsum(rng.normal(size=(200, 70)), axis=1)
    y = design[:, [10, 30, 55]].sum(axis=1) + rng.normal(0, 3, 200)
    gram = design.T @ design
    knots = list(lasso_path(design.T @ y, lambda rows: gram[rows]))
    assert (np.diff([len(knot.active) for knot in knots]) < 0).any()
    for knot in knots[1:-1:3]:
        peer = Lasso(
            knot.penalty / 200, fit_intercept=False, positive=True, tol=1e-12, max_iter=10**5
        )
        weights = np.bincount(knot.active, knot.weights, 70)
        np.testing.assert_allclose(weights, peer.fit(design, y).coef_, atol=1e-5)


def recovery(cable, sites, scheme, steps, synapses):
    truth = planted.plant_synapses(cable, steps, synapses=synapses)
    found = methods.find_synapses(cable, methods.observe(truth.v_mv, sites, scheme), truth.activity)
    return planted.score_synapses(cable.tree, found.weights_pa[0], truth.weights_pa)


@pytest.mark.parametrize(
    ("size", "sites", "steps", "synapses"),
    [(800, 24, 400, 10), pytest.param(2000, 40, 700, 28, marks=pytest.mark.long)],
)
def test_random_access_finds_the_synapses_that_fixed_sites_miss(data, size, sites, steps, synapses):
    cable = dg.analyze.load_cable(data / "swc/pyramidal.swc", size)
    fixed, random, mixed = (
        recovery(cable, sites, scheme, steps, synapses)
        for scheme in ("fixed", "random", "compressed")
    )
    assert min(random.found, mixed.found) > 0.5 > fixed.found
    assert min(random.well_placed, mixed.well_placed) > 1.5 * fixed.well_placed
    assert random.total_weight == pytest.approx(1, abs=0.1)


def test_two_inputs_of_opposite_sign_are_told_apart(small):
    activity = methods.synaptic_activity(np.random.default_rng(0).poisson(0.05, (400, 2)), 3, 1)
    weights = np.zeros((2, 50))
    weights[0, 12], weights[1, 40] = 60, -40
    scan = methods.observe(small.simulate(activity @ weights), 10, noise_mv=0.3)
    found = methods.find_synapses(small, scan, activity)
    assert (np.abs(found.weights_pa - weights) <= 4 * found.sd_pa).all()
    np.testing.assert_allclose(found.weights_pa, weights, atol=6)
