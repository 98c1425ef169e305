"""Static CMOS gates and switches."""

from dendrogate.analog.circuits.block import Block
from dendrogate.analog.pdk import Pdk


def inverter(pdk: Pdk, strength: int = 1) -> Block:
    block = Block(pdk, f"inverter_x{strength}", "a y vdd")
    block.nmos("n", "y a 0", units=strength)
    block.pmos("p", "y a vdd", units=strength)
    return block


def nand(pdk: Pdk) -> Block:
    block = Block(pdk, "nand2", "a b y vdd")
    block.nmos("na", "y a between", block.logic(2))
    block.nmos("nb", "between b 0", block.logic(2))
    block.pmos("pa", "y a vdd")
    block.pmos("pb", "y b vdd")
    return block


def and_gate(pdk: Pdk, strength: int = 1) -> Block:
    """``y`` is ``a`` AND ``b``; ``y_n`` is its inverse."""
    block = Block(pdk, f"and2_x{strength}", "a b y y_n vdd")
    block.place("nand", nand(pdk), y="y_n")
    block.place("invert", inverter(pdk, strength), a="y_n")
    return block


def switch(pdk: Pdk, strength: int = 1) -> Block:
    """A transmission gate, with equal devices so that their injected charges oppose."""
    block = Block(pdk, f"switch_x{strength}", "a b on off vdd")
    block.nmos("n", "a on b", block.logic(4), strength)
    block.pmos("p", "a off b", block.logic(4), strength)
    return block


def changeover(pdk: Pdk, strength: int = 1) -> Block:
    """Joins ``common`` to ``high`` while ``on``, and to ``low`` while ``off``."""
    block = Block(pdk, f"changeover_x{strength}", "common high low on off vdd")
    block.place("high", switch(pdk, strength), a="common", b="high")
    block.place("low", switch(pdk, strength), a="common", b="low", on="off", off="on")
    return block


def flip_flop(pdk: Pdk) -> Block:
    """A dynamic flip-flop that follows ``d`` during ``load`` and shows it from ``clock`` on."""
    block = Block(pdk, "flip_flop", "d q q_n load load_n clock clock_n vdd")
    block.place("load", switch(pdk), a="d", b="master", on="load", off="load_n")
    block.place("master", inverter(pdk, 2), a="master", y="master_n")
    block.place("show", switch(pdk), a="master_n", b="slave_n", on="clock", off="clock_n")
    block.place("slave", inverter(pdk, 4), a="slave_n", y="q")
    block.place("inverse", inverter(pdk, 4), a="q", y="q_n")
    return block
