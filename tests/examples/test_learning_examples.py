import numpy as np
import pytest

from examples import deprivation, ocular_dominance, receptive_fields, weight_bits


def sizes(**small):
    return pytest.mark.parametrize("size", [small, pytest.param({}, marks=pytest.mark.long)])


@sizes(animals=2, views=25_000)
def test_fields_become_oriented(tmp_path, size):
    for before, after in receptive_fields.main(tmp_path, **size).values():
        assert np.median(before) < 0.2
        assert np.median(after) > 0.7
    assert (tmp_path / "receptive_fields.png").exists()


@sizes(neurons=12, views=25_000)
def test_eyes_that_disagree_divide_the_neurons(tmp_path, size):
    shares = ocular_dominance.main(tmp_path, **size)
    for backend in ("float", "fixed"):
        assert abs(shares[backend, 0] - 0.5).max() < 0.15
        assert shares[backend, 30].std() > 3 * shares[backend, 0].std()


@sizes(neurons=3, views=24_000)
def test_noise_hastens_the_closed_eyes_loss_under_bcm_and_slows_it_under_oja(tmp_path, size):
    courses = deprivation.main(tmp_path, **size)
    for model in {key[0] for key in courses}:
        one, both = (
            np.array([courses[model, kind, noise][-1] for noise in deprivation.NOISES])
            for kind in ("monocular", "binocular")
        )
        assert (np.sign(np.diff(one[:, 1])) == (1 if "Oja" in model else -1)).all(), model
        assert (one[:, 0] > 1.1).all() and one[-1, 1] < 0.8
        assert both[-1, 1] > one[-1, 1] + 0.2


@sizes(seeds=1, bits=(2, 5))
def test_five_bits_learn_and_two_do_not(tmp_path, size):
    for (bits, _), reached in weight_bits.main(tmp_path, **size).items():
        if bits is None or bits >= 5:
            assert reached.min() > 0.9
        if bits == 2:
            assert reached.min() < 0.9
