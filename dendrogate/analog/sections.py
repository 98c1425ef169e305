"""Cutting one section out of a SPICE library, so that ngspice need not read all the others."""

import re
from functools import lru_cache
from pathlib import Path

_CARD = re.compile(r"\n[ \t]*\.(lib|endl|inc)\w*([^\n]*)", re.IGNORECASE)


def section_text(path: Path, name: str) -> str | None:
    """The section, with those that it calls in place; ``None`` if it needs any other file."""
    return _section_text(path, name.lower(), path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _section_text(path: Path, name: str, _changed: int) -> str | None:
    text = "\n" + path.read_text(errors="replace")
    sections: dict[str, list[str | list[str]]] = {}
    parts: list[str | list[str]] = []
    end = 0
    for card in _CARD.finditer(text):
        parts.append(text[end : card.start()])
        kind, words, end = card[1].lower(), [w.strip("'\"") for w in card[2].split()], card.end()
        if kind == "endl":
            parts = []
        elif kind == "lib" and len(words) == 1:
            parts = []
            sections.setdefault(words[0].lower(), parts)
        else:
            parts.append(words)

    def expanded(name: str, within: tuple[str, ...]) -> str:
        if name in within:
            raise LookupError
        found = []
        for part in sections[name]:
            if isinstance(part, str):
                found.append(part)
            elif len(part) == 2 and part[0] == path.name:
                found.append(expanded(part[1].lower(), (*within, name)))
            else:
                raise LookupError
        return "".join(found)

    try:
        return expanded(name, ())
    except LookupError:
        return None
