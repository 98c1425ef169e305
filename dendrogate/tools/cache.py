"""The user's cache: installed tools, and builds kept by their content."""

import errno
import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from dendrogate.errors import ToolError

log = logging.getLogger(__name__)

_COMPLETE = ".complete"
_BLOCK_BYTES = 4096
_NAME_LENGTH = 24
_QUIET_WAIT_S = 3
_KEEP_UNUSED_S = 14 * 24 * 3600


def cache_root() -> Path:
    """``DENDROGATE_CACHE``, or the platform's cache folder."""
    chosen = os.environ.get("DENDROGATE_CACHE")
    return Path(chosen).resolve() if chosen else platformdirs.user_cache_path("dendrogate")


def builds_root() -> Path:
    """``DENDROGATE_BUILD_CACHE``, or ``builds`` in the cache."""
    chosen = os.environ.get("DENDROGATE_BUILD_CACHE")
    return Path(chosen).resolve() if chosen else cache_root() / "builds"


def is_complete(folder: Path) -> bool:
    return (folder / _COMPLETE).exists()


def make_once(folder: Path, make: Callable[[Path], object]) -> Path:
    """Have ``make`` fill the empty ``folder``, unless some process has already done so.

    The work is done in place, as installed tools cannot be moved, and under a lock. A marker is
    written last, so what an interrupted run leaves is never used, and the next run starts afresh.
    """
    if is_complete(folder):
        return folder
    lock = FileLock(folder.with_name(folder.name + ".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        _acquire(lock, folder)
    except OSError as error:
        raise ToolError(
            f"cannot write to the cache {folder.parent} ({error.strerror}); "
            "set DENDROGATE_CACHE to a folder of yours"
        ) from None
    try:
        if not is_complete(folder):
            _fill(folder, make)
    finally:
        lock.release()
    return folder


def _acquire(lock: FileLock, folder: Path) -> None:
    try:
        lock.acquire(timeout=_QUIET_WAIT_S)
    except Timeout:
        log.info("Waiting for another run, which is making %s", folder)
        lock.acquire()


def _fill(folder: Path, make: Callable[[Path], object]) -> None:
    # Moved aside first: a killed run's compiler may still be writing there.
    abandoned, draft = folder.with_name(folder.name + ".abandoned"), folder / ".draft"
    shutil.rmtree(abandoned, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.rename(abandoned), ignore_errors=True)
    try:
        folder.mkdir()
        try:
            make(folder)
        finally:
            # On a full disk some programs end well and leave half a file, and others blame
            # something else. The marker is a block long, so that it cannot be written then.
            draft.write_bytes(bytes(_BLOCK_BYTES))
        draft.rename(folder / _COMPLETE)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        shutil.rmtree(folder, ignore_errors=True)
        raise ToolError(
            f"no space is left for the cache {folder.parent}; free some, for example with "
            "'dendrogate doctor --clean', or set DENDROGATE_CACHE to a folder on another disk"
        ) from None


def cached(kind: str, key: Iterable[object], make: Callable[[Path], object]) -> Path:
    """The folder that ``make(folder)`` filled for this ``key``, now or in an earlier run.

    ``key`` lists all that the result depends on: source text or bytes, options, tool versions.
    Treat the folder as read-only. After a failure it stays, with its logs, until the next try.
    Entries unused for two weeks are removed.
    """
    digest = hashlib.sha256()
    for part in key:
        digest.update(
            hashlib.sha256(part if isinstance(part, bytes) else str(part).encode()).digest()
        )
    folder = builds_root() / kind / digest.hexdigest()[:_NAME_LENGTH]
    if not is_complete(folder):
        remove_unused(folder.parent, _KEEP_UNUSED_S)
    make_once(folder, make)
    with suppress(OSError):
        os.utime(folder)
    return folder


def remove_unused(kind_folder: Path, unused_s: float) -> None:
    """Remove the entries of one kind that are not being made and were last used that long ago."""
    for lock in kind_folder.glob("[0-9a-f]" * _NAME_LENGTH + ".lock"):
        folder = lock.with_suffix("")
        with suppress(Timeout, OSError):
            if time.time() - folder.stat().st_mtime >= unused_s:
                with FileLock(lock, timeout=0):
                    (folder / _COMPLETE).unlink(missing_ok=True)
                    shutil.rmtree(folder)
