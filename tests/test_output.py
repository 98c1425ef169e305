import json

import pytest

from dendrogate.errors import InputError
from dendrogate.output import MANIFEST, output_folder
from dendrogate.version import VERSION


def write(folder, command="run", **files):
    with output_folder(folder, command, seed=3) as output:
        for name, text in files.items():
            (output.staging / name).write_text(text)


def shown(folder):
    return {p.name: p.read_text() for p in folder.iterdir() if "dendrogate" not in p.name}


def test_a_second_run_replaces_the_first_and_leaves_other_commands_alone(tmp_path):
    write(tmp_path, a="1", b="1")
    write(tmp_path, "verilog", c="1")
    write(tmp_path, a="2")
    assert shown(tmp_path) == {"a": "2", "c": "1"}
    record = json.loads((tmp_path / MANIFEST).read_text())["runs"]["run"]
    assert (record["version"], record["seed"]) == (VERSION, 3)


@pytest.mark.parametrize("first", [{"a": "1", "b": "1"}, {"b": "1"}])
def test_a_file_that_the_user_wrote_or_edited_stays(tmp_path, first):
    write(tmp_path, **first)
    (tmp_path / "a").write_text("mine")
    with pytest.raises(InputError, match="written or edited outside dendrogate"):
        write(tmp_path, a="2", b="2")
    assert shown(tmp_path) == {"a": "mine", "b": "1"}


def test_a_failed_run_leaves_the_last_good_one(tmp_path):
    write(tmp_path, a="1")
    with pytest.raises(ZeroDivisionError), output_folder(tmp_path, "run") as output:
        (output.staging / "a").write_text("half")
        raise ZeroDivisionError
    assert shown(tmp_path) == {"a": "1"}


def test_what_a_killed_run_left_is_cleared_but_a_live_run_is_not(tmp_path):
    (tmp_path / ".partial-killed" / "files").mkdir(parents=True)
    with output_folder(tmp_path, "run") as live:
        (live.staging / "a").write_text("1")
        write(tmp_path, "verilog", c="1")
    assert shown(tmp_path) == {"a": "1", "c": "1"}
