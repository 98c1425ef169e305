"""Sorting network against adder tree, in a compartment on the iCE40 UP5K."""

from dendrogate.fpga.measure import measure
from dendrogate.hdl.compartment import Compartment

SIZES = (4, 8, 16, 32)


def main() -> None:
    cases = {
        "threshold 2": lambda n: {"threshold": 2},
        "threshold n/2": lambda n: {"threshold": n // 2},
        "threshold n/2 + 1, two DEC inputs": lambda n: {"threshold": n // 2 + 1, "decs": 2},
    }
    print("| LUT4s / MHz | counter | " + " | ".join(f"n = {n}" for n in SIZES) + " |")
    print("|---|---|" + "---|" * len(SIZES))
    for title, settings in cases.items():
        for counter in ("sorter", "adder"):
            found = [
                measure(Compartment(excitatory=n, counter=counter, **settings(n)), "icebreaker")
                for n in SIZES
            ]
            cells = " | ".join(f"{each.luts} / {each.fmax_mhz:.0f}" for each in found)
            print(f"| {title} | {counter} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
