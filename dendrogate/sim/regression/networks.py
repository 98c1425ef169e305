"""Small seeded random networks that, between them, use every key of the network file."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.network import (
    Array,
    Bell,
    Cell,
    Compartment,
    Connection,
    Hardware,
    Input,
    Network,
    Periodic,
    Plasticity,
    Population,
    ShortTerm,
    Soma,
    Table,
    Waveform,
)

T = TypeVar("T")
_AWKWARD_NAMES = ("module", "a b", "a_b", "<b>", "clk", "done", "1st", "$x$", "été", "*/", "wire")
_COMMON_WIDTHS = ((2, 1, 1), (4, 2, 2), (8, 1, 4))
_RARE_WIDTHS = ((None, None, None), (4, 1, 4), (8, 4, 1), (16, 2, 8), (32, 2, 2))
_WIDTHS_WITH_V_BITS = {10: (2, 1, 1), 12: (4, 2, 2), 16: (8, 1, 4), 20: (4, 1, 2), 32: (2, 2, 1)}
"""Lanes, somas and sparse lanes come in few combinations, so that networks can share a core."""
_ROOM: tuple[dict[str, Any], ...] = (
    {"inputs": 100, "neurons": 50},
    {"compartments": 9, "fan_in": 40, "synapses": 300},
    {"populations": 5, "weights": 500, "delay_ticks": 40},
    {"features": ["pulse", "subtract", "current"], "per_neuron": ["tau", "threshold"]},
)


def random_network(seed: int, index: int = 0) -> Network:
    """Network number ``index`` of the series ``seed``. A draw that is refused is made again."""
    for attempt in itertools.count():
        try:
            network = _Draw(np.random.default_rng([seed, index, attempt])).network()
            map_network(network)
        except InputError:
            continue
        return network
    raise AssertionError


class _Draw:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.tick_ms = self.pick([1.0, 1.0, 0.5, 0.1, 2.0])
        self.names = [str(name) for name in rng.permutation(_AWKWARD_NAMES)]

    def maybe(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def whole(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def number(self, low: float, high: float, count: int | None = None) -> Any:
        """To three decimals, or to quarters: those are exact, so V can equal a threshold."""
        drawn = self.rng.uniform(low, high, count)
        coarse = high - low > 1 and self.maybe(0.4)
        return np.clip(np.round(drawn * 4) / 4 if coarse else np.round(drawn, 3), low, high)

    def ms(self, least_ticks: float, most_ticks: float, count: int | None = None) -> Any:
        return np.round(self.number(least_ticks, most_ticks, count) * self.tick_ms, 6)

    def hz(self, least_chance: float, most_chance: float, count: int | None = None) -> Any:
        return np.round(self.number(least_chance, most_chance, count) * 1000 / self.tick_ms, 6)

    def name(self, plain: str) -> str:
        return self.names.pop() if self.names and self.maybe(0.1) else plain

    def network(self) -> Network:
        inputs = {self.name(f"in{i}"): self.input(i) for i in range(self.pick([0, 2, *[1] * 18]))}
        if self.maybe(0.25):
            inputs[self.name("extra")] = self.input(1)
        sizes = {
            self.name(f"pop{i}"): self.pick([1, 1, 2, 2, 3, 4])
            for i in range(self.pick([1, 1, 1, 2, 2, 3]))
        }
        crowded = self.maybe(0.03)
        if crowded:
            sizes[next(iter(sizes))] = self.whole(17, 35)
        sources = {name: group.size for name, group in inputs.items()} | sizes
        cells, populations, connections = {}, {}, []
        for name, size in sizes.items():
            keys = self.soma(size, plain=size > 16)
            learns = keys["firing"] != "none" and size <= 16 and self.maybe(0.2)
            rule = self.rule() if learns else None
            compartments = self.tree(name, size, sources, rule, connections)
            for _ in range(self.whole(0 if compartments else 1, 2)):
                connections.append(self.on_soma(name, size, sources, rule, len(connections)))
            each = {key: keys.pop(key) for key in list(keys) if np.ndim(keys[key]) == 1}
            weights = {
                label: self.weights(part.plasticity, size)
                for label, part in compartments.items()
                if part.effect == "weight" and self.maybe(0.2)
            }
            cells[f"cell{len(cells)}"] = Cell(soma=Soma(**keys), compartments=compartments)
            populations[name] = Population(
                cell=list(cells)[-1], size=size, weights_mv=weights, **each
            )
        v_bits = self.pick(list(_WIDTHS_WITH_V_BITS)) if self.maybe(0.25) else None
        widths = _WIDTHS_WITH_V_BITS[v_bits] if v_bits else self.pick(_COMMON_WIDTHS)
        lanes, somas, sparse_lanes = self.pick(_RARE_WIDTHS) if self.maybe(0.03) else widths
        hardware = Hardware(
            lanes=lanes,
            somas=somas,
            sparse_lanes=sparse_lanes,
            **(self.pick(_ROOM) if self.maybe(0.1) else {}),
            weight_bits=self.pick([3, 4, 6, 12, 16]) if self.maybe(0.2) else None,
            v_bits=v_bits,
        )
        return Network(
            tick_ms=self.tick_ms,
            seed=self.whole(0, 999),
            hardware=hardware,
            inputs=inputs,
            cells=cells,
            populations=populations,
            connections=connections,
        )

    def input(self, position: int) -> Input:
        size = self.pick([1, 2, 3, 4, 5, 6, 8, 12, 17, 33] if self.maybe(0.3) else [2, 3, 4, 6])
        poisson = self.maybe(0.6 if position else 0.1)
        return Input(
            size=size,
            rate_hz=self.hz(0, 1, self.pick([None, size])) if poisson else None,
            pulse_ms=self.whole(2, 5) * self.tick_ms if self.maybe(0.25) else None,
        )

    def waveform(self, low: float, high: float, size: int) -> Waveform:
        repeat, swing = self.maybe(0.5), high - low
        match self.whole(0, 3):
            case 0:
                return Bell(base=low, peak=swing, centre_ms=self.ms(5, 60), width_ms=self.ms(3, 30))
            case 1:
                return Periodic(
                    base=low + swing / 2,
                    amplitude=0.45 * swing,
                    period_ms=self.ms(6, 90),
                    phase_deg=self.number(0, 360),
                )
            case 2:
                times = np.sort(self.ms(1, 70, self.whole(2, 4)))
                levels = self.number(low, high, len(times))
                return Table(times_ms=times, values=levels, repeat=repeat)
        rows, columns = self.whole(2, 9), self.pick([1, size])
        samples = self.number(low, high, rows * columns)
        return Array(
            values=samples.reshape(rows, columns) if columns > 1 else samples,
            step_ms=self.pick([1, 1, 3, 2.5]) * self.tick_ms,
            repeat=repeat,
        )

    def soma(self, size: int, plain: bool) -> dict[str, Any]:
        """A soma's keys; an array is an override with one value for each neuron."""

        def each() -> int | None:
            return size if size > 1 and self.maybe(0.15) else None

        rest = self.pick([-65.0, -65.0, 0.0, -70.3])
        firing = self.pick(["pulse", "pulse", "reset", "reset", "reset", "poisson", "none"])
        leaks = not self.maybe(0.12)
        keys: dict[str, Any] = {"firing": firing, "rest_mv": rest - self.number(0, 1, each())}
        keys["tau_ms"] = self.ms(5, 40, each()) if leaks else math.inf
        optional = {
            "initial_mv": rest + self.number(-2, 12, each()),
            "drive_mv": self.number(-0.3, 1.5, each()),
            "floor_mv": rest - self.number(3, 9, each()),
            "synapse_tau_ms": self.ms(0.5, 8, each()),
        }
        if firing != "none":
            keys["threshold_mv"] = rest + self.number(4, 12, each())
        if firing == "pulse":
            optional["release_mv"] = rest + self.number(0.5, 4, each())
            optional["fall_tau_ms"] = self.ms(0.5, 8, each())
        elif firing == "reset":
            optional["reset_mv"] = rest + self.number(-3, 3, each())
            keys["reset"] = self.pick([None, "value", "subtract"])
            keys["refractory_ms"] = self.pick([None, self.ms(0, 5, each())])
        elif firing == "poisson":
            keys["rate_hz"] = self.hz(0.05, 1, each())
        if leaks:
            optional["bias_mv"] = self.number(-1, 9, each())
        keys |= {key: value for key, value in optional.items() if self.maybe(0.25)}
        if leaks and not plain and self.maybe(0.2):
            keys["noise"] = self.pick(["cir", "ou"])
            keys["sigma2"] = self.number(0.02, 0.2, each()) / self.tick_ms
            if keys["noise"] == "cir":
                keys["floor_mv"] = rest - self.number(12, 16, each())
        if leaks and self.maybe(0.12):
            keys["stimulus_mv"] = self.waveform(-2, 12, size)
        if not plain and self.maybe(0.12):
            varying = self.waveform(0, 45 / self.tick_ms, size)
            keys["jump_rate_hz"] = self.pick([self.hz(0.01, 0.05, each()), varying])
            keys["jump_mv"] = self.number(0.5, 4, each())
            keys["jump_sizes"] = self.pick([None, "fixed", "exponential"])
        return keys

    def rule(self) -> Plasticity:
        """Fast enough for weights to reach their bounds in a short run."""
        bcm = self.maybe(0.6)
        return Plasticity(
            rule="bcm" if bcm else "hebb",
            eta=self.pick([0.004, 0.05, 0.5]),
            min_mv=self.pick([0, 0, -2.5]),
            max_mv=self.pick([None, 4, 7.3]),
            target_hz=self.hz(0.02, 0.4),
            activity_tau_ms=self.ms(3, 40),
            theta_tau_ms=self.ms(5, 200) if bcm else None,
        )

    def weights(self, rule: Plasticity | None, count: int | None) -> Any:
        return self.number(0.5, 4, count) if rule else self.number(-5, 10, count)

    def wiring(self, name: str, size: int, sources: dict[str, int]) -> tuple[dict[str, Any], int]:
        """A connection's source, pattern and delays, and its number of pairs if known."""
        source = self.pick([*sources, *[next(iter(sources))] * 2])
        lines = sources[source]
        listed = np.column_stack([self.rng.integers(n, size=6) for n in (lines, size)])
        listed = listed[: self.whole(1, 6)]
        patterns: list[tuple[dict[str, Any], int]] = [({"pairs": listed}, len(listed))]
        if lines * size <= 70:
            patterns += [({"pattern": "all"}, lines * size)] * 2
            patterns += [({"probability": self.number(0, 1)}, 0)]
        if lines == size:
            patterns += [({"pattern": "one_to_one"}, size)] * 2
        if most := min(lines - (source == name), max(2, 24 // size)):
            fan_in = self.whole(1, most)
            patterns += [({"fan_in": fan_in}, fan_in * size)]
        keys, pairs = self.pick(patterns)
        delay = self.pick([0, 0, 0, 0, 1, 2, self.whole(3, 20)])
        if pairs and self.maybe(0.1):
            delay = self.rng.integers(4, size=pairs)
        return {"source": source, "delay_ticks": delay, **keys}, pairs

    def on_soma(
        self, name: str, size: int, sources: dict[str, int], rule: Plasticity | None, number: int
    ) -> Connection:
        keys, pairs = self.wiring(name, size, sources)
        rule = rule if self.maybe(0.8) else None
        if size <= 16 and sources[keys["source"]] <= 6 and self.maybe(0.12):
            depression, facilitation = self.pick([(1, 0), (0, 1), (1, 1)])
            keys["short_term"] = ShortTerm(
                use=self.number(0.05, 1),
                depression_tau_ms=self.ms(2, 40) if depression else None,
                facilitation_tau_ms=self.ms(2, 40) if facilitation else None,
            )
        return Connection(
            target=name,
            name=self.name(f"link{number}") if self.maybe(0.2) else None,
            weight_mv=self.weights(rule, pairs if pairs and self.maybe(0.6) else None),
            plasticity=rule,
            **keys,
        )

    def tree(
        self,
        name: str,
        size: int,
        sources: dict[str, int],
        rule: Plasticity | None,
        connections: list[Connection],
    ) -> dict[str, Compartment]:
        """A cell's compartments. The connections onto them are added to ``connections``."""
        parts: dict[str, dict[str, Any]] = {}
        for i in range(self.pick([0, 1] if size > 16 else [0, 0, 1, 1, 2, 3, 4, 6])):
            effect = self.pick(["weight", "weight", "dec", "dec", "excite"]) if parts else "weight"
            keys: dict[str, Any] = {
                "effect": effect,
                "inhibition": self.pick(["veto", "subtract"]),
                "counter": self.pick([None, None, "sorter", "adder"]),
            }
            if effect == "weight":
                weighted = [label for label, part in parts.items() if part["effect"] == "weight"]
                keys["parent"] = self.pick([None, *weighted, *weighted])
                keys["plasticity"] = rule if self.maybe(0.5) else None
                keys["weight_mv"] = self.weights(keys["plasticity"], None)
            else:
                parents = {self.pick(list(parts)): None for _ in range(self.pick([1, 1, 2]))}
                keys["parent"] = list(parents) if len(parents) > 1 else next(iter(parents))
            label = self.name(f"part{i}")
            certain = 0
            for kind in self.pick(["e", "e", "ee", "ei", "ei", "eei", "i", ""]):
                wiring, pairs = self.wiring(name, size, sources)
                certain += pairs // size * (kind == "e")
                connections.append(
                    Connection(
                        target=f"{name}.{label}",
                        kind="inhibit" if kind == "i" else self.pick([None, "excite"]),
                        **wiring,
                    )
                )
            keys["threshold"] = self.whole(1, max(1, min(certain, self.pick([3, 3, 12]))))
            parts[label] = keys
        for label, keys in parts.items():
            steps = sum(
                part["effect"] != "weight" and label in np.atleast_1d(part["parent"])
                for part in parts.values()
            )
            keys["threshold"] += self.whole(0, steps)
        return {label: Compartment(**keys) for label, keys in parts.items()}
