"""All of a core's memories, and the bus that loads and reads them."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from dendrogate.hdl.core.clocking import delayed, flag
from dendrogate.hdl.core.geometry import WORD_BITS
from dendrogate.hdl.core.memories import SATURATION_BITS, Memories
from dendrogate.hdl.core.ram import Ram
from dendrogate.hdl.link.interface import BusPort


class Storage(Elaboratable):
    """``control`` is the one row of the memory of that name, and is always at hand.
    ``saturated`` is added to the count of saturations in every clock.

    The host's accesses take no turns with the engine's, which is idle meanwhile.
    """

    def __init__(self, memories: Memories, bus: BusPort) -> None:
        self.memories, self.bus = memories, bus
        self.copies = {
            name: [Ram(geometry) for _ in range(geometry.copies)]
            for name, geometry in memories.rams.items()
        }
        self.control: Any = Signal(memories.control.layout, reset_less=True)
        self.saturated = Signal(range(memories.profile.somas + 1))

    def __getitem__(self, name: str) -> Ram:
        return self.copies[name][0]

    def __contains__(self, name: str) -> bool:
        return name in self.copies

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, memories = self.bus, self.memories
        far = memories.profile.spare_registers
        address = delayed(m, bus.address[: memories.address_bits], far)
        word = delayed(m, bus.write_data, far)
        storing = flag(m, bus.start & bus.write)
        reading = Signal()

        def selected(name: str) -> Value:
            bits = memories.regions[name].address_bits
            return delayed(m, bus.address[bits : len(address)] == memories.base[name] >> bits)

        def column_writes(name: str, here: Value) -> Value:
            geometry = memories.regions[name]
            column = address[geometry.row_bits : geometry.address_bits]
            return flag(
                m, Cat(storing & here & (column == i) for i in range(len(geometry.columns)))
            )

        writes = column_writes("control", selected("control"))
        for column, write in zip(memories.control.columns, writes, strict=True):
            with m.If(write):
                bits = Value.cast(self.control)[column.offset : column.offset + column.width]
                m.d.sync += bits.eq(word)

        # In two halves, since one carry chain would be the slowest path of an iCE40.
        low, high, carry = Signal(SATURATION_BITS // 2), Signal(SATURATION_BITS // 2), Signal()
        m.d.sync += [Cat(low, carry).eq(low + self.saturated), high.eq(high + carry)]
        answers = [(selected("saturations"), Mux(address[0], high, low), 0)]
        for name, rams in self.copies.items():
            for i, ram in enumerate(rams):
                m.submodules[name + (f"_{i}" if len(rams) > 1 else "")] = ram
            if not (geometry := memories.rams[name]).loaded:
                continue
            here = selected(name)
            writes = column_writes(name, here)
            for ram in rams:
                m.d.comb += [
                    ram.host_row.eq(address),
                    ram.host_data.eq(word),
                    ram.host_writes.eq(writes),
                    ram.host_reads.eq(reading & geometry.readable),
                ]
            if geometry.readable:
                column = address[geometry.row_bits : geometry.address_bits]
                answer, clocks = _select(m, rams[0].words, column)
                answers.append((here, answer, geometry.latency + clocks))

        found = Cat(Mux(here, answer, 0) for here, answer, _ in answers[:1])
        for here, answer, _ in answers[1:]:
            found |= Mux(here, answer, 0)
        answered = flag(m, bus.start & ~bus.write, 1 + max(clocks for *_, clocks in answers))
        m.d.sync += [bus.done.eq(storing | answered), reading.eq(reading & ~answered)]
        with m.If(bus.start):
            m.d.sync += reading.eq(~bus.write)
        m.d.comb += bus.read_data.eq(delayed(m, found))
        return m


def _select(m: Module, words: list[Value], index: Value) -> tuple[Value, int]:
    """``words[index]`` for a steady ``index``, choosing among four in a clock, and the clocks."""
    if len(words) == 1:
        return words[0], 0
    groups = []
    for first in range(0, len(words), 4):
        group = words[first : first + 4]
        choices: Any = Signal(data.ArrayLayout(WORD_BITS, len(group)))
        m.d.comb += [choices[i].eq(word) for i, word in enumerate(group)]
        groups.append(choices[index[:2]] if len(group) > 1 else group[0])
    if len(words) == 2:
        return Mux(index[0], words[1], words[0]), 0
    chosen, clocks = _select(m, [delayed(m, group) for group in groups], index[2:])
    return chosen, clocks + 1
