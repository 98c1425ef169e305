"""The sweep: ``somas`` neurons a clock through the membrane, firing and learning."""

from typing import Any, NamedTuple

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value, signed
from amaranth.utils import ceil_log2

from dendrogate.hdl.core import settings as ports
from dendrogate.hdl.core.clocking import counter, delayed, flag
from dendrogate.hdl.core.lanes import Lanes
from dendrogate.hdl.core.memories import streams
from dendrogate.hdl.core.outlet import Outlet
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.sequencer import Marks, Sequencer
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.core.watch import watch_layout
from dendrogate.hdl.core.waves import WaveClock
from dendrogate.hdl.generator import next_state
from dendrogate.hdl.learning import LearningStep
from dendrogate.hdl.pipeline import Datapath
from dendrogate.hdl.soma_step import SomaStep

_MEMORY_LEAD = 4
"""The most clocks by which a row must be known before its data are due."""


class Tap(NamedTuple):
    """The row of neurons that passes one stage."""

    valid: Any
    ends: Any
    row: Signal


class Sweep(Elaboratable):
    """Stages count from the clock of a tile's last slot. Each memory is read just in time for the
    stage that needs it, and written from the stage that gives its next value."""

    def __init__(
        self, profile: Profile, storage: Storage, sequencer: Sequencer, lanes: Lanes, outlet: Outlet
    ) -> None:
        self.profile, self.storage = profile, storage
        self.sequencer, self.lanes, self.outlet = sequencer, lanes, outlet
        self._m = Module()
        self._flow: list[tuple[Value, Any]] = []
        self._taps: dict[int, Tap] = {}
        self._made: dict[str, tuple[list[Any], int]] = {}
        self.watch: Any = Signal(watch_layout(profile))

    def elaborate(self, platform: Any) -> Module:
        m, outlet = self._m, self.outlet
        self._start()
        spikes, saturated, stage = self._fire()
        m.d.sync += self.storage.saturated.eq(Mux(self._tap(stage).valid, sum(saturated), 0))
        end = self._learn(spikes, stage) if self.profile.learns else stage
        tap = self._tap(end)
        m.d.comb += [
            outlet.valid.eq(tap.valid),
            outlet.last.eq(tap.ends.tick),
            outlet.spikes.eq(delayed(m, spikes, end - stage)),
            self.sequencer.retired.eq(tap.ends.tile),
        ]
        for key, (units, first) in self._made.items():
            for shown, unit in zip(self.watch, units, strict=True):
                m.d.comb += shown[key].eq(self._result(unit, f"next_{key}", first, end))
        return m

    def _start(self) -> None:
        """Turn the end of a tile's slots into its rows, from stage 1 on."""
        m, ends = self._m, self.sequencer.ends
        running = Signal()
        place = counter(m, ceil_log2(self.profile.rows_per_tile), running, 0, "place")
        last = running & place.all()
        m.d.sync += running.eq(ends.tile | running & ~last)
        marks: Any = Signal(Marks)
        m.d.comb += marks.eq(Mux(last, delayed(m, ends, 1, ends.tile), 0))
        self._flow.append((running, marks))

    def _tap(self, stage: int) -> Tap:
        m, flow = self._m, self._flow
        while len(flow) < stage:
            flow.append((flag(m, flow[-1][0]), flag(m, flow[-1][1])))
        if stage not in self._taps:
            valid, ends = flow[stage - 1]
            bits = self.storage["neurons"].geometry.row_bits
            self._taps[stage] = Tap(valid, ends, counter(m, bits, valid, ends.tick, "row"))
        return self._taps[stage]

    def _feed(
        self, name: str, units: list[Any], first: int, address: Any = None
    ) -> tuple[Any, int]:
        """Give each unit its element's fields when due; the row, and the stage that it came in."""
        m, ram, arrival = self._m, self.storage[name], units[0].arrival
        due = {key: first + arrival[key] for key, _ in ram.geometry.layout if key in arrival}
        stage = min(due.values(), default=first)
        early = stage - ram.latency
        row = ram.read(m, address(early) if address else self._tap(early).row)
        for unit, element in zip(units, row, strict=True):
            for key, when in due.items():
                m.d.comb += getattr(unit, key).eq(delayed(m, element[key], when - stage))
        return row, stage

    def _store(self, name: str, stage: int, elements: list[Any]) -> None:
        tap = self._tap(stage)
        self.storage[name].write(self._m, tap.row, Cat(elements), tap.valid)

    def _result(self, unit: Datapath, name: str, first: int, stage: int) -> Any:
        """A unit's output at ``stage``, which is after the one that works it out."""
        value, born = unit.results[name]
        return delayed(self._m, value, stage - first - born)

    def _units(self, name: str, units: list[Any]) -> None:
        for i, unit in enumerate(units):
            self._m.submodules[f"{name}{i}"] = unit
            for key in sorted(ports.population_ports(self.profile).keys() & unit.settings.keys()):
                self._m.d.comb += getattr(unit, key).eq(self.sequencer.settings[key])

    def _draw(self, purpose: str, units: list[Any], first: int) -> None:
        m, name, port = self._m, f"{purpose}_streams", streams(self.profile)[purpose]
        ram, stage = self.storage[name], first + units[0].arrival[port]
        row = ram.read(m, self._tap(stage - ram.latency).row)
        m.d.comb += [
            getattr(unit, port).eq(own.state) for unit, own in zip(units, row, strict=True)
        ]
        wait = self.profile.spare_registers
        self._store(name, stage + wait, [delayed(m, next_state(m, own.state), wait) for own in row])

    def _keep(self, name: str, key: str, units: list[Any], first: int) -> int:
        """Take one piece of state from its memory and put the next back; the stage of that."""
        self._feed(name, units, first)
        stage = first + units[0].results[f"next_{key}"][1] + 1
        self._store(name, stage, [self._result(u, f"next_{key}", first, stage) for u in units])
        return stage

    def _fire(self) -> tuple[Value, Value, int]:
        """The somas: their spikes and saturations, and the stage of those."""
        m, profile, lanes = self._m, self.profile, self.lanes
        options: Any = {"v_bits": profile.v_bits, "total": signed(profile.sum_bits)}
        options |= {
            "settings": ports.soma_ports(profile),
            "steady": ports.population_ports(profile),
        }
        somas = [SomaStep(**options, timing="streaming") for _ in range(profile.somas)]
        self._units("soma", somas)
        first = max(1 + _MEMORY_LEAD, lanes.latency - somas[0].arrival["total"])
        self._made |= dict.fromkeys(somas[0].state, (somas, first))
        wait = first + somas[0].arrival["total"] - lanes.latency
        for soma, total in zip(somas, lanes.totals, strict=True):
            m.d.comb += soma.total.eq(delayed(m, total, wait))
        for group in ports.neuron_ports(profile):
            self._feed(f"each_{group}", somas, first)
        for name in ports.waves(profile):
            clock = m.submodules[f"{name}_clock"] = WaveClock(name, self.storage, self.sequencer)
            self._feed(f"{name}_table", somas, first, lambda at, c=clock: self._table_row(c, at))
        for purpose in sorted(streams(profile).keys() - {"learning"}):
            self._draw(purpose, somas, first)
        if "current" in profile:
            self._keep("currents", "current", somas, first)

        row, came = self._feed("neurons", somas, first)
        stage = first + somas[0].latency + 1
        exists = delayed(m, Cat(neuron.exists for neuron in row), stage - came)
        state = [f"next_{key}" for key in ("v", "busy") if key in somas[0].state]
        elements = [
            Cat(*(self._result(soma, key, first, stage) for key in state), exists[i])
            for i, soma in enumerate(somas)
        ]
        self._store("neurons", stage, elements)
        spikes, saturated = (
            Cat(self._result(soma, key, first, stage) for soma in somas) & exists
            for key in ("high", "saturated")
        )
        return spikes, saturated, stage

    def _table_row(self, clock: WaveClock, stage: int) -> Value:
        """Where a table has a column for each neuron, the row moves on with the sweep."""
        tap = self._tap(stage - 1)
        offset = counter(self._m, len(clock.row), tap.valid, tap.ends.job, "offset", by=clock.each)
        return delayed(self._m, clock.row + offset)

    def _learn(self, spikes: Value, stage: int) -> int:
        """The learning rule; the stage by which all of its state is written."""
        m, profile = self._m, self.profile
        settings = ports.learning_ports(profile)
        options: Any = {
            "weight_bits": profile.weight_bits,
            "settings": settings,
            "steady": settings,
        }
        rules = [LearningStep(**options, timing="streaming") for _ in range(profile.somas)]
        self._units("rule", rules)
        first = stage - rules[0].arrival["high"]
        m.d.comb += [rule.high.eq(spike) for rule, spike in zip(rules, spikes, strict=True)]
        self._made |= dict.fromkeys(("activity", "theta", "modification"), (rules, first))
        self._draw("learning", rules, first)
        self._keep("activities", "activity", rules, first)
        theta_stage = self._keep("thetas", "theta", rules, first)

        end = first + rules[0].results["next_modification"][1]
        newest = Cat(rule.results["next_modification"][0] for rule in rules)
        gathered = Signal(len(newest) * profile.rows_per_tile, reset_less=True)
        m.d.sync += gathered.eq(Cat(gathered[len(newest) :], newest))
        tap = self._tap(end + 1)
        tile = tap.row[ceil_log2(profile.rows_per_tile) :]
        self.storage["modifications"].write(m, tile, gathered, tap.ends.tile)
        return max(end + 1, theta_stage)
