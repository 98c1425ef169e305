"""Runs one YoWASP program, and ends it if its parent is killed: ``PACKAGE FUNCTION ARGUMENTS``."""

import importlib
import os
import signal
import sys
import threading
import time


def _interrupt_once_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


if __name__ == "__main__":
    # On an interrupt, YoWASP removes its temporary folder.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_interrupt_once_orphaned, args=[os.getppid()], daemon=True).start()
    package, function, *arguments = sys.argv[1:]
    os._exit(getattr(importlib.import_module(package), function)(arguments))
