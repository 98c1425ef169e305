"""Each tutorial runs from top to bottom in an empty folder.

A block whose fence has a `title` is a file that the reader saves; `sh` blocks go through bash, and
`python` blocks make up one running script. `<!-- given: NAME = PATH -->` supplies the reader's own
file from the real data.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIALS = sorted((Path(__file__).parents[2] / "docs" / "tutorials").glob("*.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.M | re.S)
GIVEN = re.compile(r"<!-- given: (\S+) = (\S+) -->")


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_the_tutorial_runs(page, tmp_path, monkeypatch, request):
    text = page.read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, source in GIVEN.findall(text):
        shutil.copy(request.getfixturevalue("data") / source, name)
    script, steps = {"__name__": "__main__"}, 0
    for language, title, body in BLOCK.findall(text):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body)
        elif language == "sh":
            subprocess.run(["bash", "-eo", "pipefail", "-c", body], check=True)
            steps += 1
        elif language == "python":
            exec(compile(body, page.name, "exec"), script)
            steps += 1
    assert steps
