import pytest

from examples import dendritic_code, infer_wiring


def test_point_neurons_keep_the_dimensions_of_their_input_and_dendrites_add_more(tmp_path):
    spectra = dendritic_code.main(tmp_path, neurons=200, stimuli=300)
    point = spectra.pop("point").participation_ratio
    assert all(other.participation_ratio > 1.3 * point for other in spectra.values())
    assert (tmp_path / "dimensions.png").exists()


@pytest.mark.parametrize(
    ("backend", "neurons", "minutes", "weight_mv"),
    [("fixed", 20, 2, 2.0), pytest.param("rtl", 100, 10, 2.0, marks=pytest.mark.long)],
)
def test_the_loop_recovers_the_wiring(tmp_path, backend, neurons, minutes, weight_mv):
    results = infer_wiring.main(tmp_path, minutes, backend, neurons, weight_mv)
    assert results["spikes"].score.auc > 0.95
    assert results["calcium"].score.auc > 0.85
    if neurons == 100:
        assert results["calcium"].hiding.auc[-1] < results["calcium"].score.auc - 0.05
