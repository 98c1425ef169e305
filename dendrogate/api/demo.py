"""The whole chain on a bundled cell, ending in one HTML report."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from dendrogate.api.build import Build, build
from dendrogate.api.check import check
from dendrogate.api.cosim import cosim
from dendrogate.api.import_ import import_file
from dendrogate.api.run import run
from dendrogate.api.spice import spice
from dendrogate.api.verilog import verilog
from dendrogate.executor import Executor
from dendrogate.network import Network
from dendrogate.output import output_folder
from dendrogate.report import chain

log = logging.getLogger(__name__)

BOARDS = ("icebreaker", "ulx3s-25f")
_REPORT = "report.html"
_TICKS = 1000


@dataclass(frozen=True, kw_only=True)
class Demo:
    passed: bool
    report: Path
    network: Path
    verilog: Path
    bitstreams: dict[str, Path]

    @property
    def facts(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def summary(self) -> str:
        verdict = "Every check passed." if self.passed else "A check FAILED."
        return f"{verdict} Open the report in a browser: {self.report}"


def demo(out: str | Path = "build/demo", *, swc: str | Path | None = None, seed: int = 0) -> Demo:
    """Import, run, co-simulate, build and compare with SPICE: the bundled cell, or ``swc``."""
    out = Path(out)
    with (
        output_folder(out, "demo", names=[_REPORT], seed=seed) as output,
        as_file(files("dendrogate") / "demo_cell.swc") as bundled,
        ThreadPoolExecutor(1) as meanwhile,
    ):
        log.info("1/6 Reducing the morphology to compartments")
        imported: Any = import_file(swc or bundled, out / "import", compartments=16)
        network = imported.path
        page = chain.page(Path(swc).name if swc else None, seed)
        chain.morphology(page, imported.plot(), imported.notes)
        checked = check(network)
        building = meanwhile.submit(_bitstreams, checked.network, seed, out)
        chain.description(page, checked.mapped, checked.roundings)

        log.info("2/6 Running the integer and float models")
        fixed = run(network, _TICKS, seed=seed, record="v", out=out / "run")
        chain.activity(page, fixed, run(network, _TICKS, seed=seed, backend="float", record="v"))

        log.info("3/6 Writing the Verilog")
        written = verilog(network, out / "verilog", seed=seed)

        log.info("4/6 Checking it against the integer model, under Icarus and Verilator")
        checks = [
            cosim(network, _TICKS, seed=seed, simulator=name, out=out / f"cosim-{name}")
            for name in ("icarus", "verilator")
        ]
        shown = next((found for found in checks if not found.passed), checks[0])
        chain.cosimulation(page, [found.facts for found in checks], shown.plot())

        log.info("5/6 Building bitstreams for " + " and ".join(BOARDS))
        builds = building.result()
        chain.utilisation(page, [made.facts for made in builds])

        log.info("6/6 Simulating the weight register's transistors")
        analog = spice(network, seed=seed, out=out / "spice")
        chain.transistors(page, analog, analog.plot())
        page.write(output.staging / _REPORT)
    return Demo(
        passed=analog.passed and all(found.passed for found in checks),
        report=out / _REPORT,
        network=network,
        verilog=written.verilog,
        bitstreams={made.board: made.bitstream for made in builds},
    )


def _bitstreams(network: Network, seed: int, out: Path) -> list[Build]:
    """Each in a process of its own, whose working folder may not be ours."""
    with Executor(len(BOARDS)) as executor:
        builds = executor.map(partial(_bitstream, network, seed, out.resolve()), BOARDS)
    return [replace(made, bitstream=out / made.board / made.bitstream.name) for made in builds]


def _bitstream(network: Network, seed: int, out: Path, board: str) -> Build:
    return build(network, board, seed=seed, out=out / board)
