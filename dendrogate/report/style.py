"""The look that all figures share."""

import io
from pathlib import Path

from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#a0569b",
    "#56b4e9",
    "#6b7280",
)
"""Colours that stay apart for colour-blind readers."""


class _NotebookFigure(Figure):
    """Shows itself in a notebook, which a bare figure does only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return png(self)


def new_figure(width_in: float = 8.0, height_in: float = 3.5) -> Figure:
    """A figure that belongs to no window and no global state."""
    return _NotebookFigure(figsize=(width_in, height_in), layout="constrained", dpi=110)


def plain(text: object) -> str:
    """A user's name as a label that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def png(figure: Figure) -> bytes:
    """The finished figure as a PNG file's bytes."""
    for axes in figure.axes:
        if axes.name == "rectilinear" and not axes.images:
            axes.spines["top"].set_visible(False)
            axes.spines["right"].set_visible(axes.yaxis.get_ticks_position() == "right")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> Path:
    """Write the figure as a PNG file."""
    path.write_bytes(png(figure))
    return path
