"""Grow the made-up pyramidal cell that `dendrogate demo` uses, and reduce it to compartments.

It is no reconstruction: every branch is a seeded random walk.
"""

from pathlib import Path

import numpy as np

import dendrogate as dg

SOMA, AXON, BASAL, APICAL = 1, 2, 3, 4
STEP_UM = 12.0
HEADER = """\
# A made-up pyramidal-like cell, not a reconstruction: grown by dendrogate's
# examples/grow_morphology.py with seed {seed}. Micrometres.
# id type x y z radius parent
"""


def grow(seed: int) -> str:
    """An SWC file with basal dendrites, an apical trunk, obliques, a tuft and an axon."""
    rng = np.random.default_rng(seed)
    rows = [(SOMA, np.zeros(3), 8.0, -1)]

    def branch(kind: int, start: int, degrees: float, steps: int, radius: float, forks: int) -> int:
        heading = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0.0])
        wander = np.zeros(3)
        for _ in range(steps):
            wander = 0.6 * wander + 0.5 * (rng.random(3) - 0.5)
            rows.append((kind, rows[start - 1][1] + STEP_UM * (heading + wander), radius, start))
            start = len(rows)
        for side in (-1, 1) if forks else ():
            turned = degrees + side * (12 + 22 * rng.random())
            branch(kind, start, turned, 4 + int(5 * rng.random()), 0.7 * radius, forks - 1)
        return start

    for degrees in (175, 215, 255, 310, 0):
        branch(BASAL, 1, degrees, 3, 0.9, forks=2)
    trunk = 1
    for level in range(6):
        trunk = branch(APICAL, trunk, 90, 5, 2.0 - 0.15 * level, forks=0)
        if level < 5:
            branch(APICAL, trunk, 90 + 62 * (-1) ** level, 5, 0.6, forks=1)
    for degrees in (55, 125):
        branch(APICAL, trunk, degrees, 5, 0.8, forks=2)
    branch(AXON, 1, 280, 20, 0.4, forks=0)
    return HEADER.format(seed=seed) + "".join(
        f"{number} {kind} {x:.1f} {y:.1f} {z:.1f} {radius:.2f} {parent}\n"
        for number, (kind, (x, y, z), radius, parent) in enumerate(rows, 1)
    )


def main(out: Path = Path("build/grow_morphology"), seed: int = 1) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    path = out / "demo_cell.swc"
    path.write_text(grow(seed))
    print(dg.import_file(path, out, compartments=16).summary)
    return path


if __name__ == "__main__":
    main()
