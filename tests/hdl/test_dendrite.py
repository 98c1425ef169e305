# amaranth: UnusedElaboratable=no
from itertools import product

import pytest

from dendrogate.hdl.compartment import Compartment, DecLogic
from dendrogate.hdl.sorter import AdderTree, SortingNetwork, comparators, counter
from dendrogate.hdl.weight import WeightRegister
from tests.hdl.drive import outputs_for, simulate


@pytest.mark.parametrize("kind", [SortingNetwork, AdderTree])
@pytest.mark.parametrize("n", range(1, 10))
def test_counters_give_the_thermometer_code(kind, n):
    found = outputs_for(kind(n), [{"lines": x} for x in range(2**n)], "at_least")
    assert found == [2 ** x.bit_count() - 1 for x in range(2**n)]


@pytest.mark.parametrize("n", range(2, 20))
def test_the_comparators_sort_every_pattern_of_bits(n):
    # Bit x of lines[i] is line i of pattern x, so all patterns are sorted at once.
    lines = [int(("1" * 2**i + "0" * 2**i) * 2 ** (n - i - 1), 2) for i in range(n)]
    for upper, lower in comparators(n):
        lines[upper], lines[lower] = lines[upper] | lines[lower], lines[upper] & lines[lower]
    assert not any(lines[i + 1] & ~lines[i] for i in range(n - 1))


def test_small_networks_are_the_smallest_known():
    assert [len(list(comparators(n))) for n in (2, 3, 4, 5, 6, 7, 8)] == [1, 3, 5, 9, 12, 16, 19]


def test_one_tap_at_either_end_prunes_to_a_plain_gate_tree():
    for tap in (1, 8):
        sorter = SortingNetwork(8, taps=range(tap, tap + 1))
        assert sum(keep_or + keep_and for *_, keep_or, keep_and in sorter.gates()) == 7
        found = outputs_for(sorter, [{"lines": x} for x in range(256)], "at_least")
        assert found == [x.bit_count() >= tap for x in range(256)]


def test_the_default_counter_changes_above_eight_inputs():
    made = [counter(8, range(2, 3)), counter(9, range(2, 3)), counter(9, range(2, 3), "sorter")]
    assert [type(each) for each in made] == [SortingNetwork, AdderTree, SortingNetwork]
    assert [outputs_for(each, [{"lines": 5}, {"lines": 4}], "at_least") for each in made] == [
        [1, 0]
    ] * 3


@pytest.mark.parametrize("kind", ["sorter", "adder"])
@pytest.mark.parametrize("inhibition", ["veto", "subtract"])
@pytest.mark.parametrize("threshold", [1, 2, 3, 5, 7])
def test_a_compartment_follows_the_counting_rule(kind, inhibition, threshold):
    part = Compartment(
        excitatory=4, inhibitory=2, decs=3, threshold=threshold, inhibition=inhibition, counter=kind
    )
    cases = [{"excite": e, "inhibit": i, "dec": d} for e, i, d in product(*map(range, (16, 4, 8)))]
    expected = []
    for case in cases:
        k, against, lowered = (value.bit_count() for value in case.values())
        theta = max(1, threshold - lowered)
        expected.append(
            k - against >= theta if inhibition == "subtract" else k >= theta > 0 == against
        )
    assert outputs_for(part, cases, "active") == expected


def test_dec_logic_alone_never_fires_on_no_input():
    logic = DecLogic(threshold=2, decs=3)
    assert logic.taps == range(1, 3)
    cases = [{"at_least": code, "dec": dec} for code in (0, 1, 3) for dec in (0, 4, 7)]
    assert outputs_for(logic, cases, "reached") == [0, 0, 0, 0, 1, 1, 1, 1, 1]


def test_a_weight_counts_only_along_an_active_path():
    cases = [{"active": a, "path": p} for a, p in product((0, 1), repeat=2)]
    assert outputs_for(WeightRegister(bits=8, weight=-5), cases, "contribution") == [0, 0, 0, -5]


def test_a_weight_learns_within_its_bounds_and_can_be_written():
    register = WeightRegister(bits=8, weight=100, bounds=(-3, 120), writable=True)
    seen = []

    async def bench(ctx):
        ctx.set(register.tick, 1)
        for active, change in [(1, 7), (0, 7), (1, 255), (1, -256), (1, 1)]:
            ctx.set(register.active, active)
            ctx.set(register.modification, change)
            await ctx.tick()
            seen.append(ctx.get(register.weight))
        ctx.set(register.write, 1)
        ctx.set(register.write_data, 42)
        await ctx.tick()
        seen.append(ctx.get(register.weight))

    simulate(register, bench)
    assert seen == [107, 107, 120, -3, -2, 42]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SortingNetwork(0), "inputs must be a whole number from 1 to 65536, not 0"),
        (lambda: AdderTree(4, taps=range(2)), "taps must be a range of counts from 1 up"),
        (lambda: Compartment(excitatory=2, threshold=0), "threshold must be .* not 0"),
        (lambda: Compartment(excitatory=2, inhibition="shunt"), "'veto', 'subtract', not 'shunt'"),
        (lambda: WeightRegister(bits=4, weight=8), "weight must be .* from -8 to 7, not 8"),
    ],
)
def test_bad_parameters_name_the_rule(make, message):
    with pytest.raises(ValueError, match=message):
        make()
