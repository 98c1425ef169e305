"""The host's end of `dendrogate.hdl.link.retry`: two reliable byte streams over a serial port."""

import struct
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import serial

from dendrogate.errors import InputError, ToolError
from dendrogate.fpga.boards import BAUDS
from dendrogate.hdl.link.frames import CRC_BYTES, ESCAPE, FLAG, FLIP
from dendrogate.hdl.link.retry import BOARD_HEADER_BYTES, FRAMES_PER_BUFFER, FRESH, RESTART, REWIND

_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])
_ESCAPED_FLAG, _ESCAPED_ESCAPE = bytes([ESCAPE, FLAG ^ FLIP]), bytes([ESCAPE, ESCAPE ^ FLIP])
_POLL_S = 0.01
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.05, 1.0
_LONGEST_FRAME = 1 << 14


class LinkError(ToolError):
    """The board does not answer, or stopped answering."""


def frame(body: bytes) -> bytes:
    """``body`` as it goes on the wire. The first flag ends any noise that came before."""
    body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
    return _FLAG + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_FLAG, _ESCAPED_FLAG) + _FLAG


def unframe(wire: bytes) -> bytes | None:
    """The body of what came between two flags, or None if it is damaged."""
    plain = wire.replace(_ESCAPED_FLAG, _FLAG).replace(_ESCAPED_ESCAPE, _ESCAPE)
    body, check = plain[:-CRC_BYTES], plain[-CRC_BYTES:]
    return body if zlib.crc32(body).to_bytes(CRC_BYTES, "little") == check else None


def open_port(name: str) -> serial.Serial:
    """Open a serial port for this process alone."""
    try:
        port = serial.Serial(name, BAUDS[-1], timeout=_POLL_S, write_timeout=30, exclusive=True)
    except serial.SerialException as error:
        from serial.tools.list_ports import comports

        found = ", ".join(port.device for port in comports() if port.vid) or "none"
        raise InputError(
            f"cannot open the serial port {name}: {error.strerror or error}. Check that the board "
            f"is plugged in, that nothing else has the port open, and that you may use it (the "
            f"'dialout' group). USB serial ports found: {found}"
        ) from None
    with suppress(ValueError, AttributeError, NotImplementedError):
        port.set_low_latency_mode(True)  # An FTDI bridge otherwise holds a short reply for 16 ms.
    return port


class Link:
    """`send` queues bytes; they move, with retries, while `wait` is called for `incoming` ones.

    A retry waits until the board has been silent for at least ``silence_s``: while it answers, it
    is still working through earlier frames, and more would only queue behind them. After
    ``patience_s`` with no progress either way, `wait` raises `LinkError`.
    """

    def __init__(
        self, port: serial.Serial, *, patience_s: float = 5.0, silence_s: float = _FIRST_WAIT_S
    ) -> None:
        self.port, self.patience_s, self.silence_s = port, patience_s, silence_s
        self.incoming = bytearray()
        self.retries = 0
        self.wire_bytes_out = self.wire_bytes_in = 0
        self._partial = b""
        self.restart(BAUDS)

    def restart(self, bauds: Sequence[int] = ()) -> None:
        """Reset the board's logic and both streams, trying each of ``bauds`` if any are given."""
        with self._port_errors():
            self.buffer_bytes, reply_s = self._greet(bauds or [self.port.baudrate])
        window_s = 10 * self.buffer_bytes / self.port.baudrate
        self._least_wait_s = max(self.silence_s + window_s, 2 * reply_s)
        self.incoming.clear()
        self._queued = bytearray()
        # Positions in the streams, without the modulus: `_queued` starts at `_received`.
        self._received = self._sent = self._wanted = self._acked = 0
        self._limit = self.buffer_bytes
        self._may_poll = False

    def send(self, data: bytes) -> None:
        self._queued += data

    def wait(self, count: int, *, extra_s: float = 0.0) -> None:
        """Return once `incoming` holds ``count`` bytes; the board may pause ``extra_s`` more."""
        progressed = tried = answered = time.monotonic()
        wait_s = self._least_wait_s
        with self._port_errors():
            while len(self.incoming) < count:
                self._transmit()
                before = self._received, self._limit, self._wanted
                bodies = self._read_frames()
                for body in bodies:
                    self._take(body)
                now = time.monotonic()
                answered = now if bodies else answered
                if before != (self._received, self._limit, self._wanted):
                    progressed, tried, wait_s = now, now, self._least_wait_s
                elif (
                    now - progressed > self.patience_s + extra_s
                    and max(tried, answered) > progressed
                ):
                    raise self._gave_up(silent=now - answered > self.patience_s / 2)
                elif now - max(tried, answered) > wait_s + extra_s:
                    self.retries += 1
                    self._sent = self._received
                    self._write(b"", REWIND)
                    tried, wait_s = now, max(wait_s, min(1.5 * wait_s, _LONGEST_WAIT_S))

    def _greet(self, bauds: Sequence[int]) -> tuple[int, float]:
        give_up, wait_s = time.monotonic() + self.patience_s, _FIRST_WAIT_S
        while time.monotonic() < give_up:
            for baud in bauds:
                if self.port.baudrate != baud:
                    try:
                        self.port.baudrate = baud
                    except ValueError:  # This adapter cannot run at that rate.
                        continue
                asked = time.monotonic()
                if buffer_bytes := self._handshake(wait_s):
                    return buffer_bytes, time.monotonic() - asked
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        raise LinkError(
            f"no dendrogate bitstream answers on {self.port.name} at "
            f"{' or '.join(f'{baud:,}' for baud in bauds)} baud; load one with 'dendrogate flash', "
            "and check the port (an iCEBreaker's UART is the second of its two)"
        )

    def _handshake(self, wait_s: float) -> int | None:
        """The size of the board's buffer, if it answers a restart and then an empty frame.

        The first answer alone may be a late one, to a restart that was sent at another rate.
        """
        self.port.reset_input_buffer()
        self._partial, buffer_bytes = b"", None
        self.port.write(frame(struct.pack("<HH", RESTART, 0)))
        give_up = time.monotonic() + wait_s
        while time.monotonic() < give_up:
            for body in self._read_frames():
                received, limit, _ = struct.unpack_from("<HHH", body)
                if received == FRESH and not buffer_bytes:
                    buffer_bytes, give_up = limit, give_up + wait_s
                    self.port.write(frame(struct.pack("<HH", 0, 0)))
                elif received == 0 and buffer_bytes:
                    return buffer_bytes
        return None

    def _transmit(self) -> None:
        frame_bytes = self.buffer_bytes // FRAMES_PER_BUFFER
        while unsent := min(self._received + len(self._queued) - self._sent, frame_bytes):
            size = min(unsent, self._limit - CRC_BYTES - self._sent)
            all_arrived = self._sent == self._received
            if size <= 0 or (2 * size < unsent and not all_arrived):
                if all_arrived and self._may_poll:  # The last `limit` heard may be out of date.
                    self._may_poll = False
                    self._write(b"")
                break
            start = self._sent - self._received
            self._write(bytes(self._queued[start : start + size]))
        if self._wanted - self._acked >= frame_bytes:
            self._write(b"")

    def _write(self, data: bytes, flags: int = 0) -> None:
        modulus = 2 * self.buffer_bytes
        wire = frame(
            struct.pack("<HH", self._sent % modulus | flags, self._wanted % modulus) + data
        )
        self.port.write(wire)
        self.wire_bytes_out += len(wire)
        self._sent += len(data)
        self._acked = self._wanted

    def _read_frames(self) -> list[bytes]:
        chunk = self.port.read(self.port.in_waiting or 1)
        self.wire_bytes_in += len(chunk)
        *whole, rest = (self._partial + chunk).split(_FLAG)
        self._partial = rest[-_LONGEST_FRAME:]
        return [body for body in map(unframe, whole) if body and len(body) >= BOARD_HEADER_BYTES]

    def _take(self, body: bytes) -> None:
        received, limit, position = struct.unpack_from("<HHH", body)
        if received & FRESH:
            return
        modulus = 2 * self.buffer_bytes
        if arrived := (received - self._received) % modulus:
            del self._queued[:arrived]
            self._received += arrived
            self._sent = max(self._sent, self._received)
            self._may_poll = True
        self._limit += (limit - self._limit) % modulus
        # After a lost frame this skips all of the data; after a needless rewind, the known part.
        new = body[BOARD_HEADER_BYTES + (self._wanted - position) % modulus :]
        self.incoming += new
        self._wanted += len(new)

    def _gave_up(self, silent: bool) -> LinkError:
        if silent:
            cause = "stopped answering; check its cable and power, and load the bitstream again"
        else:
            cause = "answers, but no data gets through; try another cable, or a lower max_baud"
        return LinkError(f"the board on {self.port.name} {cause} ({self.retries} retries)")

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(f"lost the serial port {self.port.name}: {error}") from None
