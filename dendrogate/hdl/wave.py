"""Playing a tabulated waveform."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.logic import Term, absent, pick, total
from dendrogate.hdl.pipeline import Pipeline
from dendrogate.mapping.waves import Wave


def advance(
    p: Pipeline,
    row: Term,
    phase: Term,
    *,
    rows: Term,
    whole: Term,
    part: Term,
    period: Term,
    repeat: Term,
    stride: Term = 1,
) -> tuple[Term, Term]:
    """The next row and phase of a table that moves ``whole + part / period`` rows in a tick.

    Where a row takes ``stride`` places, ``row``, ``rows`` and ``whole`` count places.
    """
    later = p.let("later_row", total([row, whole]))
    last = p.let("last_row", rows - stride)
    if not absent(part):
        phase = p.let("later_phase", phase + part)
        p.step()
        spare = p.let("spare_phase", p(phase) - period, signed(len(phase) + 1))
        p.step()
        later = p.let("carried_row", p(later) + Mux(p(spare)[-1], 0, stride))
        phase = Mux(p(spare)[-1], p(phase), p(spare))
    p.step()
    past = p.let("past_end", p(later) - rows, signed(len(later) + 1))
    p.step()
    return Mux(p(past)[-1], p(later), pick(repeat, p(past), p(last))), phase


class WavePlayer(wiring.Component):
    """``values`` holds this tick's row of a wave, from the second clock after ``tick`` or reset."""

    tick: Signal
    values: Any

    def __init__(self, wave: Wave) -> None:
        self.wave = wave
        self.shape = Shape.cast(range(int(wave.codes.min()), max(int(wave.codes.max()), 1) + 1))
        self.layout = data.ArrayLayout(self.shape, wave.codes.shape[1])
        super().__init__({"tick": In(1), "values": Out(self.layout)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wave, rows = self.wave, len(self.wave.codes)
        first_row, first_phase = divmod(wave.phase, wave.period)
        whole, part = divmod(wave.pace, wave.period)
        row = Signal(range(max(rows, 2)), init=min(first_row, rows - 1))
        phase = Signal(range(max(wave.period, 2)), init=first_phase)
        wait = Signal(range(wave.start + 2), init=wave.start)
        next_row, next_phase = advance(
            Pipeline(m, "combinational"),
            row,
            phase,
            rows=rows,
            whole=whole,
            part=part,
            period=wave.period,
            repeat=wave.repeat,
        )
        with m.If(self.tick & wait.any()):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(self.tick):
            m.d.sync += [row.eq(next_row), phase.eq(next_phase)]
        table = m.submodules.wave = Memory(
            shape=self.layout, depth=max(rows, 2), init=wave.codes.tolist()
        )
        port = table.read_port()
        m.d.comb += [port.addr.eq(row), self.values.eq(port.data)]
        return m
