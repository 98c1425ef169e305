"""Check the Verilog against the integer model under cocotb."""

import json
import logging
import shlex
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dendrogate import tools
from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.api.run import InputSpikes, input_spikes, warn
from dendrogate.errors import InputError, ToolError
from dendrogate.formats.spike_writer import write_spikes
from dendrogate.mapping import MappedNetwork
from dendrogate.network import Network, values
from dendrogate.output import Output, output_folder
from dendrogate.progress import Progress
from dendrogate.sim.bench.build import SIMULATORS, Simulator, build
from dendrogate.sim.cosim import cosimulate, pinpointed, quicker_simulator
from dendrogate.sim.coverage import Coverage, CoverageMeter
from dendrogate.sim.designs import Arch, Subject, arch_of, profile_words, subject_for
from dendrogate.sim.excerpt import Excerpt, excerpt
from dendrogate.sim.scoreboard import Expected, Mismatch
from dendrogate.sim.signals import SIGNALS, Observed
from dendrogate.sim.stimulus import Stimulus, own_stimulus

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_NETLIST_BOARD = "icebreaker"
_LISTED_POINTS = 10
_TICKS_AFTER_INPUT = 100
_FILES = ("cosim.json", "waveform.vcd", "mismatch.png")


@dataclass(frozen=True, kw_only=True)
class CosimResult:
    """``ticks`` is how many ticks agreed, and ``signals`` is what was compared in them.

    With a ``mismatch`` and an output folder, ``waveform`` shows the ticks that led to it, and the
    command ``repeat`` finds it again. A ``netlist`` is named by its family, and has ``cells``.
    ``copy`` is the user's Verilog, if that was checked.
    """

    ticks: int
    cycles: int
    spikes: int
    arch: Arch
    simulator: Simulator
    netlist: str | None
    cells: dict[str, int]
    signals: tuple[str, ...]
    mismatch: Mismatch | None
    coverage: Coverage
    excerpt: Excerpt
    copy: Path | None = None
    waveform: Path | None = None
    repeat: str | None = None
    folder: Path | None = None

    @property
    def passed(self) -> bool:
        return self.mismatch is None

    @property
    def facts(self) -> dict[str, Any]:
        """All but the excerpt, in plain types."""
        coverage = self.coverage
        plain = (
            "ticks",
            "cycles",
            "spikes",
            "arch",
            "simulator",
            "netlist",
            "cells",
            "signals",
            "repeat",
        )
        return {
            "passed": self.passed,
            **{name: getattr(self, name) for name in plain},
            "mismatch": self.mismatch and asdict(self.mismatch),
            "waveform": self.waveform and str(self.waveform),
            "coverage": {
                "reached": coverage.reached,
                "total": coverage.total,
                "never_reached": [asdict(point) for point in coverage.never_reached],
            },
        }

    @property
    def summary(self) -> str:
        what = f"{self.arch} " + (f"{self.netlist} netlist" if self.netlist else "Verilog")
        what += f" of {self.copy}" if self.copy else ""
        if self.mismatch is not None:
            lines = [f"FAILED: the {what} leaves the integer model under {self.simulator}."]
            lines += [f"First mismatch at {self.mismatch}"]
            lines += [f"Waveform: {self.waveform}"] if self.waveform else []
            lines += [f"Repeat with: {self.repeat}"] if self.repeat else []
            if self.copy:
                lines += ["A copy needs the network, --seed and --board that it was written with."]
            return "\n".join(lines)
        missed = self.coverage.never_reached
        lines = [
            f"Passed: the {what} equals the integer model for {self.ticks:,} ticks "
            f"({self.cycles:,} clocks, {self.spikes:,} spikes) under {self.simulator}.",
            *["Cells: " + ", ".join(f"{n:,} {c}" for c, n in self.cells.items())]
            * bool(self.cells),
            "Compared: " + ", ".join(self.signals) + ".",
            f"Coverage: {self.coverage.reached:,} of {self.coverage.total:,} corners"
            + ("; never reached:" if missed else "."),
            *(f"  {point}" for point in missed[:_LISTED_POINTS]),
        ]
        if rest := missed[_LISTED_POINTS:]:
            where = "coverage.never_reached" if self.folder is None else self.folder / "cosim.json"
            lines.append(f"  and {len(rest):,} more, in {where}")
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """The model and the RTL side by side: around the mismatch, or else at the start."""
        from dendrogate.report.cosim import model_against_rtl

        return model_against_rtl(self.excerpt, self.mismatch)


class _Watcher:
    """Gathers what a result tells, block by block."""

    def __init__(self, mapped: MappedNetwork, ticks: int) -> None:
        self._mapped, self._progress = mapped, Progress(ticks, "ticks")
        self.meter, self.spikes = CoverageMeter(mapped), 0
        self.signals, self.excerpts = {"spike"}, []

    def __call__(self, expected: Expected, observed: Observed, mismatch: Mismatch | None) -> None:
        self.meter.add(expected)
        self.spikes += len(observed.spikes)
        self.signals.update(seen.key.signal for seen in observed.seen)
        if mismatch is not None or not self.excerpts:
            self.excerpts.append(excerpt(self._mapped, expected, observed, mismatch))
        self._progress.reached(expected.block.start + expected.block.ticks)


def check_choices(seed: int, arch: str | None, simulator: str | None = None) -> None:
    values.seed("seed", seed)
    if arch is not None:
        values.choice("arch", arch, ("unrolled", "core"))
    if simulator is not None:
        values.choice("simulator", simulator, SIMULATORS)


def stimulus_for(
    mapped: MappedNetwork,
    ticks: int | None,
    inputs: InputSpikes | None,
    *,
    merge: bool = False,
    seed: int = 0,
) -> Stimulus:
    """The user's events, or else a stimulus made for the network."""
    ticks = None if ticks is None else values.integer("ticks", ticks, least=1)
    if inputs is None:
        return own_stimulus(mapped, ticks, seed)
    events = input_spikes(mapped.network, inputs, merge=merge)
    ticks = ticks or int(events.tick.max(initial=0)) + _TICKS_AFTER_INPUT
    warn(0, len(events) - len(events.between(0, ticks)))
    return Stimulus(ticks, events.between)


def cosim(
    network: NetworkSource,
    ticks: int | None = None,
    *,
    inputs: InputSpikes | None = None,
    merge: bool = False,
    seed: int = 0,
    simulator: Literal["icarus", "verilator"] | None = None,
    arch: Arch | None = None,
    board: str | Path | None = None,
    verilog: str | Path | None = None,
    netlist: bool = False,
    profile: str | None = None,
    reset_at: Iterable[int] = (),
    back_pressure: bool = False,
    out: str | Path | None = None,
) -> CosimResult:
    """Compare spikes and state in every tick. A mismatch is a result, not an exception.

    Without ``inputs``, the stimulus is made for the network, and includes back-pressure and a
    reset. ``verilog`` is an edited copy to check in place of the generated text. With ``netlist``,
    the design is first synthesised for ``board``. ``profile`` names a core, as a regression
    prints it. Files are written only with ``out``.
    """
    check_choices(seed, arch, simulator)
    if profile is not None and arch == "unrolled":
        raise InputError("a profile describes a core; leave it out, or use --arch core")
    board = board or (_NETLIST_BOARD if netlist else None)
    identity = None if profile is None else profile_words(profile)
    mapped = mapped_network(network)
    stimulus = stimulus_for(mapped, ticks, inputs, merge=merge, seed=seed)
    resets = [values.integer("reset_at", t, least=1, most=stimulus.ticks - 1) for t in reset_at]
    stimulus = replace(
        stimulus,
        resets=tuple(resets) or stimulus.resets,
        back_pressure=back_pressure or stimulus.back_pressure,
    )
    with ExitStack() as stack:
        output = None
        if out is not None:
            output = stack.enter_context(output_folder(out, "cosim", names=_FILES, seed=seed))
        subject = subject_for(
            mapped, seed, arch or (arch_of(Path(verilog)) if verilog else None), board, identity
        )
        if verilog is not None:
            subject = subject.edited(Path(verilog))
        family, cells = None, {}
        if netlist and board:
            from dendrogate.sim.netlist import synthesised

            subject, made = synthesised(subject, board)
            family, cells = (
                made.family,
                {c: n for c, n in sorted(made.cell_counts.items()) if c[0] != "$"},
            )
        simulator = simulator or quicker_simulator(subject.player(), stimulus.ticks)
        if verilog is not None:
            _check_compiles(subject, simulator, Path(verilog))
        watcher = _Watcher(mapped, stimulus.ticks)
        verdict = cosimulate(subject, stimulus, simulator, watch=watcher)
        mismatch = None
        if verdict.mismatch is not None:
            mismatch, stimulus = pinpointed(subject, stimulus, simulator, verdict)
        result = CosimResult(
            ticks=verdict.ticks if mismatch is None else mismatch.tick,
            cycles=verdict.cycles,
            spikes=watcher.spikes,
            arch=subject.arch,
            simulator=simulator,
            netlist=family,
            cells=cells,
            signals=tuple(signal for signal in SIGNALS if signal in watcher.signals),
            mismatch=mismatch,
            coverage=watcher.meter.result(),
            excerpt=watcher.excerpts[-1],
            copy=None if verilog is None else Path(verilog),
        )
        if output is None:
            return result
        if result.mismatch is not None:
            options = {
                "--board": board,
                "--verilog": verilog,
                "--netlist": netlist,
                "--merge": merge,
            }
            options |= {"--reset-at": ",".join(map(str, resets)), "--back-pressure": back_pressure}
            options |= {
                "--input": _as_file(inputs, stimulus, mapped, output),
                "--profile": profile,
                "--out": out,
            }
            if isinstance(network, Network):
                network = output.folder / network.save(output.staging / "network.toml").name
            repeat = command(network, stimulus.ticks, seed, subject.arch, simulator, options)
            result = replace(_with_evidence(result, subject, stimulus, output), repeat=repeat)
        result = replace(result, folder=output.folder)
        (output.staging / "cosim.json").write_text(json.dumps(result.facts, indent=2) + "\n")
        output.record |= {"passed": result.passed, "tools": tools.versions(SIMULATORS[simulator])}
        return result


def command(
    network: str | Path, ticks: int, seed: int, arch: str, simulator: str, options: dict[str, Any]
) -> str:
    """A ``cosim`` command line. Of ``options``, those that are not set are left out."""
    words = ["dendrogate", "cosim", network, "--ticks", ticks, "--seed", seed]
    words += ["--arch", arch, "--sim", simulator]
    for option, value in options.items():
        if value:
            words += [option] if value is True else [option, value]
    return shlex.join(map(str, words))


def _as_file(
    inputs: InputSpikes | None, stimulus: Stimulus, mapped: MappedNetwork, output: Output
) -> str | Path | None:
    if inputs is None or isinstance(inputs, str | Path):
        return inputs
    events = stimulus.events(0, stimulus.ticks)
    write_spikes(output.staging / "stimulus.csv", events, mapped.network.tick_ms)
    return output.folder / "stimulus.csv"


def _check_compiles(subject: Subject, simulator: Simulator, verilog: Path) -> None:
    tools.find(SIMULATORS[simulator])
    try:
        build(subject.player().bench, simulator)
    except ToolError as error:
        if not str(error).startswith(f"{SIMULATORS[simulator]} failed"):
            raise
        raise InputError(
            f"{verilog} does not compile, or its ports are not those of this network. "
            + str(error).replace("design.v", str(verilog))
        ) from None


def _with_evidence(
    result: CosimResult, subject: Subject, stimulus: Stimulus, output: Output
) -> CosimResult:
    from dendrogate.report.style import save

    assert result.mismatch is not None
    log.info("Found a mismatch; running again to record a waveform")
    waveform = output.staging / "waveform.vcd"
    cosimulate(subject, stimulus, result.simulator, waveform=(waveform, result.mismatch.tick))
    save(result.plot(), output.staging / "mismatch.png")
    return replace(result, waveform=output.folder / waveform.name if waveform.exists() else None)
