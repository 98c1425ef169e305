"""The driver against the real top level, through its UART pins, with a stand-in engine."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from dendrogate.errors import InputError
from dendrogate.fpga.link import Link, LinkError, frame, open_port, unframe
from dendrogate.fpga.remote import Remote, events_command, read_command, write_command
from dendrogate.hdl.link import events
from dendrogate.hdl.link.shell import ENGINE_BASE, Register
from dendrogate.sim.virtual_board import virtual_board
from tests.fpga.echo import MEMORY_WORDS, Echo, EchoDesign

MEMORY = ENGINE_BASE + np.arange(MEMORY_WORDS)


def board(**options):
    return virtual_board(EchoDesign(), family="ice40", **options)


@pytest.fixture(scope="module")
def terminal():
    with board() as name:
        yield name


@pytest.fixture
def port(terminal):
    with open_port(terminal) as opened:
        yield opened


@pytest.fixture
def remote(port):
    return Remote(Link(port, patience_s=30))


class Faulty:
    """A serial port that harms each byte, in the given directions, with probability ``rate``."""

    def __init__(self, port, harm, directions):
        self.__dict__.update(port=port, harm=harm, directions=directions, rate=0.0, harmed=0)
        self.__dict__["rng"] = {way: np.random.default_rng(1) for way in ("in", "out")}

    def __getattr__(self, name):
        return getattr(self.port, name)

    def read(self, count):
        return self.spoil(self.port.read(count), "in")

    def write(self, data):
        return self.port.write(self.spoil(data, "out"))

    def spoil(self, data, direction):
        hit = self.rng[direction].random(len(data)) < self.rate * (direction in self.directions)
        self.harmed += hit.sum()
        return b"".join(self.harm(b) if h else bytes([b]) for b, h in zip(data, hit, strict=True))


HARMS = {
    "flipped": lambda byte: bytes([byte ^ 1 << byte % 8]),
    "lost": lambda byte: b"",
    "doubled": lambda byte: bytes([byte, byte]),
    "flag": lambda byte: b"\x7e",
}


def random_events(ticks, seed=0):
    high = np.random.default_rng(seed).random((ticks, 100)) < 0.05
    return events.encode(*np.nonzero(high), ticks)


def exercise(remote, ticks=300):
    words = np.random.default_rng(2).integers(0, 2**32, MEMORY_WORDS, np.uint32)
    words[:8] = 0x7E7D7E7D
    sent = random_events(ticks)
    remote.link.send(
        write_command(ENGINE_BASE, words) + events_command(sent) + read_command(MEMORY)
    )
    np.testing.assert_array_equal(remote.take_ticks(ticks), sent ^ 0xFFFF)
    np.testing.assert_array_equal(remote.take_words(MEMORY_WORDS), words)
    assert remote.read([Register.CLOCK_KHZ]) == remote.clock_mhz * 1000, "a word was repeated"


def test_frames_escape_and_check():
    # 0xCBF43926 is CRC-32's published check value.
    assert frame(b"123456789") == b"\x7e123456789\x26\x39\xf4\xcb\x7e"
    wire = frame(b"\x7d\x5e\x7e")[1:-1]
    assert wire.startswith(b"\x7d\x5d\x5e\x7d\x5e")
    assert unframe(wire) == b"\x7d\x5e\x7e"
    assert unframe(wire[1:]) is None


def test_the_board_says_what_it_is(remote):
    assert remote.identity == (*EchoDesign.identity, *[0] * 13)
    assert (remote.clock_mhz, remote.link.buffer_bytes) == (24, 512)


def test_words_and_events_arrive(remote):
    exercise(remote)


def test_scattered_reads_and_unaligned_writes(remote):
    remote.write(ENGINE_BASE + 61, range(1000, 1070))
    picks = np.array([130, 61, 62, 63, 64, 64, 100, 127, 128])
    np.testing.assert_array_equal(remote.read(ENGINE_BASE + picks), picks - 61 + 1000)
    assert len(remote.read([])) == 0


def test_a_slow_engine_holds_the_host_back(remote):
    remote.write(ENGINE_BASE + Echo.DELAY, [1500])
    exercise(remote, ticks=100)


@pytest.mark.parametrize(
    ("harm", "directions"),
    [("flipped", ["out"]), ("flipped", ["in"]), *((harm, ["in", "out"]) for harm in HARMS)],
    ids=str,
)
def test_damaged_bytes_are_sent_again(port, harm, directions):
    link = Link(port, patience_s=30)
    link.port = faulty = Faulty(port, HARMS[harm], directions)
    faulty.rate = 1 / 1200
    exercise(Remote(link), ticks=150)
    assert faulty.harmed >= 2
    assert link.retries >= 1


def test_needless_retries_repeat_nothing(remote):
    remote.link._least_wait_s = 0.0005
    exercise(remote)
    assert remote.link.retries


def test_nothing_is_sent_again_while_the_board_still_answers(remote, monkeypatch):
    # Each reading of this clock is 10 ms later, and the board's last frame keeps coming.
    link, clock, frames = remote.link, itertools.count(step=0.01), []
    read_frames = link._read_frames

    def keep():
        frames.extend(new := read_frames())
        return new

    monkeypatch.setattr(link, "_read_frames", keep)
    link.send(read_command([Register.MAGIC]))
    link.wait(4)
    monkeypatch.setattr(link, "_read_frames", lambda: frames[-1:])
    link.retries, link.patience_s, link._least_wait_s = 0, 1, 0.05
    monkeypatch.setattr("dendrogate.fpga.link.time", SimpleNamespace(monotonic=clock.__next__))
    with pytest.raises(LinkError, match="no data gets through"):
        link.wait(8)
    assert link.retries == 0


@pytest.mark.parametrize(
    ("kept", "cause"), [(0, "stopped answering"), (20, "no data gets through")]
)
def test_a_hopeless_line_is_a_clear_error(remote, port, monkeypatch, kept, cause):
    write = port.write
    monkeypatch.setattr(port, "write", lambda wire: write(wire[:kept]))
    remote.link.patience_s = 1.0
    with pytest.raises(LinkError, match=cause):
        remote.write(ENGINE_BASE, range(256))


def test_a_new_host_recovers_from_half_a_command(remote, port):
    remote.link.send(read_command(MEMORY) + events_command(random_events(50))[:-6])
    remote.take_words(10)
    exercise(Remote(Link(port, patience_s=30)), ticks=20)


def test_a_late_answer_does_not_fix_the_wrong_rate(port, monkeypatch):
    read = port.read

    def read_late(count):
        """The answer to the first restart comes only once the host has tried the next rate."""
        read(count)
        if port.baudrate == 3_000_000:
            return b""
        monkeypatch.undo()
        return frame(bytes.fromhex("0080 0002 0000"))

    monkeypatch.setattr(port, "read", read_late)
    Link(port, patience_s=30)
    assert port.baudrate == 3_000_000


def test_a_board_that_lost_power_stays_silent(remote):
    with board() as name, open_port(name) as other:
        other.baudrate = remote.link.port.baudrate
        remote.link.restart()
        remote.link.port, remote.link.patience_s = other, 0.5
        with pytest.raises(LinkError, match="stopped answering"):
            remote.read([Register.MAGIC])


@pytest.mark.parametrize(
    ("clock_mhz", "baud", "clock_error"),
    [
        (24, 3_000_000, 0.02),
        (24, 3_000_000, -0.02),
        (47.25, 3_000_000, 0),
        (8.3, 1_000_000, 0),
        (12, 1_500_000, 0),
        (16, 2_000_000, 0),
    ],
)
def test_the_driver_finds_the_rate_and_bears_a_clock_error(clock_mhz, baud, clock_error):
    with board(clock_mhz=clock_mhz, baud=baud, clock_error=clock_error) as name:
        with open_port(name) as port:
            link = Link(port, patience_s=20, silence_s=20)  # No retry may hide an error.
            exercise(Remote(link), ticks=20)
            assert (port.baudrate, link.retries) == (baud, 0)


@pytest.mark.parametrize(("delay", "missed"), [(100, 0), (3000, 20)])
def test_late_ticks_are_counted_and_kept(remote, delay, missed):
    remote.write(ENGINE_BASE + Echo.DELAY, [delay])
    remote.pace(2400 / 24_000)
    sent = events.encode(range(20), range(20), 20)
    remote.link.send(events_command(sent))
    np.testing.assert_array_equal(remote.take_ticks(20), sent ^ 0xFFFF)
    assert remote.read([Register.MISSED]) == missed


def test_a_tick_too_long_to_pace_is_refused(remote):
    with pytest.raises(InputError, match="11184 ms"):
        remote.pace(20_000)


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot open the serial port .*ttyUSB9"):
        open_port(str(tmp_path / "ttyUSB9"))


def test_a_port_with_no_bitstream_is_a_clear_error():
    with board(baud=500_000) as name, open_port(name) as port:
        with pytest.raises(LinkError, match="dendrogate flash"):
            Link(port, patience_s=0.2)
