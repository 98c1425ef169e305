"""The places in generated Verilog where a value is computed.

This reads only the forms that `dendrogate.hdl.verilog` writes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(r"//.*|\(\*.*?\*\)|(\d+'s?[bdh]\w+|\$?\w+|>>>|<<|>>|[<>=!]=|\S)")
_CONDITION = "the condition"
_CLOSES = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Site:
    """An expression of ``width`` bits: an assignment's, a child's input, or an ``if``'s."""

    module: "Module" = field(repr=False)
    target: str
    width: int
    tokens: tuple[Token, ...]

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def stop(self) -> int:
        return self.tokens[-1].stop

    @property
    def is_if(self) -> bool:
        return self.target == _CONDITION

    @property
    def reads_memory(self) -> bool:
        return any(token.text in self.module.memories for token in self.tokens)


@dataclass(eq=False)
class Module:
    """Places are offsets in the text: within the brackets of its ports and of each instance's,
    after its header, and before its ``endmodule``."""

    name: str
    ports_at: int
    body_at: int = 0
    end_at: int = 0
    instances_at: list[int] = field(default_factory=list)
    ports: dict[str, str] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)
    memories: set[str] = field(default_factory=set)
    sites: list[Site] = field(default_factory=list)


def closing(tokens: tuple[Token, ...], opening: int) -> int:
    """The position of the bracket that closes the one at ``opening``."""
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text in _CLOSES) - (tokens[at].text in _CLOSES.values())
        if not depth:
            return at
    raise ValueError(f"{tokens[opening]} is never closed")


def _pieces(tokens: tuple[Token, ...], mark: str) -> Iterator[tuple[Token, ...]]:
    """The runs of tokens between each ``mark`` that is outside brackets."""
    first = at = 0
    while at < len(tokens):
        if tokens[at].text == mark:
            yield tokens[first:at]
            first = at + 1
        at = (closing(tokens, at) if tokens[at].text in _CLOSES else at) + 1
    if first < len(tokens):
        yield tokens[first:]


def _declare(module: Module, tokens: tuple[Token, ...]) -> str:
    """Note ``wire|reg [signed] [[top:0]] name [[0:last]]``, and give the name."""
    words = [token.text for token in tokens[1:] if token.text != "signed"]
    width, (name, *depth) = (int(words[1]) + 1, words[5:]) if words[0] == "[" else (1, words)
    module.widths[name] = width
    if depth:
        module.memories.add(name)
    return name


def _read(module: Module, tokens: tuple[Token, ...], modules: dict[str, Module]) -> None:
    """What comes between two semicolons: the words of blocks and conditions, and one statement."""
    while tokens and tokens[0].text in ("always", "@", "begin", "end", "else", "if"):
        stop = closing(tokens, 1) if tokens[0].text in ("@", "if") else 0
        if tokens[0].text == "if":
            module.sites.append(Site(module, _CONDITION, 1, tokens[2:stop]))
        tokens = tokens[stop + 1 :]
    if not tokens:
        return
    word = tokens[0].text
    if word in ("wire", "reg", "assign"):
        left, *right = _pieces(tokens, "=")
        name = left[1].text if word == "assign" else _declare(module, left)
        if right and word != "reg":
            module.sites.append(Site(module, name, module.widths[name], right[0]))
    elif word in modules:
        child = modules[word]
        module.instances_at.append(tokens[2].stop)
        for _, port, _, *value, _ in _pieces(tokens[3:-1], ","):
            if child.ports[port.text] == "input" and port.text != "clk":
                target = f"{tokens[1].text}.{port.text}"
                module.sites.append(Site(module, target, child.widths[port.text], tuple(value)))
    elif len(target := next(_pieces(tokens, "<="))) < len(tokens):
        width = module.widths[word]
        if len(target) > (closing(target, 1) + 1 if word in module.memories else 1):
            width = int(target[-4].text) - int(target[-2].text) + 1
        module.sites.append(Site(module, word, width, tokens[len(target) + 1 :]))


def read_modules(verilog: str) -> dict[str, Module]:
    """Every module by name, with its sites."""
    modules: dict[str, Module] = {}
    bodies = []
    for found in re.finditer(r"^module .*?^(?=endmodule)", verilog, re.M | re.S):
        matches = _TOKEN.finditer(verilog, *found.span())
        header, *body = _pieces(tuple(Token(m[1], *m.span()) for m in matches if m[1]), ";")
        module = Module(header[1].text, header[2].stop, header[-1].stop + 1, found.end())
        for port in _pieces(header[3:-1], ","):
            module.ports[_declare(module, next(_pieces(port[1:], "=")))] = port[0].text
        modules[module.name] = module
        bodies.append(body)
    for module, body in zip(modules.values(), bodies, strict=True):
        for tokens in body:
            _read(module, tokens, modules)
    return modules
