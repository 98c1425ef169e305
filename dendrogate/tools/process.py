"""Running an external program, with failures turned into messages."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dendrogate.errors import ToolError

_TAIL_LINES = 20


def run(
    command: Sequence[str | Path],
    *,
    name: str | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    timeout_s: float | None = None,
    check: bool = True,
    forks: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Run ``command`` to its end. ``stdout`` of the result holds both of its output streams.

    ``env`` is added to this process's environment, and ``log`` gets a copy of the output.
    A failure (unless not ``check``) or a timeout raises `ToolError` with the output's last lines.
    A timeout ends the program's own children too, if it ``forks`` any.
    """
    words = [str(word) for word in command]
    name = name or Path(words[0]).name
    own_group = forks and bool(timeout_s)
    try:
        process = subprocess.Popen(
            words,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0 if own_group else None,
        )
    except OSError as error:
        raise ToolError(f"{name} could not be started: {error}") from None
    problem = None
    with process:
        try:
            output, _ = process.communicate(timeout=timeout_s)
        except BaseException as error:
            with suppress(ProcessLookupError):
                (os.killpg if own_group else os.kill)(process.pid, signal.SIGKILL)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            output, _ = process.communicate()
            problem = f"did not finish in {timeout_s:g} s"
    if log:
        log.write_text(output, encoding="utf-8")
    if check and process.returncode and not problem:
        problem = f"failed with exit status {process.returncode}"
    if problem:
        raise failure(f"{name} {problem}", output, log)
    return subprocess.CompletedProcess(words, process.returncode, output)


def failure(summary: str, output: str, log: Path | None = None) -> ToolError:
    """The error for a tool that broke: ``summary``, the end of its output, and where the log is."""
    tail = [f"  {line[:300]}" for line in output.strip().splitlines()[-_TAIL_LINES:]]
    where = [f"The whole log is in {log}"] if log else []
    return ToolError("\n".join([summary + (":" if tail else ""), *tail, *where]))
