"""Where a table starts in its file, what separates its cells, and what its columns are called."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from dendrogate.tables.names import with_unit
from dendrogate.tables.numbers import is_missing, is_number

HEAD_ROWS = 200
"""The layout is judged from this many rows; the header must be among the first half."""

_SAMPLE_ROWS = 9
_UNIT = re.compile(r"[(\[]?\s*(|-|#|[mµμunpk]?(?:s|sec|v|a|hz)|ticks?|a\.?u\.?|%)\s*[)\]]?", re.I)
_TWO_NUMBERS = re.compile(r",\d+\s+[-+]?\d+(,|$)")
_QUOTED = re.compile(r'"[^"]*"')
_ONLY_DECIMAL = re.compile(r",0\d|^-0,")
"""No pair of whole numbers is written 1,05 or -0,5."""
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_COMMA_NUMBER = re.compile(r"\s*[-+]?\d+(,\d+)?\s*")


@dataclass(frozen=True)
class Layout:
    separator: str | None
    """None stands for any run of white space."""
    names: tuple[str, ...]
    skipped_lines: int
    first_row: list[str]
    width: int


def split(lines: Iterable[str], separator: str | None) -> Iterator[list[str]]:
    if separator is None:
        return (_words(line) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _words(line: str) -> list[str]:
    return shlex.split(line) if '"' in line and line.count('"') % 2 == 0 else line.split()


def _has_content(line: str) -> bool:
    if line.strip() == '""':  # a gap in a table of one column
        return True
    return bool(line.strip(' \t\n,;"')) and not line.startswith(("```", "sep="))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("# ", "#\t", "##")) or line.strip() == "#"


def _separator(lines: list[str]) -> str | None:
    sample = [_QUOTED.sub("0", line) for line in lines[-_SAMPLE_ROWS:]]
    sample = [line for line in sample if any(map(str.isdigit, line))] or sample[-1:]
    for separator in ";\t|":
        if 2 * sum(separator in line for line in sample) > len(sample):
            return separator
    if _one_column_with_decimal_commas(lines):
        return ";"
    if 2 * sum("," in line for line in sample) > len(sample):
        return None if all(map(_spaces_separate, sample)) else ","
    return None if all(len(line.split()) > 1 for line in sample) else ";"


def _spaces_separate(line: str) -> bool:
    """Whether the commas of a line such as ``0,1 -77,5`` are decimal commas."""
    line = line.strip()[:500]
    numbers = [sum(map(is_number, line.split(separator))) for separator in (None, ",")]
    return "," not in line or numbers[0] > numbers[1] or bool(_TWO_NUMBERS.search(line))


def _one_column_with_decimal_commas(lines: list[str]) -> bool:
    telling = sum("," not in line or bool(_ONLY_DECIMAL.search(line)) for line in lines)
    if not _COMMA_NUMBER.fullmatch(lines[0]):
        return "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:]))
    return telling > 0 and all(map(_COMMA_NUMBER.fullmatch, lines))


def _filled_width(row: list[str]) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def _counts_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether ``row`` only numbers the columns, as pandas does for a table without names."""
    labelled = not is_number(row[0])
    cells = row[labelled : _filled_width(row)]
    if not cells or not any(
        cells == [str(at + start) for at in range(len(cells))] for start in (0, 1)
    ):
        return False
    if labelled:
        return len(cells) > 1 or not row[0]
    return len(cells) > 2 and bool(below) and not any(cell.isdigit() for cell in below[0])


def _first_data_row(rows: list[list[str]]) -> int:
    """The first row that has numbers wherever the last rows do."""
    sample = [row for row in rows[-_SAMPLE_ROWS:] if any(map(is_number, row[:64]))]
    if not sample:
        return min(1, len(rows))
    votes = Counter(at for row in sample for at, cell in enumerate(row) if is_number(cell))
    numeric = [at for at, cell in enumerate(sample[-1]) if is_number(cell)]
    numeric = [at for at in numeric if 2 * votes[at] >= len(sample)] or numeric
    return next(
        index
        for index, row in enumerate(rows)
        if all(
            at < len(row) and (is_number(row[at]) or (row[at] and is_missing(row[at])))
            for at in numeric
        )
    )


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def _header(rows: list[list[str]], first: int, width: int) -> tuple[list[str], int]:
    """The columns' names, and the row at which the data starts."""
    for at in reversed(range(first)):
        row = rows[at]
        above = rows[at - 1] if at else []
        if _filled_width(above) < width <= len(row) and _counts_columns(row, rows[at + 1 :]):
            return row, at + 1
        if any(map(_is_value, row)) or not any(row):
            continue
        if len(above) >= width and all(map(_UNIT.fullmatch, row)) and all(above[1:width]):
            return list(map(with_unit, above, row + [""] * len(above))), at + 1
        if _filled_width(row) >= min(width, 2):
            return row, at + 1
    # No header. A row as wide as the data is data with a fault in it, and is not passed over.
    while first and len(rows[first - 1]) >= width and any(map(_is_value, rows[first - 1])):
        first -= 1
    if first < len(rows) and _counts_columns(rows[first], rows[first + 1 :]):
        return rows[first], first + 1
    return [], first


def find_layout(lines: Iterable[str]) -> Layout | None:
    """The layout of the table in ``lines``, or None if there is nothing in them."""
    head = list(islice(((n, s) for n, s in enumerate(lines) if _has_content(s)), HEAD_ROWS))
    kept = [(n, line) for n, line in head if not _is_comment(line)]
    if not kept:
        return None
    separator = _separator([line for _, line in kept])

    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in next(split([line], separator))]

    rows = [cells(line) for _, line in kept]
    first = _first_data_row(rows)
    data = rows[first : first + _SAMPLE_ROWS] or rows[-1:]
    width = Counter(map(_filled_width, data)).most_common(1)[0][0]
    names, first = _header(rows, first, width)
    start = kept[first][0] if first < len(kept) else head[-1][0] + 1
    comments = [line for n, line in head if n < start and _is_comment(line)]
    if not names and comments:  # numpy.savetxt writes the header as a comment
        commented = cells(comments[-1].lstrip("# \t"))
        names = commented if len(commented) == width > 1 else []
    width = _filled_width(names) or max(map(_filled_width, data))
    return Layout(separator, tuple(names[:width]), start, (rows[first:] or [[]])[0], width)
