"""One design that holds many faults, of which an input switches on one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dendrogate.sim.mutation.faults import Fault
from dendrogate.sim.mutation.sites import Module, Site

CHOICE = "fault$"
"""The new input: 0 for no fault, or a fault's place in the list, from 1."""
ACTS = "acts$"
"""In each module, a wire that is high while the fault changes a value there."""


def planted(verilog: str, modules: Mapping[str, Module], faults: Sequence[Fault]) -> str:
    """``verilog`` with all of ``faults``. No generated name has a ``$``, so none can clash."""
    at_site: dict[Site, dict[int, Fault]] = defaultdict(dict)
    for number, fault in enumerate(faults, 1):
        at_site[fault.site][number] = fault
    bits = max(1, len(faults).bit_length())
    edits: list[tuple[int, int, str]] = []
    for module in modules.values():
        wires, logic, changed = "", "", ["1'b0"]
        for site in filter(at_site.__contains__, module.sites):
            name, wire = f"at${site.start}", f"wire [{site.width - 1}:0]"
            logic += f"  {wire} {name}_good = {verilog[site.start : site.stop]};\n"
            choice = ""
            for number, fault in at_site[site].items():
                wrong = fault.applied(verilog, site.start, site.stop)
                if "@" in fault.new:
                    wrong = fault.new.replace("@", f"{name}_good")
                logic += f"  {wire} {name}_{number} = {wrong};\n"
                choice += f"{CHOICE} == {bits}'d{number} ? {name}_{number} : "
            wires += f"\n  {wire} {name};"
            logic += f"  assign {name} = {choice}{name}_good;\n"
            changed.append(f"{name} != {name}_good")
            edits.append((site.start, site.stop, name))
        logic += f"  wire {ACTS} = |{{{', '.join(changed)}}};\n"
        additions = {
            module.ports_at: f"input wire [{bits - 1}:0] {CHOICE},",
            module.body_at: wires,
            module.end_at: logic,
            **dict.fromkeys(module.instances_at, f".{CHOICE}({CHOICE}), "),
        }
        edits += [(at, at, text) for at, text in additions.items()]
    parts, done = [], 0
    for start, stop, text in sorted(edits):
        parts += (verilog[done:start], text)
        done = stop
    return "".join([*parts, verilog[done:]])
