"""Compiling a bench with Icarus or Verilator, through the build cache."""

import importlib.metadata
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dendrogate import tools

log = logging.getLogger(__name__)

Simulator = Literal["icarus", "verilator"]
SIMULATORS: dict[Simulator, str] = {"icarus": "iverilog", "verilator": "verilator"}
"""Each simulator's program."""

_LONG_VERILOG = 1 << 19
_HERE = Path(__file__).parent
_SELDOM_RUN = ("verilated_threads", "verilated_vpi", "verilated_dpi", "verilated_vcd_c")
_HEADERS = ("verilated.h", "verilated_dpi.h", "verilated_vcd_c.h")


@dataclass(frozen=True)
class Bench:
    """A design with the player that drives it. ``macros`` are what the player needs defined.

    ``options`` are given when it starts, so that networks on one core share a build.
    """

    verilog: str
    player: Literal["strobed", "streamed"]
    row_words: int
    result_words: int
    macros: Mapping[str, object] = field(default_factory=dict)
    options: Sequence[str] = ()

    def files(self) -> dict[str, str]:
        sizes = {"ROW_BITS": 32 * self.row_words, "RESULT_BITS": 32 * self.result_words}
        lines = [f"`define {name} {value}" for name, value in {**sizes, **self.macros}.items()]
        return {
            "bench.sv": _source("bench.sv"),
            "player.sv": _source(f"{self.player}.sv"),
            "ports.sv": "\n".join(line.replace("\n", " \\\n") for line in lines) + "\n",
            "design.v": self.verilog,
        }


def _source(name: str) -> str:
    return (_HERE / name).read_text()


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def build(bench: Bench, simulator: Simulator, *, waveform: bool = False) -> Path:
    """The compiled bench: a file for ``vvp``, or a program."""
    return _icarus(bench) if simulator == "icarus" else _verilator(bench, waveform)


def _icarus(bench: Bench) -> Path:
    icarus, files = tools.find("iverilog"), bench.files()
    options = ["-g2012", "-s", "bench", "-o", "bench.vvp", "bench.sv", "design.v"]

    def make(folder: Path) -> None:
        _write(folder, files)
        icarus.run(*options, cwd=folder, log=folder / "build.log")

    key = [*files.values(), options, icarus.version, icarus.path]
    return tools.cached("icarus", key, make) / "bench.vvp"


@dataclass(frozen=True)
class Runtime:
    """Verilator's library, cocotb's main program and the harness, compiled once for all designs."""

    folder: Path

    def compile(self, *arguments: str | Path, cwd: Path) -> None:
        """Run the C++ compiler that Verilator was set up with, and its options."""
        command = (self.folder / "compiler.txt").read_text().splitlines()
        env = tools.find("verilator").env
        tools.run([*command, *arguments], name="the C++ compiler", cwd=cwd, env=env)

    def link(self, folder: Path, sources: Sequence[str], *options: str) -> Path:
        """Make a program of Verilator's output in ``folder`` and of ``sources``."""
        generated = sorted(path.name for path in folder.glob("V*.cpp"))
        once = [name for name in generated if "__Slow" in name]
        lines = [f'#include "{name}"' for name in [*generated, *sources] if name not in once]
        # What runs only at the start is a third of the text, and not worth optimising.
        lines += ["#pragma GCC push_options", '#pragma GCC optimize ("O0")']
        lines += [*(f'#include "{name}"' for name in once), "#pragma GCC pop_options"]
        (folder / "all.cpp").write_text("\n".join(lines) + "\n")
        libraries = _cocotb_libraries()
        self.compile(
            *("-include", self.folder / "headers.h", "-I", self.folder, "all.cpp", *options),
            *(self.folder / "runtime.a", "-pthread", "-latomic", "-rdynamic", "-o", "bench"),
            *("-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries),
            "-lcocotbvpi_verilator",
            cwd=folder,
        )
        for path in [*folder.glob("V*"), folder / "all.cpp"]:
            path.unlink()
        return folder / "bench"


def _cocotb_libraries() -> Path:
    from cocotb_tools.config import libs_dir

    return libs_dir


def runtime() -> Runtime:
    from cocotb_tools.config import share_dir

    verilator = tools.find("verilator")
    files = {name: _source(name) for name in ("harness.cpp", "Vtop.h")}
    files["headers.h"] = "".join(f'#include "{name}"\n' for name in _HEADERS)
    files["slow.cpp"] = "".join(f'#include "{name}.cpp"\n' for name in _SELDOM_RUN)
    cocotb_main = share_dir / "lib" / "verilator" / "verilator.cpp"
    files["cocotb.cpp"] = f'#define main cocotb_main\n#include "{cocotb_main}"\n'

    def make(folder: Path) -> None:
        log.info("Compiling Verilator's runtime; this happens once")
        _write(folder, files)
        include = Path(verilator.run("--getenv", "VERILATOR_ROOT").stdout.strip(), "include")
        settings = dict(re.findall(r"^(\w+) = (.*)$", (include / "verilated.mk").read_text(), re.M))
        command = [*settings["CXX"].split(), *settings["CFG_CXXFLAGS_STD_NEWEST"].split()]
        command += ["-w", "-O1", "-DVERILATOR=1", f"-I{include}", f"-I{include / 'vltstd'}"]
        (folder / "compiler.txt").write_text("\n".join(command))
        made = Runtime(folder)
        made.compile("-x", "c++-header", "headers.h", cwd=folder)
        made.compile("-c", "-O2", include / "verilated.cpp", "harness.cpp", cwd=folder)
        made.compile("-c", "-O0", "-I.", "slow.cpp", "cocotb.cpp", cwd=folder)
        archive = [*settings["AR"].split(), "rcs", "runtime.a", *sorted(folder.glob("*.o"))]
        tools.run(archive, cwd=folder, env=verilator.env)

    key = [*files.values(), verilator.version, verilator.path, importlib.metadata.version("cocotb")]
    return Runtime(tools.cached("verilator-runtime", key, make))


VERILATOR_OPTIONS = (
    *("--cc", "--Mdir", ".", "--no-timing", "--timescale", "1ns/1ps", "--quiet"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-O3", "--output-split-cfuncs", "2000"),
    *("--x-assign", "unique", "--x-initial", "unique"),
)


def _verilator(bench: Bench, waveform: bool) -> Path:
    verilator, shared = tools.find("verilator"), runtime()
    files = {**bench.files(), "design.cpp": _source("design.cpp")}
    options = [*VERILATOR_OPTIONS, "--vpi", "--top-module", "bench", "bench.sv", "design.v"]
    if waveform:
        options += ["--trace", "--trace-underscore"]

    def make(folder: Path) -> None:
        if len(bench.verilog) > _LONG_VERILOG:
            log.info("Compiling the design with Verilator")
        _write(folder, files)
        verilator.run(*options, cwd=folder, log=folder / "build.log")
        shared.link(folder, ["design.cpp"], *(["-DVM_TRACE=1"] if waveform else []))

    return tools.cached("verilator", [*files.values(), options, shared.folder], make) / "bench"
