"""The quick way through a table in which every row is laid out like the first.

Whatever these parsers balk at is read cell by cell instead, which also finds the fault.
"""

import io
import re
import warnings
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrogate.tables.layout import Layout
from dendrogate.tables.numbers import is_number

LARGE_BYTES = 12 << 20
"""From here on, pandas' parser repays the time that importing it takes."""

_THREE_PLACES = re.compile(rb"\.\d{3}")
_FRACTION = re.compile(rb"(?:(?<!\d)0|\d{4})\.\d|\d\.(?:\d\d?|\d{4,})(?!\d)")


class Labels(NamedTuple):
    codes: NDArray[np.int32]
    distinct: list[str]

    @classmethod
    def of(cls, cells: list[str]) -> "Labels":
        code = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
        return cls(np.fromiter(map(code.__getitem__, cells), np.int32, len(cells)), list(code))


Column = NDArray[Any] | Labels


def lines(content: bytes, skipped: int = 0) -> islice:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    return islice(text, skipped, None)


def read_regular(content: bytes, layout: Layout) -> list[Column] | None:
    """The columns, as numbers where the first row has one; None if the table is not so plain."""
    numeric = [is_number(cell) for cell in layout.first_row]
    if len(numeric) < layout.width or not any(numeric[: layout.width]) or b' "' in content:
        return None
    large = len(content) >= LARGE_BYTES and len(numeric) <= 64
    decimal_commas = layout.separator != "," and b"," in content
    if decimal_commas and not (large and layout.separator == ";" and b"." not in content):
        return None
    points_may_group = layout.separator != "," and not _FRACTION.search(content[: 1 << 20])
    if points_may_group and _THREE_PLACES.search(content):
        return None
    try:
        if large:
            columns = _with_pandas(content, layout, numeric, "," if decimal_commas else ".")
        else:
            columns = _with_numpy(content, layout, numeric)
    except ValueError:
        return None
    spare = columns[layout.width :]
    if any(not isinstance(column, Labels) or any(column.distinct) for column in spare):
        return None
    return columns[: layout.width]


def _with_numpy(content: bytes, layout: Layout, numeric: list[bool]) -> list[Column]:
    rows = np.loadtxt(
        lines(content, layout.skipped_lines),
        dtype=[(f"f{at}", float if number else object) for at, number in enumerate(numeric)],
        delimiter=layout.separator,
        comments=None,
        quotechar='"',
        ndmin=1,
    )
    return [
        rows[f"f{at}"] if number else Labels.of(rows[f"f{at}"].tolist())
        for at, number in enumerate(numeric)
    ]


def _with_pandas(content: bytes, layout: Layout, numeric: list[bool], decimal: str) -> list[Column]:
    import pandas

    body = io.BytesIO(content)
    for _ in range(layout.skipped_lines):
        if b"\r" in body.readline().removesuffix(b"\r\n"):
            raise ValueError("lines end in a bare carriage return")
    with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
        frame = pandas.read_csv(
            body,
            sep=layout.separator or r"\s+",
            header=None,
            dtype={at: "category" for at, number in enumerate(numeric) if not number},
            decimal=decimal,
            na_filter=False,
        )
    columns: list[Column] = []
    for number, (_, cells) in zip(numeric, frame.items(), strict=True):
        if number and cells.dtype.kind not in "if":
            raise ValueError("a column of numbers holds text")
        columns.append(
            cells.to_numpy()
            if number
            else Labels(cells.cat.codes.to_numpy(np.int32), list(cells.cat.categories))
        )
    return columns
