import json
import signal

import numpy as np
import pytest

import dendrogate as dg
from benchmarks.evolve_cost import patterns
from dendrogate.evolve import Task
from dendrogate.evolve.cost import estimated_cells, synthesised_cells
from dendrogate.evolve.genome import Branch, Neuron, Synapse, from_text, to_network, to_text
from dendrogate.evolve.hints import Hints
from dendrogate.evolve.readout import Cutoff, MedianSpike, accuracy
from dendrogate.evolve.search import Search
from dendrogate.evolve.trials import Response, Trials
from dendrogate.evolve.variation import Breeder

SMALL = {"population": 12, "max_delay_ticks": 3, "workers": 1}


def order_task(trials=80, seed=0):
    """Line 1 follows line 0 by two ticks, or leads it. Both classes have the same rates."""
    first = np.random.default_rng(seed).random((trials, 100)) < 0.1
    labels = np.arange(trials) % 2
    second = np.where(labels[:, None], np.roll(first, 2, axis=1), np.roll(first, -2, axis=1))
    names = np.array(["leads", "follows"])[labels]
    return Task.from_rasters(np.stack([first, second], axis=2), tick_ms=1, labels=names)


def wandering(seed, count):
    """Genomes for five lines."""
    rng = np.random.default_rng(seed)
    for i in range(count):
        breeder = Breeder(rng, 5, 12, dendrites=i % 4 > 0)
        genome, other = (breeder.random(1 + i % 2) for _ in range(2))
        for _ in range(rng.integers(60)):
            genome = breeder.mutate(breeder.cross(genome, other) if rng.random() < 0.1 else genome)
        assert from_text(to_text(genome)) == genome
        yield genome


def test_a_generation_run_together_has_the_spikes_of_each_network_run_alone():
    genomes, rasters = list(wandering(0, 40)), np.random.default_rng(1).random((3, 150, 5)) < 0.4
    genomes.append([genomes[1][1], genomes[0][0]])
    networks, fired = [to_network(genome, 5, 0.5) for genome in genomes], 0
    for network, response in zip(networks, Trials(rasters, 0.5).run(genomes), strict=True):
        alone = dg.run(network, 150, inputs={"input": rasters[2]})
        for name, high in zip(network.populations, response.high, strict=True):
            assert np.array_equal(high[2], alone.spikes.raster(name, 150)[:, 0])
        fired += len(alone.spikes) > 0
        assert alone.saturations == 0
    parts = [c for n in networks for cell in n.cells.values() for c in cell.compartments.values()]
    assert fired > 20 and {c.effect for c in parts} == {"weight", "dec", "excite"}
    assert {c.inhibition for c in parts} == {"veto", "subtract"}


def test_a_cutoff_lies_midway_between_the_classes_whichever_fires_more():
    response = Response([np.arange(12) < np.array([[1], [2], [8], [9]])])
    assert Cutoff.fit(response, np.array([0, 0, 1, 1])) == Cutoff(spikes=6, many=1)
    assert Cutoff.fit(response, np.array([1, 1, 0, 0])) == Cutoff(spikes=6, many=0)


def test_a_time_is_read_from_the_median_spike():
    high = np.zeros((4, 20), bool)
    high[0, [1, 7, 8]] = high[1, 12] = high[3, [0, 10, 12, 19]] = True
    readout = MedianSpike.fit(Response([high]), np.array([5.0, 10.0, 16.0, 9.0]))
    assert readout.predict(Response([high])).tolist() == [5, 10, 10, 9]


def test_hints_point_to_the_coincidence_that_marks_a_class():
    task, rng = order_task(), np.random.default_rng(0)
    hints = Hints(task.rasters, task.targets, 2, 8)
    drawn = [hints.draw(rng, task.classes.index("follows"), 0) for _ in range(100)]
    assert set(drawn) == {(1, 2, 1), (1, -2, -1)}


def test_a_rare_class_counts_as_much_as_a_common_one():
    assert accuracy(np.zeros(10), np.array([0] * 9 + [1])) == pytest.approx(0.5)


def test_evolution_finds_an_order_in_time_that_rates_do_not_show():
    evolved = dg.evolve_dendrites(order_task(), generations=15, **SMALL)
    fresh = order_task(seed=1)
    assert np.mean(evolved.best.predict(fresh.rasters) == fresh.labels) >= 0.95
    assert evolved.best.held_out.accuracy >= 0.95
    assert (np.diff([d.cells for d in evolved.front]) > 0).all()
    assert (np.diff([d.loss for d in evolved.front]) < 0).all()


def test_three_classes_get_a_neuron_each_and_point_neurons_no_dendrites():
    labels = np.arange(60) % 3
    rates = np.where(np.arange(3) == labels[:, None], 0.5, 0.05)
    rasters = np.random.default_rng(0).random((60, 40, 3)) < rates[:, None]
    task = Task.from_rasters(rasters, tick_ms=1, labels=labels)
    best = dg.evolve_dendrites(task, generations=15, dendrites=False, **SMALL).best
    assert (best.network.neurons, best.network.compartments) == (3, 0)
    assert best.held_out.accuracy >= 0.9


def networks(evolved):
    return [design.network for design in evolved.front]


def test_held_out_trials_do_not_steer_the_search():
    task = order_task()
    rasters = np.where(task.held_out[:, None, None], ~task.rasters, task.rasters)
    other = Task.from_rasters(rasters, tick_ms=1, labels=task.labels)
    found = [dg.evolve_dendrites(t, generations=3, **SMALL) for t in (task, other)]
    assert networks(found[0]) == networks(found[1])
    assert [d.readout for d in found[0].front] == [d.readout for d in found[1].front]


def test_an_interrupted_search_resumes_to_the_same_front_on_other_workers(tmp_path, monkeypatch):
    task, breed, bred = order_task(), Search.next, []

    def interrupted_in_the_second(self, parents, generation):
        bred.append(generation)
        if generation == 2:
            signal.raise_signal(signal.SIGINT)
        return breed(self, parents, generation)

    expected = dg.evolve_dendrites(task, generations=4, **SMALL)
    monkeypatch.setattr(Search, "next", interrupted_in_the_second)
    with pytest.raises(KeyboardInterrupt):
        dg.evolve_dendrites(task, generations=4, out=tmp_path, **SMALL)
    assert json.loads((tmp_path / "checkpoint.json").read_text())["generation"] == 2
    options = SMALL | {"workers": 2, "out": tmp_path, "resume": True}
    resumed = dg.evolve_dendrites(task, generations=4, **options)
    assert bred == [1, 2, 3, 4] and networks(resumed) == networks(expected)
    with pytest.raises(dg.InputError, match="another seed"):
        dg.evolve_dendrites(task, generations=4, seed=1, **options)


def test_a_neuron_that_keeps_nothing_adds_nothing_up_over_ticks():
    rasters = np.ones((1, 10, 1), bool)
    forgetful, slow = ([Neuron([Synapse(0, 0, 3)], 4, leak, [])] for leak in (0, 1))
    counts = [r.counts.item() for r in Trials(rasters, 1).run([forgetful, slow])]
    assert counts == [0, 5]


def test_a_budget_that_nothing_meets_is_a_failed_check():
    with pytest.raises(dg.CheckFailed, match="smallest design takes"):
        dg.evolve_dendrites(order_task(), generations=1, max_cells=5, **SMALL)


def test_the_cost_model_follows_synthesis_for_a_point_neuron():
    options = SMALL | {"max_delay_ticks": 10, "dendrites": False}
    best = dg.evolve_dendrites(patterns(2, 6, 10), generations=8, **options).best
    assert best.cells == pytest.approx(synthesised_cells(best.network), rel=0.15)


def test_the_cost_model_follows_synthesis_for_dendrites_whose_logic_all_acts():
    rhythm = [Synapse(k % 4, k, 1) for k in range(14)]
    tip = Branch([Synapse(4, 0, 1), Synapse(4, 6, 1)], 2, effect="dec")
    vetoed = Branch([Synapse(5, 0, 1), Synapse(5, 3, 1), Synapse(0, 5, -1)], 2, 3)
    genome = [Neuron([], 12, 3, [Branch(rhythm, 7, 5, children=[tip]), vetoed])]
    cells = synthesised_cells(to_network(genome, 6, 1))
    assert estimated_cells(genome, 6) == pytest.approx(cells, rel=0.15)
