"""``dendrogate run``."""

import argparse

from dendrogate.cli import common
from dendrogate.cli.common import Outcome, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_network(parser)
    parser.add_argument(
        "--ticks", type=whole_number(1), required=True, metavar="N", help="how long to run"
    )
    common.add_spike_input(parser)
    common.add_seed(parser)
    parser.add_argument(
        "--backend",
        choices=["float", "fixed", "rtl", "board"],
        default="fixed",
        help="what runs it (default: fixed, the integer model with the hardware's bits)",
    )
    parser.add_argument("--record", default="", metavar="v,weights", help="what traces.npz holds")
    parser.add_argument(
        "--save",
        choices=["learned", "frozen"],
        help="also write the network with its final weights; frozen, it learns no more",
    )
    parser.add_argument(
        "--threads",
        type=whole_number(1),
        metavar="N",
        help="threads of a model (default: as many as help); the result is the same",
    )
    common.add_target(parser)
    parser.add_argument(
        "--sim", choices=["icarus", "verilator"], help="the rtl backend's simulator"
    )
    parser.add_argument(
        "--port", help="the board's serial port, or 'virtual' for a simulated board"
    )
    parser.add_argument("--realtime", action="store_true", help="pace the board's ticks by tick_ms")
    common.add_out(parser, "run")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.run import run

    result = run(
        args.network,
        args.ticks,
        inputs=args.input,
        merge=args.merge,
        seed=args.seed,
        backend=args.backend,
        record=args.record,
        out=args.out,
        save=args.save,
        keep=False,
        threads=args.threads,
        arch=args.arch,
        board=args.board,
        simulator=args.sim,
        port=args.port,
        realtime=args.realtime,
    )
    files = {"spikes_file": args.out / "spikes.csv"}
    if args.record.strip(", "):
        files["traces_file"] = args.out / "traces.npz"
    if args.save:
        files["network"] = args.out / f"{args.save}.toml"
    text = f"{result.summary}\nWrote " + ", ".join(map(str, files.values()))
    return Outcome({**result.facts, **files}, text)
