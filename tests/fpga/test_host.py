"""Networks on the virtual board, against the integer model."""

from dataclasses import replace

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.fpga.choose import choose
from dendrogate.fpga.link import LinkError, open_port
from dendrogate.mapping import map_network
from dendrogate.models.fixed import FixedModel
from dendrogate.sim.virtual_board import virtual_board
from tests.docs.test_pages import blocks
from tests.fpga.networks import mixed, relay, stimulus
from tests.fpga.test_link import HARMS, Faulty

SEED = 3
CORE = mixed(lanes=4, somas=1, sparse_lanes=1, weights=1024, synapses=512)


def plugged(network, arch):
    design = choose(map_network(network), arch, "ulx3s-25f", seed=SEED).design
    with virtual_board(design) as port:
        yield port


@pytest.fixture(scope="module")
def core():
    yield from plugged(CORE, "core")


@pytest.fixture(scope="module")
def unrolled():
    yield from plugged(mixed(), "unrolled")


def connect(network, port, seed=SEED, **options):
    return dg.connect(network, port, seed=seed, patience_s=60, **options)


def assert_follows_model(board, network, lengths, seed=SEED, activity=0.2):
    model = FixedModel(map_network(network), seed=seed, record={"v"})
    inputs, spikes = stimulus(network, sum(lengths), activity), 0
    for ticks in lengths:
        got, expected = board.step(ticks, inputs), model.step(ticks, inputs)
        assert got.spikes == expected.spikes
        for name, v_mv in expected.v_mv.items():
            np.testing.assert_array_equal(board.voltages()[name], v_mv[-1])
            if board.record_v:
                np.testing.assert_array_equal(got.v_mv[name], v_mv)
        spikes += len(got.spikes)
    np.testing.assert_equal(vars(board.weights()), vars(model.weights()))
    assert spikes > sum(lengths)


@pytest.mark.parametrize("arch", ["unrolled", "core"])
@pytest.mark.parametrize("record_v", [False, True])
def test_spikes_voltages_and_learned_weights(request, arch, record_v):
    with connect(mixed(), request.getfixturevalue(arch), record_v=record_v) as board:
        assert_follows_model(board, mixed(), [1, 30, 9])
        assert board.details["arch"] == arch
        assert board.weights().connections_mv[2].min() > 0.5, "nothing was learned"


@pytest.mark.parametrize("arch", ["unrolled", "core"])
def test_every_line_high_in_real_time_is_late_but_whole(request, arch):
    # A tick of 100 clocks is shorter than the link takes for one event.
    network = mixed()
    with connect(network, request.getfixturevalue(arch), realtime=True) as board:
        board.remote.pace(100 / 24_000)
        assert_follows_model(board, network, [80], activity=1)
        assert 0 < board.missed_deadlines <= 80


def test_ticks_on_time_miss_nothing(core):
    with connect(mixed(), core, realtime=True) as board:
        assert_follows_model(board, mixed(), [8])
        assert board.details["missed_deadlines"] == 0


def test_running_free_gives_the_ticks_of_running_in_step(core):
    network = mixed()
    inputs = stimulus(network, 50)
    model = FixedModel(map_network(network), seed=SEED, record={"v"})
    with connect(network, core, record_v=True) as board:
        for ticks, block in zip([20, 20, 10], board.stream(50, inputs, every=20), strict=True):
            expected = model.step(ticks, inputs)
            assert block.spikes == expected.spikes
            np.testing.assert_equal(block.v_mv, expected.v_mv)


def test_a_stream_can_be_ended_early(core):
    with connect(relay(), core) as board:
        inputs = {"in": np.ones((100, 2), bool)}
        blocks = board.stream(100, inputs, every=10, until=lambda: board.tick >= 20)
        assert [len(block.spikes) for block in blocks] == [20] * 3
        for _ in board.stream(100, every=10):
            with pytest.raises(dg.InputError, match="running free"):
                board.voltages()
            break
        assert board.tick == 50
        assert board.step(1, {"in": [[0, 1]]}).spikes.of("out") == ([50], [1])


def test_no_deadline_is_missed_between_the_blocks_of_a_stream(core):
    with connect(relay(), core, realtime=True) as board:
        board.remote.pace(0.2)
        for _ in board.stream(60, every=30):
            pass
        assert (board.tick, board.missed_deadlines) == (60, 0)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"in": np.ones((2, 2))}, "more rows than the 1 ticks"),
        ({"in": np.ones((1, 3))}, "3 lines, not 2"),
        ({"inn": np.ones((1, 2))}, "did you mean 'in'"),
        ([[1, 0]], "must be Spikes"),
    ],
)
def test_bad_inputs_are_refused_and_the_run_goes_on(core, inputs, message):
    with connect(relay(), core) as board:
        with pytest.raises(dg.InputError, match=message):
            board.step(1, inputs)
        assert len(board.step(1, {"in": [[1, 1]]}).spikes) == 2


def test_a_damaged_line_gives_the_same_spikes(core):
    with connect(mixed(), core) as board:
        board.link.port = faulty = Faulty(board.link.port, HARMS["flipped"], ["in", "out"])
        faulty.rate = 1 / 1200
        board.load(mixed(), SEED)
        assert_follows_model(board, mixed(), [100])
        assert board.link.retries


def test_a_core_takes_other_networks_and_seeds(core):
    with connect(mixed(), core) as board:
        board.step(5)
        for network, seed in [(mixed(neurons=2, wiring=7), 11), (relay(9), 0)]:
            board.load(network, seed)
            assert_follows_model(board, network, [25], seed)


def test_a_written_weight_reads_back_and_acts(core):
    with connect(relay(9), core) as board:
        board.write_weights(0, [1, 2], [-3.25, 6])
        assert board.weights().connections_mv[0].tolist() == [12, -3.25, 6, *[12] * 6]
        spikes = board.step(2, stimulus(relay(9), 2, activity=1)).spikes
        assert spikes.counts("out").tolist() == [2, 0, 1, *[2] * 6]
        assert board.voltages()["out"][1] == -65 - 2 * 3.25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lerns", 0, 1), "did you mean 'learns'"),
        (("learns", 9, 1), "index"),
        (("learns", 0, 4.5), "weight_mv"),
        ((("trees", "trunk"), 0, -1), "weight_mv"),
        (("fixed", [0, 1], [1, 2, 3]), "weight_mv"),
    ],
)
def test_bad_weights_are_refused(core, arguments, message):
    with connect(mixed(), core) as board, pytest.raises(dg.InputError, match=message):
        board.write_weights(*arguments)


def test_a_core_that_is_too_small_says_so(core):
    with pytest.raises(dg.CheckFailed, match=r"cannot hold this network.*neurons"):
        connect(relay(2000), core)
    connect(relay(), core).close()  # The port was let go.


def test_an_unrolled_bitstream_knows_its_network_and_seed(unrolled):
    with pytest.raises(dg.CheckFailed, match="another network"):
        connect(mixed(wiring=1), unrolled)
    with pytest.raises(dg.CheckFailed, match="seed 3 built in"):
        connect(mixed(), unrolled, seed=4)
    with connect(mixed(), unrolled) as board, pytest.raises(dg.InputError, match="--arch core"):
        board.write_weights("learns", 0, 1)


def test_a_board_that_was_flashed_meanwhile_is_noticed(core, unrolled):
    with connect(mixed(), core) as board, open_port(unrolled) as other:
        other.baudrate, board.link.port = board.link.port.baudrate, other
        with pytest.raises(LinkError, match="has changed"):
            board.load(mixed(), SEED)


def test_nothing_is_read_after_an_exchange_was_cut_short(unrolled, monkeypatch):
    def interrupt(count):
        raise KeyboardInterrupt

    with connect(mixed(), unrolled) as board:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(board.remote, "take_ticks", interrupt)
            board.step(10)
        with pytest.raises(LinkError, match="load the network again"):
            board.weights()
        board.load(mixed(), SEED)
        assert_follows_model(board, mixed(), [10])


def test_saturations_are_counted(core):
    sinking = replace(relay(), connections=[replace(relay().connections[0], weight_mv=-12)])
    inputs = stimulus(sinking, 1500, activity=1)
    expected = FixedModel(map_network(sinking)).step(1500, inputs).saturations
    with connect(sinking, core) as board:
        assert board.step(1500, inputs).saturations == expected > 0


def test_run_reports_missed_deadlines(cli, core, tmp_path):
    # An event takes the UART 13 us.
    replace(relay(), tick_ms=0.005).save(tmp_path / "net.toml")
    board = ["--backend", "board", "--port", core, "--realtime"]
    call = cli("run", "net.toml", "--ticks", 500, *board, "--json")
    assert call.json["missed_deadlines"] > 0
    assert "missed their real-time deadline" in call.stderr


def test_the_docs_example(capsys):
    exec(blocks("docs/host-link.md", "python")[0], {})
    # Steps of 6 mV and of 3 mV cross 10 mV in every second tick and in every fourth.
    assert capsys.readouterr().out.splitlines()[-1] == "101 [10  5]"


def test_the_command_line(cli, tmp_path):
    mixed().save(tmp_path / "net.toml")
    rows = [f"{tick},a,{index}" for tick in (0, 1, 2, 19) for index in range(19)]
    (tmp_path / "in.csv").write_text("\n".join(["tick,group,index", "1,module,2", *rows]))
    run = ["run", "net.toml", "--ticks", 20, "--input", "in.csv", "--seed", SEED, "--json"]
    model = cli(*run, "--out", "model")
    virtual = ["--backend", "board", "--port", "virtual", "--arch", "unrolled"]
    board = cli(*run, *virtual, "--board", "ulx3s-25f", "--out", "board")
    assert board.json["spikes"] == model.json["spikes"] > 0
    assert (tmp_path / "board/spikes.csv").read_text() == (
        tmp_path / "model/spikes.csv"
    ).read_text()
    forgot = cli(*run, "--backend", "board")
    assert (forgot.status, "--port" in forgot.stderr) == (2, True)
