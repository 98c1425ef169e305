import itertools

import numpy as np
import pytest

from dendrogate import InputError
from dendrogate.models.analog_logic import compartment, dendrite, sublinear_sum, veto
from dendrogate.network import Cell, Compartment, Soma

BITS = np.array(list(itertools.product((0, 1), repeat=8)))


@pytest.mark.parametrize("sharpness", [1, 2, 6])
def test_the_sum_rises_and_is_below_the_sum_of_its_parts(sharpness):
    e = np.random.default_rng(0).uniform(0.05, 1, (500, 2))
    first, second = (sublinear_sum(e[:, [i]], 2, sharpness) for i in (0, 1))
    both = sublinear_sum(e, 2, sharpness)
    assert (np.maximum(first, second) < both).all()
    assert (both < first + second).all()


def test_the_veto_is_graded_and_does_not_distribute_over_the_sum():
    assert veto(0.8, [0, 0.25, 0.5, 1], 4) == pytest.approx([0.8, 0.4, 0.8 / 3, 0.16])
    assert veto(sublinear_sum([1, 1], 2, 1), 1, 1) == pytest.approx(1 / 2)
    assert sublinear_sum(veto([1, 1], 1, 1), 2, 1) == pytest.approx(2 / 3)


@pytest.mark.parametrize("threshold", [1, 2, 5, 6])
@pytest.mark.parametrize("subtract", [False, True])
def test_it_tends_to_the_binary_compartment(threshold, subtract):
    k, blocked = BITS[:, :6].sum(axis=1), BITS[:, 6:].sum(axis=1)
    binary = k - blocked >= threshold if subtract else (k >= threshold) & (blocked == 0)
    errors = [
        abs(
            compartment(
                BITS[:, :6], BITS[:, 6:], threshold=threshold, sharpness=s, subtract=subtract
            )
            - binary
        ).max()
        for s in (4, 16, 64, 1e6)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 0.05 and errors[-1] < 1e-5


def test_a_tree_tends_to_the_binary_tick():
    cell = Cell(
        soma=Soma(firing="none"),
        compartments={
            "trunk": Compartment(threshold=3, weight_mv=4),
            "leg": Compartment(parent="trunk", weight_mv=1),
            "dec": Compartment(parent="trunk", effect="dec"),
            "vote": Compartment(parent="trunk", effect="excite", threshold=2),
        },
    )
    lines = {"trunk": BITS[:, :3], "leg": BITS[:, 3:4], "dec": BITS[:, 4:5], "vote": BITS[:, 5:7]}
    k = BITS[:, :3].sum(axis=1) + BITS[:, 5] * BITS[:, 6]
    expected = ((k >= 3 - BITS[:, 4]) & (BITS[:, 7] == 0)) * (4 + BITS[:, 3])
    graded = dendrite(cell, lines, {"trunk": BITS[:, 7:]}, sharpness=1e7)
    assert graded.drive_mv == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="did you mean 'trunk'"):
        dendrite(cell, {"trnk": BITS}, sharpness=2)
