"""From a network and its options to the Verilog under test, and the player that drives it."""

import functools
import gc
import hashlib
import importlib.metadata
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from dendrogate import tools
from dendrogate.errors import CheckFailed, InputError
from dendrogate.fpga.choose import Arch, choose
from dendrogate.hdl.link.interface import IDENTITY_WORDS, Design
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.hdl.unrolled import TOP, Probe, Unrolled
from dendrogate.hdl.verilog import to_verilog
from dendrogate.mapping import MappedNetwork
from dendrogate.sim.signals import EVERYTHING, Player, Wanted
from dendrogate.sim.streamed import Streamed
from dendrogate.sim.strobed import Ports, Strobed

ENGINE_TOP = "dendrogate_core"
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Subject:
    """Verilog that should behave as ``mapped`` does with ``seed``.

    ``make_player`` takes the Verilog, what to report, and more connections to the top module.
    """

    mapped: MappedNetwork
    seed: int
    arch: Arch
    top: str
    verilog: str = field(repr=False)
    make_player: Callable[[str, Wanted, Sequence[str]], Player]
    connections: Sequence[str] = ()

    def player(self, wanted: Wanted = EVERYTHING) -> Player:
        return self.make_player(self.verilog, wanted, self.connections)

    def edited(self, path: Path) -> "Subject":
        """With the user's copy of the Verilog."""
        text = read_verilog(path)
        if not _defines(text, self.top):
            raise InputError(
                f"{path} has no module {self.top}; give a copy of what 'dendrogate verilog' writes "
                f"with --arch {self.arch}, with its top module's name and ports unchanged"
            )
        return replace(self, verilog=text)


def read_verilog(path: Path) -> str:
    text = path.read_text("utf-8-sig", errors="replace")
    if include := re.search(r"^[ \t]*`include\b", text, re.M):
        raise InputError(
            f"{path}, line {text.count(chr(10), 0, include.start()) + 1}: the file must be "
            "self-contained, so that a change is never missed; paste the included text in"
        )
    return text


def _defines(verilog: str, module: str) -> bool:
    return bool(re.search(rf"\bmodule\s+{module}\b", verilog))


def arch_of(path: Path) -> Arch:
    """The architecture of a user's copy of the Verilog."""
    return "core" if _defines(read_verilog(path), ENGINE_TOP) else "unrolled"


@functools.cache
def _generator_digest() -> str:
    """Of all that the Verilog depends on, other than the network."""
    digest = hashlib.sha256()
    for folder in ("hdl", "mapping", "network"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    for path in (Path(__file__), _PACKAGE / "randomness.py"):
        digest.update(path.read_bytes())
    return digest.hexdigest() + importlib.metadata.version("amaranth")


def _generated(key: Sequence[object], generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Elaboration takes longer than a short simulation, so its result is cached too."""

    def make(folder: Path) -> None:
        # It makes many objects and frees few, so the collector would only slow it.
        collecting = gc.isenabled()
        gc.disable()
        try:
            (folder / "design.json").write_text(json.dumps(generate()))
        finally:
            if collecting:
                gc.enable()

    folder = tools.cached("verilog", [_generator_digest(), *key], make)
    return json.loads((folder / "design.json").read_bytes())


def unrolled_subject(mapped: MappedNetwork, seed: int) -> Subject:
    def generate() -> dict[str, Any]:
        design = Unrolled(mapped, seed)
        ports = Ports(design.input_ports, design.probes, design.clocks_per_tick)
        return {"verilog": to_verilog(design, TOP), **asdict(ports)}

    made = _generated([TOP, UnrolledDesign(mapped, seed).identity], generate)
    probes = [Probe(**probe) for probe in made["probes"]]
    ports = Ports(made["inputs"], probes, made["clocks_per_tick"])

    def player(verilog: str, wanted: Wanted, connections: Sequence[str]) -> Player:
        return Strobed(mapped.network, verilog, ports, wanted, connections)

    return Subject(mapped, seed, "unrolled", TOP, made["verilog"], player)


def engine_subject(mapped: MappedNetwork, seed: int, design: Design) -> Subject:
    """Any design behind the engine interface: the core, or the unrolled one as a board has it."""

    def generate() -> dict[str, Any]:
        engine = design.engine()
        watch_bits = len(getattr(engine, "watch", ()))
        return {"verilog": to_verilog(engine, ENGINE_TOP), "watch_bits": watch_bits}

    made, program = _generated(design.identity, generate), design.program(seed)
    watch_rows, watched = getattr(design, "watched", lambda: (0, ()))()

    def player(verilog: str, wanted: Wanted, connections: Sequence[str]) -> Player:
        return Streamed(
            *(mapped.network, verilog, ENGINE_TOP, program, wanted),
            watch_rows=watch_rows,
            watched=watched,
            watch_bits=made["watch_bits"],
            connections=connections,
        )

    return Subject(mapped, seed, design.arch, ENGINE_TOP, made["verilog"], player)


def profile_text(identity: Sequence[int]) -> str:
    """A core's identity words as one hexadecimal number."""
    return f"{sum(word << 32 * i for i, word in enumerate(identity)):x}"


def profile_words(text: str) -> tuple[int, ...]:
    from dendrogate.hdl.core import Profile

    with suppress(ValueError, IndexError, CheckFailed):
        words = tuple(int(text, 16) >> 32 * i & 0xFFFF_FFFF for i in range(IDENTITY_WORDS))
        return Profile.from_identity(words).identity
    raise InputError(
        f"profile {text[:40]!r} is not a core's identity in hexadecimal; copy it from a command "
        "that this version of 'dendrogate regress' printed"
    )


def subject_for(
    mapped: MappedNetwork,
    seed: int,
    arch: Arch | None,
    board: str | Path | None,
    profile: Sequence[int] | None = None,
) -> Subject:
    """The design that ``run``, ``verilog`` and ``build`` take with the same options.

    With ``profile``, it is the core of that identity.
    """
    if profile is not None:
        from dendrogate.hdl.core import design_on

        return engine_subject(mapped, seed, design_on(mapped, profile))
    design = choose(mapped, arch, board, seed=seed).design
    if design.arch == "unrolled":
        return unrolled_subject(mapped, seed)
    return engine_subject(mapped, seed, design)
