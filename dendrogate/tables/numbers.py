"""Numbers as people spell them: decimal commas, grouped thousands, words for a gap."""

import re
import unicodedata

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
"""What stands in a cell that has no value, in lower case."""

_OTHER = {".": ",", ",": "."}
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_GROUPED = {m: rf"[-+]?[1-9]\d{{0,2}}(?:[{m}]\d{{3}})+" for m in _OTHER}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_THOUSANDS = {m: re.compile(rf"{_GROUPED[m]}(?:[{_OTHER[m]}]\d*)?") for m in _OTHER}
_SURELY_DECIMAL = {
    m: re.compile(
        rf"^ *(?!{_GROUPED[m]} *$)(?:{_GROUPED[_OTHER[m]]}|[-+]?\d*)[{m}]\d+(?:[eE][-+]?\d+)? *$",
        re.MULTILINE,
    )
    for m in _OTHER
}


class AmbiguousNumber(ValueError):
    """A cell such as 1,234 that nothing else in the file settles."""


def decimal_marks(cells: list[str]) -> set[str]:
    """The marks that some cell uses, beyond doubt, before a fraction."""
    text = "\n".join(cells)
    return {mark for mark in _OTHER if mark in text and _SURELY_DECIMAL[mark].search(text)}


def may_group_thousands(cells: list[str]) -> bool:
    """Whether a column has the likes of 2.500 and 999, as no way of writing fractions gives."""
    cells = [cell.strip() for cell in cells]
    padded = any(cell.endswith("0") and _EITHER_WAY.fullmatch(cell) for cell in cells)
    return padded and any(map(str.isdecimal, cells))


def parse_number(cell: str, decimal: str | None) -> float:
    """The value of ``cell`` in a file whose decimal mark is ``decimal`` (None: unknown)."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    text = _SPACED_THOUSANDS.sub("", text)
    if "_" in text:
        raise ValueError(cell)
    if _EITHER_WAY.fullmatch(text):
        if decimal is None:
            raise AmbiguousNumber(cell)
        return float(text.replace(_OTHER[decimal], "").replace(",", "."))
    for thousands, pattern in _WITH_THOUSANDS.items():
        if pattern.fullmatch(text):
            text = text.replace(thousands, "")
            break
    return float(text.replace(",", "."))


def is_number(cell: str) -> bool:
    try:
        parse_number(cell, ".")
    except ValueError:
        return False
    return True


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING
