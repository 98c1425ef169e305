import csv
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dendrogate import InputError, run
from dendrogate.formats.spike_writer import SpikeWriter, write_spikes
from dendrogate.formats.spikes import from_tonic, read_spikes
from dendrogate.network import Cell, Input, Network, Population, Soma, Spikes


def network(tick_ms=1.0, **inputs):
    return Network(
        tick_ms=tick_ms,
        inputs={k: v if isinstance(v, Input) else Input(size=v) for k, v in inputs.items()},
        cells={"cell": Cell(soma=Soma(threshold_mv=-55))},
        populations={"out": Population(cell="cell", size=1)},
    )


EYE_AND_EAR = network(0.1, eye=4, noise=Input(size=2, rate_hz=5), ear=2)


def events(spikes):
    names = list(spikes.sizes)
    return [
        (t, names[g], i) for t, g, i in zip(spikes.tick, spikes.group, spikes.index, strict=True)
    ]


@pytest.fixture
def read(tmp_path):
    def call(text, net=EYE_AND_EAR, **options):
        (tmp_path / "in.csv").write_text(text)
        return events(read_spikes(tmp_path / "in.csv", net, **options))

    return call


@pytest.mark.parametrize(
    "text",
    [
        "tick,group,index\n0,eye,3\n3,eye,0\n3,ear,1\n7,eye,0\n",
        "time_ms,group,index\n0.7,eye,0\n0.3,ear,1\n0.39,eye,0\n0.099,eye,3\n",
        "Index;Time (s);Group\n3;0;eye\n0;0,0003;eye\n1;0,00030000000000000003;ear\n0;7e-4;eye\n",
        "tick,group,index,time_ms\n0,eye,3,0\n3,eye,0,0.3\n3,ear,1,0.3\n7,eye,0,0.7\n",
    ],
)
def test_ticks_and_times_in_any_order(read, text):
    assert read(text) == [(0, "eye", 3), (3, "eye", 0), (3, "ear", 1), (7, "eye", 0)]


@pytest.mark.parametrize("tick_ms", ["0.1", "0.025", "0.3", "1"])
def test_a_time_on_a_boundary_starts_its_tick_however_late(read, tick_ms):
    ticks = [*range(2000), *range(10**9, 10**9 + 2000)]
    text = "time_s,index\n" + "".join(f"{t * Decimal(tick_ms) / 1000},0\n" for t in ticks)
    assert [tick for tick, _, _ in read(text, network(float(tick_ms), eye=1))] == ticks


@pytest.mark.parametrize("spelling", ["{!r}", "{:.9g}"])
def test_times_kept_in_single_precision_start_their_tick(read, spelling):
    ticks = np.arange(0, 200_000, 997)
    seconds = (ticks / 10_000).astype(np.float32).tolist()
    text = "time_s,group,index\n" + "".join(f"{spelling.format(s)},ear,0\n" for s in seconds)
    assert [event[0] for event in read(text)] == ticks.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "tick;group;index\n999;ear;1\n2.000;ear;1\n",
        'tick,group,index\n999,ear,1\n"2,000",ear,1\n',
        "Spike time (msec)|Input|Neuron\n99.9|ear|1\n200|ear|1\n",
        "timeS,group,channel\n0.0999,ear,1\n0.2,ear,1\n",
        "times,group,index\ns,,\n0.0999,ear,1\n0.2,ear,1\n",
    ],
)
def test_other_words_for_the_columns_and_thousands_marks_in_ticks(read, text):
    assert read(text) == [(999, "ear", 1), (2000, "ear", 1)]


def test_a_column_that_has_no_effect_is_named(read, caplog):
    read("tick,group,index,count,note\n1,ear,0,3,fine\n")
    assert caplog.messages[0].endswith("no use is made of 'count'.")


def test_the_group_may_be_left_out_for_one_input(read):
    assert read("tick,index\n2,1\n", network(eye=2)) == [(2, "eye", 1)]
    assert read("tick,group,index\n") == []


def test_a_raster_without_a_header(read, tmp_path):
    expected = [(0, "eye", 1), (2, "eye", 0), (2, "eye", 3)]
    assert read("0,1,0,0\n0,0,0,0\n1,0,0,1\n", network(eye=4)) == expected
    np.save(tmp_path / "raster.npy", np.loadtxt(tmp_path / "in.csv", delimiter=","))
    assert events(read_spikes(tmp_path / "raster.npy", network(eye=4))) == expected


def test_two_events_in_one_tick_merge_only_when_asked(read, caplog):
    text = "time_ms,group,index\n0.31,eye,2\n0.5,eye,2\n0.38,eye,2\n"
    with pytest.raises(InputError, match=r"row 4: eye\[2\].* tick 3, from row 2.*--merge"):
        read(text)
    assert read(text, merge=True) == [(3, "eye", 2), (5, "eye", 2)]
    assert "Merged 1 event" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "tick,group,index\n0,eye,0\n1,Eye,0\n",
            "row 3.*'Eye' is not an input; did you mean 'eye'",
        ),
        ("tick,group,index\n0,noise,0\n", "row 2.*Poisson input"),
        ("tick,group,index\n0,ear,2\n", "row 2.*'ear' has indices 0 to 1"),
        ("tick,group,index\n0,ear,-1\n", "row 2.*out of range"),
        ("tick,group,index\n0.5,ear,0\n", "row 2.*not a whole number"),
        ("time_ms,group,index\n-0.05,ear,0\n", "row 2.*tick -1"),
        ("time_ms,group,index\nnan,ear,0\n", "row 2.*not a finite number"),
        ("time_s,group,index\n1e300,ear,0\n", "row 2.*start of the run"),
        ("time,group,index\n1,ear,0\n", "no unit; call it time_ms or time_s"),
        ("Times,group,index\n1,ear,0\n", "no unit; call it time_ms or time_s"),
        ("time_ms;group;index\n999;ear;0\n1.500;ear;0\n", "row 3.*decimal mark or a thousands"),
        ("tick,time_ms,group,index\n1,1,ear,0\n", "row 2: tick and time_ms disagree"),
        ("tick,index\n1,0\n", "which input.*'eye', 'ear'"),
        ("0,eye,0\n", "add a header row"),
    ],
)
def test_faults(read, text, message):
    with pytest.raises(InputError, match="in.csv.*" + message):
        read(text)


def tonic(rows, names="xytp"):
    return np.array(rows, [(name, bool if name == "p" else int) for name in names])


def test_tonic_events_are_numbered_like_tonic_frames():
    given_events = tonic([(2, 0, 999, 0), (0, 1, 1000, 1), (1, 1, 5, 0)])
    frames = np.zeros((2, 2, 2, 3), bool)  # time, polarity, y, x
    for x, y, t, p in given_events:
        frames[t // 1000, int(p), y, x] = True
    spikes = from_tonic(given_events, network(camera=12), sensor_size=(3, 2, 2))
    assert np.array_equal(spikes.raster("camera", 2), frames.reshape(2, 12))


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(0, 10**7), st.integers(0, 1)),
        max_size=20,
    )
)
def test_any_tonic_events_fall_in_their_tick_and_pixel(listed):
    given_events = np.array(listed, [(name, np.int32) for name in "xytp"])
    spikes = from_tonic(given_events, network(0.3, eye=12), sensor_size=(3, 2, 2), merge=True)
    expected = {(t // 300, "eye", (p * 2 + y) * 3 + x) for x, y, t, p in listed}
    assert events(spikes) == sorted(expected)


def test_tonic_files_take_the_sensor_from_the_input(tmp_path):
    np.save(tmp_path / "events.npy", tonic([(1, 1, 0, 1)]))
    shaped = network(camera=Input(size=12, shape=(2, 2, 3)))
    assert events(read_spikes(tmp_path / "events.npy", shaped)) == [(0, "camera", 10)]
    with pytest.raises(InputError, match=r"events\.npy.*shape = \[polarities, height, width\]"):
        read_spikes(tmp_path / "events.npy", network(camera=12))


def test_a_run_takes_tonic_events_and_counts_those_past_its_end():
    late = tonic([(500, 0, 1), (9999, 1, 1), (10_000, 1, 1)], "txp")
    assert run(network(ear=2), 10, inputs=late).late_inputs == 1


def test_tonic_audio_events_and_their_faults():
    ear = network(ear=700)
    assert events(from_tonic(tonic([(2500, 699, 1)], "txp"), ear)) == [(2, "ear", 699)]
    with pytest.raises(InputError, match="event 0: x is 700"):
        from_tonic(tonic([(0, 700, 1)], "txp"), ear)
    with pytest.raises(InputError, match=r"event 1: ear\[3\] already has an event"):
        from_tonic(tonic([(0, 3, 1), (900, 3, 1)], "txp"), ear)


def test_the_writer_appends_blocks_and_keeps_formulas_as_text(tmp_path):
    sizes = {"a, b": 11, "=1+1": 1}
    spikes = Spikes.from_events(sizes, {"a, b": ([0, 3], [10, 0]), "=1+1": ([120], [0])})
    with SpikeWriter(tmp_path / "out.csv", sizes, 0.1) as writer:
        for start in 0, 2, 50, 100:
            writer.write(spikes.between(start, {0: 2, 2: 50, 50: 100, 100: 200}[start]))
    assert writer.rows == 3
    assert (tmp_path / "out.csv").read_text() == (
        'tick,group,index,time_ms\n0,"a, b",10,0.0\n3,"a, b",0,0.3\n120,\'=1+1,0,12.0\n'
    )


NAMES = ["eye", "a b", "a;b", 'say "hi"', "=1+1", "<b>", "7", "nan", "# x", "1,5", "é", "神経"]


@settings(max_examples=120)
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True),
    cells=st.sets(st.tuples(st.integers(0, 10**9), st.integers(0, 2), st.integers(0, 11))),
    tick_ms=st.sampled_from([1.0, 0.1, 0.025, 1 / 3, 250.0, 1e-6]),
)
def test_what_is_written_is_read_back(tmp_path_factory, names, cells, tick_ms):
    net = network(tick_ms, **dict.fromkeys(names, 12))
    expected = [(t, names[g], i) for t, g, i in sorted(cells) if g < len(names)]
    grouped = {
        name: np.array([(t, i) for t, g, i in expected if g == name], int).reshape(-1, 2).T
        for name in names
    }
    path = tmp_path_factory.getbasetemp() / "spikes.csv"
    write_spikes(path, Spikes.from_events(net.driven_inputs, grouped), tick_ms)
    assert events(read_spikes(path, net)) == expected
    with path.open(newline="") as file:
        times = [float(row["time_ms"]) for row in csv.DictReader(file)]
    assert times == pytest.approx([t * tick_ms for t, _, _ in expected], rel=1e-14)
