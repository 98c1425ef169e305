import numpy as np
import pytest

from dendrogate import InputError
from dendrogate.analog.characterise import at_corner, characterise, over_conditions
from dendrogate.analog.circuits.block import Size
from dendrogate.analog.circuits.register import RegisterSizes, register
from dendrogate.analog.pdk import Conditions
from dendrogate.analog.transfer import OUTPUT, RegisterBench, Transfer, register_netlist
from dendrogate.analog.truth_tables import cascade_table, summation_table


def test_inl_and_dnl_are_against_the_end_points():
    transfer = Transfer(np.array([[1.0, 3.5, 5.0, 7.0], [0.0, 2.0, 1.5, 3.0]]))
    assert transfer.lsb_a == pytest.approx([2, 1])
    assert transfer.inl_lsb == pytest.approx([0.25, 1])
    assert transfer.dnl_lsb == pytest.approx([0.25, 1.5])
    assert transfer.monotonic.tolist() == [True, False]


@pytest.mark.parametrize("bits", range(1, 9))
def test_every_code_gives_its_share_of_the_reference_current(pdk, bits):
    transfer = RegisterBench(pdk, RegisterSizes(bits, lsb_a=300e-9)).transfer()
    assert transfer.currents_a == pytest.approx(300e-9 * np.arange(2**bits), rel=0.03, abs=1e-10)
    assert transfer.monotonic
    assert transfer.inl_lsb < 0.25


def test_a_sweep_gives_what_each_code_gives_from_a_cold_start(pdk):
    bench = RegisterBench(pdk)
    swept = bench.transfer().currents_a
    for code in range(64):
        bench.simulation.alter({"@vcode[dc]": code})
        assert bench.simulation.operating_point([OUTPUT])[0] == pytest.approx(
            swept[code], abs=2e-11
        )


@pytest.mark.parametrize(
    "sizes", [RegisterSizes(5), RegisterSizes.drawn(4)], ids=["biased", "drawn"]
)
def test_the_exported_deck_of_unit_devices_agrees_in_plain_ngspice(
    pdk, sizes, plain_ngspice, tmp_path
):
    conditions = Conditions("ss", 0.9, 125)
    (deck := tmp_path / "register.cir").write_text(register_netlist(pdk, sizes, conditions))
    assert " m=" not in deck.read_text()
    bench = RegisterBench(pdk, sizes, Conditions("ss"))
    bench.move_to(0.9, 125)
    assert plain_ngspice(deck)[:, 1] == pytest.approx(bench.transfer().currents_a, 1e-4, 1e-10)


def test_the_biased_register_follows_the_supply_alone(pdk):
    corners = over_conditions(pdk, RegisterSizes())
    assert len({found.conditions for found in corners}) == 45
    for found in corners:
        assert found.full_scale_a == pytest.approx(63 * 200e-9 * found.conditions.supply, rel=0.03)
        assert found.transfer.inl_lsb < 0.25
        assert found.switch_settling_s < found.legs_settling_s < 120e-9


def test_the_drawn_register_follows_corner_and_temperature(pdk):
    fast, slow = (at_corner(pdk, RegisterSizes.drawn(), corner) for corner in ("ff", "ss"))
    assert all(f.full_scale_a > 1.1 * s.full_scale_a for f, s in zip(fast, slow, strict=True))
    cold, hot = slow[1], slow[7]
    assert (cold.conditions.temperature_c, hot.conditions.temperature_c) == (-40, 125)
    assert cold.full_scale_a > 1.5 * hot.full_scale_a


def test_energy_and_compliance(pdk):
    bench = RegisterBench(pdk)
    found = characterise(bench)
    assert found.energy_per_pulse_j == pytest.approx(3.3 * 2 * found.full_scale_a * 1e-6, rel=0.02)
    assert 2 < found.compliance_v[1] < 3.2
    bench.simulation.alter({"@vout[dc]": found.compliance_v[1]})
    edge_a = bench.simulation.operating_point([OUTPUT])[0]
    assert edge_a / found.full_scale_a == pytest.approx(0.99, abs=5e-4)


def test_a_larger_mirror_settles_more_slowly(pdk):
    small, large = (
        characterise(RegisterBench(pdk, RegisterSizes(4, mirror=mirror))).legs_settling_s
        for mirror in (Size(6, 3), Size(12, 6))
    )
    assert large / small == pytest.approx(4, rel=0.3)  # Four times the capacitance, the same gm.


def test_a_distal_compartment_counts_only_while_all_nearer_ones_are_active(pdk):
    codes = {"b": 20, "a2": -30, "a1": 5}
    table = cascade_table(pdk, RegisterSizes(), Conditions(), "chain", codes)
    expected = [0, 0, 0, 0, 20, 20, -10, -5]
    assert list(table.codes) == expected
    assert np.array(table.currents_a) / 200e-9 == pytest.approx(expected, abs=0.5)


def test_figure_8_has_a_floor_a_gate_and_a_sum_below_its_parts(pdk):
    from dendrogate.analog.circuits.dendrite import SummationSizes

    equal = SummationSizes(far_diode=Size(0.5, 6), near_diode=Size(0.5, 6))
    floor, far, near, both = summation_table(pdk, RegisterSizes(), Conditions(), equal).currents_a
    assert floor == pytest.approx(16 * 200e-9, rel=0.03)
    assert far == pytest.approx(floor, rel=1e-3)
    assert 0.3 * (near - floor) < both - near < 0.95 * (near - floor)


def test_sizes_that_cannot_be_made_are_refused(pdk):
    with pytest.raises(InputError, match=r"below the smallest nfet_03v3, 0.22/0.28 um"):
        register(pdk, RegisterSizes(unit=Size(0.1, 5)))
    with pytest.raises(InputError, match="1 to 8 magnitude bits"):
        RegisterSizes(9)
    with pytest.raises(InputError, match="no transistor"):
        Size(float("nan"), 1)
