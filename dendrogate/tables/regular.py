"""The quick way through a table in which every row is laid out like the first.

Whatever these parsers balk at is read cell by cell instead, which also finds the fault.
"""

import codecs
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

_EMPTY_ROW = re.compile(rb"\n[,;|\t]+\r?(?:\n|\Z)")
_FRACTION = re.compile(rb"(?:(?<!\d)0|\d{4})[.,]\d|\d[.,](?:\d\d?|\d{4,})(?!\d)")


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
    if len(numeric) < layout.width or not any(numeric[: layout.width]):
        return None
    if b'"' in content and b' "' in content:
        return None
    try:
        body = _body(content, layout.skipped_lines)
        decimal = _decimal_mark(body, layout.separator)
        if len(body) >= LARGE_BYTES:
            columns = _with_pandas(body, layout, numeric, decimal)
        elif decimal == ".":
            columns = _with_numpy(body, layout, numeric)
        elif all(numeric):
            columns = _with_numpy(body.replace(b",", b"."), layout, numeric)
        else:
            return None
    except ValueError:
        return None
    spare = columns[layout.width :]
    if any(not isinstance(column, Labels) or any(column.distinct) for column in spare):
        return None
    return columns[: layout.width]


def _body(content: bytes, skipped: int) -> bytes:
    rest = io.BytesIO(content.removeprefix(codecs.BOM_UTF8))
    for _ in range(skipped):
        if b"\r" in rest.readline().removesuffix(b"\r\n"):
            raise ValueError("lines end in a bare carriage return")
    return rest.read()


def _decimal_mark(body: bytes, separator: str | None) -> str:
    """The only mark in the numbers, if it cannot be one between thousands."""
    marks = [mark for mark in (b".", b",") if separator != "," and mark in body]
    if not marks:
        return "."
    if len(marks) > 1 or not _FRACTION.search(body[: 1 << 20]):
        raise ValueError("the marks must be judged cell by cell")
    return marks[0].decode()


def _with_numpy(body: bytes, layout: Layout, numeric: list[bool]) -> list[Column]:
    rows = np.loadtxt(
        lines(body),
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


def _with_pandas(body: bytes, layout: Layout, numeric: list[bool], decimal: str) -> list[Column]:
    import pandas

    with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
        frame = pandas.read_csv(
            io.BytesIO(body),
            sep=layout.separator or r"\s+",
            header=None,
            dtype={at: "category" for at, number in enumerate(numeric) if not number} or None,
            decimal=decimal,
            na_filter=all(numeric),
            keep_default_na=False,
            na_values=["", "nan", "NaN", "NA"],
        )
    if all(numeric) and (gaps := frame.isna().to_numpy()).any():
        # pandas fills up short rows, and keeps rows of empty cells.
        marks = body.count((layout.separator or " ").encode())
        if not layout.separator or marks != gaps.size - len(gaps) or _EMPTY_ROW.search(body):
            raise ValueError("the gaps must be judged cell by cell")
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
