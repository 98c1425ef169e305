"""Output folders whose files appear whole, and never replace a user's work."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dendrogate.errors import InputError
from dendrogate.version import VERSION

MANIFEST = "dendrogate.json"
_LOCK = ".dendrogate.lock"
_PARTIAL = ".partial-"


@dataclass
class Output:
    """Write under `staging`; the files move to `folder` when the block ends without error."""

    folder: Path
    staging: Path
    record: dict[str, Any] = field(default_factory=dict)
    """What the manifest says of this run: add the seed, options and tool versions."""


@contextmanager
def output_folder(
    folder: str | Path, command: str, *, names: Iterable[str] = (), **record: Any
) -> Iterator[Output]:
    """Stage the files of one ``command`` and publish them together in ``folder``.

    Unedited files that an earlier run of the same ``command`` left there are replaced or removed.
    ``names`` are files known in advance, so that a clash is refused before the work is done.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the output")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        _refuse_clashes(folder, names, _manifest(folder))
        _remove_abandoned(folder)
        work = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=folder)).resolve()
        alive = FileLock(work / _LOCK)
        alive.acquire()
    try:
        output = Output(folder, work / "files", {"version": VERSION, **record})
        output.staging.mkdir()
        yield output
        with FileLock(folder / _LOCK):
            _publish(output, command)
    finally:
        shutil.rmtree(work, ignore_errors=True)
        alive.release()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        runs = json.loads(path.read_bytes())["runs"]
        return {command: {**run, "files": dict(run["files"])} for command, run in runs.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{path} is not dendrogate's record of this folder; move it, or choose another --out"
        ) from None


def _ours(folder: Path, name: str, runs: dict[str, Any]) -> bool:
    path = folder / name
    known = [run["files"][name] for run in runs.values() if name in run["files"]]
    return bool(known) and path.is_file() and _digest(path) in known


def _refuse_clashes(folder: Path, names: Iterable[str], runs: dict[str, Any]) -> None:
    for name in names:
        if (folder / name).exists() and not _ours(folder, name, runs):
            raise InputError(
                f"{folder / name} was written or edited outside dendrogate, so it stays as it is; "
                "move it, or choose another --out"
            )


def _remove_abandoned(folder: Path) -> None:
    for work in folder.glob(_PARTIAL + "*"):
        with suppress(Timeout, OSError), FileLock(work / _LOCK, timeout=0):
            shutil.rmtree(work)


def _publish(output: Output, command: str) -> None:
    folder, staging = output.folder, output.staging
    files = {
        path.relative_to(staging).as_posix(): _digest(path)
        for path in sorted(staging.rglob("*"))
        if path.is_file()
    }
    runs = _manifest(folder)
    _refuse_clashes(folder, files, runs)
    # The old files go first and the record next, so that wherever this is cut short, no old file
    # stands beside a new one and every file in the folder is still known to be ours.
    for name in {*runs.get(command, {"files": {}})["files"], *files}:
        if (folder / name).resolve().is_relative_to(folder.resolve()) and _ours(folder, name, runs):
            (folder / name).unlink()
    for run in runs.values():
        run["files"] = {name: sha for name, sha in run["files"].items() if name not in files}
    runs = {name: run for name, run in runs.items() if run["files"]}
    runs[command] = {**output.record, "files": files}
    draft = staging.parent / MANIFEST
    draft.write_text(json.dumps({"runs": runs}, indent=2, default=str) + "\n")
    draft.replace(folder / MANIFEST)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
