"""What a run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendrogate.errors import InputError, suggestion
from dendrogate.models.backend import Floats, Weights
from dendrogate.network import Network, Spikes
from dendrogate.pictured import Pictured

if TYPE_CHECKING:
    from dendrogate.formats.activity import Activity


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Pictured):
    """``ticks`` is how many were run: fewer than were asked for, if it was ``interrupted``.

    ``v_mv`` has ticks by neurons for each population, if V was recorded. With ``keep=False``,
    spikes and voltages are in ``folder`` alone, and ``spike_count`` still counts them.
    """

    network: Network
    backend: str
    seed: int
    ticks: int
    spikes: Spikes
    spike_count: int
    v_mv: Mapping[str, Floats]
    weights: Weights | None
    saturations: int = 0
    cycles: int | None = None
    late_inputs: int = 0
    """Input events past the last tick."""
    interrupted: bool = False
    folder: Path | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the backend says of itself, such as its architecture."""

    @property
    def duration_ms(self) -> float:
        return self.ticks * self.network.tick_ms

    @property
    def facts(self) -> dict[str, Any]:
        """What ``--json`` prints and the folder's record keeps."""
        return {
            "backend": self.backend,
            "seed": self.seed,
            "ticks": self.ticks,
            "spikes": self.spike_count,
            "saturations": self.saturations,
            "late_inputs": self.late_inputs,
            "interrupted": self.interrupted,
            **({} if self.cycles is None else {"cycles": self.cycles}),
            **self.details,
        }

    @property
    def summary(self) -> str:
        neurons = self.network.neurons
        rate_hz = self.spike_count / neurons * 1000 / (self.duration_ms or 1)
        cycles = "" if self.cycles is None else f", {self.cycles:,} clock cycles"
        return (
            f"{self.spike_count:,} spikes from {neurons:,} neuron{'s' * (neurons != 1)} in "
            f"{self.ticks:,} ticks ({self.duration_ms:,.10g} ms): {rate_hz:,.4g} Hz on average; "
            f"{self.backend} backend, seed {self.seed}{cycles}"
        )

    def rates_hz(self, population: str) -> Floats:
        """For each neuron, the ticks in which it was high, per second."""
        return self.spikes.counts(population) * 1000 / (self.duration_ms or 1)

    def _weights(self) -> Weights:
        if self.weights is None:
            raise InputError('the weights were not read; run with record="weights"')
        return self.weights

    def weights_mv(self, connection: int | str) -> Floats:
        """The final weights of a connection to the soma, by number or name, in the pairs' order."""
        final = self._weights().connections_mv
        known = {self.network.connections[i].name: i for i in final} | {i: i for i in final}
        if connection not in known:
            names = [str(name) for name in known if name is not None]
            raise InputError(
                f"no connection {connection!r} has weights; {suggestion(connection, names)}"
            )
        return final[known[connection]]

    def compartment_weights_mv(self, population: str) -> Mapping[str, Floats]:
        """Each neuron's final weight, by compartment."""
        final = self._weights().compartments_mv
        if population not in final:
            raise InputError(
                f"there is no population {population!r}; {suggestion(population, final)}"
            )
        return final[population]

    def learned(self, *, frozen: bool = False) -> Network:
        """The network with its plastic weights as they ended; ``frozen``, it learns no more."""
        network, rules = self.network, self.network.rules

        def bounded(weights_mv: Floats, population: str) -> Floats:
            return weights_mv.clip(rules[population].min_mv, rules[population].max_mv)

        learned = network.with_weights(
            {
                i: bounded(self.weights_mv(i), connection.population)
                for i, connection in enumerate(network.connections)
                if connection.plasticity is not None
            },
            {
                name: {
                    label: bounded(weights_mv, name)
                    for label, weights_mv in self.compartment_weights_mv(name).items()
                    if network.cell_of(name).compartments[label].plasticity is not None
                }
                for name in rules
            },
        )
        return learned.frozen() if frozen else learned

    def activity(self, onsets: bool = False) -> "Activity":
        """The spikes and voltages, read back from ``folder`` if they were not kept."""
        from dendrogate.formats.activity import Activity, origin, read_run

        if self.folder is not None and not (len(self.spikes) or self.v_mv):
            activity = read_run(self.folder)
        else:
            activity = Activity(
                spikes=self.spikes,
                tick_ms=self.network.tick_ms,
                ticks=self.ticks,
                v_mv=self.v_mv,
                origin=origin(self.backend, self.seed),
            )
        return activity.onsets() if onsets else activity

    def to_numpy(self, *, onsets: bool = False) -> Any:
        """The spikes as a structured array. With ``onsets``, a pulse is one spike."""
        return self.activity(onsets).to_numpy()

    def to_pandas(self, *, onsets: bool = False) -> Any:
        """The spikes as a data frame with the columns of the spike file."""
        return self.activity(onsets).to_pandas()

    def to_neo(self, *, onsets: bool = False) -> Any:
        """A ``neo.Segment`` with a spike train for each neuron, and the recorded voltages."""
        return self.activity(onsets).to_neo()

    def to_nwb(self, path: str | Path, *, onsets: bool = False) -> Path:
        """Write the spikes and recorded voltages as a new NWB file."""
        return self.activity(onsets).to_nwb(path)

    def __repr__(self) -> str:
        return f"<Result: {self.summary}>"
