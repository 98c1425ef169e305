"""The float model as a backend."""

from collections.abc import Collection

from dendrogate.errors import InputError
from dendrogate.mapping.projections import Projection, projections
from dendrogate.models.backend import Block, Weights
from dendrogate.models.float.neurons import Neurons, decay
from dendrogate.models.float.synapses import ShortTerm, ToCompartment, ToSoma
from dendrogate.models.float.tick import Shard, advance
from dendrogate.models.machine.layout import TILE, Settings, shares, tiles
from dendrogate.models.machine.model import Model
from dendrogate.models.machine.structs import Floats, Packed, filled, zeros
from dendrogate.network import Network, Spikes


class FloatModel(Model):
    """It runs any network, also those that hardware could not. ``record`` may hold ``"v"``."""

    def __init__(
        self,
        network: Network,
        *,
        seed: int = 0,
        record: Collection[str] = (),
        threads: int | None = 1,
    ) -> None:
        for signal in set(record) - {"v"}:
            raise InputError(f"cannot record {signal!r}; the float model records 'v'")
        super().__init__(
            network,
            projections(network),
            seed=seed,
            threads=threads,
            recorded_bytes=8 * network.neurons * len(record),
        )
        self._neurons = {n: Neurons(network, n, seed, self._follow) for n in network.populations}
        if record:
            for name, neurons in self._neurons.items():
                self._record(name, neurons.v_mv)
        self._plastic: list[tuple[Projection, Floats]] = []
        weighted = [self._to_soma(p) for p in self._projections if p.compartment is None]
        counted = [self._to_compartment(p) for p in self._projections if p.compartment is not None]
        for thread in range(self.threads):
            settings = Settings()
            shard = Shard(
                member=[self._team[thread]],
                ring=[self._lines.ring],
                to_somas=[each[thread] for each in weighted],
                to_compartments=[each[thread] for each in counted],
                tiles=[
                    neurons.tile(part, self._lines.first_word[name], settings)
                    for name, neurons in self._neurons.items()
                    for part in tiles(shares(neurons.size, self.threads)[thread])
                ],
                probes=self._probes[thread],
                high=self._room_for_lines(),
                free_mv=zeros(TILE, float),
            )
            self._shards.append(Packed(shard))

    def _to_soma(self, projection: Projection) -> list[ToSoma]:
        """The projection as each thread sees it."""
        connection = self.network.connections[projection.connection]
        neurons, tick_ms = self._neurons[projection.population], self.network.tick_ms
        given = self.network.weights_mv(projection.connection)[projection.pair]
        weight_mv = filled(given, len(given), float)
        if connection.plasticity:
            self._plastic.append((projection, weight_mv))

        def short_term(lines: int) -> list[ShortTerm]:
            if (s := connection.short_term) is None:
                return []
            decays = (decay(tau, tick_ms) for tau in (s.facilitation_tau_ms, s.depression_tau_ms))
            return [ShortTerm(filled(s.use, lines, float), filled(1, lines, float), s.use, *decays)]

        plastic = neurons.plastic if connection.plasticity else []
        return [
            ToSoma([rows], weight_mv, neurons.input_mv, plastic, short_term(rows.lines))
            for rows in self._rows(projection)
        ]

    def _to_compartment(self, projection: Projection) -> list[ToCompartment]:
        assert projection.compartment is not None
        part = self._neurons[projection.population].compartments[projection.compartment]
        counts = part.inhibited if projection.inhibit else part.excited
        return [ToCompartment([rows], counts) for rows in self._rows(projection)]

    def _advance(self, shard: int, start: int, stop: int) -> int:
        return advance(shard, start, stop)

    def step(self, ticks: int, inputs: Spikes | None = None) -> Block:
        """Run the next ``ticks`` ticks; see `Backend.step`."""
        spikes, _, v_mv, _ = self._run(ticks, inputs)
        return Block(spikes=spikes, v_mv=v_mv)

    def weights(self) -> Weights:
        network = self.network
        connections = {
            i: network.weights_mv(i).copy()
            for i, connection in enumerate(network.connections)
            if connection.compartment is None
        }
        for projection, weight_mv in self._plastic:
            connections[projection.connection][projection.pair] = weight_mv
        compartments = {
            name: {
                label: neurons.compartments[label].weight_mv.copy()
                for label in network.compartment_weights_mv(name)
            }
            for name, neurons in self._neurons.items()
        }
        return Weights(connections, compartments)
