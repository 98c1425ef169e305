"""Laying out lines, and giving out names."""

import re
import textwrap
from collections import Counter

from dendrogate.hdl.verilog.keywords import KEYWORDS

WIDTH = 100


def lines(text: str, depth: int = 1) -> str:
    """``text`` indented, and wrapped at its spaces."""
    indent = "  " * depth
    if len(indent + text) <= WIDTH:
        return f"{indent}{text}\n"
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, indent + "    ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text) + "\n"


class Names:
    """Gives each wish a distinct identifier that is no keyword."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._copies: Counter[str] = Counter()

    def claim(self, wish: str) -> str:
        name = wish = re.sub(r"^(?![A-Za-z])|\W", "_", wish, flags=re.ASCII)
        name += "_" * (name in KEYWORDS)
        while name in self._taken:
            self._copies[wish] += 1
            name = f"{wish}_{self._copies[wish] + 1}"
        self._taken.add(name)
        return name
