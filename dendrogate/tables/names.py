"""Columns' names, whatever their case, punctuation and wording."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
_CAPITAL_S = re.compile(r"(?<=[a-z])S$")
_TIME = r"(?:spike|event|frame|elapsed)?(?:t|times?|timestamps?)"
_TIME_UNITS = {
    "time_s": "_s|secs?|seconds?",
    "time_ms": "ms|msecs?|milliseconds?",
    "time_us": "[uμ]s|[uμ]secs?|microseconds?",
}
_TIMES = {
    name: re.compile(rf"{_TIME}(?:in)?(?:{unit})|{unit.rpartition('|')[2]}")
    for name, unit in _TIME_UNITS.items()
} | {"time": re.compile(_TIME)}


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAPITAL_S.sub(" s", unicodedata.normalize("NFKC", name)).casefold())


def key(name: str) -> str:
    """One spelling for all the ways to write a name: ``Spike time (msec)`` is ``time_ms``.

    A last word ``s`` stays apart, so that the plural ``times`` is not taken for seconds.
    """
    *words, last = _words(name) or [""]
    joined = "".join(words) + ("_s" if words and last == "s" else last)
    return next((time for time, pattern in _TIMES.items() if pattern.fullmatch(joined)), joined)


def with_unit(name: str, unit: str) -> str:
    """A name with the unit that stands below it, unless it has that unit already."""
    own = _words(unit)
    return (
        name if _words(name)[-len(own) :] == own or not own else f"{name} ({unit.strip('()[] ')})"
    )
