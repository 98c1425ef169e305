"""Each population's place in its table of a stimulus, or of the chance of a jump."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal

from dendrogate.hdl.core.clocking import counter, delayed, flag
from dendrogate.hdl.core.sequencer import Sequencer
from dendrogate.hdl.core.storage import Storage
from dendrogate.hdl.logic import pick
from dendrogate.hdl.pipeline import Pipeline
from dendrogate.hdl.wave import advance


class WaveClock(Elaboratable):
    """When a population's settings are loaded, gives this tick's ``row`` and stores the next."""

    def __init__(self, name: str, storage: Storage, sequencer: Sequencer) -> None:
        self.name, self.ram, self.sequencer = name, storage[f"{name}_clocks"], sequencer
        self.row = Signal(storage[f"{name}_table"].geometry.row_bits, reset_less=True)
        self.each = sequencer.settings[f"{name}_each"]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ram, settings, loaded = self.ram, self.sequencer.settings, self.sequencer.loaded
        storing = Signal()
        population = counter(m, ram.geometry.row_bits, storing, settings.last, "population")
        now = ram.read(m, population)[0]
        with m.If(loaded):
            m.d.sync += self.row.eq(settings[f"{self.name}_first"] + now.row)

        p = Pipeline(m, "held")
        keys = ("rows", "whole", "stride", "part", "period", "repeat")
        row, phase = advance(
            p, now.row, now.phase, **{k: settings[f"{self.name}_{k}"] for k in keys}
        )
        waiting = delayed(m, now.wait.any())
        after: Any = Signal(ram.geometry.layout, reset_less=True)
        m.d.sync += [
            after.row.eq(pick(waiting, now.row, row)),
            after.phase.eq(pick(waiting, now.phase, phase)),
            after.wait.eq(now.wait - waiting),
        ]
        m.d.comb += storing.eq(flag(m, loaded, p.now + 1))
        ram.write(m, population, Cat(after), storing)
        return m
