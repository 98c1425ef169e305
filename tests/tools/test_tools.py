"""The cache, running programs, and finding them."""

import os
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dendrogate import tools
from dendrogate.errors import ToolError
from dendrogate.tools import install
from dendrogate.tools.programs import on_path


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("DENDROGATE_BUILD_CACHE", str(tmp_path / "builds"))
    return tmp_path / "builds"


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with an empty cache, and an empty folder for its PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("DENDROGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("DENDROGATE_NO_INSTALL", raising=False)
    return tmp_path / "bin"


def program(folder, name, says):
    (folder / name).write_text(f"#!/bin/sh\necho '{says}'\n")
    (folder / name).chmod(0o755)


def test_a_build_is_made_once_for_its_content(builds):
    made = []

    def make(folder):
        time.sleep(0.05)
        made.append(folder)

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: tools.cached("kind", ["a", b"bc"], make), range(4)))
    assert list(folders) == made
    assert tools.cached("kind", ["ab", b"c"], make) not in folders


def test_a_killed_build_is_never_used(builds):
    dies = "lambda folder: ((folder / 'half').touch(), os._exit(9))"
    code = f"import os; from dendrogate import tools; tools.cached('kind', [1], {dies})"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    folder = tools.cached("kind", [1], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_a_program_that_ends_well_on_a_full_disk_is_not_believed(builds):
    def fills_the_disk(folder):
        (folder / ".draft").symlink_to("/dev/full")

    with pytest.raises(ToolError, match=r"no space is left.*doctor --clean"):
        tools.cached("kind", [1], fills_the_disk)
    assert (tools.cached("kind", [1], lambda folder: (folder / "new").touch()) / "new").exists()


def test_a_killed_runs_program_ends_with_it(tmp_path):
    # Yosys would wait for ever on this script, which is a pipe that stays open and empty.
    os.mkfifo(tmp_path / "script.ys")
    code = "from dendrogate import tools; tools.find('yosys').run('script.ys')"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        with (tmp_path / "script.ys").open("wb") as pipe:
            parent.kill()
            no_reader = select.poll()
            no_reader.register(pipe, select.POLLERR)
            assert no_reader.poll(60_000)


def test_only_unused_builds_are_removed(builds, cli):
    old, recent = (tools.cached("kind", [key], lambda folder: None) for key in (1, 2))
    (builds / "kind/mine").mkdir()
    (builds / "kind/mine.lock").touch()
    os.utime(old, (0, 0))
    tools.cached("kind", [3], lambda folder: None)
    assert (old.exists(), recent.exists()) == (False, True)
    cli("doctor", "--clean", "--no-install")
    assert (recent.exists(), (builds / "kind/mine").exists()) == (False, True)


def test_a_cache_that_cannot_be_written(builds):
    builds.touch()
    with pytest.raises(ToolError, match="DENDROGATE_CACHE"):
        tools.cached("kind", [], lambda folder: None)


def test_a_failure_shows_the_end_of_the_log(tmp_path):
    code = "import sys; print(*range(100), sep='\\n', flush=True); sys.exit('broke')"
    with pytest.raises(ToolError) as caught:
        tools.run([sys.executable, "-c", code], name="counter", log=tmp_path / "log")
    lines = str(caught.value).splitlines()
    assert lines[:2] == ["counter failed with exit status 1:", "  81"]
    assert lines[-2:] == ["  broke", f"The whole log is in {tmp_path / 'log'}"]
    assert (tmp_path / "log").read_text().startswith("0\n1\n")


def test_a_timeout_ends_the_children_too():
    # The child holds the output open, so this would not return if it lived on.
    with pytest.raises(ToolError, match=r"did not finish in 0\.2 s"):
        tools.run(["sh", "-c", "sleep 1000 & wait"], timeout_s=0.2)


def test_a_program_that_is_not_there(tmp_path):
    with pytest.raises(ToolError, match="could not be started"):
        tools.run([tmp_path / "absent"])


@pytest.mark.parametrize(
    ("name", "says", "version"),
    [
        ("verilator", "Verilator 5.006 2023-01-22 rev (Debian 5.006-3)", None),
        ("verilator", "Verilator 5.040 2025-08-30 rev v5.040", "5.040"),
        ("iverilog", "Icarus Verilog version 11.0 (stable) ()", None),
        ("iverilog", "Icarus Verilog version 12.0 (stable) ()", "12.0"),
        ("ngspice", "** ngspice-42 : Circuit level simulation program", "42"),
        ("yosys", "Yosys 0.9 (git sha1 1979e0b)", None),
        ("yosys", "Yosys 0.72+15 (git sha1 1979e0b)", "0.72"),
        ("yosys", "error while loading shared libraries", None),
    ],
)
def test_only_a_good_enough_program_is_taken(bare, name, says, version):
    for companion in ("make", "c++", "perl", "vvp"):
        program(bare, companion, "")
    program(bare, name, says)
    assert getattr(on_path(name), "version", None) == version


def test_verilator_is_no_use_without_a_compiler(bare):
    program(bare, "verilator", "Verilator 5.040")
    assert on_path("verilator") is None


def test_installing_can_be_forbidden(bare, monkeypatch, cli):
    monkeypatch.setenv("DENDROGATE_NO_INSTALL", "1")
    for find in (lambda: tools.find("iverilog"), tools.ngspice_library, tools.gf180_models):
        with pytest.raises(ToolError, match="unset DENDROGATE_NO_INSTALL"):
            find()
    call = cli("doctor", "--no-install")
    assert (call.status, "not ready: iverilog, verilator" in call.stderr) == (3, True)
    assert not (bare.parent / "cache").exists()


def test_a_failed_install_is_said_and_tried_again(bare, monkeypatch, caplog):
    async def offline(specs, prefix):
        (prefix / "half").touch()
        raise RuntimeError("no route")

    monkeypatch.setattr(install, "_solve_and_link", offline)
    for _ in range(2):
        with pytest.raises(ToolError, match=r"could not install iverilog.*no route"):
            tools.find("iverilog")
    assert caplog.text.count("Installing iverilog") == 2


@pytest.mark.long
def test_a_real_install_into_a_folder_with_a_space(bare, monkeypatch, tmp_path):
    monkeypatch.setenv("DENDROGATE_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("PATH", os.defpath)
    (tmp_path / "a.v").write_text("module a; initial $display(6 * 7); endmodule")
    tools.find("iverilog").run("a.v", cwd=tmp_path)
    assert tools.find("vvp").run("a.out", cwd=tmp_path).stdout.strip() == "42"
    assert "nfet_03v3" in (tools.gf180_models() / "sm141064.ngspice").read_text()


def test_doctor_finds_everything_here(cli):
    call = cli("doctor", "--json")
    found = {tool["name"]: tool for tool in call.json["tools"]}
    assert call.status == 0
    assert float(found["verilator"]["version"]) >= 5.036
    assert found["GF180MCU models"]["path"].endswith("models")
