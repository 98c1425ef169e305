"""A population's state in the integer model, and the structs through which the kernels see it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from dendrogate.mapping import MappedNetwork, MappedPopulation, waves
from dendrogate.mapping.noise import JUMP_UNIT, jump_table
from dendrogate.models.fixed.dendrites import Branch
from dendrogate.models.fixed.learning import Rule
from dendrogate.models.fixed.soma import FIRINGS, Current, Jumps, Noise, Soma, Wave
from dendrogate.models.fixed.synapses import Learns, Transfer
from dendrogate.models.fixed.tick import Tile
from dendrogate.models.machine.layout import Follow, Link, Settings
from dendrogate.models.machine.structs import filled, zeros


class Neurons:
    """``state`` has, by name, each signal that the population has: an array over its neurons."""

    def __init__(
        self,
        mapped: MappedNetwork,
        group: MappedPopulation,
        seed: int,
        follow: Follow,
        transfer: Mapping[str, list[Transfer]],
        foreseen: Mapping[str, int],
        record_active: bool,
    ) -> None:
        self.group, self._mapped = group, mapped
        soma, size, rule = group.soma, group.size, group.learning
        self.state = {"v": filled(soma.initial, size, np.int32), "busy": zeros(size, np.int32)}
        self.drive = filled(soma.drive, size, np.int32)
        self._high = zeros(size, np.uint8)
        if soma.synapse is not None:
            self.state["current"] = zeros(size, np.int32)
        self.learns = []
        if rule is not None:
            self.state["activity"] = zeros(size, np.int32)
            self.state["theta"] = filled(rule.initial_theta, size, np.int64)
            self.state["modification"] = zeros(size, np.int32)
            self.learns = [Learns(self.state["modification"], rule.lowest, rule.highest)]
        drawn = {"membrane": soma.noise or soma.firing == "poisson", "jumps": soma.jumps}
        self._streams = {
            purpose: filled(group.streams(seed, purpose) if used else 0, size, np.uint64)
            for purpose, used in (drawn | {"learning": rule}).items()
        }
        self._courses = {
            name: follow(lambda ticks, wave=wave: wave.codes[wave.rows(ticks)])
            for name, wave in (
                ("stimulus", soma.stimulus),
                ("jumps", soma.jumps and soma.jumps.chance),
            )
            if isinstance(wave, waves.Wave)
        }
        self.branches = self._branches(transfer, foreseen, record_active)
        self._tree = [self.branches[name] for name in group.cell.tips_first]

    def _branches(
        self,
        transfer: Mapping[str, list[Transfer]],
        foreseen: Mapping[str, int],
        record_active: bool,
    ) -> dict[str, Branch]:
        group, cell, size = self.group, self.group.cell, self.group.size
        link = {name: Link(i) for i, name in enumerate(cell.tips_first)}
        branches: dict[str, Branch] = {}
        for name in reversed(cell.tips_first):
            part, active = cell.compartments[name], zeros(size, np.uint8)
            weighted, on_soma = part.effect == "weight", not part.parents
            branches[name] = Branch(
                threshold=part.threshold,
                foreseen=foreseen[name],
                wanted=record_active or weighted or any(foreseen[p] < 0 for p in part.parents),
                veto=part.inhibition == "veto",
                excited=zeros(size, np.int32),
                inhibited=zeros(size, np.int32),
                active=active,
                exciters=[link[child] for child in cell.children(name, "excite")],
                lowerers=[link[child] for child in cell.children(name, "dec")],
                weighted=weighted,
                on_soma=on_soma,
                through=active if on_soma else branches[part.parents[0]].reaches,
                reaches=zeros(size, np.uint8) if weighted and not on_soma else active,
                weight=filled(group.compartment_weights.get(name, 0), size * weighted, np.int16),
                gain=1 << group.steps.efficacy_bits + group.steps.weight_shift,
                learns=self.learns if part.plasticity else [],
                transfer=transfer.get(name, []),
            )
        return branches

    def tile(self, part: slice, first_word: int, settings: Settings) -> Tile:
        word = first_word + part.start // 64
        return Tile(part.start, word, self._tree, [self._soma(part, settings)], self._rule(part))

    def _soma(self, part: slice, settings: Settings) -> Soma:
        soma = self.group.soma

        def codes(*values: NDArray[np.int64]) -> list[NDArray[np.int32]]:
            return [settings(value, part, np.int32) for value in values]

        def wave(name: str) -> list[Wave]:
            return [Wave(*self._courses[name].seen_from(part))] if name in self._courses else []

        current, noise, jumps = [], [], []
        if soma.synapse is not None:
            current = [Current(self.state["current"][part], *codes(*soma.synapse))]
        if soma.noise is not None:
            noise = [Noise(soma.noise.cir, *codes(*soma.noise.gain))]
        if soma.jumps is not None:
            bound = soma.jumps.chance
            chance = (
                wave("jumps")
                if isinstance(bound, waves.Wave)
                else [Wave(settings(bound, part, np.int64), 0, 1)]
            )
            units = jump_table() if soma.jumps.exponential else np.full(256, JUMP_UNIT)
            size_m, size_s = codes(*soma.jumps.size)
            jumps = [Jumps(self._streams["jumps"][part], chance, size_m, size_s, units)]
        steady, leak_m, leak_s, fall_m, fall_s = codes(soma.drive, *soma.leak, *soma.fall)
        plain = ("level", "rest", "floor", "threshold", "release", "reset", "refractory")
        return Soma(
            size=part.stop - part.start,
            v_bits=self._mapped.v_bits,
            firing=FIRINGS.index(soma.firing),
            subtract=soma.subtract,
            has_floor=soma.has_floor,
            v=self.state["v"][part],
            busy=self.state["busy"][part],
            high=self._high[part],
            drive=self.drive[part],
            stream=self._streams["membrane"][part],
            steady=steady,
            chance=settings(soma.chance, part, np.int64),
            leak_m=leak_m,
            leak_s=leak_s,
            fall_m=fall_m,
            fall_s=fall_s,
            stimulus=wave("stimulus"),
            current=current,
            noise=noise,
            jumps=jumps,
            **{name: settings(getattr(soma, name), part, np.int32) for name in plain},
        )

    def _rule(self, part: slice) -> list[Rule]:
        rule = self.group.learning
        if rule is None:
            return []
        factors = (*rule.activity_decay, *rule.theta_decay, *rule.eta)
        return [
            Rule(
                self.state["activity"][part],
                self.state["theta"][part],
                self.state["modification"][part],
                self._streams["learning"][part],
                rule.bcm,
                rule.unit_bits,
                self._mapped.weight_bits,
                rule.increment,
                *(int(code[0]) for code in factors),
            )
        ]
