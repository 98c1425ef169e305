import runpy
from pathlib import Path

import numpy as np
import pytest

import dendrogate as dg

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    out = tmp_path_factory.mktemp("dendrites")
    results = runpy.run_path(str(EXAMPLES / "dendrites.py"))["main"](out)
    return results, (out / "dendrites.html").read_text()


def onsets(result, neuron=0):
    high = result.spikes.raster("out", result.ticks)[:, neuron].astype(int)
    return np.flatnonzero(np.diff(high, prepend=0) == 1).tolist()


@pytest.mark.parametrize(
    ("name", "steps_mv"),
    [("figure6", [0, 6, 12]), ("figure7", [4, 4, 8, 12]), ("figure12", [0, 12, 12, 0])],
)
def test_wells_figures_give_their_weights(shown, name, steps_mv):
    result = shown[0][name]
    trials = 10 + 40 * np.arange(len(steps_mv))
    assert result.v_mv["out"][trials, 0] + 65 == pytest.approx(steps_mv, abs=0.01)
    assert onsets(result) == [t for t, step in zip(trials, steps_mv, strict=True) if step >= 10]


def test_xor_fires_for_one_input_only(shown):
    assert onsets(shown[0]["xor"]) == [10, 50]


def test_each_branch_answers_one_direction_and_no_flash(shown):
    assert [onsets(shown[0]["direction"], neuron) for neuron in (0, 1)] == [[20], [70]]


@pytest.mark.parametrize("ms_a_line", range(-8, 9))
def test_the_branch_is_tuned_to_the_stated_speeds(ms_a_line):
    events = {"retina": (20 + ms_a_line * np.arange(3), np.arange(3))}
    inputs = dg.Spikes.from_events({"retina": 3}, events)
    counts = dg.run(EXAMPLES / "dendrites/direction.toml", 80, inputs=inputs).spikes.counts("out")
    assert (counts > 0).tolist() == [4 <= ms_a_line <= 6, 4 <= -ms_a_line <= 6]


def test_the_page_shows_five_passed_cosimulations(shown):
    assert shown[1].count('class="passed"') == 10
    assert 'class="failed"' not in shown[1]
