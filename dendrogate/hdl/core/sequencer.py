"""The order of work: jobs, their tiles, and the slots of each tile, one slot a clock."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from dendrogate.hdl.core.clocking import balance, counter, delayed, flag
from dendrogate.hdl.core.geometry import WORD_BITS
from dendrogate.hdl.core.memories import settings_layout, slack, tiles_in_flight
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.scanner import Scanner
from dendrogate.hdl.core.storage import Storage

Marks = data.StructLayout({"tile": 1, "job": 1, "tick": 1})
"""What ends with a slot, or with a row of the sweep."""
SUBTRACTED = ("level", "threshold", "floor", "chance", "jump_chance")
"""Settings that are held inverted, since an iCE40 would spend a cell a bit on inverting them."""


class Sequencer(Elaboratable):
    """Lists a job's active dense axons, and plays the list once for each of its tiles.

    A tile has a slot for each axon, and then one for each step of its dendrite program; a tile with
    neither has one idle slot. Nothing after this unit can stall, so a tile's last slot is held back
    until the sweep will be free, the outputs have ``room``, and the same tile of the tick before
    has ``retired``. ``settings`` change only while no tile is in flight.
    """

    def __init__(self, profile: Profile, storage: Storage, scanner: Scanner) -> None:
        self.profile, self.storage, self.scanner = profile, storage, scanner
        self.crowded, self.filled, self.room, self.retired = Signal(), Signal(), Signal(), Signal()
        self.settings: Any = Signal(settings_layout(profile))
        self.loaded = Signal()
        self.is_axon, self.is_step = Signal(), Signal()
        self.ends: Any = Signal(Marks)
        rows = {n: storage[n].geometry.row_bits if n in storage else 0 for n in ("active", "steps")}
        self.axon_row = Signal(rows["active"], reset_less=True)
        self.step_row = Signal(rows["steps"], reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        profile, settings = self.profile, self.settings
        running, ready = Signal(), Signal()
        final, last_tile, first, single = (
            Signal(name=name, reset_less=True) for name in ("final", "last_tile", "first", "single")
        )
        may_begin, may_finish = Signal(init=1), Signal()
        taking, going = ready & ~running, Signal()
        finishing = going & final
        in_turn: Any = 1
        if profile.clocks_per_slot > 1:
            in_turn = counter(m, 1, 1, 0, "turn")
        m.d.comb += going.eq(running & in_turn & (~final | may_finish) & (~first | may_begin))

        bits = tiles_in_flight(profile).bit_length()
        in_flight = balance(m, bits, finishing, self.retired, "in_flight")
        pause = Signal(range(profile.rows_per_tile))
        m.d.sync += pause.eq(Mux(finishing, profile.rows_per_tile - 2, pause - pause.any()))
        spare = in_flight < settings.most_in_flight
        m.d.sync += may_finish.eq(~finishing & (pause == 0) & self.room & spare)
        if profile.learns:
            # Here the whole tile must wait, as it reads what that of the tick before has learned.
            two_spare = in_flight < delayed(m, settings.most_in_flight - 1)
            m.d.sync += may_begin.eq(Mux(finishing, two_spare, spare))

        listed, axons, start = self._list(m, taking, finishing & last_tile)
        configured = self._configure(m, listed & ~running & ~in_flight.any(), taking)
        scattered: Any = 1
        if profile.steps:
            scattered = balance(m, 2, self.filled, taking, "scattered").any()
        coming = delayed(m, axons + settings.steps - 1)
        settled = flag(m, listed & configured & ~taking)
        m.d.sync += [
            ready.eq(settled & scattered & ~taking),
            self.scanner.taken.eq(taking),
        ]

        # `left` counts a tile's slots down to 0; it is -1 in an idle one.
        left, slots = Signal.like(coming), Signal.like(coming)
        coming_single = delayed(m, coming <= 0)
        tiles_left = Signal.like(settings.more_tiles, reset_less=True)
        origin = Signal.like(self.axon_row)
        with m.If(~running):
            m.d.sync += [
                running.eq(ready),
                slots.eq(coming),
                left.eq(coming),
                single.eq(coming_single),
                final.eq(coming_single),
                first.eq(1),
                tiles_left.eq(settings.more_tiles),
                last_tile.eq(settings.more_tiles == 0),
                origin.eq(start - settings.steps),
            ]
        with m.Elif(finishing):
            m.d.sync += [
                running.eq(~last_tile),
                left.eq(slots),
                final.eq(single),
                first.eq(1),
                tiles_left.eq(tiles_left - 1),
                last_tile.eq(tiles_left == 1),
            ]
        with m.Elif(going):
            m.d.sync += [left.eq(left - 1), final.eq(left == 1), first.eq(0)]

        ends_job = finishing & last_tile
        m.d.sync += [
            self.is_axon.eq(going & (left >= settings.steps)),
            self.is_step.eq(going & (left >= 0) & (left < settings.steps)),
            self.axon_row.eq(origin + left),
            self.step_row.eq(settings.last_step + left),
            self.ends.eq(Cat(finishing, ends_job, ends_job & settings.last)),
        ]
        return m

    def _list(self, m: Module, taking: Value, done: Value) -> tuple[Value, Value, Value]:
        """Whether a whole job waits in the list, how many axons it has, and where they start."""
        scanner, listed = self.scanner, Signal()
        with m.If(scanner.end | taking):
            m.d.sync += listed.eq(scanner.end)
        if "active" not in self.storage:
            return listed, Signal(0), Signal(0)
        ram = self.storage["active"]
        entry: Any = Signal(ram.geometry.layout)
        m.d.comb += [
            entry.row.eq(scanner.axon),
            entry.plastic.eq(scanner.plastic),
            entry.efficacy.eq(scanner.efficacy),
        ]
        head = counter(m, ram.geometry.row_bits + 1, scanner.dense, 0, "head")
        ram.write(m, head, entry, scanner.dense)
        gathered = Signal(range(self.profile.dense_axons + 1))
        m.d.sync += gathered.eq(Mux(scanner.end, 0, gathered + scanner.dense))
        axons = delayed(m, (gathered + scanner.dense)[: len(gathered)], 1, scanner.end)
        tail = counter(m, len(head), done, 0, "tail", by=delayed(m, axons, 1, taking))
        used = flag(m, (head - tail)[: len(head)])
        m.d.sync += self.crowded.eq(used >= ram.geometry.depth - slack(self.profile))
        return listed, axons, tail

    def _configure(self, m: Module, drained: Value, taking: Value) -> Value:
        """Shift in the next population's settings, where they are due; whether they are in."""
        ram, settings = self.storage["settings"], self.settings
        count = -(-len(Value.cast(settings)) // WORD_BITS)
        configured, loading, reading = Signal(), Signal(), Signal()
        begin = flag(m, drained) & drained & ~configured & ~loading
        words = Signal(range(count))
        last = reading & (words == count - 1)
        address = Signal(ram.geometry.row_bits)
        m.d.sync += [
            reading.eq(begin | reading & ~last),
            words.eq(Mux(reading, words + 1, 0)),
            address.eq(Mux(self.loaded & settings.last, 0, address + reading)),
            self.loaded.eq(flag(m, last, ram.latency)),
        ]
        chain = Signal(count * WORD_BITS, reset_less=True)
        fields = [field for name, field in settings.shape() if name in SUBTRACTED]
        flips = Const(sum((1 << field.width) - 1 << field.offset for field in fields), len(chain))
        word = ram.read(m, address)[0].word
        with m.If(flag(m, reading, ram.latency)):
            m.d.sync += chain.eq(Cat((chain ^ flips)[WORD_BITS:], word) ^ flips)
        m.d.comb += settings.eq(chain ^ flips)
        with m.If(begin | self.loaded):
            m.d.sync += [loading.eq(begin), configured.eq(self.loaded)]
        with m.If(taking & ~settings.stays):
            m.d.sync += configured.eq(0)
        return configured
