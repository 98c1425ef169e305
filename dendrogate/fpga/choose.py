"""Picking the architecture, once for every command."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dendrogate.errors import CheckFailed
from dendrogate.fpga.boards import Board, load_board
from dendrogate.fpga.estimate import estimate_unrolled
from dendrogate.hdl.chip import LINK_BLOCK_RAMS, LINK_CELLS
from dendrogate.hdl.link.interface import Design
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.hdl.unrolled.network import check_size, needs_pipeline
from dendrogate.mapping import MappedNetwork
from dendrogate.network import values

log = logging.getLogger(__name__)

Arch = Literal["unrolled", "core"]

UNROLLED_CELLS = 12_000
"""Past this, a core is quicker to compile, simulate and build, even where both would fit."""
_FILL = 0.92
_LEVELS = {"ice40": 10, "ecp5": 50}
"""The longest chain of compartments that one clock of the PLL's slowest can be relied on for."""
_WIDTH_KEYS = ("weight_bits", "v_bits")


@dataclass(frozen=True)
class Choice:
    """``reason`` says why, as a sentence."""

    design: Design
    board: Board | None
    reason: str

    @property
    def arch(self) -> Arch:
        return self.design.arch


@dataclass(frozen=True)
class Verdict:
    """Whether a network fits a board: ``arch`` is the one chosen, or None if it does not."""

    board: str
    arch: Arch | None
    unrolled: str
    core: str
    problems: tuple[str, ...]

    @property
    def fits(self) -> bool:
        return self.arch is not None

    def __str__(self) -> str:
        head = f"Fits {self.board}, as {self.arch}." if self.fits else f"Does not fit {self.board}."
        return "\n".join([head, self.unrolled, self.core])


def choose(
    mapped: MappedNetwork,
    arch: Arch | None = None,
    board: Board | str | Path | None = None,
    *,
    seed: int = 0,
) -> Choice:
    """The design for these options. Without ``arch``, the choice and its reason are logged.

    Raises `CheckFailed` for a core that does not fit. An unrolled design that is asked for by name
    is given whatever the estimate says, since only synthesis can tell.
    """
    found = None if board is None else load_board(board)
    if arch is not None:
        picked, reason = _known(arch), f"The {arch} architecture was asked for."
    else:
        picked, why = _pick(mapped, found)
        reason = f"Using the {picked} architecture: {why.removeprefix(picked + ', ')}."
    if picked == "unrolled":
        check_size(mapped)
        design: Design = UnrolledDesign(mapped, seed)
    else:
        from dendrogate.hdl.core import design_for

        design = design_for(mapped, found.chip if found else None)
    if arch is None:
        log.info(reason)
    return Choice(design, found, reason)


def verdict(mapped: MappedNetwork, board: Board | str | Path, arch: Arch | None = None) -> Verdict:
    """Whether the design that `choose` would give fits, with the size of both architectures."""
    from dendrogate.hdl.core import fit

    found = load_board(board)
    picked = _pick(mapped, found)[0] if arch is None else _known(arch)
    core, (cells, size) = fit(mapped, found.chip), _unrolled_size(mapped, found)
    problems = core.problems if picked == "core" else [size] * (cells is None)
    return Verdict(
        board=found.name,
        arch=None if problems else picked,
        unrolled=f"{size[0].upper()}{size[1:]}.",
        core=str(core),
        problems=tuple(problems),
    )


def takes_multipliers(mapped: MappedNetwork, arch: Arch) -> bool:
    """Whether products may go to the chip's multipliers, which need registers on both sides."""
    return arch == "core" or needs_pipeline(mapped)


def _known(arch: Arch) -> Arch:
    values.choice("arch", arch, ("unrolled", "core"))
    return arch


def _pick(mapped: MappedNetwork, board: Board | None) -> tuple[Arch, str]:
    settings = mapped.network.hardware.settings()
    if keys := [
        k for k, value in settings.items() if value not in (None, (), []) and k not in _WIDTH_KEYS
    ]:
        return "core", f"[hardware] sets the core's {keys[0]}"
    cells, size = _unrolled_size(mapped, board)
    if cells is not None and cells <= UNROLLED_CELLS:
        return "unrolled", size
    if cells is not None and board is not None:
        from dendrogate.hdl.core import fit

        if not fit(mapped, board.chip).fits:
            return "unrolled", f"{size}, and a core does not fit"
    return "core", size


def _unrolled_size(mapped: MappedNetwork, board: Board | None) -> tuple[int | None, str]:
    """Its cells, or None if it will not fit; and a clause that says so."""
    try:
        check_size(mapped)
    except CheckFailed as error:
        return None, str(error).partition(";")[0]
    needs = estimate_unrolled(mapped, board.chip.family if board else "ecp5")
    about = "unrolled, it would take about"
    if board is None:
        return needs.cells, f"{about} {round(needs.cells, -2):,} logic cells"
    chip, cells = board.chip, round(needs.cells + LINK_CELLS, -2)
    for resource, needed, offered, usable in [
        ("logic cells", cells, chip.cells, _FILL),
        ("multipliers", needs.multipliers, chip.dsps, 1),
        ("block RAMs", needs.block_rams + LINK_BLOCK_RAMS, chip.block_rams, 1),
    ]:
        if needed > usable * offered:
            return None, f"{about} {needed:,} {resource}, and {board.name} has {offered:,}"
    if needs.levels > _LEVELS[chip.family] * (2 if needs_pipeline(mapped) else 1):
        return None, f"unrolled, a chain of {needs.levels} compartments is too slow on {board.name}"
    return needs.cells, f"{about} {cells:,} of {board.name}'s {chip.cells:,} logic cells"
