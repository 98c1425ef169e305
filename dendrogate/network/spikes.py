"""Events on the lines of named groups, going into a run or coming out of one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import values


@dataclass(frozen=True, eq=False)
class Spikes(values.Description):
    """One event for each tick in which a line is high, in order of tick and then line.

    ``line`` counts through the groups of ``sizes`` in order. The constructor takes its arrays as
    they are; `from_events` and `from_rasters` check and sort.
    """

    sizes: dict[str, int]
    tick: NDArray[np.int64]
    line: NDArray[np.int32]

    @classmethod
    def none(cls, sizes: Mapping[str, int]) -> "Spikes":
        return cls(dict(sizes), np.empty(0, np.int64), np.empty(0, np.int32))

    @classmethod
    def from_events(
        cls, sizes: Mapping[str, int], events: Mapping[str, tuple[ArrayLike, ArrayLike]]
    ) -> "Spikes":
        """From each group's ticks and indices, in any order."""
        empty = cls.none(sizes)
        ticks, lines = [empty.tick], [empty.line]
        for name, (tick, index) in events.items():
            first = empty.first_line(name)
            with located(f"spikes of {name!r}"):
                ticks.append(values.array("tick", tick, dimensions=(1,), whole=True, least=0))
                index = values.array(
                    "index", index, dimensions=(1,), whole=True, least=0, most=sizes[name] - 1
                )
                values.one_each("index", index, len(ticks[-1]), "ticks")
            lines.append(index + first)
        tick, line = np.concatenate(ticks), np.concatenate(lines)
        step = np.diff(tick)
        if np.any((step < 0) | ((step == 0) & (np.diff(line) <= 0))):
            order = np.lexsort((line, tick))
            tick, line = tick[order], line[order]
            if np.any(twice := (np.diff(tick) == 0) & (np.diff(line) == 0)):
                spikes, i = cls(empty.sizes, tick, line), twice.argmax()
                raise InputError(
                    f"{list(sizes)[spikes.group[i]]}[{spikes.index[i]}] has two events in tick "
                    f"{tick[i]}; keep one, or use a shorter tick"
                )
        return cls(empty.sizes, tick, line)

    @classmethod
    def from_rasters(cls, rasters: Mapping[str, ArrayLike]) -> "Spikes":
        """From one array of ticks by lines for each group, true or 1 where the line is high."""
        sizes, events = {}, {}
        for name, given in rasters.items():
            raster = np.asarray(given)
            if raster.ndim != 2 or (raster.dtype != bool and not np.isin(raster, (0, 1)).all()):
                raise InputError(f"spikes of {name!r}: give an array of ticks by lines, of 0 and 1")
            sizes[name], events[name] = raster.shape[1], np.nonzero(raster)
        return cls.from_events(sizes, events)

    def __len__(self) -> int:
        return len(self.tick)

    @property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *self.sizes.values()])

    def first_line(self, group: str) -> int:
        if group not in self.sizes:
            raise InputError(f"there is no group {group!r} here; {suggestion(group, self.sizes)}")
        return int(self._starts[list(self.sizes).index(group)])

    @property
    def group(self) -> NDArray[np.intp]:
        """Each event's group, as a position in ``sizes``."""
        return np.searchsorted(self._starts, self.line, side="right") - 1

    @property
    def index(self) -> NDArray[np.int64]:
        """Each event's index within its group."""
        return self.line - self._starts[self.group]

    def of(self, group: str) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The ticks and indices of one group's events."""
        index = self.line - self.first_line(group)
        inside = (index >= 0) & (index < self.sizes[group])
        return self.tick[inside], index[inside]

    def counts(self, group: str) -> NDArray[np.intp]:
        """The number of events on each line of a group."""
        return np.bincount(self.of(group)[1], minlength=self.sizes[group])

    def raster(self, group: str, ticks: int) -> NDArray[np.bool_]:
        """One group's first ``ticks`` ticks, as an array of ticks by lines."""
        tick, index = self.between(0, ticks).of(group)
        raster = np.zeros((ticks, self.sizes[group]), bool)
        raster[tick, index] = True
        return raster

    def between(self, start: int, stop: int) -> "Spikes":
        """The events from tick ``start`` up to, but not in, tick ``stop``."""
        part = slice(*np.searchsorted(self.tick, [start, stop]))
        return Spikes(self.sizes, self.tick[part], self.line[part])

    def regrouped(self, sizes: Mapping[str, int]) -> "Spikes":
        """The same events, with lines numbered through ``sizes``, which must hold their groups."""
        if list(sizes.items()) == list(self.sizes.items()):
            return self
        for name, size in self.sizes.items():
            if sizes.get(name, size) != size:
                raise InputError(f"spikes of {name!r} have {size} lines, not {sizes[name]}")
        return Spikes.from_events(sizes, {name: self.of(name) for name in self.sizes})
