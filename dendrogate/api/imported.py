"""What an import gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendrogate.network import Network
from dendrogate.pictured import Pictured

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, repr=False)
class Imported(Pictured):
    """A network made from another tool's file. ``notes`` say what was left out or assumed."""

    network: Network
    notes: tuple[str, ...]
    path: Path | None = None
    """The network file, once it is written."""

    @property
    def summary(self) -> str:
        written = [] if self.path is None else [f"Network: {self.path}"]
        return "\n".join([*self._table(), "", *self.notes, *written])

    @property
    def details(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return {
            "network": self.path,
            "neurons": self.network.neurons,
            "compartments": self.network.compartments,
            "synapses": self.network.synapses,
            "notes": self.notes,
        }

    def plot(self) -> "Figure":
        return self.network.plot()

    def __repr__(self) -> str:
        return self.summary

    def _table(self) -> list[str]:
        return []

    def write_extras(self, folder: Path) -> None:
        """Write what goes beside the network file."""
