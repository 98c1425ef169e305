"""``dendrogate analyze``. An option that is left out takes the default of the Python function."""

import argparse
from pathlib import Path
from typing import Any

from dendrogate.cli.common import Outcome, add_json, add_out, add_seed, whole_number

_INDICATOR = ("decay_ms", "rise_ms", "amplitude", "noise")
_EXPERIMENT = ("steps", "sites", "scheme", "synapses")
_MEMBRANE = {
    "--step-ms": "the time step (default: 1)",
    "--leak-ms-cm2": "leak conductance (default: 0.05)",
    "--axial-ohm-cm": "axial resistivity (default: 150)",
    "--capacitance-uf-cm2": "capacitance (default: 1)",
    "--fluctuation-mv": "deviation of the voltage that no known input explains (default: 1)",
    "--radius-um": "the radius of points that have none in the file",
}
_CABLE = ("swc", "compartments", "scale_um", *(flag[2:].replace("-", "_") for flag in _MEMBRANE))
_FILES = ".npy, .npz, .mat, .nwb or a table; FILE:NAME picks a variable"
_SPIKES = "a run's folder, a table of spikes, an NWB file or a Phy folder"

Parser = argparse.ArgumentParser


def _numbers(parser: Any, options: dict[str, str]) -> None:
    for flag, text in options.items():
        parser.add_argument(flag, type=float, metavar="X", help=text)


def _count(parser: Any, flag: str, least: int, text: str) -> None:
    parser.add_argument(flag, type=whole_number(least), metavar="N", help=text)


def _time_axis(parser: Parser) -> None:
    text = "0 if time runs down the rows, 1 if along them (default: as the file shows, else 1)"
    parser.add_argument("--time-axis", type=int, choices=(0, 1), help=text)


def _spike_source(parser: Parser) -> None:
    parser.add_argument("--network", type=Path, metavar="NET", help="the network that was recorded")
    _numbers(parser, {"--tick-ms": "the length of a tick, if the file does not show it"})
    add_seed(parser)


def _calcium(parser: Parser) -> None:
    parser.add_argument("traces", metavar="TRACES", help=_FILES)
    parser.add_argument("--neuropil", metavar="FILE", help="traces of the tissue around each cell")
    options = {
        "--rate-hz": "frames a second; needed unless the file has times",
        "--neuropil-coefficient": "the share of the neuropil to subtract (default: fitted)",
        "--decay-ms": "the indicator's decay (default: fitted)",
        "--rise-ms": "its rise; 0 gives AR(1) (default: fitted)",
        "--baseline": "fluorescence with no calcium (default: fitted, and may drift)",
        "--penalty": "the cost of a unit of spikes (default: fitted)",
    }
    _numbers(parser, options)
    _time_axis(parser)


def _fluorescence(parser: Parser) -> None:
    parser.add_argument("spikes", metavar="SPIKES", help=_SPIKES)
    options = {
        "--rate-hz": "frames a second (default: 30)",
        "--decay-ms": "the indicator's decay (default: 400)",
        "--rise-ms": "its rise (default: 30)",
        "--amplitude": "the peak dF/F of one spike (default: 0.2)",
        "--noise": "the deviation of one frame, in dF/F (default: 0.03)",
    }
    _numbers(parser, options)
    _count(parser, "--ticks", 1, "the length of the run (default: the run's, or to the last spike)")
    _spike_source(parser)


def _connectivity(parser: Parser) -> None:
    text = f"{_SPIKES}; with --rate-hz, calcium traces"
    parser.add_argument("activity", metavar="ACTIVITY", help=text)
    options = {
        "--rate-hz": "frames a second of calcium traces",
        "--bin-ms": "the time bin for spikes (default: 1)",
        "--window-ms": "how long after a spike to look for its effect (default: 64)",
    }
    _numbers(parser, options)
    text = "your own method's matrix of sources by targets, to score beside ours; may be repeated"
    parser.add_argument("--compare", action="append", metavar="FILE", help=text)
    parser.add_argument("--hide", action="store_true", help="score again with neurons hidden")
    _spike_source(parser)
    _time_axis(parser)


def _cable(parser: Parser) -> None:
    parser.add_argument("swc", type=Path, metavar="SWC", help="the morphology")
    group = parser.add_argument_group("the cable")
    _count(group, "--compartments", 2, "how many to cut the tree into (default: one per 10 um)")
    text = "micrometres in the file's unit"
    group.add_argument("--scale", dest="scale_um", type=float, metavar="UM", help=text)
    _numbers(group, _MEMBRANE)
    add_seed(parser)


def _scan(parser: Parser) -> Any:
    _cable(parser)
    text = "a table of time_ms, v_mv and compartment or x_um, y_um, z_um (default: simulated)"
    parser.add_argument("scan", nargs="?", metavar="SCAN", help=text)
    options = {
        "--noise-mv": "the deviation of one reading (needed with SCAN; else 1)",
        "--rest-mv": "the resting voltage (default: fitted)",
    }
    _numbers(parser, options)
    group = parser.add_argument_group("without SCAN")
    _count(group, "--steps", 1, "time steps (default: 700)")
    _count(group, "--sites", 1, "readings in each step (default: 40)")
    schemes = ("random", "fixed", "compressed")
    group.add_argument("--scheme", choices=schemes, help="how they are placed (default: random)")
    return group


def _voltage(parser: Parser) -> None:
    _scan(parser)
    parser.add_argument("--causal", action="store_true", help="filter: use no later readings")


def _sites(parser: Parser) -> None:
    _cable(parser)
    _count(parser, "--sites", 1, "how many to choose (default: 40)")
    _numbers(parser, {"--noise-mv": "the deviation of one reading (default: 1)"})


def _membrane(parser: Parser) -> None:
    _cable(parser)
    text = "in mV, steps by compartments (default: simulated)"
    parser.add_argument("v_mv", nargs="?", metavar="VOLTAGE", help=text)
    parser.add_argument(
        "--currents-pa", metavar="FILE", help="injected currents, laid out likewise"
    )


def _synapses(parser: Parser) -> None:
    _count(_scan(parser), "--synapses", 0, "how many to plant (default: 28)")
    parser.add_argument("--spikes", metavar="CSV", help="presynaptic spikes: time_ms and index")
    _numbers(parser, {"--synapse-tau-ms": "the decay of a synaptic current (default: 3)"})


def _repeats(parser: Parser) -> None:
    parser.add_argument("first", metavar="REPEAT1", help=f"neurons by stimuli: {_FILES}")
    parser.add_argument("second", nargs="?", metavar="REPEAT2", help="unless REPEAT1 holds both")
    text = "0 if each row is a stimulus (default: 1, unless a table has a stimulus column)"
    parser.add_argument("--stimulus-axis", type=int, choices=(0, 1), help=text)


def _dimensions(parser: Parser) -> None:
    _repeats(parser)
    _count(parser, "--max-rank", 0, "of the rectified model; 0 leaves it out (default: 512)")


def _gabor(parser: Parser) -> None:
    _repeats(parser)
    text = "stimuli by rows by columns"
    parser.add_argument("--images", required=True, metavar="FILE", help=text)


def _spontaneous(parser: Parser) -> None:
    parser.add_argument("activity", metavar="ACTIVITY", help=_FILES)
    _count(parser, "--components", 1, "for PCA and NMF (default: the dimensionality, up to 30)")
    _time_axis(parser)
    add_seed(parser)


def _overlap(parser: Parser) -> None:
    _repeats(parser)
    text = "the same neurons by frames"
    parser.add_argument("--spontaneous", required=True, metavar="FILE", help=text)
    _count(parser, "--dimensions", 1, "of each subspace (default: those of the correlations)")
    _time_axis(parser)
    add_seed(parser)


ANALYSES = {
    "calcium": (_calcium, "infer spikes from fluorescence"),
    "fluorescence": (_fluorescence, "image spikes through a noisy calcium indicator"),
    "connectivity": (_connectivity, "infer who is connected to whom, from spikes or calcium"),
    "voltage": (_voltage, "infer the voltage all over a dendritic tree from a few readings a step"),
    "sites": (_sites, "choose where on a dendritic tree to look"),
    "membrane": (_membrane, "fit leak and axial resistance to the voltage of a whole tree"),
    "synapses": (_synapses, "locate synapses on a dendritic tree, and weigh them"),
    "dimensions": (
        _dimensions,
        "measure the dimensionality of responses, from two repeats of the stimuli",
    ),
    "gabor": (_gabor, "compare responses to images with those of Gabor filters"),
    "spontaneous": (
        _spontaneous,
        "PCA, NMF and the dimensionality of the correlations of ongoing activity",
    ),
    "overlap": (_overlap, "measure the overlap of stimulus and spontaneous subspaces"),
}


def add_arguments(parser: Parser) -> None:
    analyses = parser.add_subparsers(dest="analysis", required=True, metavar="ANALYSIS")
    for name, (add, summary) in ANALYSES.items():
        analysis = analyses.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        add(analysis)
        add_out(analysis, name)
        add_json(analysis)


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api import analyze

    options = {k: v for k, v in vars(args).items() if k not in ("command", "analysis", "json")}

    def take(*keys: str) -> dict[str, Any]:
        return {key: options.pop(key) for key in keys if key in options}

    if "compare" in options:
        options["compare"] = {file: file for file in options["compare"]}
    if "swc" in options:
        options["cable"] = analyze.load_cable(**take(*_CABLE))
    if args.analysis == "fluorescence":
        from dendrogate.analysis.calcium import Indicator

        options["indicator"] = Indicator(**take(*_INDICATOR))
    elif args.analysis in ("voltage", "synapses"):
        design, seed = take(*_EXPERIMENT), options.pop("seed")
        if design or "scan" not in options:
            options["experiment"] = analyze.Experiment(**design, seed=seed)
    done = getattr(analyze, args.analysis)(**options)
    written = ", ".join(path.name for path in done.files.values())
    return Outcome(done.summary | done.files, f"{done.text}\nWrote {written} in {args.out}")
