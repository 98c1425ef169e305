"""Write a network as one Verilog file, with a note on its ports."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.fpga.choose import Arch, choose, takes_multipliers
from dendrogate.fpga.soc import AXI_FILES, write_axi
from dendrogate.hdl.link.axi import AXI_TOP
from dendrogate.hdl.unrolled import TOP, Unrolled
from dendrogate.hdl.verilog import to_verilog
from dendrogate.network import values
from dendrogate.output import output_folder
from dendrogate.report.description import headline
from dendrogate.report.ports import ICE40_NOTE, core_note, unrolled_note
from dendrogate.sim.designs import ENGINE_TOP
from dendrogate.version import VERSION

_NOTE = "ports.md"


@dataclass(frozen=True, kw_only=True)
class VerilogFiles:
    """``axi`` is set for the core, and ``clocks_per_tick`` for the unrolled design."""

    verilog: Path
    ports: Path
    top: str
    arch: Arch
    axi: Path | None = None
    clocks_per_tick: int | None = None

    @property
    def facts(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    @property
    def summary(self) -> str:
        axi = f"\nWith AXI ports: {self.axi}" if self.axi else ""
        return f"Wrote the {self.arch} design: {self.verilog}{axi}\nIts ports: {self.ports}"


def verilog(
    network: NetworkSource,
    out: str | Path = "build/verilog",
    *,
    arch: Arch | None = None,
    board: str | Path | None = None,
    seed: int = 0,
) -> VerilogFiles:
    """The design that ``run``, ``cosim`` and ``build`` use with the same options."""
    seed, mapped = values.seed("seed", seed), mapped_network(network)
    choice = choose(mapped, arch, board, seed=seed)
    core = choice.arch == "core"
    top = ENGINE_TOP if core else TOP
    names = [f"{top}.v", _NOTE, *(AXI_FILES if core else ())]
    record = {"seed": seed, "arch": choice.arch, "tools": {"amaranth": version("amaranth")}}
    with output_folder(out, "verilog", names=names, **record) as output:
        if core:
            write_axi(mapped, choice.design, seed, output.staging)
            component, note = choice.design.engine(), core_note(mapped, top, AXI_TOP)
            more: dict[str, Any] = {"axi": output.folder / AXI_FILES[0]}
            about = "a programmable core, which is loaded with its network"
        else:
            component = Unrolled(mapped, seed)
            note, more = unrolled_note(component), {"clocks_per_tick": component.clocks_per_tick}
            about = f"{headline(mapped.network)}; seed {seed}"
        note += ICE40_NOTE * takes_multipliers(mapped, choice.arch)
        header = f"// Written by dendrogate {VERSION}: {about}.\n// See {_NOTE} for the ports.\n\n"
        (output.staging / names[0]).write_text(header + to_verilog(component, top))
        (output.staging / _NOTE).write_text(note, encoding="utf-8")
    folder = output.folder
    return VerilogFiles(
        verilog=folder / names[0], ports=folder / _NOTE, top=top, arch=choice.arch, **more
    )
