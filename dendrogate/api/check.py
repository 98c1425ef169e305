"""Validate a network, and show its cells, sizes and rounding."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from dendrogate.api.networks import NetworkSource, mapped_network
from dendrogate.mapping import MappedNetwork
from dendrogate.mapping.rounding import Rounding, roundings
from dendrogate.network import Network
from dendrogate.network.census import idle_parts
from dendrogate.report import description
from dendrogate.text import aligned

_MOST_ROWS = 40


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckResult:
    """``fits`` is set where a board was asked about, and ``fit`` says why."""

    mapped: MappedNetwork
    roundings: tuple[Rounding, ...]
    notes: tuple[str, ...]
    arch: str | None = None
    fits: bool | None = None
    fit: str | None = None

    @property
    def network(self) -> Network:
        return self.mapped.network

    @property
    def passed(self) -> bool:
        return self.fits is not False

    @property
    def facts(self) -> dict[str, Any]:
        network, mapped = self.network, self.mapped
        steps = {
            name: {
                "weight_step_mv": group.steps.weight_mv,
                "v_step_mv": group.steps.v_mv,
                "can_saturate": group.steps.can_saturate,
            }
            for name, group in mapped.populations.items()
        }
        fit = {"fits": self.fits, "arch": self.arch, "fit": self.fit}
        return {
            "passed": self.passed,
            "neurons": network.neurons,
            "compartments": network.compartments,
            "synapses": network.synapses,
            "weight_bits": mapped.weight_bits,
            "v_bits": mapped.v_bits,
            "populations": steps,
            "rounding": [asdict(found) for found in self.roundings],
            "notes": self.notes,
            **({} if self.fits is None else fit),
        }

    @property
    def summary(self) -> str:
        network = self.network
        parts = [description.headline(network), _table("", description.group_table(network))]
        for name in list(network.populations)[:_MOST_ROWS]:
            if network.cell_of(name).compartments:
                title = f"Compartments of {name}, with their synapses per neuron:"
                parts.append(_table(title, description.compartment_table(network, name)))
        parts.append(_table("Number formats:", description.format_table(self.mapped)))
        if self.roundings:
            parts.append(
                _table("Rounding, at its worst:", description.rounding_table(self.roundings))
            )
        else:
            parts.append("Nothing is rounded.")
        if self.notes:
            parts.append(_table("", [["Notes:"], *([f"  {note}"] for note in self.notes)], ""))
        return "\n\n".join([*parts, *filter(None, [self.fit])])

    def __repr__(self) -> str:
        return self.summary


def _table(title: str, rows: description.Rows, indent: str = "  ") -> str:
    lines = aligned(rows[: _MOST_ROWS + 1], indent)
    if hidden := len(rows) - len(lines):
        lines.append(f"  and {hidden:,} more")
    return "\n".join([title, *lines] if title else lines)


def check(
    network: NetworkSource,
    *,
    arch: Literal["unrolled", "core"] | None = None,
    board: str | Path | None = None,
) -> CheckResult:
    """Bad input raises `InputError`. Not fitting ``board`` is a result, found without synthesis."""
    mapped = mapped_network(network)
    found: dict[str, Any] = {
        "roundings": tuple(roundings(mapped)),
        "notes": tuple(idle_parts(mapped.network)),
    }
    if board is None:
        if arch is not None:
            from dendrogate.fpga.choose import choose

            choose(mapped, arch)
        return CheckResult(mapped=mapped, **found)
    from dendrogate.fpga.choose import verdict

    fit = verdict(mapped, board, arch)
    return CheckResult(mapped=mapped, **found, arch=fit.arch, fits=fit.fits, fit=str(fit))
