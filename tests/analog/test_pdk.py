import re
from dataclasses import replace

import numpy as np
import pytest

from dendrogate import InputError, tools
from dendrogate.analog.characterise import over_conditions
from dendrogate.analog.circuits.block import Deck, Size
from dendrogate.analog.circuits.register import RegisterSizes
from dendrogate.analog.mismatch import monte_carlo, spread, yield_of
from dendrogate.analog.pdk import Conditions, load_pdk
from dendrogate.analog.sections import section_text
from dendrogate.analog.transfer import RegisterBench
from dendrogate.tools.install import wheel_contents


def test_gf180mcu_is_known_by_its_files():
    assert load_pdk(tools.gf180_models().parents[1]).name == "GF180MCU"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("supply_v", "suply_v", "unknown key 'suply_v'; did you mean 'supply_v'"),
        ("3.0", '"3 V"', "supply_v is '3 V'; give a number"),
        ('device = "n"', "", "nmos: device is missing"),
        ('device = "p"', 'device = "p\\n.control"', "pmos: device is .* give one word"),
        ("typical =", "ff =", "corners.typical is missing"),
        ("min_width_um = 0.3", "min_width_um = nan", "nmos: min_width_um is nan"),
        ("models = [{", "models = [7, {", r"models\[0\]: this is 7"),
        ("[pmos]", "bins = [{ width_um = 1 }]\n[pmos]", r"nmos.bins\[0\]: length_um is missing"),
        ("[nmos]", "[nmos", "not valid TOML"),
    ],
)
def test_a_bad_device_map_is_named(toy_pdk, old, new, said):
    path = toy_pdk / "devices.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"devices.toml: .*{said}"):
        load_pdk(toy_pdk)


def test_one_process_does_not_scale_the_next(pdk, toy_pdk):
    before = RegisterBench(pdk, RegisterSizes(2)).transfer().currents_a
    scaled = replace(load_pdk(toy_pdk), scale=1e-6, hspice=True)
    assert RegisterBench(scaled, RegisterSizes(2)).transfer().lsb_a == pytest.approx(2e-7, rel=0.1)
    assert np.array_equal(RegisterBench(pdk, RegisterSizes(2)).transfer().currents_a, before)


def test_missing_and_ambiguous_models_are_refused(toy_pdk, tmp_path):
    with pytest.raises(InputError, match=r"no PDK that dendrogate knows.*devices.toml"):
        load_pdk(tmp_path)
    with pytest.raises(InputError, match="the corner of Toy is 'ff'"):
        load_pdk(toy_pdk).cards("ff")
    (toy_pdk / "old").mkdir()
    (toy_pdk / "old" / "toy.lib").write_text("* an older release")
    with pytest.raises(InputError, match="differ; give the folder of the right one"):
        load_pdk(toy_pdk).cards("typical")


@pytest.fixture(scope="module")
def sky130():
    return load_pdk(wheel_contents("sky130-0.15.3", "sky130==0.15.3", install=True))


def diode_v(pdk, kind, size, current_a):
    deck = Deck(pdk, "diode", Conditions(), "reltol=1e-7 abstol=1e-15")
    getattr(deck, kind)("t", "d d 0" if kind == "nmos" else "d d vdd", size)
    deck.netlist.I("t", *(("vdd", "d") if kind == "nmos" else ("d", "0")), current_a)
    return deck.simulation().operating_point(["d"])[0], deck.transistors[0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "size", "current_a"),
    [
        ("nmos", Size(0.5, 12), 2e-7),
        ("nmos", Size(0.42, 5.7), 2e-7),
        ("nmos", Size(0.42, 1), 2e-7),
        ("nmos", Size(0.42, 30), 2e-7),
        ("pmos", Size(6, 3), 1.6e-6),
        ("pmos", Size(2, 1), 3e-6),
    ],
)
def test_sky130s_spread_is_that_of_its_own_mismatch_terms(sky130, tmp_path, kind, size, current_a):
    # A copy of the models in which each random term is a parameter, set to one sigma in turn.
    terms = ("toxe", "vth0", "voff", "nfactor")
    for path in {file for file, _ in sky130.files("typical")}:
        for near in (path, path.with_name(path.name.replace("tt.corner", "tt.pm3"))):
            draw = r"(\w+)( = \{[^}]*?)MC_MM_SWITCH\*AGAUSS\(0,1.0,1\)"
            (tmp_path / near.name).write_text(re.sub(draw, r"\1\2sigma_\1", near.read_text()))
    shifted = []
    for term in (None, *terms):
        sigmas = {f"sigma_{each}": int(each == term) for each in terms}
        copy = replace(sky130, folder=tmp_path, parameters=sky130.parameters | sigmas)
        volts, transistor = diode_v(copy, kind, size, current_a)
        shifted.append(volts)
    theirs = np.linalg.norm(np.array(shifted) - shifted[0])
    assert spread(transistor, current_a)[0] == pytest.approx(theirs, rel=0.1)


@pytest.mark.long
def test_sky130(sky130):
    assert sky130.name == "SKY130"
    for found in over_conditions(sky130, RegisterSizes()):
        ideal_a = 200e-9 * found.conditions.supply * np.arange(64)
        assert found.transfer.currents_a == pytest.approx(ideal_a, rel=0.05, abs=5e-9)
        assert found.transfer.inl_lsb < 0.25
    assert yield_of(monte_carlo(sky130, RegisterSizes(), 200)).good >= 198


def test_a_section_is_pasted_only_if_it_needs_no_other_file(tmp_path):
    library = tmp_path / "kit.lib"
    library.write_text(
        ".LIB TT\n.param a=1\n  .lib 'kit.lib' core\n.param c=3\n.ENDL\n.param outside=1\n"
        ".lib core\n.param b=2\n.endl core\n"
        ".lib ff\n.include more.inc\n.endl\n.lib ring\n.lib kit.lib ring\n.endl\n"
    )
    assert section_text(library, "tt").split()[1::2] == ["a=1", "b=2", "c=3"]
    assert [section_text(library, name) for name in ("ff", "ring", "absent")] == [None] * 3
