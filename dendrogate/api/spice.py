"""The transistor level against the digital design."""

import logging
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from dendrogate import tools
from dendrogate.analog.circuits.block import Size
from dendrogate.analog.circuits.register import MAX_BITS, RegisterSizes, Style
from dendrogate.analog.comparison import Comparison, Tolerances
from dendrogate.analog.mismatch import curve_model
from dendrogate.analog.pdk import Conditions, load_pdk
from dendrogate.analog.register_study import study_register
from dendrogate.analog.sizing import sizings
from dendrogate.analog.weights import count_unheld
from dendrogate.api.networks import NetworkSource, loaded
from dendrogate.api.spice_files import SpiceResult, write
from dendrogate.errors import InputError, located
from dendrogate.executor import Executor
from dendrogate.mapping import MappedNetwork, map_network
from dendrogate.network import Network, Spikes, values
from dendrogate.output import output_folder

log = logging.getLogger(__name__)

LEVELS = ("register", "neuron", "loop", "network")
MAX_SAMPLES, MAX_CHIPS, MAX_TICKS = 100_000, 10_000, 10_000_000
_CHIPS = 30


def _mapped(network: Network, bits: int | None) -> MappedNetwork:
    if bits is not None:
        weight_bits = values.integer("--bits", bits, least=1, most=MAX_BITS) + 1
        network = replace(network, hardware=replace(network.hardware, weight_bits=weight_bits))
    mapped = map_network(network)
    if mapped.weight_bits > MAX_BITS + 1:
        raise InputError(
            f"its weights have {mapped.weight_bits} bits, and a register holds a sign and at most "
            f"{MAX_BITS}; set weight_bits = {MAX_BITS + 1} in [hardware], or give --bits {MAX_BITS}"
        )
    return mapped


def _sizes(bits: int, style: Style, unit_um: Any, mirror_um: Any, lsb_na: Any) -> RegisterSizes:
    sizes = RegisterSizes.drawn(bits) if style == "drawn" else RegisterSizes(bits, style)
    return replace(
        sizes,
        unit=Size(*unit_um) if unit_um else sizes.unit,
        mirror=Size(*mirror_um) if mirror_um else sizes.mirror,
        lsb_a=sizes.lsb_a if lsb_na is None else lsb_na / 1e9,
    )


def _refuse_unused(used: object, reason: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and not used:
            raise InputError(f"--{name.replace('_', '-')} has no effect {reason}")


def spice(
    network: NetworkSource,
    *,
    levels: str | Collection[str] = (),
    pdk: str | Path | None = None,
    device_map: str | Path | None = None,
    corner: str = "typical",
    supply: float = 1.0,
    temperature_c: float = 27.0,
    samples: int | None = None,
    style: Style = "biased",
    bits: int | None = None,
    unit_um: tuple[float, float] | None = None,
    mirror_um: tuple[float, float] | None = None,
    lsb_na: float | None = None,
    search: bool = False,
    neuron: str | None = None,
    inputs: Spikes | str | Path | None = None,
    merge: bool = False,
    ticks: int | None = None,
    simulator: Literal["icarus", "verilator"] | None = None,
    chips: int | None = None,
    max_inl_lsb: float | None = None,
    min_yield: float = 0.99,
    max_gain_error: float | None = None,
    max_count_error: float | None = None,
    max_chip_error: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
) -> SpiceResult:
    """Characterise the network's weight register and compare the ``levels`` asked for.

    The options are those of ``dendrogate spice``. Files are written only with ``out``. A missed
    tolerance leaves ``passed`` false; a simulation that fails raises `ToolError`.
    """
    words = [levels] if isinstance(levels, str) else levels
    asked = {values.choice("a level", word, (*LEVELS, "all")) for word in words}
    asked = set(LEVELS) if "all" in asked else asked
    timed, transient = asked - {"register"}, asked & {"neuron", "loop"}
    _refuse_unused(timed, "without --levels neuron, loop or network", ticks=ticks, input=inputs)
    _refuse_unused(
        transient,
        "without --levels neuron or loop",
        neuron=neuron,
        sim=simulator,
        max_count_error=max_count_error,
    )
    _refuse_unused(
        "network" in asked, "without --levels network", chips=chips, max_chip_error=max_chip_error
    )
    _refuse_unused(not search, "with --search, which sets it", unit=unit_um, mirror=mirror_um)
    _refuse_unused(
        style != "drawn",
        "on a drawn register, whose legs set it",
        lsb_na=lsb_na,
        max_gain_error=max_gain_error,
    )
    if search and max_inl_lsb is None:
        raise InputError("--search needs a target; give --max-inl, such as --max-inl 0.5")
    seed = values.seed("--seed", seed)
    chips = _CHIPS if chips is None else values.integer("--chips", chips, least=2, most=MAX_CHIPS)
    if ticks is not None:
        values.integer("--ticks", ticks, least=1, most=MAX_TICKS)
    tolerances = Tolerances(max_inl_lsb, min_yield, max_count_error, max_chip_error, max_gain_error)
    samples = min(tolerances.samples, MAX_SAMPLES) if samples is None else samples
    samples = values.integer("--samples", samples, least=0, most=MAX_SAMPLES)

    name = "the network" if isinstance(network, Network) else str(network)
    network = loaded(network)
    with located(name):
        mapped = _mapped(network, bits)
    if isinstance(inputs, str | Path):
        from dendrogate.formats.spikes import read_spikes

        inputs = read_spikes(inputs, network, merge=merge)
    sizes = _sizes(mapped.weight_bits - 1, style, unit_um, mirror_um, lsb_na)
    kit, conditions = load_pdk(pdk, device_map), Conditions(corner, supply, temperature_c)

    def studied(sizes: RegisterSizes, executor: Executor) -> Comparison:
        log.info("Characterising a %d-bit %s register on %s", sizes.bits, sizes.style, kit.name)
        study = study_register(
            kit, sizes, conditions, samples=samples, seed=seed, executor=executor
        )
        return Comparison(study, tolerances, count_unheld(mapped))

    def compare(sizes: RegisterSizes, executor: Executor) -> Comparison:
        neuron_plan = chip_plan = None
        with located(name):
            if transient:
                from dendrogate.analog.stimulus import plan_neuron

                neuron_plan = plan_neuron(mapped, neuron, inputs, ticks, seed)
            if "network" in asked:
                from dendrogate.analog.chips import plan_chips

                chip_plan = plan_chips(mapped, inputs, ticks, seed)
        if search and max_inl_lsb:
            good = sizings(kit, sizes, max_inl_lsb, min_yield, conditions=conditions, seed=seed)
            afresh = (replace(studied(each.sizes, executor), sizing=each) for each in good)
            found = next(each for each in afresh if each.passed)
        else:
            found = studied(sizes, executor)
        study = found.register
        if neuron_plan:
            from dendrogate.sim.mixed import compare_neuron

            runs = compare_neuron(
                neuron_plan, study, transient, simulator or "icarus", executor.workers
            )
            found = replace(found, neuron=runs.get("neuron"), loop=runs.get("loop"))
        if chip_plan:
            log.info("Running the network on %d chips", chips)
            model = curve_model(kit, study.sizes, conditions)
            found = replace(found, chips=chip_plan.run(model, chips, executor))
        return found

    with Executor(workers, cluster) as executor:
        if out is None:
            return SpiceResult(**vars(compare(sizes, executor)), name=name)
        record = {"network": name, "seed": seed, "pdk": kit.name, **asdict(conditions)}
        with output_folder(out, "spice", names=SpiceResult.ALWAYS_WRITTEN, **record) as output:
            result = SpiceResult(**vars(compare(sizes, executor)), name=name, folder=output.folder)
            output.record |= {
                "sizes": asdict(result.register.sizes),
                "tools": tools.versions("ngspice"),
            }
            write(result, output.staging)
    return result
