"""A table's columns as numbers or labels, with the row of every fault."""

import csv
import logging
import unicodedata
from array import array
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.tables.layout import Layout, find_layout, split
from dendrogate.tables.names import key
from dendrogate.tables.numbers import (
    AmbiguousNumber,
    decimal_marks,
    is_missing,
    is_number,
    may_group_thousands,
    parse_number,
)
from dendrogate.tables.regular import Labels, lines, read_regular

log = logging.getLogger(__name__)

MAX_BYTES = 2**31


class Table:
    """Rows of cells. A column is given by its position, or by a name in any case and spelling."""

    def __init__(self, path: Path, content: bytes, layout: Layout) -> None:
        self.path = path
        self.names = layout.names
        """The header as written; empty if the table has none."""
        self.width = layout.width
        self.separator = layout.separator
        self._keys = list(map(key, self.names))
        self._content = content
        self._layout = layout
        self._regular = read_regular(content, layout)
        first = self._cells[1] if self._regular is None else self._regular[0]
        self._length = len(first.codes if isinstance(first, Labels) else first)

    def __len__(self) -> int:
        return self._length

    def find(self, *names: str) -> int | None:
        """The position of the first of ``names`` that heads a column."""
        for name in names:
            wanted = key(name)
            found = [at for at, own in enumerate(self._keys) if own == wanted]
            if len(found) > 1:
                raise InputError(f"{self.path}: two columns are called {name!r}; keep one")
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> int:
        """Like `find`, for a column that has to be there."""
        if (found := self.find(*names)) is not None:
            return found
        header = ", ".join(repr(name[:40]) for name in self.names[:12])
        raise InputError(
            f"{self.path}: no column is called {' or '.join(names)}; "
            + (f"the header has {header}" if header else "add a header row that names the columns")
        )

    def note_unread(self, *known: str) -> None:
        """Say which named columns of numbers are none of the ``known``, and so have no effect."""
        keys = {"", *map(key, known)}
        unread = [at for at, own in enumerate(self._keys) if own not in keys]
        if names := [repr(self.names[at]) for at in unread[:12] if self.holds_numbers(at)]:
            log.warning("%s: no use is made of %s.", self.path, ", ".join(names))

    def line(self, row: int) -> int:
        """The number that an editor or a spreadsheet shows beside data row ``row``."""
        return self._cells[1][row]

    def error(self, row: int, column: int | str | None, problem: str) -> InputError:
        """An error that names the file, the row and, if given, the column."""
        place = f"{self.path}, row {self.line(row)}"
        if column is not None:
            at = self._position(column)
            name = self.names[at] if self.names else ""
            place += f", column {repr(name) if name else at + 1}"
        return InputError(f"{place}: {problem}")

    def numbers(self, column: int | str, *, gaps: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers. With ``gaps``, an empty cell, NaN or n/a is NaN."""
        at = self._position(column)
        quick = self._quick_numbers(at)
        values = self._parse(at) if quick is None else quick.astype(np.float64)
        bad = np.isinf(values) if gaps else ~np.isfinite(values)
        if bad.any():
            row = int(bad.argmax())
            cell = self._texts(at)[row].strip()
            found = f"{cell!r} is not a finite number" if cell else "the cell is empty"
            raise self.error(row, at, f"{found}; give a number, or remove the row")
        return values

    def integers(self, column: int | str) -> NDArray[np.int64]:
        """A column of whole numbers, which may be written as 12.0 or 1.2e1."""
        quick = self._quick_numbers(self._position(column))
        if quick is not None and quick.dtype == np.int64:
            return quick.copy()
        values = self._grouped(self._position(column)) if quick is None else None
        values = self.numbers(column) if values is None else values
        bad = (values != np.rint(values)) | (np.abs(values) >= 2.0**53)
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, column, f"{float(values[row])} is not a whole number below 2^53")
        return values.astype(np.int64)

    def labels(self, column: int | str) -> tuple[NDArray[np.int32], list[str]]:
        """A column of text: each row's place in the list of distinct labels, and that list."""
        at = self._position(column)
        written = self._regular and self._regular[at]
        if not isinstance(written, Labels):
            written = Labels.of(self._texts(at))
        tidy = Labels.of([unicodedata.normalize("NFC", cell.strip()) for cell in written.distinct])
        return tidy.codes[written.codes], tidy.distinct

    def holds_numbers(self, column: int | str) -> bool:
        """Whether a column is one of numbers, not of labels, judged by its first rows."""
        at = self._position(column)
        if self._quick_numbers(at) is not None:
            return True
        if self._regular is not None:
            codes, distinct = self._regular[at]
            first = [distinct[code] for code in codes[:100]]
        else:
            first = self._cells[0][at : 100 * self.width : self.width]
        cells = [cell for cell in first if not is_missing(cell)]
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def matrix(self, first_column: int = 0, *, gaps: bool = False) -> NDArray[np.float64]:
        """The columns from ``first_column`` on, as rows x columns."""
        values = np.empty((self.width - first_column, len(self)))
        for at in range(first_column, self.width):
            values[at - first_column] = self.numbers(at, gaps=gaps)
        return values.T

    def _position(self, column: int | str) -> int:
        return self.column(column) if isinstance(column, str) else column

    def _quick_numbers(self, at: int) -> NDArray[Any] | None:
        column = self._regular and self._regular[at]
        return column if isinstance(column, np.ndarray) else None

    @cached_property
    def _cells(self) -> tuple[list[str], array]:
        """Every cell as text, row after row, and each row's line number."""
        cells: list[str] = []
        numbers = array("q")
        width, line = self.width, self._layout.skipped_lines
        body = lines(self._content, line)
        quoted_gaps = width == 1 and b'""' in self._content
        try:
            for line, row in enumerate(split(body, self._layout.separator), line + 1):  # noqa: B020
                if not "".join(row).strip():
                    if not (quoted_gaps and row == [""]):
                        continue
                elif row[0][:1] in "#`" and _is_remark(row, width):
                    continue
                if len(row) != width:
                    if len(row) < width or "".join(row[width:]).strip():
                        raise InputError(
                            f"{self.path}, row {line}: {len(row)} cells, where the table has "
                            f"{width} columns; look for a missing cell, or for a comma in a "
                            "number or name that is not in quotes"
                        )
                    del row[width:]
                cells += row
                numbers.append(line)
        except (csv.Error, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{self.path}, row {line + 1}: {error}; check its quotes") from None
        return cells, numbers

    def _texts(self, at: int) -> list[str]:
        return self._cells[0][at :: self.width]

    @cached_property
    def _decimal(self) -> str | None:
        cells = self._cells[0]
        marks = decimal_marks(cells[:100_000]) or decimal_marks(cells)
        if marks:
            return marks.pop() if len(marks) == 1 else None
        columns = map(self._texts, range(self.width))
        if self.separator != "," and any(map(may_group_thousands, columns)):
            return None
        if not any("," in cell and is_number(cell) for cell in cells):
            return "."
        return "," if self._layout.separator == ";" else None

    def _grouped(self, at: int) -> NDArray[np.float64] | None:
        """A column that must be whole, read with thousands marks where it holds 999 and 1.000."""
        if self._decimal is None:
            cells = self._texts(at)
            with suppress(ValueError):
                if any(cell.strip().isdecimal() for cell in cells):
                    return np.array([parse_number(c, "," if "." in c else ".") for c in cells])
        return None

    def _parse(self, at: int) -> NDArray[np.float64]:
        cells, decimal = self._texts(at), self._decimal
        text = "\n".join(cells)
        if decimal and not any(mark in text for mark in "_.,".replace(decimal, "")):
            with suppress(ValueError):
                plain = text.replace(",", ".").split("\n")
                if len(plain) == len(cells):
                    return np.array(plain, dtype=np.float64)
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = np.nan if is_missing(cell) else parse_number(cell, decimal)
            except ValueError as error:
                problem = (
                    "could hold a decimal mark or a thousands mark; save the file with decimal "
                    "points and no thousands marks"
                    if isinstance(error, AmbiguousNumber)
                    else "is not a number; write the number alone, with its unit in the header"
                )
                raise self.error(cells.index(cell), at, f"{cell[:40]!r} {problem}") from None
        return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))


def _is_remark(row: list[str], width: int) -> bool:
    """Whether a row is a comment or a code fence. A label or an error may start with # too."""
    if row[0].startswith(("```", "# ", "##")) or row[0] == "#":
        return not row[0].startswith("####") or len(row) < width
    return row[0].startswith("#") and len(row) < width


def read_table(path: str | Path) -> Table:
    """Read a table whose cells are separated by commas, semicolons, tabs or spaces.

    Titles above the header, a row of units below it, comments and blank rows are passed over.
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a table may have 2 GiB at most; save it as a NumPy file")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if b"\0" in content[:4096]:
        raise InputError(f"{path}: this is not UTF-8 text; save the table as 'CSV UTF-8'")
    try:
        layout = find_layout(lines(content))
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}: this is not a table ({error}); save it as CSV") from None
    if layout is None or not layout.width:
        raise InputError(f"{path}: the file is empty; export the table again")
    return Table(path, content, layout)
