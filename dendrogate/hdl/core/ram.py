"""One memory of the core: inferred RAM with the engine's ports, and a way in for the host."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data, memory
from amaranth.utils import ceil_log2, exact_log2

from dendrogate.hdl.core.clocking import delayed, fetched
from dendrogate.hdl.core.geometry import WORD_BITS, Column, Geometry

_STYLES = {"block": "block", "spram": "huge", "ice40": "logic", "ecp5": "distributed"}


class Ram(Elaboratable):
    """A read gives its row `Geometry.latency` clocks later, not counting those without ``advance``.

    Reading a row in the clock that writes it gives nothing useful. An SPRAM has one port, so there
    any write spoils that clock's read.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.latency = geometry.latency
        row = data.ArrayLayout(geometry.layout, geometry.lanes)
        self.advance = Signal(init=1)
        self._read_address = Signal(geometry.row_bits)
        self._read_data = Signal(row)
        self._write_address = Signal(geometry.row_bits)
        self._write_data = Signal(row)
        self._write_enable = Signal()
        self._own = self._write_enable if geometry.loaded else 1
        self.host_row = Signal(geometry.row_bits)
        self.host_data = Signal(WORD_BITS)
        self.host_writes = Signal(len(geometry.columns))
        self.host_reads = Signal()

    def read(self, m: Module, address: Any, latency: int | None = None) -> Any:
        """The row at ``address``, ``latency`` clocks on (by default as soon as can be)."""
        m.d.comb += self._read_address.eq(address)
        extra = 0 if latency is None else latency - self.latency
        return delayed(m, self._read_data, extra, self.advance)

    def write(self, m: Module, address: Any, row: Any, enable: Any) -> None:
        m.d.comb += [
            self._write_address.eq(address),
            Value.cast(self._write_data).eq(row),
            self._write_enable.eq(enable),
        ]

    @property
    def words(self) -> list[Value]:
        """The columns of the row that was read."""
        row = Value.cast(self._read_data)
        return [
            row[column.offset : column.offset + column.width] for column in self.geometry.columns
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        read_address, write_address = Signal.like(self.host_row), Signal.like(self.host_row)
        m.d.comb += [
            read_address.eq(Mux(self.host_reads, self.host_row, self._read_address)),
            write_address.eq(Mux(self._own, self._write_address, self.host_row)),
        ]
        if self.geometry.style == "spram":
            shared, writing = Signal.like(read_address), self._write_enable | self.host_writes.any()
            m.d.comb += shared.eq(Mux(writing, write_address, read_address))
            read_address = write_address = shared
        for i, (column, word) in enumerate(zip(self.geometry.columns, self.words, strict=True)):
            m.d.comb += word.eq(self._column(m, i, column, read_address, write_address))
        return m

    def _column(self, m: Module, index: int, column: Column, read: Signal, write: Signal) -> Value:
        geometry, split = self.geometry, exact_log2(column.bank_depth)
        own = Value.cast(self._write_data)[column.offset : column.offset + column.width]
        written = Mux(self._own, own, self.host_data[: column.width])
        writing = self._write_enable | self.host_writes[index]
        attributes: dict[str, Any] = {"no_rw_check": 1}
        if geometry.family != "any":
            attributes["ram_style"] = _STYLES.get(geometry.style) or _STYLES[geometry.family]

        banks = []
        for bank, first in enumerate(range(0, geometry.depth, column.bank_depth)):
            # Whole powers of two, so that no address reads an unknown value.
            depth = max(2, min(column.bank_depth, 1 << ceil_log2(geometry.depth - first)))
            store = memory.Memory(shape=column.width, depth=depth, init=[], attrs=attributes)
            m.submodules[f"column_{index}_bank_{bank}"] = store
            write_port, read_port = store.write_port(), store.read_port(domain="comb")
            m.d.comb += [
                write_port.addr.eq(write),
                write_port.data.eq(written),
                write_port.en.eq(writing & (write[split:] == bank)),
                read_port.addr.eq(read),
            ]
            # Synthesis moves this register into the RAM, and only then honours `no_rw_check`.
            reads = ~write_port.en if geometry.style == "spram" else self.advance
            word = fetched(m, read_port.data, reads)
            banks.append(delayed(m, word, geometry.block_latency - 1, self.advance))
        chosen = banks[0]
        if len(banks) > 1:
            which = delayed(m, read[split:], geometry.block_latency, self.advance)
            chosen = Cat(banks).word_select(which, column.width)
        return delayed(m, chosen, self.latency - geometry.block_latency, self.advance)
