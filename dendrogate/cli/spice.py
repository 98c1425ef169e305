"""dendrogate spice"""

import argparse
from pathlib import Path

from dendrogate.cli.common import (
    Outcome,
    add_network,
    add_out,
    add_seed,
    add_spike_input,
    whole_number,
)


def _size(text: str) -> tuple[float, float]:
    try:
        width, length = map(float, text.split("/"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not W/L in um, such as 0.5/12") from None
    return width, length


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    add_network(parser)
    parser.add_argument(
        "--levels",
        type=lambda text: text.split(","),
        metavar="LIST",
        help="what to compare besides the register: neuron, loop, network, or all",
    )
    add_seed(parser)
    add_out(parser, "spice")
    parser.add_argument("--workers", type=whole_number(1), metavar="N", help="processes to use")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, in their place")

    add = parser.add_argument_group("process").add_argument
    add("--pdk", type=Path, metavar="DIR", help="the folder of the models (default: GF180MCU)")
    add("--device-map", type=Path, metavar="TOML", help="its devices (default: DIR/devices.toml)")
    add("--corner", choices=["typical", "ff", "ss", "fs", "sf"], help="default: typical")
    add("--supply", type=float, metavar="SHARE", help="of the nominal supply (default: 1)")
    add("--temperature", dest="temperature_c", type=float, metavar="C", help="default: 27")
    add(
        "--samples",
        type=whole_number(0),
        metavar="N",
        help="mismatch samples (default: 200, or what --min-yield needs)",
    )

    add = parser.add_argument_group("register").add_argument
    add("--style", choices=["biased", "drawn"], help="biased legs (default), or figure 5 as drawn")
    add("--bits", type=whole_number(1), metavar="N", help="magnitude bits: weight_bits = N + 1")
    add("--unit", dest="unit_um", type=_size, metavar="W/L", help="a unit leg, in um")
    add("--mirror", dest="mirror_um", type=_size, metavar="W/L", help="a mirror finger, in um")
    add("--lsb-na", type=float, metavar="I", help="a biased leg's current (default: 200)")
    add("--search", action="store_true", help="find the smallest devices for --max-inl and yield")

    add = parser.add_argument_group("neuron, loop and network").add_argument
    add("--neuron", metavar="NAME[I]", help="the neuron to build (default: the busiest)")
    add("--ticks", type=whole_number(1), metavar="N", help="the length of each run")
    add("--sim", dest="simulator", choices=["icarus", "verilator"], help="default: icarus")
    add("--chips", type=whole_number(2), metavar="N", help="chips to simulate (default: 30)")
    add_spike_input(parser)

    add = parser.add_argument_group("tolerances; missing one is exit 1").add_argument
    add(
        "--max-inl",
        dest="max_inl_lsb",
        type=float,
        metavar="LSB",
        help="INL at every corner (default: 0.5); if given, it counts toward the yield too",
    )
    add("--min-yield", type=float, metavar="SHARE", help="good samples (default: 0.99)")
    add("--max-gain-error", type=float, metavar="SHARE", help="the LSB current (default: 0.1)")
    add("--max-count-error", type=float, metavar="SHARE", help="a neuron's pulses (default: 0.05)")
    add(
        "--max-chip-error", type=float, metavar="SHARE", help="the worst uncalibrated chip's output"
    )


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.spice import spice

    options = {key: value for key, value in vars(args).items() if key not in ("command", "json")}
    result = spice(inputs=options.pop("input", None), **options)
    return Outcome(result.details, result.summary, result.passed)
