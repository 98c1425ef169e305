"""The single faults that Verilog can have. Each is one edit of its text."""

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from dendrogate.sim.mutation.sites import Module, Site, Token

Kind = Literal["stuck bit", "operator", "condition", "constant", "wiring"]

_BINARY = {
    **{"+": "-", "-": "+", "*": "+", "&": "|", "|": "&", "^": "|"},
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="},
    **{"<<": ">>", ">>": "<<", ">>>": ">>"},
}
_UNARY = {"~": "", "-": "", "&": "|", "|": "&", "^": "|"}
_NUMBER = re.compile(r"(\d+'s?)([bdh])(\w+)")
_BASES = {"b": 2, "d": 10, "h": 16}


@dataclass(frozen=True)
class Fault:
    """The text from ``start`` to ``stop`` becomes ``new``, in which ``@`` is the old text."""

    site: Site
    kind: Kind
    start: int
    stop: int
    new: str
    change: str

    def applied(self, verilog: str, start: int = 0, stop: int | None = None) -> str:
        """``verilog[start:stop]`` with the fault in it."""
        new = self.new.replace("@", verilog[self.start : self.stop])
        return verilog[start : self.start] + new + verilog[self.stop : stop]


def _stuck(site: Site, rng: random.Random, every_bit: bool) -> Iterator[Fault]:
    number = _NUMBER.fullmatch(site.tokens[0].text) if len(site.tokens) == 1 else None
    for value in (0, 1):
        bits = range(site.width)
        if number:
            bits = [i for i in bits if int(number[3], _BASES[number[2]]) >> i & 1 != value]
        for bit in bits if every_bit or not bits else [rng.choice(bits)]:
            # The mask is signed, since an unsigned one would make a product unsigned too.
            mask = 1 << bit if value else (1 << site.width) - 1 - (1 << bit)
            new = f"(@) {'&|'[value]} {site.width}'sh{mask:x}"
            what = site.target if site.width == 1 else f"bit {bit} of {site.target}"
            kind = "condition" if site.is_if else "stuck bit"
            yield Fault(site, kind, site.start, site.stop, new, f"{what} is stuck at {value}")


def _condition_start(tokens: tuple[Token, ...], mark: int) -> int:
    depth = 0
    for at in reversed(range(mark)):
        depth += (tokens[at].text in ")]}") - (tokens[at].text in "([{")
        if depth < 0 or (not depth and tokens[at].text in ",:?"):
            return at + 1
    return 0


def _edits(site: Site) -> Iterator[tuple[Kind, int, int, str]]:
    """Each as its kind, its first and last token, and what replaces them."""
    words = [token.text for token in site.tokens]
    for at, word in enumerate(words):
        follows_value = at > 0 and bool(re.search(r"[\w)\]}]$", words[at - 1]))
        if word in (swaps := _BINARY if follows_value else _UNARY):
            yield "operator", at, at, swaps[word]
        elif word == "?":
            first = _condition_start(site.tokens, at)
            for value in (0, 1):
                yield "condition", first, at - 1, f"1'b{value}"
        elif (number := _NUMBER.fullmatch(word)) and len(words) > 1:
            value = int(number[3], _BASES[number[2]]) ^ 1
            yield (
                "constant",
                at,
                at,
                number[1] + number[2] + format(value, number[2].replace("h", "x")),
            )
        elif word == "[":
            last = words.index("]", at)
            ends = [int(end) for end in words[at + 1 : last : 2]]
            step = 1 if ends[0] + 1 < site.module.widths[words[at - 1]] else -1
            if ends[-1] + step >= 0:
                moved = ":".join(str(end + step) for end in ends)
                yield "wiring", at - 1, last, f"{words[at - 1]}[{moved}]"


def list_faults(
    verilog: str, modules: Mapping[str, Module], seed: int, *, every_bit: bool = False
) -> list[Fault]:
    """All faults, in the order of the text.

    Unless ``every_bit``, each value has one seeded bit stuck at 0 and one stuck at 1, so that a
    wide sum counts for no more than a line of control.
    """
    rng, faults = random.Random(seed), []
    for site in (site for module in modules.values() for site in module.sites):
        faults += _stuck(site, rng, every_bit)
        for kind, first, last, new in () if site.reads_memory else _edits(site):
            start, stop = site.tokens[first].start, site.tokens[last].stop
            old = " ".join(verilog[start:stop].split())
            change = f"{old} becomes {new}" if new else f"{old} is left out"
            faults.append(Fault(site, kind, start, stop, new, change))
    return faults
