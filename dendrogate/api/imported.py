"""What an import gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dendrogate.network import Network


@dataclass(frozen=True, kw_only=True, repr=False)
class Imported:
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

    def __repr__(self) -> str:
        return self.summary

    def _table(self) -> list[str]:
        return []

    def write_extras(self, folder: Path) -> None:
        """Write what goes beside the network file."""
