"""Killed, out of room, or run twice at once, a command leaves whole results or none."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.jobs import JOBS, OUT

QUICK = ("run", "verilog")
every_command_that_writes = pytest.mark.parametrize(
    "words",
    [
        pytest.param(name, marks=() if name in QUICK else pytest.mark.long)
        for name in JOBS
        if not name.startswith("check")
    ],
    indirect=True,
)


@pytest.fixture
def words(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return JOBS[request.param](1, 7).words


def start(words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "dendrogate", *words]
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def succeeds(process):
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


def visible():
    """The digest of each file that a listing of the output folder shows."""
    paths = (path.relative_to(OUT) for path in Path(OUT).rglob("*") if path.is_file())
    return {
        path.as_posix(): hashlib.sha256((OUT / path).read_bytes()).hexdigest()
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }


def whole():
    """The folder's files, once they are seen to be just those of its record."""
    found = visible()
    del found["dendrogate.json"]
    runs = json.loads(Path(OUT, "dendrogate.json").read_text())["runs"].values()
    assert found and found == {name: sha for run in runs for name, sha in run["files"].items()}
    return found


def unfinished():
    return list(Path(OUT).glob(".partial-*"))


@every_command_that_writes
def test_a_kill_leaves_nothing_and_then_two_runs_at_once_both_work(words):
    process = start(words)
    while not unfinished():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.001)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert visible() == {}
    for process in [start(words), start(words)]:
        succeeds(process)
    assert whole() and not unfinished()


@every_command_that_writes
def test_running_out_of_room_keeps_the_earlier_result(words):
    succeeds(start(words))
    earlier = whole()
    room = max(Path(OUT, name).stat().st_size for name in earlier) // 2
    process = start(
        words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    errors = process.communicate()[1]
    assert process.returncode == 3 and "Traceback" not in errors, errors
    assert whole() == earlier and not unfinished()
