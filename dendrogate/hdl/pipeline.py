"""Datapaths that are written once and built with or without pipeline registers."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeAlias

from amaranth import Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.logic import Term, known, named, require

Timing: TypeAlias = Literal["combinational", "held", "streaming"]
"""``"combinational"`` has no registers. ``"held"`` has a register after each stage, and needs its
inputs held until the result is taken. ``"streaming"`` takes new inputs in every clock."""

Settings: TypeAlias = Mapping[str, int | range]
"""A number is built in. A range makes an input port that may take any value within it."""


class Pipeline:
    """Builds a datapath stage by stage.

    `let` names a value that is worked out in stage `now`. Calling the pipeline on a named value
    gives that value as stage `now` sees it, through as many registers as lie between. An input
    port is due in the stage that first uses it, which `arrival` records.
    """

    def __init__(self, m: Module, timing: Timing) -> None:
        require("timing", timing, ("combinational", "held", "streaming"))
        self.m, self.timing, self.now = m, timing, 0
        self.arrival: dict[str, int] = {}
        self._copies: dict[int, tuple[int, list[Signal]]] = {}
        self._ports: set[int] = set()
        self._most_delay: dict[int, int] = {}

    def keep_steady(self, port: Signal) -> None:
        """``port`` will not change while work is in flight, so it needs no registers."""
        self._copies[id(port)], self._most_delay[id(port)] = (0, [port]), 0

    def step(self) -> None:
        self.now += 1

    def let(self, name: str, term: Term, shape: Shape | range | int | None = None) -> Term:
        wire = named(self.m, name, term, shape)
        if not known(wire):
            self._copies[id(wire)] = self.now, [wire]
            if id(term) in self._most_delay:
                self._most_delay[id(wire)] = 1
        return wire

    def stage_of(self, term: Term) -> int:
        """The stage in which a named value is worked out; -1 for a constant."""
        return -1 if known(term) else self._copies[id(term)][0]

    def after(self, *terms: Term) -> None:
        """Go to the first stage that sees all of ``terms`` in registers."""
        self.now = max(map(self.stage_of, terms)) + 1

    def __call__(self, term: Term) -> Term:
        if known(term):
            return term
        if id(term) not in self._copies:
            self._copies[id(term)] = self.now, [term]
            self._ports.add(id(term))
            self.arrival[term.name] = self.now if self.timing == "streaming" else 0
        born, copies = self._copies[id(term)]
        delay = self.now - born
        if delay < 0:
            raise ValueError(f"{term.name} is used in stage {self.now}, before its stage {born}")
        if self.timing != "streaming":
            delay = min(delay, self.timing == "held" and id(term) not in self._ports)
        delay = min(delay, self._most_delay.get(id(term), delay))
        while len(copies) <= delay:
            name = f"{term.name}_s{born + len(copies)}"
            copies.append(Signal(term.shape(), name=name, reset_less=True))
            self.m.d.sync += copies[-1].eq(copies[-2])
        return copies[delay]

    def lookup(self, name: str, table: Sequence[int], address: Value) -> Signal:
        """A read-only memory, addressed in this stage, whose word is named in the next."""
        rom = Memory(shape=max(table).bit_length(), depth=len(table), init=table)
        self.m.submodules[f"{name}_table"] = rom
        port = rom.read_port(domain="comb" if self.timing == "combinational" else "sync")
        self.m.d.comb += port.addr.eq(address)
        self.step()
        return self.let(name, port.data)


class Datapath(wiring.Component):
    """Base of the stateless parts of the tick: state comes in, and the next state goes out.

    The settings named in ``steady`` are ports that change only while no work is in flight.

    Attributes
    ----------
    latency
        Clocks from the first input to the outputs, which are not registered.
    arrival
        With ``"streaming"``, the clock in which each input port that is used is due, counted
        from 0, so that a memory can be read late in place of a long line of registers.
    results
        Each output in the clock that works it out, which may be before `latency`, and that clock.
    """

    DEFAULTS: ClassVar[Mapping[str, int]] = {}
    """Every setting, with the value that it has when it is left out."""

    def __init__(
        self,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        settings: Settings,
        timing: Timing,
        steady: Collection[str] = (),
    ) -> None:
        for name in settings:
            require("a setting", name, tuple(self.DEFAULTS))
        self.settings: dict[str, int | range] = {**self.DEFAULTS}
        for name, value in settings.items():
            single = isinstance(value, range) and len(value) == 1
            self.settings[name] = value[0] if single else value  # pyright: ignore[reportIndexIssue]
        varying = {
            name: range(len(value)) if name.endswith("shift") else value
            for name, value in self.settings.items()
            if isinstance(value, range)
        }
        members = {name: In(Shape.cast(shape)) for name, shape in {**inputs, **varying}.items()}
        super().__init__(members | {name: Out(shape) for name, shape in outputs.items()})
        self._pipeline = p = Pipeline(Module(), timing)
        for name in varying.keys() & steady:
            p.keep_steady(getattr(self, name))
        results = self.build(p)
        p.now = max(0, *map(p.stage_of, results.values()))
        for name in outputs:
            p.m.d.comb += getattr(self, name).eq(p(results[name]))
        self.latency = 0 if timing == "combinational" else p.now
        self.arrival = p.arrival
        self.results = {name: self._result(p, name, results[name]) for name in outputs}

    def _result(self, p: Pipeline, name: str, term: Term) -> tuple[Value, int]:
        return (getattr(self, name), p.now) if known(term) else (term, p.stage_of(term))

    def build(self, p: Pipeline) -> Mapping[str, Term]:
        """Describe the logic, and give each output's named value."""
        raise NotImplementedError

    def elaborate(self, platform: Any) -> Module:
        return self._pipeline.m

    def setting(self, name: str) -> Term:
        """The setting's port, or its number."""
        value = self.settings[name]
        return getattr(self, name) if isinstance(value, range) else value

    def shift(self, name: str) -> tuple[Term, Sequence[int]]:
        """A shift, as a position among the amounts that it can have."""
        value = self.settings[name]
        return (getattr(self, name), value) if isinstance(value, range) else (0, [value])

    def encode(self, name: str, value: Any) -> Any:
        """What a setting's port takes for ``value``: for a shift, its position in the range."""
        allowed = self.settings[name]
        assert isinstance(allowed, range)
        return (value - allowed.start) // allowed.step if name.endswith("shift") else value
