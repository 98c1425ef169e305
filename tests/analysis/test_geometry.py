import numpy as np
import pytest

from dendrogate import InputError
from dendrogate.analysis import geometry


@pytest.fixture
def normal():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.normal(size=shape)


def repeats(signal, noise, normal):
    return [signal + noise * normal(*signal.shape) for _ in range(2)]


@pytest.mark.parametrize("shape", [(500, 300), (300, 500)])
def test_planted_rank_and_signal_variance_are_found_under_noise(normal, shape):
    left, right = (np.linalg.qr(normal(side, 12))[0] for side in shape)
    signal = left @ right.T * np.sqrt(np.prod(shape) / 12)
    spectrum = geometry.signal_spectrum(*repeats(signal + 9, 1, normal))
    assert spectrum.dimensions == 12
    assert spectrum.participation_ratio == pytest.approx(12, rel=0.07)
    assert spectrum.signal_variance == pytest.approx(shape[0], rel=0.03)
    assert spectrum.signal_share == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("exponent", [1.0, 1.5])
def test_power_law_is_found(normal, exponent):
    left, right = (np.linalg.qr(normal(side, 300))[0] for side in (500, 300))
    signal = left * np.arange(1, 301) ** (-exponent / 2) @ right.T
    spectrum = geometry.signal_spectrum(*repeats(signal, 5e-4, normal))
    assert spectrum.exponent == pytest.approx(exponent, abs=0.05)


def test_unrelated_repeats_are_refused(normal):
    with pytest.raises(InputError, match="no more than chance"):
        geometry.signal_spectrum(normal(100, 200), normal(100, 200))


def test_rectified_model_finds_the_rank_that_thresholds_hide(normal):
    both = repeats(np.maximum(normal(400, 8) @ normal(8, 400) / 8**0.5 - 1, 0), 0.15, normal)
    assert geometry.rectified_model(*both).dimensions == 8
    assert geometry.signal_spectrum(*both).dimensions > 4 * 8
    assert geometry.rectified_model(*both, max_rank=4).dimensions is None
    with pytest.raises(InputError, match="zero is silence"):
        geometry.rectified_model(*(one - one.mean() for one in both))


def test_gabor_cells_are_found_and_other_cells_are_not_explained(normal):
    images, (y, x) = normal(1000, 16, 16), np.indices((16, 16)) - 7.0
    angles = np.linspace(5, 170, 40)
    waves = [
        np.cos(np.pi / 4 * (x * np.cos(a) + y * np.sin(a)) + 9 * a) for a in np.radians(angles)
    ]
    filters = np.exp(-(x * x + y * y) / (2 * 3.5**2)) * waves
    cells = np.einsum("nyx,syx->ns", filters, images).clip(0)
    model = geometry.gabor_model(*repeats(cells, 1, normal), images)
    assert model.signal_explained > 0.7
    assert np.abs((model.filters[:, 3] - angles + 90) % 180 - 90).max() < 15
    assert (model.filters[:, 2] == 8).all()
    others = geometry.gabor_model(*repeats(normal(40, 1000), 0.3, normal), images)
    assert others.signal_explained < 0.02


@pytest.mark.parametrize("shape", [(200, 2000), (900, 800)])
def test_correlations_have_the_planted_dimensions(normal, shape):
    activity = normal(shape[0], 9) @ normal(9, shape[1]) + 3 * normal(*shape)
    assert geometry.correlation_spectrum(activity).dimensions == 9
    assert geometry.correlation_spectrum(normal(*shape)).dimensions == 0


def test_pca_finds_the_arousal_signal_and_nmf_the_assemblies(normal):
    pupil, member = normal(600), np.arange(120) % 4
    pca = geometry.principal_components(np.outer(1 + normal(120) / 4, pupil) + normal(120, 600), 3)
    assert np.corrcoef(pca.courses[0], pupil)[0, 1] > 0.99
    assemblies = (normal(4, 600) > 1.2)[member] + 0.2 * normal(120, 600)
    cluster = geometry.nonnegative_components(assemblies, 4).loadings.argmax(axis=1)
    assert len(set(zip(member, cluster, strict=True))) == len(set(cluster)) == 4


@pytest.mark.parametrize("shared", [0, 3])
def test_overlap_counts_the_shared_dimensions(normal, shared):
    ongoing = normal(400, 10)
    evoked = np.hstack([ongoing[:, :shared], normal(400, 10 - shared)]) @ normal(10, 300)
    activity = ongoing @ normal(10, 1000) + 4 * normal(400, 1000)
    overlap = geometry.subspace_overlap(*repeats(evoked, 1, normal), activity)
    assert overlap.shared_dimensions == shared
    expected = shared / 10 + (1 - shared / 10) * 10 / 400
    assert overlap.signal_in_spontaneous == pytest.approx(expected, rel=0.25, abs=0.012)


def test_neurons_with_no_values_change_nothing(normal, caplog):
    both = repeats(normal(80, 5) @ normal(5, 100), 1, normal)
    padded = [np.vstack([one, np.full((2, 100), np.nan)]) for one in both]
    expected = geometry.signal_spectrum(*both).signal_variance
    assert geometry.signal_spectrum(*padded).signal_variance == pytest.approx(expected)
    assert "2 neurons have no values" in caplog.text
