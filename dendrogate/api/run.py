"""Simulate a network on any backend."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from dendrogate.api.networks import loaded
from dendrogate.api.recorder import RunFiles, Tally
from dendrogate.errors import InputError, ToolError, located, suggestion
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.models.backend import Backend, Block
from dendrogate.models.result import Result
from dendrogate.network import Network, Spikes, values
from dendrogate.progress import Progress, deferred_interrupt

log = logging.getLogger(__name__)

BACKENDS = ("fixed", "float", "rtl", "board")
_ONLY_WITH = {
    "threads": ("fixed", "float"),
    "arch": ("fixed", "rtl", "board"),
    "board": ("fixed", "rtl", "board"),
    "simulator": ("rtl",),
    "port": ("board",),
    "realtime": ("board",),
}

InputSpikes = Spikes | Mapping[str, ArrayLike] | NDArray[Any] | str | Path
"""Events, a raster of ticks by lines for each input, Tonic's events, or a spike file."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. ``result`` holds the ticks that were done."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"stopped after {result.ticks:,} ticks")
        self.result = result


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a backend is opened with."""

    backend: str
    record: frozenset[str]
    seed: int = 0
    threads: int | None = None
    arch: str | None = None
    board: str | Path | None = None
    simulator: Literal["icarus", "verilator"] | None = None
    port: str | None = None
    realtime: bool = False

    def __post_init__(self) -> None:
        values.choice("backend", self.backend, BACKENDS)
        values.seed("seed", self.seed)
        if self.threads is not None:
            values.integer("threads", self.threads, least=1, most=1024)
        for key, backends in _ONLY_WITH.items():
            if getattr(self, key) and self.backend not in backends:
                raise InputError(
                    f"{key} has no effect with the {self.backend} backend; leave it out, or use "
                    f"the {' or '.join(backends)} backend"
                )


def run(
    network: Network | str | Path,
    ticks: int,
    *,
    inputs: InputSpikes | None = None,
    merge: bool = False,
    seed: int = 0,
    backend: Literal["fixed", "float", "rtl", "board"] = "fixed",
    record: str | Iterable[str] = (),
    out: str | Path | None = None,
    save: Literal["learned", "frozen"] | None = None,
    keep: bool = True,
    threads: int | None = None,
    arch: str | None = None,
    board: str | Path | None = None,
    simulator: Literal["icarus", "verilator"] | None = None,
    port: str | None = None,
    realtime: bool = False,
) -> Result:
    """Run ``ticks`` ticks. ``record`` may name ``"v"`` and ``"weights"``.

    With ``out``, spikes and traces stream to that folder, and ``save`` adds the network with its
    final weights; ``keep=False`` then keeps them out of memory. On Ctrl-C the files are finished
    with the ticks done so far, and `Interrupted` is raised.
    """
    ticks = values.integer("ticks", ticks, least=1)
    settings = Settings(
        backend=backend,
        record=recorded(record),
        seed=seed,
        threads=threads,
        arch=arch,
        board=board,
        simulator=simulator,
        port=port,
        realtime=realtime,
    )
    if out is None and (save is not None or not keep):
        raise InputError("save and keep=False need a folder to write to; give out")
    source = None if isinstance(network, Network) else Path(network)
    network = loaded(network)
    if (
        save is not None
        and values.choice("save", save, ("learned", "frozen"))
        and not network.rules
    ):
        raise InputError("this network does not learn, so there is nothing to save; add plasticity")
    events = input_spikes(network, inputs, merge=merge)
    if backend == "fixed" and board is not None:
        from dendrogate.fpga.boards import load_board

        load_board(board)  # It changes no bit, but a slip in its name should not pass.
    if inputs is None and network.driven_inputs:
        names = ", ".join(map(repr, network.driven_inputs))
        log.info(f"No input spikes were given, so {names} stays silent.")
    with nullcontext() if source is None else located(source):
        mapped = None if backend == "float" else map_network(network)
    with ExitStack() as stack:
        files = None
        if out is not None:
            files = stack.enter_context(RunFiles(Path(out), network, settings.record, save))
        result = simulate(network, mapped, ticks, events, settings, files=files, keep=keep)
        if files is not None:
            files.finish(result, source)
            result = replace(result, folder=files.folder)
    _report(result)
    if result.interrupted:
        raise Interrupted(result)
    return result


def recorded(record: str | Iterable[str]) -> frozenset[str]:
    """From ``"v,weights"`` or a list."""
    names = record.split(",") if isinstance(record, str) else record
    chosen = frozenset(filter(None, (str(name).strip() for name in names)))
    for name in chosen - {"v", "weights"}:
        raise InputError(f"cannot record {name!r}; {suggestion(name, ('v', 'weights'))}")
    return chosen


def input_spikes(network: Network, inputs: InputSpikes | None, *, merge: bool = False) -> Spikes:
    """Events over the network's driven inputs."""
    if inputs is None:
        return Spikes.none(network.driven_inputs)
    if isinstance(inputs, str | Path):
        from dendrogate.formats.spikes import read_spikes

        return read_spikes(inputs, network, merge=merge)
    if getattr(getattr(inputs, "dtype", None), "names", None):
        from dendrogate.formats.spikes import from_tonic

        return from_tonic(inputs, network, merge=merge)
    if isinstance(inputs, Mapping):
        inputs = Spikes.from_rasters(inputs)
    if not isinstance(inputs, Spikes):
        raise InputError(
            "inputs must be Spikes, a spike file's path, or {input name: array of ticks by lines}"
        )
    with located("inputs"):
        return inputs.regrouped(network.driven_inputs)


def _open(network: Network, mapped: MappedNetwork | None, settings: Settings) -> Backend:
    seed, record = settings.seed, settings.record & {"v"}
    if mapped is None:
        from dendrogate.models.float import FloatModel

        return FloatModel(network, seed=seed, record=record, threads=settings.threads)
    if settings.backend == "fixed":
        from dendrogate.models.fixed import FixedModel

        return FixedModel(mapped, seed=seed, record=record, threads=settings.threads)
    common: dict[str, Any] = {"seed": seed, "record_v": bool(record)}
    design: dict[str, Any] = {"arch": settings.arch, "board": settings.board}
    if settings.backend == "rtl":
        from dendrogate.sim.backend import open_rtl

        return open_rtl(mapped, simulator=settings.simulator, **design, **common)
    from dendrogate.api.connect import connect

    return connect(mapped, settings.port, realtime=settings.realtime, **design, **common)


def _blocks(
    backend: Backend, ticks: int, events: Spikes, stopped: Callable[[], bool]
) -> Iterator[tuple[Block, int]]:
    """Each block with its length. A board runs on while the last block is being recorded."""
    if stream := getattr(backend, "stream", None):
        every = backend.block_ticks
        for number, block in enumerate(stream(ticks, events, every=every, until=stopped)):
            yield block, min(every, ticks - number * every)
        return
    done = 0
    while done < ticks and not stopped():
        length = min(backend.block_ticks, ticks - done)
        yield backend.step(length, events.between(done, done + length)), length
        done += length


def simulate(
    network: Network,
    mapped: MappedNetwork | None,
    ticks: int,
    events: Spikes,
    settings: Settings,
    *,
    files: RunFiles | None = None,
    keep: bool = True,
) -> Result:
    """Step a backend block by block. ``mapped`` is ``None`` for the float model."""
    tally = Tally(network, ticks, keep=keep, record_v="v" in settings.record)
    with closing(_open(network, mapped, settings)) as backend, deferred_interrupt() as stop:
        progress, weights = Progress(ticks, "ticks"), None
        try:
            for block, length in _blocks(backend, ticks, events, stop.is_set):
                tally.add(block, length)
                if files is not None:
                    files.add(block)
                progress.reached(tally.ticks)
            if "weights" in settings.record or network.rules:
                weights = backend.weights()
        except ToolError:
            # Ctrl-C reaches a simulator's process too.
            if not stop.is_set():
                raise
        details = dict(getattr(backend, "details", {}))
        if settings.realtime:
            details["missed_deadlines"] = getattr(backend, "missed_deadlines", 0)
    return Result(
        network=network,
        backend=settings.backend,
        seed=settings.seed,
        ticks=tally.ticks,
        spikes=tally.spikes(),
        spike_count=tally.spike_count,
        v_mv=tally.v_mv(),
        weights=weights,
        saturations=tally.saturations,
        cycles=tally.cycles,
        late_inputs=len(events) - len(events.between(0, ticks)),
        interrupted=stop.is_set(),
        details=details,
    )


def warn(saturations: int, late_inputs: int) -> None:
    """Say what a run could not honour."""
    if late_inputs:
        log.warning(f"Input events past the last tick, not used: {late_inputs:,}.")
    if saturations:
        log.warning(
            f"V stopped at the end of its range {saturations:,} times (saturations); set "
            "floor_mv or a leak, or raise v_bits in [hardware]."
        )


def _report(result: Result) -> None:
    warn(result.saturations, result.late_inputs)
    if missed := result.details.get("missed_deadlines"):
        log.warning(f"{missed:,} ticks missed their real-time deadline.")
    if result.interrupted:
        kept = "" if result.folder is None else f"; they are in {result.folder}"
        log.warning(f"Stopped after {result.ticks:,} ticks{kept}.")
