"""The rows of an SWC file, checked but not yet interpreted."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.tables.regular import LARGE_BYTES

MAX_BYTES = 2**30
COLUMNS = ("id", "type", "x", "y", "z", "radius", "parent")

_ALSO_CALLED = {
    "id": "n index pointno node nodeid sample sampleid samplenumber",
    "type": "label structure structureid structureidentifier",
    "radius": "r",
    "parent": "parentid pid parentsample",
}
_NUMBER = r'[-+]?\d[\d.,]*?(?:[eE][-+]?\d+)?[ \t,;"]+'
_FIRST_POINT = re.compile(
    rf'^(?:[ \t"]*{_NUMBER}|[^#\s,;]+[ \t,;"]+(?:{_NUMBER}){{5}})[-+]?\d[^#\n]*', re.MULTILINE
)
"""A line that starts with two numbers, or has six after a damaged id."""
_QUOTED_COMMA = re.compile(r'(?<![^,\n])( *"[-+]?\d+),(?=\d+(?:[eE][-+]?\d+)?")')
_EMPTY_CELL = re.compile(r"([,;]) *(?=\1[ ,;]*[-+\d])")


@dataclass(frozen=True)
class Points:
    """Points in the order of their ids. ``parent`` is a position in these arrays, or -1."""

    id: NDArray[np.int64]
    type: NDArray[np.int64]
    position: NDArray[np.float64]
    radius: NDArray[np.float64]
    parent: NDArray[np.int64]
    root: NDArray[np.int64]
    """The position of the root of each point's piece."""


def _named_columns(header: str) -> list[int]:
    """Where each of `COLUMNS` stands: as the header says if it names all seven, else in order."""
    names = [
        re.sub(r"[\W_]", "", name) for name in re.split(r"[\s,;]+", header.lower().strip("# "))
    ]
    places = []
    for column in COLUMNS:
        spellings = [column, *_ALSO_CALLED.get(column, "").split()]
        places += [names.index(name) for name in spellings if name in names][:1]
    named = len(places) == len(COLUMNS) and (min(places) == 0 or not header.startswith("#"))
    return places if named else list(range(len(COLUMNS)))


class _Rows:
    """The file's text with white space between its numbers and points before their fractions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: an SWC file may have 1 GiB at most; resample the cell")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        first = _FIRST_POINT.search(text)
        if first is None:
            raise InputError(
                f"{path}: no points found; an SWC file is UTF-8 text with one point a line: "
                + " ".join(COLUMNS)
            )
        self.skipped = text.count("\n", 0, first.start())
        commas_separate = re.match(r'[ \t"]*[^\s,;]+ *,(?! *\d+[\s;])', first.group())
        self.columns = _named_columns(text[: first.start()].rstrip().rpartition("\n")[2])
        text = text[first.start() :].replace("−", "-").replace("\x1a", "")
        if commas_separate and '"' in text:
            text = _QUOTED_COMMA.sub(r"\1.", text)
        if commas_separate or ";" in first.group():
            text = _EMPTY_CELL.sub(r"\1(empty)", text)
        text = text.replace(",", " " if commas_separate else ".")
        self.body = text.encode().replace(b";", b" ").replace(b'"', b" ").replace(b"```", b"#")

    def words(self) -> Iterator[tuple[int, list[str]]]:
        for line, content in enumerate(io.BytesIO(self.body), self.skipped + 1):
            if words := content.decode().partition("#")[0].split():
                yield line, words

    def error(self, row: int, problem: str) -> InputError:
        line, _ = next(islice(self.words(), row, None))
        return InputError(f"{self.path}, line {line}: {problem}")

    def numbers(self) -> NDArray[np.float64]:
        try:
            values = self._quickly()
        except ValueError:
            values = np.array([self._checked(line, words) for line, words in self.words()])
        values[np.isnan(values[:, 5]), 5] = 0
        return values

    def _quickly(self) -> NDArray[np.float64]:
        body = io.BytesIO(self.body)
        if len(self.body) < LARGE_BYTES:
            return np.loadtxt(body, usecols=self.columns, ndmin=2, encoding="utf-8")
        import pandas

        options: Any = {"usecols": self.columns, "dtype": float, "na_filter": False}
        frame = pandas.read_csv(body, sep=r"\s+", header=None, comment="#", **options)
        return np.array([frame[at] for at in self.columns]).T

    def _checked(self, line: int, words: list[str]) -> list[float]:
        place = f"{self.path}, line {line}"
        if len(words) <= max(self.columns):
            raise InputError(
                f"{place}: {len(words)} values, where a point needs 7: {' '.join(COLUMNS)}"
            )
        values = []
        for column, at in zip(COLUMNS, self.columns, strict=True):
            word = words[at]
            try:
                values.append(0.0 if (column, word) == ("radius", "NA") else float(word))
            except ValueError:
                raise InputError(
                    f"{place}: {column} is {word[:40]!r}; write a number there"
                ) from None
        return values


def read_points(path: Path) -> Points:
    """Read an SWC file whose rows may come in any order, with any columns after the seventh."""
    rows = _Rows(path)
    values = rows.numbers()
    whole = np.isin(COLUMNS, ["id", "type", "parent"])
    bad = ~((values < 2.0**53) & (values > -(2.0**53)))
    for at in np.flatnonzero(whole):
        bad[:, at] |= values[:, at] != np.rint(values[:, at])
    if bad.any():
        row, column = divmod(int(bad.argmax()), len(COLUMNS))
        wanted = "a whole number" if whole[column] else "a finite number"
        raise rows.error(
            row, f"{COLUMNS[column]} is {values[row, column]}; write {wanted} below 2^53 there"
        )
    order = np.argsort(values[:, 0], kind="stable")
    columns = values.T.take(order, axis=1) if (np.diff(order) < 0).any() else values.T
    ids, types, parent_ids = columns[whole].astype(np.int64)
    if (twice := ids[1:] == ids[:-1]).any():
        at = int(twice.argmax()) + 1
        raise rows.error(order[at], f"id {ids[at]} is used twice; give each point its own id")
    parent = np.minimum(np.searchsorted(ids, parent_ids), len(ids) - 1)
    found = ids[parent] == parent_ids
    if (orphan := ~found & (parent_ids > 0)).any():
        at = int(orphan.argmax())
        raise rows.error(
            order[at],
            f"the parent of point {ids[at]} is {parent_ids[at]}, which is not in the file; "
            "correct it, or write -1 for a point without a parent",
        )
    parent[~found] = -1
    root = _farthest_ancestors(parent)
    if (on_cycle := root[parent[root] >= 0]).size:
        at = int(on_cycle.max())
        raise rows.error(
            order[at],
            f"point {ids[at]} is its own ancestor, and a cell has no cycle; "
            "correct its parent, or write -1 for the root",
        )
    return Points(ids, types, np.ascontiguousarray(columns[2:5].T), columns[5], parent, root)


def _farthest_ancestors(parent: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each point's root, or a point on the cycle that it leads to."""
    ancestor = np.where(parent < 0, np.arange(len(parent)), parent)
    for _ in range(len(parent).bit_length()):
        ancestor, nearer = ancestor.take(ancestor), ancestor
        if np.array_equal(ancestor, nearer):
            break
    return ancestor
