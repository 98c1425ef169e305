"""One self-contained HTML page of text, tables and figures."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from dendrogate.report.style import png
from dendrogate.version import VERSION


@dataclass
class Section:
    """Blocks appear in the order in which they are added. All text is escaped.

    ``passed`` puts a verdict beside the title.
    """

    title: str
    passed: bool | None = None
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def text(self, *paragraphs: str) -> "Section":
        self.blocks += [{"kind": "text", "text": text} for text in paragraphs]
        return self

    def code(self, text: str) -> "Section":
        self.blocks.append({"kind": "code", "text": text})
        return self

    def table(self, rows: Sequence[Sequence[object]]) -> "Section":
        """The first row is the header."""
        self.blocks.append({"kind": "table", "header": rows[0], "rows": rows[1:]})
        return self

    def figure(self, figure: Figure, caption: str) -> "Section":
        data = base64.b64encode(png(figure)).decode()
        self.blocks.append({"kind": "figure", "data": data, "text": caption})
        return self


@dataclass
class Page:
    title: str
    lead: str = ""
    sections: list[Section] = field(default_factory=list)

    def section(self, title: str, *, passed: bool | None = None) -> Section:
        self.sections.append(Section(title, passed))
        return self.sections[-1]

    def html(self) -> str:
        templates = Environment(
            loader=PackageLoader("dendrogate.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        return templates.get_template("page.html").render(page=self, version=VERSION)

    def write(self, path: Path) -> Path:
        path.write_text(self.html(), encoding="utf-8")
        return path
