"""Progress of long work, and Ctrl-C that waits for a good place to stop."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class Progress:
    """Logs how far the work is: first after two seconds, and then ever less often."""

    def __init__(self, total: int, unit: str) -> None:
        self._total, self._unit = total, unit
        self._start, self._next_s = time.monotonic(), 2.0

    def reached(self, done: int) -> None:
        elapsed_s = time.monotonic() - self._start
        if elapsed_s >= self._next_s and 0 < done < self._total:
            self._next_s = elapsed_s + min(elapsed_s, 5.0 if sys.stderr.isatty() else 60.0)
            left_s = elapsed_s * (self._total - done) / done
            left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:,.0f} min"
            log.info(
                f"{done:,} of {self._total:,} {self._unit} ({done / self._total:.0%}), "
                f"about {left} left"
            )


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Inside, the first Ctrl-C only sets the event; a second one interrupts as usual."""
    asked = threading.Event()
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield asked
        return

    def remember(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, remember)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
