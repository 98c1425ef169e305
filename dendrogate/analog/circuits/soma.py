"""A soma on the lines of the BAN: it integrates, fires, cuts its input off and recovers.

Wells does not draw the soma, so this design is the project's own. Its comparator is latched by the
tick's clock, as the compartments that feed it are.
"""

import math
from dataclasses import dataclass

from dendrogate.analog.circuits.block import Block, Size
from dendrogate.analog.circuits.gates import and_gate, changeover, flip_flop, inverter, switch
from dendrogate.analog.pdk import Pdk

_SWITCH_OHM = 5e3
"""About the resistance of the smallest switch at the membrane's voltage."""


@dataclass(frozen=True)
class SomaSizes:
    """The membrane leaks to rest through ``leak_ohm``, which may be infinite.

    In a ``"pulse"`` the input is cut off while the membrane falls through ``fall_ohm`` to the
    release level. A ``"reset"`` happens while the clock is high, through a switch of ``reset_ohm``,
    and holds for ``refractory_ticks``. ``"poisson"`` firing leaves the membrane alone.
    ``input_units`` is the most current that the input carries, in unit legs. ``pair`` is the
    comparator's input pair.
    """

    capacitance_f: float
    leak_ohm: float
    firing: str = "pulse"
    fall_ohm: float = 10e3
    reset_ohm: float = 500.0
    refractory_ticks: int = 0
    input_units: int = 128
    pair: Size = Size(6, 0.4)


def comparator(pdk: Pdk, pair: Size) -> Block:
    """A two-stage amplifier: ``above`` is high while plus > minus.

    It has no positive feedback, which long time steps can send to the wrong side.
    """
    block = Block(pdk, "comparator", "plus minus above vdd")
    sink, load = Size(4, 1), Size(2, 0.4)
    block.resistor("bias", "vdd gate", (pdk.supply_v - 0.7) / 10e-6)
    block.capacitor("bias", "gate 0", 1e-12)
    block.nmos("bias", "gate gate 0", sink)
    block.nmos("tail", "tail gate 0", sink, 4)
    block.nmos("minus", "mirror minus tail", pair)
    block.nmos("plus", "first plus tail", pair)
    block.pmos("load1", "mirror mirror vdd", load)
    block.pmos("load2", "first mirror vdd", load)
    block.pmos("gain", "above first vdd", load)
    block.nmos("sink", "above gate 0", sink, 2)
    return block


def _strength(ohm: float) -> int:
    """The size of a switch of at most ``ohm``."""
    return max(1, math.ceil(_SWITCH_OHM / ohm))


def soma(pdk: Pdk, sizes: SomaSizes) -> Block:
    """``lower`` is the release or reset level. ``cut`` is high while the input is cut off.

    A Poisson soma fires only while ``draw`` is high. The comparator is read during ``sample``,
    which must not overlap ``clock``: a pulse lowers the comparator's level, so could cause itself.
    """
    ports = "input membrane pulse cut draw sample clock window rest threshold lower vdd"
    block = Block(pdk, "soma", ports)
    block.capacitor("membrane", "membrane 0", sizes.capacitance_f)
    block.place("clock_n", inverter(pdk, 2), a="clock", y="clock_n")
    block.place("sample_n", inverter(pdk, 2), a="sample", y="sample_n")
    outputs = {"q": "pulse", "q_n": "pulse_n"}
    level, fires, cut = "threshold", "above", {"on": "cut", "off": "cut_n"}
    if sizes.firing == "poisson":
        fires, cut = "fires", {"on": "0", "off": "vdd"}
        block.place("draw", and_gate(pdk), a="above", b="draw", y=fires, y_n="fires_n")
        block.resistor("cut", "cut 0", 1)
    elif sizes.firing == "reset":
        _add_reset(block, sizes)
    else:
        level, cut = "level", {"on": "pulse", "off": "pulse_n"}
        block.resistor("cut", "cut pulse", 1)
        block.place("level", changeover(pdk), common="level", high="lower", low="threshold", **cut)
        strength = _strength(max(sizes.fall_ohm / 100, sizes.reset_ohm / 4))
        block.place("fall", switch(pdk, strength), a="membrane", b="fall", **cut)
        block.resistor("fall", "fall rest", sizes.fall_ohm)
    block.place("compare", comparator(pdk, sizes.pair), plus="membrane", minus=level)
    block.place("fire", flip_flop(pdk), d=fires, load="sample", load_n="sample_n", **outputs)
    cutoff = changeover(pdk, math.ceil(sizes.input_units / 48))
    block.place("cutoff", cutoff, common="input", high="rest", low="membrane", **cut)
    if math.isfinite(sizes.leak_ohm):
        gate = switch(pdk, _strength(max(sizes.leak_ohm / 500, sizes.reset_ohm)))
        block.place("leak", gate, a="membrane", b="leak", on=cut["off"], off=cut["on"])
        block.resistor("leak", "leak rest", sizes.leak_ohm)
    return block


def _add_reset(block: Block, sizes: SomaSizes) -> None:
    """Add the reset switch and the refractory timer, which drive ``cut`` and ``cut_n``."""
    pdk, ticks = block.pdk, sizes.refractory_ticks
    if ticks == 0:
        block.place("clear", and_gate(pdk, 4), a="pulse", b="clock", y="cut", y_n="cut_n")
    else:
        block.place("window_n", inverter(pdk, 2), a="window", y="window_n")
        delayed, idle = "pulse", "pulse_n"
        for k in range(1, ticks):
            stage = {"d": delayed, "q": f"late{k}", "q_n": f"late{k}_n"}
            block.place(f"late{k}", flip_flop(pdk), load="window", load_n="window_n", **stage)
            block.place(
                f"idle{k}", and_gate(pdk), a=idle, b=f"late{k}_n", y=f"idle{k}", y_n=f"b{k}"
            )
            delayed, idle = f"late{k}", f"idle{k}"
        block.place("cut", inverter(pdk, 4), a=idle, y="cut")
        block.place("cut_n", inverter(pdk, 4), a="cut", y="cut_n")
    cut = {"on": "cut", "off": "cut_n"}
    block.place("reset", switch(pdk, _strength(sizes.reset_ohm)), a="membrane", b="lower", **cut)
