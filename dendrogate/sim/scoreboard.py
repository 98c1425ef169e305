"""The integer model as the judge of a design."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork
from dendrogate.models import fixed
from dendrogate.network import Spikes
from dendrogate.sim.signals import SATURATIONS, SIGNALS, Key, Observed, Seen, Trace
from dendrogate.sim.stimulus import Block, moved


@dataclass(frozen=True)
class Mismatch:
    """The first place where the design left the model. Values are integer codes.

    ``index`` is the neuron, or the line of an input; for a ``connection``'s weight it is the target
    of that ``pair``. ``rtl`` is ``None`` for X. ``signal`` is ``"protocol"`` where the design broke
    the rules of its ports.
    """

    tick: int
    signal: str
    description: str
    group: str | None = None
    index: int | None = None
    compartment: str | None = None
    connection: int | None = None
    pair: int | None = None
    model: int | None = None
    rtl: int | None = None

    def __str__(self) -> str:
        return f"tick {self.tick}: {self.description}"


@dataclass(frozen=True)
class Expected:
    """What the model did in a block. ``saturations`` counts from the last reset."""

    block: Block
    spikes: Spikes
    trace: Trace
    saturations: int


def rasters(spikes: Spikes, ticks: int, signal: str) -> Trace:
    """Each group's lines, as the signal ``signal``."""
    lines = sum(spikes.sizes.values())
    high = np.zeros(ticks * lines, bool)
    high[spikes.tick * lines + spikes.line] = True
    parts = np.split(high.reshape(ticks, lines), np.cumsum([*spikes.sizes.values()]), axis=1)
    return {Key(signal, name): part for name, part in zip(spikes.sizes, parts, strict=False)}


class Reference:
    """The integer model, with every signal recorded."""

    def __init__(self, mapped: MappedNetwork, seed: int) -> None:
        self._mapped, self._seed = mapped, seed
        self._model: fixed.FixedModel | None = None
        self._saturations = 0

    def step(self, block: Block) -> Expected:
        if block.reset or self._model is None:
            self._model = fixed.FixedModel(self._mapped, seed=self._seed, record=fixed.SIGNALS)
            self._saturations = 0
        start = self._model.tick
        done = self._model.step(block.ticks, moved(block.spikes, start))
        self._saturations += done.saturations
        spikes = moved(done.spikes, -start)
        trace = rasters(moved(done.inputs, -start), block.ticks, "line")
        trace |= rasters(spikes, block.ticks, "spike")
        for signal, groups in done.state.items():
            trace |= {Key(signal, group): codes for group, codes in groups.items()}
        for signal, groups in (("active", done.active), ("weight", done.compartment_weights)):
            for group, parts in groups.items():
                trace |= {Key(signal, group, label): codes for label, codes in parts.items()}
        for i, codes in done.weights.items():
            trace[Key("weight", self._mapped.network.connections[i].population, i)] = codes
        return Expected(block, spikes, trace, self._saturations)


def compare(mapped: MappedNetwork, expected: Expected, observed: Observed) -> Mismatch | None:
    """The earliest difference in a block; within a tick, the one that is nearest its cause."""
    block, seen = expected.block, [_narrowed(mapped, part) for part in observed.seen]
    if observed.spikes != expected.spikes.between(0, observed.ticks):
        shown = rasters(observed.spikes, observed.ticks, "spike")
        seen += [Seen(key, raster) for key, raster in shown.items()]
    found = [first for part in seen if (first := _first_difference(expected, observed, part))]
    if found:
        tick, key, item, model, rtl = min(found, key=lambda f: (f[0], _rank(mapped, f[1])))
        return _described(mapped, block.start + tick, key, item, model, rtl)
    if observed.violation is not None:
        return Mismatch(block.start + observed.ticks, "protocol", observed.violation)
    return None


def _narrowed(mapped: MappedNetwork, seen: Seen) -> Seen:
    """A core with room for wider weights clamps the modification further out than the model.

    Either value takes any weight to its bound, so they are the same step.
    """
    if seen.key.signal != "modification":
        return seen
    most = 1 << mapped.weight_bits
    return replace(seen, values=np.clip(seen.values, -most, most - 1))


def _rank(mapped: MappedNetwork, key: Key) -> tuple[int, int]:
    tips_first = mapped.network.cell_of(key.group).tips_first if key.signal == "active" else None
    return SIGNALS.index(key.signal), tips_first.index(key.owner) if tips_first else 0


def _first_difference(
    expected: Expected, observed: Observed, seen: Seen
) -> tuple[int, Key, int, int, int | None] | None:
    values: NDArray[Any] = seen.values
    unknown, at = seen.unknown, seen.at
    if seen.key == SATURATIONS:
        # The model counts them by the block.
        if at is None or not len(at) or at[-1] != expected.block.ticks - 1:
            return None
        values, at, unknown = values[-1:], at[-1:], None if unknown is None else unknown[-1:]
        model = np.array([[expected.saturations % 2**32]])
    else:
        model = expected.trace[seen.key][: observed.ticks]
        model = model if at is None else model[at]
    wrong = values != model
    if unknown is not None:
        wrong |= unknown != 0
    if not wrong.any():
        return None
    row, item = divmod(int(wrong.argmax()), wrong.shape[1])
    rtl = None if unknown is not None and unknown[row, item] else int(values[row, item])
    return row if at is None else int(at[row]), seen.key, item, int(model[row, item]), rtl


def _described(
    mapped: MappedNetwork, tick: int, key: Key, item: int, model: int, rtl: int | None
) -> Mismatch:
    signal, group, owner = key
    where: dict[str, Any] = {"group": group, "index": item}
    if key == SATURATIONS:
        place, where = "the count of saturations", {}
    elif isinstance(owner, int):
        index = int(mapped.network.pairs[owner].target[item])
        place = f"{group}[{index}], weight of pair {item} of {mapped.network.place(owner)}"
        where |= {"index": index, "connection": owner, "pair": item}
    else:
        place = f"{group}[{item}], {signal}" + (
            "" if owner is None else f" of compartment {owner!r}"
        )
        where["compartment"] = owner

    def shown(code: int | None) -> str:
        if code is None:
            return "X"
        if signal not in ("v", "current", "weight", "modification"):
            return str(code)
        population = mapped.populations[group]
        step = population.steps.v_mv if signal in ("v", "current") else population.steps.weight_mv
        origin = population.origin_mv[item % len(population.origin_mv)] if signal == "v" else 0
        return f"{code} ({origin + code * step:.9g} mV)"

    description = f"{place}: model {shown(model)}, RTL {shown(rtl)}"
    return Mismatch(tick, signal, description, model=model, rtl=rtl, **where)
