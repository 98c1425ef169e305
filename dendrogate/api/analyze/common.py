"""What every analysis returns, and how it is written to a folder."""

import csv
import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.formats.spike_writer import as_text
from dendrogate.formats.traces import Traces, read_numbers, read_traces
from dendrogate.network.arrays import write_array
from dendrogate.output import output_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = TypeVar("Result")
Source = str | Path | ArrayLike
"""A file, or the array itself."""
Columns = Mapping[str, Iterable[Any]]


@dataclass(frozen=True, repr=False)
class Analysis(Generic[Result]):
    """The typed ``result``, with its figure, its summary and, once saved, its files."""

    name: str
    result: Result
    text: str
    summary: dict[str, Any]
    """What ``--json`` prints, beside the paths of the files."""
    plot: Callable[[], "Figure"]
    outputs: Mapping[str, np.ndarray | Columns]
    """Arrays become ``<name>.npy``, and columns ``<name>.csv``."""
    files: dict[str, Path] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        from dendrogate.report.style import png

        return png(self.plot())

    def saved(self, out: str | Path | None, **record: Any) -> Self:
        """This analysis with its files written to the folder ``out``, if one is given."""
        if out is None:
            return self
        from dendrogate.report.style import save

        names = {
            key: key + (".npy" if isinstance(value, np.ndarray) else ".csv")
            for key, value in self.outputs.items()
        } | {"figure": f"{self.name}.png"}
        with output_folder(out, f"analyze {self.name}", names=names.values(), **record) as output:
            for key, value in self.outputs.items():
                if isinstance(value, np.ndarray):
                    with (output.staging / names[key]).open("wb") as file:
                        write_array(file, value)
                else:
                    _write_columns(output.staging / names[key], value)
            save(self.plot(), output.staging / names["figure"])
        return replace(self, files={key: Path(out, name) for key, name in names.items()})


def _write_columns(path: Path, columns: Columns) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return as_text(value)
        return f"{value:.9g}" if isinstance(value, float | np.floating) else value

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(cell, row) for row in zip(*columns.values(), strict=True))


def figures(topic: str) -> ModuleType:
    """A module of `dendrogate.report`, imported only when a figure is drawn."""
    return importlib.import_module(f"dendrogate.report.{topic}")


def place(source: object, otherwise: str) -> str:
    """What messages call a source."""
    return str(source) if isinstance(source, str | Path) else otherwise


def numbers(source: Source) -> np.ndarray:
    return read_numbers(source) if isinstance(source, str | Path) else np.asanyarray(source)


def traces_of(source: Source, time_axis: int | None) -> Traces:
    """An array is cells by frames unless ``time_axis`` is 0; a file may show its own layout."""
    if isinstance(source, str | Path):
        return read_traces(source, time_axis)
    return Traces(np.asanyarray(source), 1 if time_axis is None else time_axis)
