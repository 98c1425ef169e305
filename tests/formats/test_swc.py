import math
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dendrogate as dg
from dendrogate.formats.swc.morphology import read_swc
from dendrogate.formats.swc.reduce import reduce
from examples import grow_morphology

# A soma of radius 5, a 100 um trunk that forks into 200 and 300 um, a 50 um stem, and an axon.
FORK = [
    (1, 1, 0, 0, 0, 5, -1),
    (2, 4, 0, 55, 0, 1.5, 1),
    (3, 4, 0, 105, 0, 1.5, 2),
    (4, 4, 200, 105, 0, 0.5, 3),
    (5, 4, -300, 105, 0, 0.5, 3),
    (6, 3, 0, -55, 0, 0.5, 1),
    (7, 2, 0, 0, 40, 0.5, 1),
]
DEMO = files("dendrogate") / "demo_cell.swc"


def text(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(params=["small", "large"])
def swc(tmp_path, request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr("dendrogate.formats.swc.points.LARGE_BYTES", 0)

    def imported(content, **options):
        path = tmp_path / "cell.swc"
        path.write_bytes((content if isinstance(content, str) else text(content)).encode())
        return dg.import_file(path, **{"compartments": 4} | options)

    return imported


def test_a_fork_becomes_its_branches(swc):
    imported = swc(FORK)
    regions = imported.reduction.regions
    assert [(r.name, r.parent) for r in regions] == [
        ("basal_1", None),
        ("apical_1", None),
        ("apical_2", "apical_1"),
        ("apical_3", "apical_1"),
    ]
    assert [r.length_um for r in regions] == pytest.approx([50, 100, 200, 300])
    assert [r.distance_um for r in regions] == pytest.approx([25, 50, 200, 250])
    parts = imported.network.cell_of("neuron").compartments
    assert [part.effect for part in parts.values()] == ["weight", "weight", "weight", "dec"]
    assert parts["apical_1"].threshold > 1
    assert imported.notes == ("Left out the axon: 1 point, 40 um.",)


@pytest.mark.parametrize(("law", "power"), [("cable", 1), ("gaussian", 2)])
def test_weights_fall_with_path_distance(swc, law, power):
    parts = swc(FORK, attenuation=law, lambda_um=150).network.cell_of("neuron").compartments
    expected = math.exp((25 / 150) ** power - (200 / 150) ** power)
    ratio = parts["apical_2"].weight_mv / parts["basal_1"].weight_mv
    assert ratio == pytest.approx(expected, abs=1 / 64)


WRITTEN_AS = {
    "tabs": text(FORK, "\t"),
    "commas": text(FORK, ","),
    "commas and spaces": text(FORK, ", "),
    "decimal commas": text(FORK).replace(".", ","),
    "decimal commas throughout": text([map(float, row) for row in FORK]).replace(".", ","),
    "semicolons": text(FORK, ";").replace(".", ","),
    "extra columns": text([(*row, 0, "checked")[: 7 + row[0] % 3] for row in FORK]),
    "children first": text(reversed(FORK)),
    "ids from 0": text([(r[0] - 1, *r[1:6], max(r[6] - 1, -1)) for r in FORK]),
    "gaps in ids": text(
        [(90 - 7 * r[0], *r[1:6], 90 - 7 * r[6] if r[6] > 0 else -1) for r in FORK]
    ),
    "0 for no parent": text([(*r[:6], max(r[6], 0)) for r in FORK]),
    "Windows": "\ufeff# Zelle, 5 µm\r\n\r\n" + text(FORK).replace("\n", "  # ok\r\n"),
    "a header": "id type x y z r parent\n" + text(FORK),
    "a title with numbers": "cell 12 3 of 2020\n" + text(FORK),
    "columns in the header's order": "parent,id,type,z,y,x,radius\n"
    + text([(r[6], r[0], r[1], r[4], r[3], r[2], r[5]) for r in FORK], ","),
    "quoted decimal commas": text(
        [(*r[:2], *(f'"{x:.1f}"'.replace(".", ",") for x in r[2:6]), r[6]) for r in FORK], ","
    ),
    "no radii": text([FORK[0], *[(*r[:5], "NA", r[6]) for r in FORK[1:]]]),
    "three-point soma": text([*FORK, (8, 1, 0, 5, 0, 5, 1), (9, 1, 0, -5, 0, 5, 1)]),
    "thin dendrites": text([FORK[0], *[(*r[:5], 0, r[6]) for r in FORK[1:]]]),
}


@pytest.mark.parametrize("content", WRITTEN_AS.values(), ids=WRITTEN_AS)
def test_every_way_of_writing_gives_the_same_cell(swc, content):
    written, clean = swc(content), swc(FORK)
    assert written.reduction.regions == clean.reduction.regions
    assert written.network == clean.network


def test_a_soma_hanging_off_a_neurite_is_re_rooted_and_said_so(swc):
    parents = {4: -1, 3: 4, 2: 3, 1: 2}
    imported = swc([(*row[:6], parents.get(row[0], row[6])) for row in FORK])
    assert imported.network == swc(FORK).network
    assert "re-rooted at point 1" in imported.summary


def test_a_cell_without_a_soma_says_what_stands_for_it(swc):
    imported = swc([(1, 3, *FORK[0][2:]), *FORK[1:]])
    assert imported.network == swc(FORK).network
    assert "No point is marked as soma" in imported.summary


def test_fragments_are_left_out_and_measured(swc):
    imported = swc([*FORK, (20, 3, 90, 0, 0, 1, -1), (21, 3, 90, 0, 30, 1, 20)])
    assert imported.network == swc(FORK).network
    assert "Left out 1 disconnected fragment: 2 points, 30 um" in imported.summary


def test_a_stem_that_only_lacks_its_link_to_the_soma_is_joined(swc):
    imported = swc([*FORK[:5], (6, 3, 0, -55, 0, 0.5, 8), FORK[6], (8, 3, 0, -6, 0, 1, -1)])
    assert imported.reduction.morphology.length_um.sum() == pytest.approx(650)
    assert "Joined to the soma 1 loose piece" in imported.summary


def test_a_dendrite_that_leaves_the_axon_is_kept(swc):
    imported = swc([*FORK, (8, 3, 0, 0, 60, 1, 7), (9, 2, 10, 0, 40, 1, 7)])
    assert imported.reduction.morphology.length_um.sum() == pytest.approx(650 + 35 + 20)
    assert imported.reduction.morphology.axon_points == 1


@pytest.mark.parametrize("unit_um", [0.001, 1000])
def test_other_units_ask_for_the_scale(swc, unit_um):
    rows = [(*row[:2], *np.divide(row[2:6], unit_um), row[6]) for row in FORK]
    with pytest.raises(dg.InputError, match="give --scale"):
        swc(rows)
    assert swc(rows, scale_um=unit_um).network == swc(FORK).network


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "no points found"),
        (text(FORK[:1]), "no dendrite"),
        ("#\n" + text(FORK) + "8 3 1 2\n", "line 9: 4 values"),
        ("1 1 0 0 0 5\n" + text(FORK[1:]), "line 1: 6 values"),
        ("x 1 0 0 0 5 -1\n" + text(FORK[1:]), "line 1: id is 'x'"),
        (text(FORK, ",") + "8,3,1,,3,1,1,1\n", "line 8: y is '.empty.'"),
        (text(FORK) + "8 3 1 two 3 1 1\n", "line 8: y is 'two'"),
        (text(FORK) + "\n8 3 nan 2 3 1 1\n", "line 9: x is nan"),
        (text(FORK) + "3 3 1 2 3 1 1\n", "line 8: id 3 is used twice"),
        (text(FORK) + "8 3 1 2 3 1 99\n", "line 8: the parent of point 8 is 99"),
        (text(FORK) + "8 3 1 2 3 1 9\n9 3 1 2 4 1 8\n", "line [89]: point [89] .* cycle"),
        (text(FORK[:3]), "choose from 1 to 2"),
    ],
)
def test_faults(swc, content, message):
    with pytest.raises(dg.InputError, match=r"cell\.swc.*" + message):
        swc(content)


@settings(max_examples=60)
@given(
    picks=st.lists(st.integers(0, 1000), min_size=1, max_size=40),
    share=st.floats(0, 1),
    seed=st.integers(0, 1000),
)
def test_any_tree_is_cut_into_connected_pieces_that_keep_all_cable(
    tmp_path_factory, picks, share, seed
):
    rng = np.random.default_rng(seed)
    parents = [pick % (at + 1) for at, pick in enumerate(picks)]
    position, distance = [np.zeros(3)], [0.0]
    for parent in parents:
        step = rng.uniform(5, 20, 3) * rng.choice([-1, 1], 3)
        position.append(position[parent] + step)
        distance.append(distance[parent] + math.hypot(*step))
    ids = rng.permutation(len(position)) + 1
    rows = [(ids[0], 1, 0, 0, 0, 0, -1)]
    rows += [(ids[at], 3, *position[at], 1, ids[up]) for at, up in enumerate(parents, 1)]
    path = tmp_path_factory.getbasetemp() / "tree.swc"
    path.write_text(text(rows[at] for at in rng.permutation(len(rows))))
    count = 1 + int(share * (len(picks) - 1))

    cell = read_swc(path, scale_um=1)
    cut = reduce(cell, count)
    assert sorted(cell.distance_um) == pytest.approx(sorted(distance))
    assert len(cut.regions) == count
    cable = sum(distance[at] - distance[up] for at, up in enumerate(parents, 1))
    assert sum(region.length_um for region in cut.regions) == pytest.approx(cable)
    names = [region.name for region in cut.regions] + [None]
    for at, region in enumerate(cut.regions):
        above = cut.region_of_point[cell.parent[cut.region_of_point == at]]
        entries = above[above != at]
        assert {names[entry] for entry in entries} == {region.parent}
        assert region.parent is None or len(entries) == 1


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 48), st.sampled_from(["", "1", "-1", "3", "x", "1e99"]))))
def test_any_damage_gives_a_cell_or_one_clear_error(tmp_path_factory, changes):
    cells = np.array(FORK, object)
    for at, value in changes:
        cells.flat[at] = value
    path = tmp_path_factory.getbasetemp() / "damaged.swc"
    path.write_text(text(cells))
    try:
        assert dg.import_file(path).network.compartments >= 1
    except dg.InputError as error:
        assert "damaged.swc" in str(error)


def test_a_long_unbranched_dendrite_is_cut_evenly(swc):
    rows = [(1, 1, 0, 0, 0, 0, -1)] + [
        (n, 3, (n - 1) / 20, 0, 0, 1, n - 1) for n in range(2, 20_002)
    ]
    assert [r.length_um for r in swc(rows).reduction.regions] == pytest.approx([250] * 4, abs=0.1)


REAL = {  # points in the file, and a word that the notes must hold
    "pyramidal.swc": (5799, "axon: 74 points"),
    "C010398B-P2.CNG.swc": (1347, "axon: 839 points"),
    "morph_ca1_n120.swc": (2630, ""),
    "485184849_reconstruction.swc": (10671, "83 disconnected"),
    "722817260.swc": (4332, "No point is marked as soma"),
    "C4.swc": (7213, "zero radius"),
}


@pytest.mark.parametrize("name", REAL)
def test_real_cells_account_for_every_point_and_fire(data, name):
    imported = dg.import_file(data / "swc" / name, scale_um=0.008 if name[0] == "7" else None)
    found = imported.details
    kept = found["soma_points"] + found["dendrite_points"]
    assert kept + sum(found["left_out"].values()) == REAL[name][0]
    assert REAL[name][1] in imported.summary
    assert found["compartments"] == 16
    assert imported.network.inputs["afferents"].size <= 32
    assert "dec" in [
        part.effect for part in imported.network.cell_of("neuron").compartments.values()
    ]
    assert 10 < len(dg.run(imported.network, ticks=1000).spikes) < 200


@pytest.mark.parametrize(
    "options",
    [
        {"compartments": 1},
        {"compartments": 2},
        {"compartments": 200},
        {"tick_ms": 0.1},
        {"tick_ms": 5.0},
        {"attenuation": "gaussian", "lambda_um": 10},
    ],
    ids=str,
)
def test_any_reduction_fires_as_it_is(options):
    network = dg.import_file(DEMO, **options).network
    spikes = dg.run(network, ticks=round(1000 / network.tick_ms)).spikes
    onsets = np.count_nonzero(np.diff(spikes.tick, prepend=-2) > 1)
    assert 8 < onsets < 80


def test_the_command_writes_the_network_and_its_picture(cli):
    done = cli("import", DEMO, "--compartments", 5, "--json").json
    assert dg.load(done["network"]) == dg.import_file(DEMO, compartments=5).network
    with open(done["picture"], "rb") as picture:  # noqa: PTH123
        assert picture.read(4) == b"\x89PNG"
    refused = cli("import", DEMO, "--reset", "subtract")
    assert (refused.status, "--reset has no effect" in refused.stderr) == (2, True)


def test_the_demo_cell_is_what_its_script_grows(tmp_path):
    assert grow_morphology.main(tmp_path).read_text() == DEMO.read_text()
