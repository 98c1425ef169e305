"""The note on a design's ports that goes with its Verilog."""

import html
import re
from collections.abc import Sequence

from dendrogate.hdl.unrolled import TOP, Probe, Unrolled
from dendrogate.mapping import MappedNetwork
from dendrogate.report.description import headline
from dendrogate.text import counted

_MEANINGS = {
    "line": "the lines of input {group} as the network saw them",
    "spike": "the output lines of {group}",
    "v": "V of {group}: {volts}",
    "current": "the synaptic current of {group}, in the steps of its V",
    "busy": "refractory ticks left, or 1 during a pulse, for {group}",
    "active": "the output of compartment {part} of {group}",
    "activity": "the filtered output of {group}, for learning",
    "theta": "the sliding threshold of {group}",
    "modification": "what a spike adds to a plastic weight of {group}, in steps of {step} mV",
    "weight": "the weights of {part} of {group}, in steps of {step} mV",
    "saturations": "how often a V has stopped at the end of its range",
}

ICE40_NOTE = """
## Synthesis for iCE40

Yosys 0.71's `synth_ice40` can break chained multipliers (with `-dsp`) and tables in block RAM, with
no message. `dendrogate build` avoids both faults; dendrogate's `docs/verification.md` says how.
"""


def _literal(name: str) -> str:
    """A user's name, as Markdown that shows it as it is."""
    return '"' + re.sub(r"([\\`*_\[\]|!$~])", r"\\\1", html.escape(name, quote=False)) + '"'


def _table(rows: Sequence[Sequence[object]]) -> str:
    rows = [("Port", "Way", "Bits", "Meaning"), ("---",) * 4, *rows]
    return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in rows)


def _meaning(mapped: MappedNetwork, probe: Probe) -> str:
    words = {"group": _literal(probe.group), "part": f"connection {probe.connection}"}
    if probe.compartment is not None:
        words["part"] = _literal(probe.compartment)
    if group := mapped.populations.get(probe.group):
        origin = f"{group.origin_mv[0]:g}" if len(group.origin_mv) == 1 else "its own origin"
        words |= {"step": repr(group.steps.weight_mv)}
        words |= {"volts": f"{origin} + code x {group.steps.v_mv!r} mV"}
    return _MEANINGS[probe.signal].format(**words)


def unrolled_note(design: Unrolled) -> str:
    mapped, clocks = design.mapped, design.clocks_per_tick
    rows: list[Sequence[object]] = [
        ("`clk`", "in", 1, "everything happens on its rising edge"),
        (
            "`rst`",
            "in",
            1,
            "synchronous, active high; gives the state before tick 0, as power-up does",
        ),
        ("`tick`", "in", 1, "starts a tick, and takes the inputs"),
        ("`done`", "out", 1, "the outputs show the end of that tick, and hold until the next ends"),
    ]
    for name, port in design.input_ports.items():
        rows.append(
            (f"`{port}`", "in", mapped.inputs[name].size, f"the events of {_literal(name)}")
        )
    for probe in design.probes:
        bits = (
            f"{probe.count} x {probe.bits}"
            if probe.bits > 1 < probe.count
            else probe.count * probe.bits
        )
        rows.append(
            (
                f"`{probe.port}`",
                "out",
                f"{bits}{', signed' * probe.signed}",
                _meaning(mapped, probe),
            )
        )
    pace = (
        "It may stay high, for one tick in every clock."
        if clocks == 1
        else ("It may be raised again in the clock in which `done` is high, and no sooner.")
    )
    return (
        f"# Ports of `{TOP}`\n\n{headline(mapped.network)}. Seed {design.seed} is built in.\n\n"
        f"Raise `tick` for one clock with the events on the inputs; `done` is high for one clock, "
        f"{counted(clocks, 'clock')} later. {pace}\n\n{_table(rows)}\n"
        "A port with several items has item 0 in its lowest bits. Outputs that you leave "
        "unconnected cost no logic. Every module's name starts with the top's, so replacing that "
        "word throughout the file lets two networks share a design.\n"
    )


def core_note(mapped: MappedNetwork, core: str, axi: str) -> str:
    event = "bits 15:0 are lines, bits 30:16 say which 16 lines, and bit 31 ends the tick"
    rows = [
        ("`clk`, `rst`", "in", 1, "rising edge; synchronous reset, active high"),
        ("`s_axis_t*`", "in", 32, f"AXI4-Stream of input events: {event}"),
        ("`m_axis_t*`", "out", 32, "AXI4-Stream of output events, in the same form"),
        (
            "`s_axi_*`",
            "in",
            32,
            "AXI4-Lite: loading, voltages, weights and counters, between ticks",
        ),
    ]
    return (
        f"# Ports of `{axi}`\n\n{headline(mapped.network)}.\n\n"
        f"`{axi}.v` is the programmable core with AXI ports. It holds no network until it is "
        f"loaded.\n\n{_table(rows)}\n"
        "| File | Holds |\n| --- | --- |\n"
        "| `load.hex` | the AXI4-Lite writes that load this network: address and word |\n"
        "| `lines.csv` | the line of the streams for each input and neuron |\n"
        "| `state.csv` | where each voltage and weight is read, with its step |\n"
        f"| `{core}.v` | the same core without AXI, which `dendrogate cosim --verilog` checks |\n\n"
        f"`{core}` has the same two streams, as `inputs__*` and `outputs__*` with `payload`, "
        "`valid` and `ready`, and a word-addressed bus: `bus__start` for one clock, then hold the "
        "rest until `bus__done`. Leave `watch` and `watch_valid` unconnected. The register map is "
        "in dendrogate's docs/host-link.md.\n"
    )
