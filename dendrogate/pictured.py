"""Objects that show themselves as pictures in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Pictured:
    """Gives `plot`; `report.pictures` says what each class looks like."""

    def plot(self) -> Figure:
        """A matplotlib figure of this object, to adjust or to save."""
        from dendrogate.report.pictures import picture

        return picture(self)

    def _repr_png_(self) -> bytes:
        from dendrogate.report.style import png

        return png(self.plot())
