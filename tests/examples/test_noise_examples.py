import numpy as np
import pytest

from examples import gamma_law, pooled_spikes

MODELS = ("float", "fixed")
BACKENDS = [MODELS, pytest.param(("fixed", "rtl"), marks=pytest.mark.long)]


@pytest.mark.parametrize("backends", BACKENDS)
def test_the_gamma_law(tmp_path, backends):
    laws = gamma_law.main(tmp_path, backends, seconds=400)
    for law in laws.values():
        assert law.mean_mv == pytest.approx(-37.5, abs=0.005 * 2.5)
        assert law.variance_mv2 == pytest.approx(0.5, rel=0.02)
        assert law.distance < 0.01
        assert law.tau_ms == pytest.approx(200, rel=0.03)
    assert laws.get("rtl", laws["fixed"]) == laws["fixed"]
    assert (tmp_path / "gamma_law.png").exists()


@pytest.mark.parametrize("backends", BACKENDS)
def test_pooled_spikes_carry_the_message(tmp_path, backends):
    found = pooled_spikes.main(tmp_path, backends, trials=40)
    assert -37.5 + pooled_spikes.BELL.peak < pooled_spikes.THRESHOLD_MV
    for experiment in ("bell", "layers"):
        for histogram, theory in found[experiment].values():
            assert np.corrcoef(histogram, theory)[0, 1] > 0.95
            assert histogram.sum() == pytest.approx(theory.sum(), rel=0.2)
    expected_rms, kernel = found["pooling_error"]["theory"]
    for backend in backends:
        peaks = [found["layers"][backend, layer][0].argmax() for layer in (0, 3)]
        assert 3 <= peaks[1] - peaks[0] <= 7  # Each layer is about one tau, two bins, later.
        rms, covariance = found["pooling_error"][backend]
        pools = 40 * 256 / 4.0 ** np.arange(5)
        assert (abs(rms / expected_rms - 1) < 3 / np.sqrt(2 * pools)).all()
        assert covariance[12:, 12:] == pytest.approx(kernel[12:, 12:], rel=0.12)
    if "rtl" in backends:
        for results in found.values():
            for key in results:
                twin = "fixed" if key == "rtl" else ("fixed", key[1]) if "rtl" in key else key
                assert np.array_equal(results[key][0], results[twin][0])
    assert len(list(tmp_path.glob("*.png"))) == 3
