"""What `spice` returns and writes."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dendrogate.analog.comparison import Comparison
from dendrogate.analog.ngspice import Floats
from dendrogate.analog.transfer import register_netlist

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NETLIST, REPORT = "register.cir", "report.html"


@dataclass(frozen=True, kw_only=True, repr=False)
class SpiceResult(Comparison):
    """A comparison of the network ``name``, whose files are in ``folder`` if it has any."""

    ALWAYS_WRITTEN: ClassVar = (NETLIST, REPORT, "register.csv", "corners.csv")
    name: str
    folder: Path | None = None

    @property
    def currents_a(self) -> Floats:
        """The current of each magnitude code, at the chosen corner and without mismatch."""
        return self.register.nominal.transfer.currents_a

    @property
    def inl_lsb(self) -> float:
        return float(self.register.nominal.transfer.inl_lsb)

    @property
    def dnl_lsb(self) -> float:
        return float(self.register.nominal.transfer.dnl_lsb)

    @property
    def details(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        study = self.register
        return {
            "passed": self.passed,
            "checks": [asdict(check) for check in self.checks],
            "pdk": study.pdk.name,
            "sizes": asdict(study.sizes),
            "gate_area_um2": study.gate_area_um2,
            "currents_a": self.currents_a,
            **study.nominal.summary(),
            "most_negative_weights": self.unheld,
            "corners": [found.summary() for found in study.corners],
            "mismatch": study.mismatch_summary(self.tolerances.max_inl_lsb),
            "search": self.sizing and {"samples": self.sizing.samples, "tried": self.sizing.tried},
            "neuron": self.neuron and self.neuron.summary(),
            "loop": self.loop and self.loop.summary(),
            "network": self.chips and self.chips.summary(),
            "netlist": self.folder and self.folder / NETLIST,
            "report": self.folder and self.folder / REPORT,
        }

    @property
    def summary(self) -> str:
        from dendrogate.report.analog_text import summary

        files = {"Netlist": NETLIST, "Report": REPORT}.items() if self.folder else ()
        paths = [f"{label}: {Path(self.folder or '', file)}" for label, file in files]
        return "\n".join([summary(self), *paths])

    def __repr__(self) -> str:
        return self.summary

    def plot(self) -> Figure:
        """The register's current against the digital weight, with its INL and DNL."""
        from dendrogate.report.analog import register_figure

        return register_figure(self.register)


def _table(path: Path, header: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write(result: SpiceResult, folder: Path) -> None:
    """The decks, the tables and the report."""
    from dendrogate.report.analog_page import page

    study = result.register
    conditions, transfer = study.nominal.conditions, study.nominal.transfer
    texts = {NETLIST: register_netlist(study.pdk, study.sizes, conditions)}
    page(result, result.name).write(folder / REPORT)
    texts |= {f"{table.name}.cir": table.netlist for table in study.tables}
    if run := result.neuron or result.loop:
        texts["neuron.cir"] = run.bench.netlist(run.digital.lines, run.digital.background)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")

    columns = range(transfer.codes), transfer.currents_a, transfer.inl_by_code_lsb
    _table(folder / "register.csv", ["code", "current_a", "inl_lsb"], zip(*columns, strict=True))
    corners = [found.summary() for found in study.corners]
    _table(folder / "corners.csv", corners[0], [list(row.values()) for row in corners])
    if study.samples is not None:
        header = [f"code{code}_a" for code in range(transfer.codes)]
        _table(folder / "samples.csv", header, study.samples.currents_a.tolist())
    for name, run in (("neuron", result.neuron), ("loop", result.loop)):
        if run:
            rtl, spice = run.digital, run.analog
            columns = np.arange(len(rtl.high)), rtl.v_mv, spice.v_mv, 1 * rtl.high, 1 * spice.high
            header = ["tick", "rtl_v_mv", "spice_v_mv", "rtl_high", "spice_high"]
            _table(folder / f"{name}.csv", header, zip(*columns, strict=True))
    if result.chips:
        counts = {}
        for name, spread in result.chips.spreads.items():
            counts |= {f"{name}.digital": spread.digital, f"{name}.chips": spread.chips}
        np.savez(folder / "chips.npz", **counts)
