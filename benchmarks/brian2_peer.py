"""The workloads in Brian2's C++ standalone mode. `benchmarks.brian2_runner` runs this file.

It reads one population's wiring and settings from a folder, so that both simulators get the same
network, and writes the spikes and the CPU time of the compiled program there. Where there is a
choice, Brian2 gets the cheaper form: no units, and an Euler step for the noise.
"""

import json
import resource
import sys
from pathlib import Path

import brian2 as b2
import numpy as np


def make_neurons(spec: dict) -> b2.NeuronGroup:
    soma, rule, compartments = spec["soma"], spec["rule"], spec["compartments"]
    rest, lost = soma["rest_mv"], -np.expm1(-1 / soma["tau_ms"])
    threshold, reset = f"v >= {soma['threshold_mv']}", f"v = {rest}"
    variables, step = ["v : 1 (unless refractory)"], f"v += ({rest} - v) * {lost}"
    if soma["firing"] == "poisson":
        height = f"clip(v - ({soma['floor_mv']}), 0, inf)"
        step += f" + sqrt({soma['sigma2'] / soma['tau_ms']} * {height}) * randn()"
        threshold, reset = f"{threshold} and rand() < {soma['rate_hz'] / 1000}", None
    if rule:
        variables += ["c : 1", "theta : 1", "change : 1"]
        kept = np.exp(-1 / rule["activity_tau_ms"])
        step += f"""
            change = {rule["eta"]} * c * (c - theta)
            theta += (c * c - theta) * {-np.expm1(-1 / rule["theta_tau_ms"])}
            c *= {kept}"""
        reset += f"; c += {(1 - kept) * 1000 / rule['target_hz']}"
    variables += [f"k_{name} : integer" for name in compartments]
    held = soma["refractory_ms"]
    if not held:
        variables[0] = "v : 1"
    else:
        variables[0] = f"dv/dt = ({rest} - v) / ({soma['tau_ms']} * ms) : 1 (unless refractory)"
    group = b2.NeuronGroup(
        spec["neurons"],
        "\n".join(variables),
        threshold=threshold,
        reset=reset,
        refractory=(held + 1) * b2.ms if held else False,
        method="exact",
    )
    group.v = rest
    if rule:
        group.theta = 1
    if not held:
        group.run_regularly("\n".join(map(str.strip, step.splitlines())), when="groups")
    if compartments:
        group.run_regularly(dendrites(compartments), when="after_synapses")
    return group


def dendrites(compartments: dict) -> str:
    """Compartments on the soma, each with one ``dec`` child."""
    terms = [
        f"{compartments[parent]['weight_mv']} * int(k_{parent} >= "
        f"{compartments[parent]['threshold']} - int(k_{name} >= {part['threshold']}))"
        for name, part in compartments.items()
        if (parent := part["parent"])
    ]
    return "\n".join([f"v += {' + '.join(terms)}", *(f"k_{name} = 0" for name in compartments)])


def make_synapses(spec: dict, arrays: dict, groups: dict) -> list[b2.Synapses]:
    found = []
    for i, connection in enumerate(spec["connections"]):
        model, on_pre = "w : 1", "v_post += w"
        if connection["compartment"]:
            model, on_pre = "", f"k_{connection['compartment']}_post += 1"
        elif spec["rule"]:
            on_pre += f"\nw = clip(w + change_post, 0, {spec['rule']['max_mv']})"
        delay = connection["delay_ticks"] * b2.ms
        source = groups[connection["source"]]
        synapses = b2.Synapses(source, groups["neurons"], model, on_pre=on_pre, delay=delay)
        synapses.connect(i=arrays[f"source{i}"], j=arrays[f"target{i}"])
        if model:
            synapses.w = arrays[f"weight{i}"]
        found.append(synapses)
    return found


def main(folder: Path) -> None:
    spec, arrays = json.loads((folder / "spec.json").read_text()), np.load(folder / "arrays.npz")
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.defaultclock.dt = b2.ms
    b2.seed(0)
    groups = {"neurons": make_neurons(spec)}
    if spec["rate_hz"]:
        groups["input"] = b2.PoissonGroup(spec["inputs"], spec["rate_hz"] * b2.Hz, when="groups")
    elif spec["inputs"]:
        times = arrays["tick"] * b2.ms
        groups["input"] = b2.SpikeGeneratorGroup(
            spec["inputs"], arrays["line"], times, when="groups"
        )
    monitor = b2.SpikeMonitor(groups["neurons"])
    network = b2.Network(*groups.values(), *make_synapses(spec, arrays, groups), monitor)
    network.schedule = ["start", "groups", "synapses", "thresholds", "resets", "end"]
    network.run(spec["ticks"] * b2.ms)
    b2.device.build(directory=str(folder / "build"), run=False)
    times = []
    for _ in range(spec["repeats"]):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        b2.device.run(with_output=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    tick = np.rint(monitor.t[:] / b2.ms).astype(int)
    np.savez(folder / "out.npz", tick=tick, line=monitor.i[:], times=times, version=b2.__version__)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
