"""``analyze voltage``, ``sites``, ``membrane`` and ``synapses``.

Each takes a cable from `load_cable`. Given no recording, it simulates one and scores the answer.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dendrogate.analysis import cable as methods
from dendrogate.analysis.cable import Cable, Scan, planted
from dendrogate.analysis.cable.recordings import read_presynaptic, read_scan
from dendrogate.analysis.cable.scans import Scheme
from dendrogate.api.analyze.common import Analysis, Columns, Source, figures, numbers, place
from dendrogate.errors import InputError, located
from dendrogate.formats.swc.morphology import read_swc
from dendrogate.network import values

log = logging.getLogger(__name__)


def load_cable(
    swc: str | Path,
    compartments: int | None = None,
    *,
    scale_um: float | None = None,
    radius_um: float | None = None,
    **membrane: float,
) -> Cable:
    """The cable model of a morphology; further keywords are those of `Cable`."""
    cell = read_swc(swc, scale_um=scale_um)
    for note in cell.notes:
        if "zero radius" not in note:
            log.info(note)
    with located(swc):
        tree = methods.cut_tree(cell, compartments, radius_um=radius_um)
    return Cable(tree, **membrane)


@dataclass(frozen=True)
class Experiment:
    """A simulated scan: so many sites in each step, of a tree with so many driven synapses."""

    steps: int = 700
    sites: int = 40
    scheme: Scheme = "random"
    synapses: int = 28
    seed: int = 0

    def run(
        self, cable: Cable, noise_mv: float | None, rest_mv: float | None, tau_ms: float = 3.0
    ) -> tuple[planted.Planted, Scan]:
        values.seed("seed", self.seed)
        log.info("No scan was given, so one is simulated.")
        rest_mv, noise_mv = (
            -65.0 if rest_mv is None else rest_mv,
            1.0 if noise_mv is None else noise_mv,
        )
        methods.check_size(cable, self.steps, self.sites if self.scheme == "compressed" else 1)
        truth = planted.plant_synapses(
            cable,
            self.steps,
            synapses=self.synapses,
            tau_ms=tau_ms,
            rest_mv=rest_mv,
            seed=self.seed,
        )
        scan = methods.observe(
            truth.v_mv, self.sites, self.scheme, noise_mv=noise_mv, seed=self.seed
        )
        return truth, scan


def _scan(
    cable: Cable, scan: Scan | str | Path, noise_mv: float | None, experiment: Experiment | None
) -> Scan:
    if experiment is not None:
        raise InputError("--steps, --sites, --scheme and --synapses are for when no scan is given")
    if isinstance(scan, Scan):
        return scan
    if noise_mv is None:
        raise InputError(f"{scan}: give --noise-mv, the deviation of the noise in one reading")
    return read_scan(scan, cable, noise_mv)


def _tree_columns(cable: Cable) -> Columns:
    tree = cable.tree
    return {
        "compartment": range(len(tree)),
        "parent": tree.parent,
        "type": tree.type,
        **{f"{axis}_um": column for axis, column in zip("xyz", tree.position_um.T, strict=True)},
        "distance_um": tree.distance_um,
        "area_um2": tree.area_um2,
    }


def _opening(
    cable: Cable, scan: Scan, rest_mv: float, surprise: float
) -> tuple[str, dict[str, Any]]:
    text = f"{len(cable):,} compartments, {scan.steps:,} steps; rest at {rest_mv:.1f} mV."
    if not 0.8 < surprise < 1.25:
        text += (
            f"\nThe readings stray {surprise:.2f} times as far as the model expects, so the error "
            "bars are off: adjust --noise-mv or --fluctuation-mv."
        )
    facts = {
        "compartments": len(cable),
        "steps": scan.steps,
        "rest_mv": rest_mv,
        "surprise": surprise,
    }
    return text, facts


def voltage(
    cable: Cable,
    scan: Scan | str | Path | None = None,
    *,
    noise_mv: float | None = None,
    rest_mv: float | None = None,
    causal: bool = False,
    experiment: Experiment | None = None,
    out: str | Path | None = None,
) -> Analysis[methods.Voltage]:
    """The voltage everywhere, with error bars: smoothed, or if ``causal`` only filtered."""
    truth = None
    if scan is None:
        experiment = replace(experiment or Experiment(), synapses=0)
        truth, seen = experiment.run(cable, noise_mv, rest_mv)
    else:
        seen = _scan(cable, scan, noise_mv, experiment)
    methods.check_size(cable, seen.steps)
    with located(place(scan, "scan")):
        found = (methods.filter_voltage if causal else methods.smooth_voltage)(
            cable, seen, rest_mv=rest_mv
        )
    text, summary = _opening(cable, seen, found.rest_mv, found.surprise)
    summary["error_bar_mv"] = float(np.sqrt(np.mean(found.sd_mv**2)))
    text += f"\nThe typical error bar is {summary['error_bar_mv']:.2f} mV."
    if truth:
        error = found.v_mv - truth.v_mv
        summary["error_mv"] = float(np.sqrt(np.mean(error**2)))
        summary["covered"] = float(np.mean(np.abs(error) < 1.96 * found.sd_mv))
        text += (
            f" The true error is {summary['error_mv']:.2f} mV, and {summary['covered']:.0%} of "
            "the true values lie within the 95% intervals."
        )
    return Analysis(
        "voltage",
        found,
        text,
        summary,
        lambda: figures("cable").voltage_figure(cable, found, truth.v_mv if truth else None),
        {"v_mv": found.v_mv, "sd_mv": found.sd_mv, "tree": _tree_columns(cable)},
    ).saved(out, experiment=experiment, causal=causal)


def sites(
    cable: Cable,
    sites: int = 40,
    *,
    noise_mv: float = 1.0,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[methods.Sites]:
    """The best fixed sites to image, beside as many chosen at random."""
    chosen = methods.choose_sites(cable, sites, noise_mv)
    anywhere = np.random.default_rng(values.seed("seed", seed)).choice(
        len(cable), sites, replace=False
    )
    random = methods.choose_sites(cable, sites, noise_mv, given=anywhere)
    columns = {
        key: np.asarray(column)[chosen.compartments] for key, column in _tree_columns(cable).items()
    }
    return Analysis(
        "sites",
        chosen,
        f"{sites:,} of {len(cable):,} compartments bring the error from {chosen.error_mv[0]:.2f} "
        f"to {chosen.error_mv[-1]:.2f} mV; as many at random, to {random.error_mv[-1]:.2f} mV.",
        {
            "chosen": chosen.compartments,
            "error_mv": chosen.error_mv[-1],
            "random_error_mv": random.error_mv[-1],
        },
        lambda: figures("cable").sites_figure(cable.tree, chosen, random),
        {"sites": columns | {"error_mv": chosen.error_mv[1:]}, "tree": _tree_columns(cable)},
    ).saved(out, seed=seed, noise_mv=noise_mv)


def membrane(
    cable: Cable,
    v_mv: Source | None = None,
    *,
    currents_pa: Source | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[methods.Membrane]:
    """Leak by region, axial resistance and rest, from arrays of steps by compartments."""
    note = ""
    if v_mv is None:
        if currents_pa is not None:
            raise InputError("the currents need the voltage that they caused; give it too")
        log.info("No voltage was given, so the cable's own is simulated, with injected currents.")
        methods.check_size(cable, 1000)
        recorded, currents = planted.inject_currents(cable, 1000, values.seed("seed", seed))
        note = f"\nSimulated with {cable.axial_ohm_cm:g} ohm cm and a leak of {cable.leak_ms_cm2}."
    else:
        recorded, currents = numbers(v_mv), None if currents_pa is None else numbers(currents_pa)
    with located(place(v_mv, "voltage")):
        fit = methods.fit_membrane(cable, recorded, currents)
    leaks = ", ".join(f"{region} {leak:.3g}" for region, leak in fit.leak_ms_cm2.items())
    return Analysis(
        "membrane",
        fit,
        f"Axial resistivity {fit.axial_ohm_cm:.0f} ohm cm; rest {fit.rest_mv:.1f} mV; "
        f"leak in mS/cm2: {leaks}.{note}",
        {key: getattr(fit, key) for key in ("axial_ohm_cm", "rest_mv", "leak_ms_cm2")},
        lambda: figures("cable").membrane_figure(fit, recorded, currents),
        {"tree": {**_tree_columns(cable), "leak_ms_cm2": np.asarray(fit.cable.leak_ms_cm2)}},
    ).saved(out, seed=seed)


def synapses(
    cable: Cable,
    scan: Scan | str | Path | None = None,
    *,
    spikes: Source | None = None,
    synapse_tau_ms: float = 3.0,
    noise_mv: float | None = None,
    rest_mv: float | None = None,
    experiment: Experiment | None = None,
    out: str | Path | None = None,
) -> Analysis[methods.SynapseMap]:
    """Where presynaptic ``spikes`` (a table, or counts as steps by inputs) reach the tree."""
    if (scan is None) != (spikes is None):
        raise InputError("give both a scan and the presynaptic --spikes, or neither to simulate")
    truth = None
    if scan is None or spikes is None:
        experiment = experiment or Experiment()
        truth, seen = experiment.run(cable, noise_mv, rest_mv, synapse_tau_ms)
        counts, names = truth.spikes, ("0",)
    else:
        seen = _scan(cable, scan, noise_mv, experiment)
        if isinstance(spikes, str | Path):
            counts, names = read_presynaptic(spikes, cable.step_ms, seen.steps)
        else:
            counts, names = spikes, ()
    activity = methods.synaptic_activity(counts, synapse_tau_ms, cable.step_ms)
    with located(place(scan, "scan")):
        found = methods.find_synapses(cable, seen, activity, rest_mv=rest_mv)
    source, site = np.nonzero(found.weights_pa)
    text, summary = _opening(cable, seen, found.rest_mv, found.surprise)
    summary |= {"nonzero": len(site), "total_pa": found.weights_pa.sum()}
    text += f"\n{len(site):,} weights are not zero, and add up to {summary['total_pa']:.0f} pA."
    if truth and truth.weights_pa.any():
        score = planted.score_synapses(cable.tree, found.weights_pa[0], truth.weights_pa)
        summary |= vars(score)
        text += (
            f" {score.found:.0%} of the planted synapses were found, and {score.well_placed:.0%} "
            f"of the weight lies within {planted.NEAR_UM:g} um of one."
        )
    listed = {
        "input": [names[k] if names else k for k in source],
        **{key: np.asarray(column)[site] for key, column in _tree_columns(cable).items()},
        "weight_pa": found.weights_pa[source, site],
        "sd_pa": found.sd_pa[source, site],
    }
    return Analysis(
        "synapses",
        found,
        text,
        summary,
        lambda: figures("cable").synapses_figure(
            cable.tree, found, truth.weights_pa if truth else None
        ),
        {"weights_pa": found.weights_pa, "synapses": listed, "tree": _tree_columns(cable)},
    ).saved(out, experiment=experiment, synapse_tau_ms=synapse_tau_ms)
