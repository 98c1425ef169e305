"""Registers that the core's pipelines are made of."""

from typing import Any

from amaranth import Module, Mux, Signal, Value


def delayed(m: Module, value: Any, clocks: int = 1, enable: Any = 1, *, reset: bool = False) -> Any:
    """``value`` after ``clocks`` clocks with ``enable``. Flags that start work need ``reset``."""
    if clocks < 0:
        raise ValueError(f"a value cannot be had {-clocks} clocks early")
    name = getattr(Value.cast(value), "name", "held")
    for _ in range(clocks):
        register = Signal(value.shape(), name=name, reset_less=not reset)
        with m.If(enable):
            m.d.sync += register.eq(value)
        value = register
    return value


def fetched(m: Module, value: Any, enable: Any) -> Any:
    """A RAM's own output register. Synthesis drops its initial value, which on an iCE40 would
    take a look-up table for each bit."""
    register = delayed(m, value, 1, enable)
    signal: Any = Value.cast(register)
    signal.attrs["no_init"] = 1
    return register


def flag(m: Module, value: Any, clocks: int = 1, enable: Any = 1) -> Any:
    return delayed(m, value, clocks, enable, reset=True)


def counter(
    m: Module, bits: int, step: Any, restart: Any, name: str = "count", by: Any = 1
) -> Signal:
    """Starts at 0. In a clock with ``step`` it goes up, or back to 0 with ``restart``."""
    count = Signal(bits, name=name)
    with m.If(step):
        m.d.sync += count.eq(Mux(restart, 0, count + by))
    return count


def balance(m: Module, bits: int, up: Any, down: Any, name: str) -> Signal:
    """How many more clocks have had ``up`` than ``down``."""
    count = Signal(bits, name=name)
    m.d.sync += count.eq(count + Mux(up != down, Mux(down, -1, 1), 0))
    return count


def copies(m: Module, value: Any, count: int) -> list[Signal]:
    """Registers of one ``value`` that synthesis keeps apart, each to be placed near its loads."""
    attributes = {"keep": 1} if count > 1 else {}
    registers = [Signal(name="copy", reset_less=True, attrs=attributes) for _ in range(count)]
    m.d.sync += [register.eq(value) for register in registers]
    return registers
