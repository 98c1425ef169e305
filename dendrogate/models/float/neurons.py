"""A population's state in the float model, and the structs through which the kernels see it."""

from typing import Any

import numpy as np

from dendrogate import randomness
from dendrogate.models.float.dendrites import Compartment
from dendrogate.models.float.membrane import NOISES, Jumps, Membrane, Signal
from dendrogate.models.float.soma import FIRINGS, Current, Rule, Soma
from dendrogate.models.float.synapses import Plastic
from dendrogate.models.float.tick import Tile
from dendrogate.models.machine.layout import Follow, Link, Settings
from dendrogate.models.machine.structs import Floats, filled, zeros
from dendrogate.network import Network, Waveform, values


def decay(tau_ms: Any, tick_ms: float) -> Any:
    """What is left after one tick; nothing, without a time constant."""
    return 0.0 if tau_ms is None else np.exp(-tick_ms / np.asarray(tau_ms, float))


class Neurons:
    def __init__(self, network: Network, name: str, seed: int, follow: Follow) -> None:
        self._soma, self._rule = soma, rule = network.somas[name], network.rules.get(name)
        self._tick_ms = tick_ms = network.tick_ms
        self.size = size = network.sizes[name]
        self.v_mv = filled(soma.value("initial_mv"), size, float)
        self.input_mv, self._current_mv = zeros(size, float), zeros(size, float)
        self._high, self._held = zeros(size, np.uint8), zeros(size, np.int32)
        self._activity, self._theta = zeros(size, float), filled(1, size, float)
        self._modification_mv = zeros(size, float)
        self.plastic = (
            [Plastic(self._modification_mv, rule.min_mv, rule.max_mv or 0)] if rule else []
        )

        first = network.first_line[name] - network.first_line[next(iter(network.populations))]
        numbers = np.arange(first, first + size)
        self._streams = {
            purpose: randomness.draw(randomness.key(seed, purpose), numbers)
            for purpose in ("noise", "firing", "jumps")
        }
        self._hazard = -np.log1p(-randomness.uniform(randomness.key(seed, "first jump"), numbers))
        self._courses = {
            key: follow(lambda t, wave=wave, scale=scale: scale * wave((t + 0.5) * tick_ms))
            for key, scale in (("stimulus_mv", 1.0), ("jump_rate_hz", tick_ms / 1000))
            if isinstance(wave := getattr(soma, key), Waveform)
        }

        plain = ("drive_mv", "rest_mv", "threshold_mv", "release_mv", "reset_mv")
        self._soma_settings = {key: soma.value(key) for key in plain} | {
            "fall_decay": decay(soma.value("fall_tau_ms"), tick_ms),
            "probability": soma.value("rate_hz") * tick_ms / 1000,
        }
        self._membrane_settings = {
            "level_mv": soma.value("rest_mv") + soma.value("bias_mv"),
            "decay": decay(soma.value("tau_ms"), tick_ms),
            "floor_mv": soma.value("floor_mv"),
            "sigma2": soma.value("sigma2"),
        }
        self._refractory_ticks = np.asarray(values.ticks(soma.value("refractory_ms"), tick_ms))
        self._synapse_decay = np.atleast_1d(decay(soma.synapse_tau_ms, tick_ms))
        steady = "jump_rate_hz" not in self._courses
        self._jumps_per_tick = soma.value("jump_rate_hz") * tick_ms / 1000 if steady else None
        self._jump_mv = soma.value("jump_mv")
        self.compartments = self._compartments(network, name)
        self._tree = [self.compartments[label] for label in network.cell_of(name).tips_first]

    def _compartments(self, network: Network, population: str) -> dict[str, Compartment]:
        cell, size = network.cell_of(population), self.size
        weights_mv = network.compartment_weights_mv(population)
        link = {name: Link(i) for i, name in enumerate(cell.tips_first)}
        found: dict[str, Compartment] = {}
        paths: dict[str, list[Link]] = {}
        for name in reversed(cell.tips_first):
            part = cell.compartments[name]
            parents, weighted = [link[p] for p in part.parents], name in weights_mv
            paths[name] = [link[name], *(paths[part.parents[0]] if parents else ())]
            found[name] = Compartment(
                threshold=part.threshold,
                veto=part.inhibition == "veto",
                excited=zeros(size, np.int32),
                inhibited=zeros(size, np.int32),
                lowered=zeros(size, np.int32),
                active=zeros(size, np.uint8),
                excites=parents if part.effect == "excite" else [],
                lowers=parents if part.effect == "dec" else [],
                weighted=weighted,
                weight_mv=filled(weights_mv.get(name, 0), size * weighted, float),
                distal_mv=zeros(size * weighted, float),
                onward_mv=found[part.parents[0]].distal_mv if parents else self.input_mv,
                plastic=self.plastic if part.plasticity else [],
                path=paths[name] if part.plasticity else [],
            )
        return found

    def tile(self, part: slice, first_word: int, settings: Settings) -> Tile:
        current = []
        if self._soma.synapse_tau_ms is not None:
            current = [Current(self._current_mv[part], settings(self._synapse_decay, part, float))]
        soma = Soma(
            size=part.stop - part.start,
            firing=FIRINGS.index(self._soma.firing),
            subtract=self._soma.reset == "subtract",
            v_mv=self.v_mv[part],
            high=self._high[part],
            held=self._held[part],
            input_mv=self.input_mv[part],
            stream=self._streams["firing"][part],
            refractory_ticks=settings(self._refractory_ticks, part, np.int32),
            membrane=[self._membrane(part, settings)],
            current=current,
            rule=self._learning(part),
            **{key: settings(value, part, float) for key, value in self._soma_settings.items()},
        )
        return Tile(part.start, first_word + part.start // 64, self._tree, [soma])

    def _membrane(self, part: slice, settings: Settings) -> Membrane:
        def signal(key: str, steady: Floats | None = None) -> list[Signal]:
            if key in self._courses:
                return [Signal(*self._courses[key].seen_from(part))]
            return [] if steady is None else [Signal(settings(steady, part, float), 0, 1)]

        jumps = []
        if self._soma.jump_rate_hz is not None:
            jumps = [
                Jumps(
                    rate_per_tick=signal("jump_rate_hz", self._jumps_per_tick),
                    size_mv=settings(self._jump_mv, part, float),
                    exponential=self._soma.jump_sizes == "exponential",
                    hazard=self._hazard[part],
                    stream=self._streams["jumps"][part],
                )
            ]
        return Membrane(
            noise=NOISES.index(self._soma.noise),
            stream=self._streams["noise"][part],
            stimulus_mv=signal("stimulus_mv"),
            jumps=jumps,
            **{key: settings(value, part, float) for key, value in self._membrane_settings.items()},
        )

    def _learning(self, part: slice) -> list[Rule]:
        if (rule := self._rule) is None:
            return []
        assert rule.eta is not None
        return [
            Rule(
                activity=self._activity[part],
                theta=self._theta[part],
                modification_mv=self._modification_mv[part],
                bcm=rule.rule == "bcm",
                eta=rule.eta,
                full=1000 / self._tick_ms / rule.target_hz,
                activity_decay=decay(rule.activity_tau_ms, self._tick_ms),
                theta_decay=decay(rule.theta_tau_ms or np.inf, self._tick_ms),
            )
        ]
