"""Verilog identifiers made from users' names."""

import re
import unicodedata
from collections.abc import Iterable


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct stem of letters, digits and single underscores for each name.

    A stem always gets a prefix or suffix, so it may be a keyword such as ``module``.
    """
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = base = "_".join(re.findall("[A-Za-z0-9]+", letters))[:40].strip("_")
        if not base[:1].isalpha():
            stem = base = f"n{base}"
        copy = 1
        while stem in taken:
            copy += 1
            stem = f"{base}_{copy}"
        taken.add(stem)
        stems[name] = stem
    return stems
