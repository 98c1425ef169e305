"""The integer model as a backend."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError, suggestion
from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.projections import Projection
from dendrogate.models.backend import Block, Weights
from dendrogate.models.fixed.ahead import WINDOW, Foresight
from dendrogate.models.fixed.neurons import Neurons
from dendrogate.models.fixed.synapses import Resources, Synapses, Transfer
from dendrogate.models.fixed.tick import Shard, advance
from dendrogate.models.machine.layout import TILE, Rows, Settings, shares, tiles
from dendrogate.models.machine.model import Model
from dendrogate.models.machine.structs import Int16s, Packed, filled, zeros
from dendrogate.network import Spikes

_STATE = ("v", "current", "busy", "activity", "theta", "modification")
SIGNALS = (*_STATE, "active", "plastic", "inputs")
"""What can be recorded in every tick."""

Trace = NDArray[Any]


@dataclass(frozen=True, kw_only=True)
class FixedBlock(Block):
    """A block with the recorded integer codes. Each trace has a row for the end of each tick.

    ``state[signal][population]`` is there for the populations that have that signal.
    ``active`` and ``compartment_weights`` go by population and compartment, and ``weights`` by
    connection, in the order of its pairs; only plastic weights are listed. ``inputs`` has every
    input line, Poisson or driven, in each tick in which it is high.
    """

    state: Mapping[str, Mapping[str, Trace]]
    active: Mapping[str, Mapping[str, Trace]]
    weights: Mapping[int, Trace]
    compartment_weights: Mapping[str, Mapping[str, Trace]]
    inputs: Spikes


class FixedModel(Model):
    """``record`` names some of `SIGNALS`.

    ``transfer`` replaces ideal weights with what an analog circuit delivers, in weight steps. Its
    keys are connection numbers, or (population, compartment). Each value has a row for each pair
    or neuron and a column for each code from the lowest up; for weights that do not learn, one
    value for each will do. Learning acts on the stored code.
    """

    def __init__(
        self,
        mapped: MappedNetwork,
        *,
        seed: int = 0,
        record: Collection[str] = (),
        threads: int | None = 1,
        transfer: Mapping[Any, ArrayLike] | None = None,
    ) -> None:
        for signal in set(record) - set(SIGNALS):
            raise InputError(f"cannot record {signal!r}; {suggestion(signal, SIGNALS)}")
        network, self.mapped, self._recorded = mapped.network, mapped, frozenset(record)
        recorded_bytes = 8 * network.neurons * len(self._recorded & set(_STATE))
        recorded_bytes += network.compartments * ("active" in record)
        recorded_bytes += 2 * (network.synapses + network.compartments) * ("plastic" in record)
        super().__init__(
            network,
            mapped.projections,
            seed=seed,
            threads=1 if "plastic" in record else threads,
            recorded_bytes=recorded_bytes,
        )
        self._transfer = dict(transfer or {})
        weighted = [(n, c) for n, g in mapped.populations.items() for c in g.compartment_weights]
        for key in self._transfer.keys() - {*mapped.weights, *weighted}:
            raise InputError(f"transfer names {key!r}, which has no weights")
        self._foresight = Foresight(
            mapped, self._lines, self.threads, enabled=self.block_ticks >= WINDOW
        )
        self._neurons = {name: self._population(name, seed) for name in mapped.populations}
        self._plastic: list[tuple[Projection, Int16s]] = []
        delivered = [
            p
            for p in self._projections
            if p.compartment is None or self._foresight.first_word(p.population, p.compartment) < 0
        ]
        in_order = sorted(delivered, key=lambda p: (p.source, p.lag))
        synapses = [self._synapses(projection) for projection in in_order]
        self._add_probes()
        self._shards = [self._shard(t, [s[t] for s in synapses]) for t in range(self.threads)]

    def _population(self, name: str, seed: int) -> Neurons:
        group = self.mapped.populations[name]
        transfer = {
            label: self._transfer_table(
                (name, label), group.size, slice(None), group.cell.compartments[label].plasticity
            )
            for label in group.compartment_weights
        }
        foreseen = {c: self._foresight.first_word(name, c) for c in group.cell.compartments}
        record_active = "active" in self._recorded
        return Neurons(self.mapped, group, seed, self._follow, transfer, foreseen, record_active)

    def _transfer_table(self, key: Any, size: int, order: Any, plastic: object) -> list[Transfer]:
        if key not in self._transfer:
            return []
        steps, codes = np.asarray(self._transfer[key], float), 1 << self.mapped.weight_bits
        shapes = [(size, codes)] if plastic else [(size, codes), (size,)]
        if steps.shape not in shapes or not (np.abs(steps) <= 2 * codes).all():
            raise InputError(f"transfer[{key!r}] must be {shapes[0]} numbers within ±{2 * codes}")
        by_code = steps.ndim == 2
        table = np.ascontiguousarray(steps[order])
        return [Transfer(table, codes if by_code else 1, by_code, -codes // 2)]

    def _synapses(self, projection: Projection) -> list[Synapses]:
        """The projection as each thread sees it."""
        i, neurons = projection.connection, self._neurons[projection.population]
        if projection.compartment is not None:
            branch = neurons.branches[projection.compartment]
            sums, one = branch.inhibited if projection.inhibit else branch.excited, np.ones(1, "i2")
            return [
                Synapses([r], sums, one, True, 1, 0, [], [], []) for r in self._rows(projection)
            ]
        codes, plastic = self.mapped.weights[i], self.network.connections[i].plasticity is not None
        transfer = self._transfer_table(i, len(codes), projection.pair, plastic)
        shared, steps = self._rows(projection), neurons.group.steps
        alike = codes.strides == (0,) and not (plastic or transfer or shared[0].dense)
        codes = codes[:1] if alike else codes[projection.pair]
        weight = filled(codes, len(codes), np.int16)
        if plastic:
            self._plastic.append((projection, weight))
        return [
            Synapses(
                rows=[rows],
                sums=neurons.drive,
                weight=weight,
                alike=alike,
                efficacy=1 << steps.efficacy_bits,
                weight_shift=steps.weight_shift,
                learns=neurons.learns if plastic else [],
                transfer=transfer,
                resources=self._resources(i, rows),
            )
            for rows in shared
        ]

    def _resources(self, connection: int, rows: Rows) -> list[Resources]:
        codes = self.mapped.short_term.get(connection)
        if codes is None:
            return []
        extra, spent = zeros(rows.lines, np.int32), zeros(rows.lines, np.int32)
        decays = (int(code[0]) for code in (*codes.facilitation_decay, *codes.depression_decay))
        return [Resources(extra, spent, codes.use, codes.inverse_use, *decays)]

    def _add_probes(self) -> None:
        for name, neurons in self._neurons.items():
            for signal in self._recorded & neurons.state.keys():
                self._record(("state", signal, name), neurons.state[signal])
            for label in neurons.group.cell.compartments:
                branch = neurons.branches[label]
                if "active" in self._recorded:
                    self._record(("active", name, label), branch.active)
                if "plastic" in self._recorded and branch.learns:
                    self._record(("compartment_weights", name, label), branch.weight)
        if "plastic" in self._recorded:
            for j, (_, weight) in enumerate(self._plastic):
                self._record(("weights", "by projection", j), weight)

    def _shard(self, thread: int, synapses: list[Synapses]) -> Packed:
        settings = Settings()
        shard = Shard(
            member=[self._team[thread]],
            ring=[self._lines.ring],
            ahead=[self._foresight.shares[thread]],
            projections=synapses,
            tiles=[
                neurons.tile(part, self._lines.first_word[name], settings)
                for name, neurons in self._neurons.items()
                for part in tiles(shares(neurons.group.size, self.threads)[thread])
            ],
            probes=self._probes[thread],
            high=self._room_for_lines(),
            lowered=zeros(TILE, np.int32),
            total=zeros(TILE, np.int64),
            roots=zeros(TILE, np.int32),
        )
        return Packed(shard)

    def _advance(self, shard: int, start: int, stop: int) -> int:
        return advance(shard, start, stop)

    def step(self, ticks: int, inputs: Spikes | None = None) -> FixedBlock:
        """Run the next ``ticks`` ticks; see `Backend.step`."""
        spikes, high, traces, saturations = self._run(
            ticks, inputs, list_inputs="inputs" in self._recorded
        )
        found: dict[str, Any] = {
            "state": {},
            "active": {},
            "compartment_weights": {},
            "weights": {},
        }
        for (kind, outer, inner), trace in traces.items():
            found[kind].setdefault(outer, {})[inner] = trace
        found["weights"] = self._by_connection(found["weights"].get("by projection", {}))
        v_mv = {
            name: self.mapped.populations[name].to_mv(v)
            for name, v in found["state"].get("v", {}).items()
        }
        return FixedBlock(spikes=spikes, v_mv=v_mv, saturations=saturations, inputs=high, **found)

    def _by_connection(self, by_projection: Mapping[int, Int16s]) -> dict[int, Int16s]:
        """Plastic weights, along the last axis, from the order of delivery to that of pairs."""
        found: dict[int, Int16s] = {}
        for j, codes in by_projection.items():
            projection = self._plastic[j][0]
            if (i := projection.connection) not in found:
                found[i] = np.empty((*codes.shape[:-1], len(self.mapped.weights[i])), np.int16)
            found[i][..., projection.pair] = codes
        return found

    def weight_codes(self) -> dict[int, Int16s]:
        """The codes of every connection to a soma, as they are now, in the order of its pairs."""
        learned = self._by_connection({j: codes for j, (_, codes) in enumerate(self._plastic)})
        return self.mapped.weights | learned

    def compartment_weight_codes(self) -> dict[str, dict[str, Int16s]]:
        """The present codes of the compartments' weights, by population and compartment."""
        return {
            name: {label: n.branches[label].weight.copy() for label in n.group.compartment_weights}
            for name, n in self._neurons.items()
        }

    def weights(self) -> Weights:
        return Weights.from_codes(self.mapped, self.weight_codes(), self.compartment_weight_codes())
