"""The rows of an SWC file, checked but not yet interpreted."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError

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
        self.body = text.replace(";", " ").replace('"', " ").replace("```", "#").encode()

    def words(self) -> Iterator[tuple[int, list[str]]]:
        for line, content in enumerate(io.BytesIO(self.body), self.skipped + 1):
            if words := content.decode().partition("#")[0].split():
                yield line, words

    def error(self, row: int, problem: str) -> InputError:
        line, _ = next(islice(self.words(), row, None))
        return InputError(f"{self.path}, line {line}: {problem}")

    def numbers(self) -> NDArray[np.float64]:
        try:
            body = io.BytesIO(self.body)
            values = np.loadtxt(body, usecols=self.columns, ndmin=2, encoding="utf-8")
        except ValueError:
            values = np.array([self._checked(line, words) for line, words in self.words()])
        values[np.isnan(values[:, 5]), 5] = 0
        return values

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
    bad = ~(np.abs(values) < 2.0**53) | (whole & (values != np.rint(values)))
    if bad.any():
        row, column = divmod(int(bad.argmax()), len(COLUMNS))
        wanted = "a whole number" if whole[column] else "a finite number"
        raise rows.error(
            row, f"{COLUMNS[column]} is {values[row, column]}; write {wanted} below 2^53 there"
        )
    order = np.argsort(values[:, 0], kind="stable")
    values = values[order]
    ids, types, parent_ids = values[:, whole].astype(np.int64).T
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
    if (at := _on_a_cycle(parent)) is not None:
        raise rows.error(
            order[at],
            f"point {ids[at]} is its own ancestor, and a cell has no cycle; "
            "correct its parent, or write -1 for the root",
        )
    return Points(ids, types, values[:, 2:5], values[:, 5], parent)


def _on_a_cycle(parent: NDArray[np.int64]) -> int | None:
    ancestor = np.append(parent, -1)
    for _ in range(len(parent).bit_length()):
        ancestor = ancestor[ancestor]
        if ancestor.max() < 0:
            return None
    return int(ancestor.max())
