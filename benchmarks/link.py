"""What the UART lets through, from the bytes that the driver and the virtual board exchange.

A byte takes ten bits, and both directions run at once, so the busier one sets the rate.
"""

import numpy as np

import dendrogate as dg
from dendrogate.fpga.host import Driver
from dendrogate.text import aligned

LINES, TICKS, BAUD = 256, 200, 3_000_000
BYTES_PER_S = BAUD / 10


def relay() -> dg.Network:
    """Each input spike makes its own neuron fire, so that as many spikes come back as go out."""
    soma = dg.Soma(threshold_mv=-55, tau_ms=np.inf, firing="reset")
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(lanes=4, somas=2),
        inputs={"in": dg.Input(size=LINES)},
        cells={"point": dg.Cell(soma=soma)},
        populations={"out": dg.Population(cell="point", size=LINES)},
        connections=[dg.Connection(source="in", target="out", pattern="one_to_one", weight_mv=12)],
    )


def row(board: Driver, label: str, activity: float, ticks: int) -> list[str]:
    raster = np.random.default_rng(0).random((ticks, LINES)) < activity
    link = board.link
    before = np.array([link.wire_bytes_out, link.wire_bytes_in])
    spikes = sum(len(block.spikes) for block in board.stream(ticks, {"in": raster}))
    if spikes != raster.sum():
        raise SystemExit(f"{raster.sum()} spikes were sent, and {spikes} came back")
    out, back = ([link.wire_bytes_out, link.wire_bytes_in] - before) / ticks
    rate = BYTES_PER_S / max(out, back)
    return [label, f"{out:,.1f}", f"{back:,.1f}", f"{rate:,.0f}", f"{rate * spikes / ticks:,.0f}"]


def main() -> None:
    rows = [["Lines high", "Bytes a tick out", "Bytes a tick back", "Ticks/s", "Spikes/s each way"]]
    with dg.connect(relay(), "virtual", board="icebreaker") as board:
        rows += [row(board, f"{share:.0%}", share, TICKS) for share in (0, 0.01, 0.1, 0.5, 1)]
        board.record_v = True
        rows.append(row(board, "10%, with every V", 0.1, TICKS // 10))
        print(*aligned(rows), f"Retries: {board.link.retries}", sep="\n")


if __name__ == "__main__":
    main()
