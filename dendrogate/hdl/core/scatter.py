"""Sparse delivery: each active axon adds its synapses into counters."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from dendrogate.hdl.core.clocking import balance, counter, delayed, flag
from dendrogate.hdl.core.memories import burst_queue, slack
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.queue import Queue
from dendrogate.hdl.core.ram import Ram
from dendrogate.hdl.core.scanner import Scanner
from dendrogate.hdl.core.storage import Storage


class Scatter(Elaboratable):
    """One row of ``sparse_lanes`` synapses a clock, each into its own bank of counters.

    The counters exist twice. While one job fills one half, the job before is read from the other:
    ``filled`` pulses when a half is ready, each clock with ``reading`` gives and clears its next
    row of ``counts`` (`latency` clocks later), and ``emptied`` hands it back.
    """

    def __init__(self, profile: Profile, storage: Storage, scanner: Scanner) -> None:
        self.profile, self.storage, self.scanner = profile, storage, scanner
        self.latency = max(storage["counters"].latency, storage["results"].latency) + 1
        self.crowded, self.filled = Signal(), Signal()
        self.reading, self.emptied = Signal(), Signal()
        layout = data.ArrayLayout(storage["counters"].geometry.layout, profile.lanes)
        self.counts: Any = Signal(layout, reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        banks, synapses = self.profile.sparse_lanes, self.storage["synapses"]
        fetch = self.latency - 1
        running, address, ending = self._bursts(m)
        row = synapses.read(m, address)
        valid = flag(m, running, synapses.latency)
        m.d.comb += self.filled.eq(flag(m, ending, synapses.latency + self.latency + 1))
        filling = counter(m, 1, self.filled, 0, "filling")
        emptying = counter(m, 1, flag(m, self.emptied), 0, "emptying")

        read_row = Signal(self.storage["counters"].geometry.row_bits)
        m.d.sync += read_row.eq(Mux(self.emptied, 0, read_row + self.reading))
        clearing, clear_row = flag(m, self.reading), delayed(m, read_row)
        read_half = counter(m, 1, self.emptied, 0, "read_half")
        for bank in range(banks):
            halves = self.storage.copies["counters"][2 * bank : 2 * bank + 2]
            synapse = row[bank]
            stored = [
                ram.read(m, Mux(self.reading & (read_half == half), read_row, synapse.row), fetch)
                for half, ram in enumerate(halves)
            ]
            adding, sum_row, sums = self._add(m, halves[0], valid, synapse, stored, filling)
            for half, ram in enumerate(halves):
                own = adding & (filling == half)
                enable = own | clearing & (emptying == half)
                ram.write(m, Mux(own, sum_row, clear_row), Mux(own, sums, 0), enable)
            which = delayed(m, read_half, fetch)
            for field, (even, odd) in enumerate(zip(*stored, strict=True)):
                m.d.sync += self.counts[field * banks + bank].eq(Mux(which, odd, even))
        return m

    def _bursts(self, m: Module) -> tuple[Value, Value, Value]:
        """Whether a row of synapses is read, which, and whether a job ends in this clock."""
        scanner, table = self.scanner, self.storage["bursts"]
        entry = table.read(m, scanner.axon)[0]
        layout = data.StructLayout({"burst": entry.shape(), "some": 1, "end": 1})
        m.submodules.queue = queue = Queue(layout, burst_queue(self.profile), slack(self.profile))
        m.d.comb += [
            queue.given.burst.eq(entry),
            queue.given.some.eq(flag(m, scanner.sparse, table.latency)),
            queue.given.end.eq(flag(m, scanner.end, table.latency)),
            queue.push.eq(queue.given.some | queue.given.end),
            self.crowded.eq(queue.crowded),
        ]
        head = queue.head

        address, left = Signal.like(entry.first, reset_less=True), Signal.like(entry.more)
        running, final, ends, closing = (
            Signal(name=name) for name in ("running", "final", "ends", "closing")
        )
        full = balance(m, 2, self.filled, flag(m, self.emptied), "full_halves")
        m.d.sync += [address.eq(address + 1), left.eq(left - 1), final.eq(left == 1)]
        with m.If(final | ~running):
            taking = queue.valid & ~closing & ~full[1]
            m.d.sync += [
                address.eq(head.burst.first),
                left.eq(head.burst.more),
                final.eq(~head.some | (head.burst.more == 0)),
                running.eq(taking & head.some),
                ends.eq(taking & head.end),
            ]
            with m.If(taking):
                m.d.comb += queue.pop.eq(1)
                m.d.sync += closing.eq(head.end)
        with m.If(self.filled):
            m.d.sync += closing.eq(0)
        return running, address, ends & final

    def _add(
        self, m: Module, ram: Ram, valid: Value, synapse: Any, stored: list[Any], half: Value
    ) -> tuple[Value, Value, Value]:
        """Add one bank's synapse to its row: whether to write, where, and what.

        A row that is still on its way to memory is taken from the newest sum that holds it.
        """
        latency, layout = self.latency - 1, ram.geometry.layout
        rows, valids = [synapse.row], [valid]
        for _ in range(latency + 1):
            rows.append(delayed(m, rows[-1]))
            valids.append(flag(m, valids[-1]))
        sums: Any = Signal(stored[0].shape(), reset_less=True)
        old: Any = Mux(half, stored[1], stored[0])
        older = [Value.cast(sums)]
        for _ in range(latency):
            older.append(delayed(m, older[-1]))
        for back in reversed(range(1, latency + 2)):
            hit = delayed(m, valids[back] & (rows[back] == rows[0]), latency)
            old = Mux(hit, older[back - 1], old)

        amount = Mux(synapse.inhibit, 1 << layout["excited"].width, synapse.amount)
        for field in range(ram.geometry.lanes):
            addend = delayed(m, Mux(synapse.field == field, amount, 0), latency)
            m.d.sync += Value.cast(sums[field]).eq(old.word_select(field, layout.size) + addend)
        return valids[-1], rows[-1], Cat(sums)
