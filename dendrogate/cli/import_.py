"""dendrogate import"""

import argparse
from pathlib import Path

from dendrogate.cli.common import Outcome, add_out, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument("file", type=Path, metavar="FILE", help="an .swc or .nir file")
    parser.add_argument(
        "--tick-ms",
        type=float,
        metavar="T",
        help="for NIR, the time step it was trained with (required); for SWC, 1 by default",
    )
    add_out(parser, "import")
    swc = parser.add_argument_group("SWC")
    swc.add_argument(
        "--compartments", type=whole_number(1), metavar="N", help="how many to make (default: 16)"
    )
    swc.add_argument(
        "--scale", dest="scale_um", type=float, metavar="UM", help="micrometres in the file's unit"
    )
    swc.add_argument(
        "--attenuation",
        choices=["cable", "gaussian"],
        help="weights fall as exp(-d/lambda) (cable, the default) or as exp(-(d/lambda)^2)",
    )
    swc.add_argument("--lambda-um", type=float, metavar="UM", help="length constant (default: 400)")
    nir = parser.add_argument_group("NIR")
    nir.add_argument(
        "--reset",
        choices=["value", "subtract"],
        help="on firing, set V to v_reset (the default) or subtract the threshold",
    )
    nir.add_argument(
        "--if-gain",
        choices=["step", "euler"],
        help="an input to an IF node adds r (step) or r x dt (euler) times its weight",
    )
    nir.add_argument(
        "--weight-bits",
        type=whole_number(2),
        metavar="N",
        help="width of the weights (default: the least that keeps the spikes)",
    )
    nir.add_argument(
        "--input",
        dest="spikes",
        type=Path,
        metavar="CSV",
        help="spikes on which to compare weight widths (default: random ones)",
    )


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.import_ import import_file

    options = {k: v for k, v in vars(args).items() if k not in ("command", "json", "file", "out")}
    imported = import_file(args.file, args.out, **options)
    return Outcome(imported.details, imported.summary)
