"""The transistor neuron in time: on recorded lines, or in lock-step with whatever makes them."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dendrogate.analog.background import Background
from dendrogate.analog.circuits.block import Deck
from dendrogate.analog.circuits.dendrite import dendrite, summing
from dendrogate.analog.circuits.register import RegisterSizes, add_bias
from dendrogate.analog.circuits.soma import soma
from dendrogate.analog.neuron import CLOCK_FALLS, WINDOW_CLOSES, WINDOW_OPENS, Neuron, Scales
from dendrogate.analog.ngspice import Floats, Simulation, transient_command
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import REST
from dendrogate.progress import Progress

_EDGE = 0.002
_LONGEST_STEP = 0.1
_FLOOR_TICKS = 0.005
"""The time constant with which the floor holds the membrane."""
_OPTIONS = "method=gear gmin=1e-14 trtol=50 chgtol=1e-12 abstol=1e-9 vntol=1e-4"
"""The membrane holds picocoulombs, so the time step need not follow each gate's femtocoulombs."""
_Lines = Callable[[Simulation, str, float], float]


@dataclass(frozen=True)
class AnalogTrace:
    """``time_s`` and ``membrane_v`` hold every point of the simulation; the rest go by tick.

    ``v_mv`` is the membrane at the end of each tick, in the model's terms, and ``high`` is what the
    comparator made of it.
    """

    time_s: Floats
    membrane_v: Floats
    v_mv: Floats
    high: NDArray[np.bool_]


@dataclass(frozen=True)
class NeuronBench:
    """A neuron's dendrites, summing and soma, with ideal clocks, lines and reference levels."""

    pdk: Pdk
    sizes: RegisterSizes
    conditions: Conditions
    neuron: Neuron
    scales: Scales

    @property
    def supply_v(self) -> float:
        return self.pdk.supply_v * self.conditions.supply

    def _share(self, from_rest_mv: float) -> float:
        return REST + from_rest_mv * self.scales.v_per_mv / self.pdk.supply_v

    def to_mv(self, membrane_v: Floats) -> Floats:
        from_rest_v = (membrane_v / self.supply_v - REST) * self.pdk.supply_v
        return self.neuron.rest_mv + from_rest_v / self.scales.v_per_mv

    def _clock(self, rises: float, falls: float) -> str:
        times = np.array([rises, _EDGE, _EDGE, falls - rises - _EDGE, 1]) * self.scales.tick_s
        return f"pulse(0 {self.supply_v:g} {' '.join(f'{time:.9g}' for time in times)})"

    def _steps(self, by_tick: Floats) -> str:
        """A source that takes each tick's voltage as the clock falls."""
        points, last = ["0 0"], np.append(0, by_tick)
        for tick in np.flatnonzero(np.diff(last)):
            for late, volts in ((0, last[tick]), (_EDGE, by_tick[tick])):
                time_s = (tick + CLOCK_FALLS + late) * self.scales.tick_s
                points.append(f"{time_s:.12g} {volts:.7g}")
        return "\n+ ".join(textwrap.wrap(f"pwl({' '.join(points)})", 98))

    def _add_background(self, deck: Deck, background: Background) -> None:
        """Ideal sources. Like the legs, they conduct in the window and follow the supply."""
        neuron, scales = self.neuron, self.scales
        draws = neuron.firing == "poisson"
        deck.source(
            "draw", "draw", self._steps(np.where(background.may_fire & draws, self.supply_v, 0.0))
        )
        if (added_mv := background.added_mv + neuron.constant_mv).any():
            deck.source("added", "added", self._steps(added_mv))
            siemens = scales.lsb_a / neuron.weight_step_mv / self.pdk.supply_v
            current = f"{siemens:.7g}*v(added)*v(window)*(1-v(cut)/v(vdd))"
            deck.netlist.B("added", "0", "membrane", i=current)
        if self._share(neuron.floor_mv) > 0:
            deck.reference("floor", self._share(neuron.floor_mv))
            siemens = scales.capacitance_f(neuron) / (_FLOOR_TICKS * scales.tick_s)
            deck.netlist.B("floor", "0", "membrane", i=f"{siemens:.7g}*uramp(v(floor)-v(membrane))")

    def _deck(self, lines: Sequence[str], background: Background) -> Deck:
        pdk, neuron, scales = self.pdk, self.neuron, self.scales
        deck = Deck(pdk, f"A dendritic neuron on {pdk.name}", self.conditions, _OPTIONS)
        add_bias(deck, self.sizes)
        deck.source("clock", "clock", self._clock(1, 1 + CLOCK_FALLS))
        deck.source("window", "window", self._clock(WINDOW_OPENS, WINDOW_CLOSES))
        deck.source("sample", "sample", self._clock(WINDOW_CLOSES, 1 - _EDGE))
        deck.reference("rest", REST)
        deck.reference("threshold", self._share(neuron.threshold_mv - scales.margin_mv))
        deck.reference("lower", self._share(neuron.lower_mv + scales.reset_trim_mv))
        for k, line in enumerate(lines):
            deck.source(f"line{k}", f"line{k}", line)
        for branch in neuron.branches:
            deck.place(f"dendrite{branch.line}", dendrite(pdk, self.sizes, branch), dump="rest")
        if neuron.units(-1):
            units = min(neuron.units(-1), self.sizes.codes)
            deck.place("summing", summing(pdk, units, scales.inhibit_trim))
        else:
            deck.reference("inhibit", 0)
        self._add_background(deck, background)
        deck.place("soma", soma(pdk, scales.soma(neuron)), input="excite")
        start_v = {"membrane": self._share(neuron.initial_mv) * self.supply_v}
        start_v |= {"xsoma.xfire.slave_n": self.supply_v, "xsoma.xfire.master": 0}
        for k in range(1, neuron.refractory_ticks):
            start_v |= {f"xsoma.xlate{k}.master": 0, f"xsoma.xlate{k}.slave_n": self.supply_v}
        deck.cards += [f".ic v({node})={v:.7g}" for node, v in start_v.items()]
        deck.cards.append(".save v(membrane) v(pulse)")
        names = [f"compartment {name!a}" for name in neuron.compartments]
        names += [f"a synapse from {s.source!a}[{s.index}]" for s in neuron.synapses]
        deck.cards += [f"* line{k} is {name}" for k, name in enumerate(names)]
        return deck

    def _replay_deck(self, lines: NDArray[np.bool_], background: Background) -> Deck:
        return self._deck([self._steps(self.supply_v * line) for line in lines.T], background)

    def _span(self, ticks: int) -> tuple[float, float]:
        """The longest step, and the time by which the last tick's output is known."""
        return _LONGEST_STEP * self.scales.tick_s, (ticks + CLOCK_FALLS) * self.scales.tick_s

    def _run(self, deck: Deck, ticks: int, lines_v: _Lines) -> AnalogTrace:
        deck.source("pace", "pace", "dc 0 external")  # So that Python is called at every step.
        simulation, progress = deck.simulation(), Progress(ticks, "ticks")

        def source(name: str, time_s: float) -> float:
            if name == "vpace":
                progress.reached(min(int(time_s / self.scales.tick_s), ticks))
            return lines_v(simulation, name, time_s)

        probes = ["membrane", "pulse"]
        time_s, membrane_v, pulse_v = simulation.transient(*self._span(ticks), probes, source)
        ends_s = np.arange(1, ticks + 1) * self.scales.tick_s
        output_v = np.interp(ends_s + CLOCK_FALLS * self.scales.tick_s, time_s, pulse_v)
        v_mv = self.to_mv(np.interp(ends_s, time_s, membrane_v))
        return AnalogTrace(time_s, membrane_v, v_mv, output_v > self.supply_v / 2)

    @property
    def transistors(self) -> int:
        deck = self._deck(["dc 0"] * self.neuron.lines, Background(np.zeros(0), np.zeros(0, bool)))
        return sum(transistor.units for transistor in deck.transistors)

    def netlist(self, lines: NDArray[np.bool_], background: Background) -> str:
        """The deck that `replay` runs, for plain ngspice."""
        analysis = "." + transient_command(*self._span(len(lines)))
        deck = self._replay_deck(lines, background)
        return deck.text([analysis, ".print tran v(membrane) v(pulse)"])

    def replay(self, lines: NDArray[np.bool_], background: Background) -> AnalogTrace:
        """Run on an array of ticks by lines."""
        return self._run(self._replay_deck(lines, background), len(lines), lambda *_: 0.0)

    def lock_step(
        self, background: Background, exchange: Callable[[bool], Sequence[bool]]
    ) -> AnalogTrace:
        """Run with ``exchange``, which takes the last tick's output and gives this tick's lines."""
        names = {f"vline{k}": k for k in range(self.neuron.lines)}
        deck, ticks = (
            self._deck(["dc 0 external"] * len(names), background),
            len(background.added_mv),
        )
        # This source makes the simulator land on the moment of each exchange, the first included.
        deck.source("exchange", "exchange", self._clock(CLOCK_FALLS, WINDOW_OPENS))
        supply_v, tick_s = self.supply_v, self.scales.tick_s
        old = new = [False] * len(names)
        begun = 0

        def lines_v(simulation: Simulation, name: str, time_s: float) -> float:
            nonlocal old, new, begun
            now = time_s / tick_s - CLOCK_FALLS
            if now > begun + _EDGE * 1e-4 and begun < ticks:
                old, new = new, exchange(simulation.latest("pulse") > supply_v / 2)
                begun += 1
            if (k := names.get(name)) is None:
                return 0.0
            done = min(max((now - begun + 1) / _EDGE, 0.0), 1.0)
            return supply_v * (new[k] * done + old[k] * (1 - done))

        return self._run(deck, ticks, lines_v)
