"""Membrane parameters from the voltage of a whole tree (Huys, Ahrens and Paninski 2006).

Once the voltage is known, the current balance of each compartment is linear in the conductances,
which cannot be negative. Noise in the voltage would bias a plain regression, so each term is
paired with an instrument: the same term for the voltage predicted from two steps before.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.cable.model import AXIAL_NS, PER_UM2, Cable
from dendrogate.analysis.checks import real_array
from dendrogate.errors import InputError

REGION_NAMES = {1: "soma", 2: "axon", 3: "basal", 4: "apical"}


@dataclass(frozen=True)
class Channel:
    """A conductance whose open fraction is known: steps by compartments, or one for each step."""

    open_fraction: ArrayLike
    reversal_mv: float


@dataclass(frozen=True)
class Membrane:
    """Densities in mS/cm^2, by region; those of further channels by channel and then region."""

    axial_ohm_cm: float
    rest_mv: float
    leak_ms_cm2: dict[str, float]
    channels_ms_cm2: dict[str, dict[str, float]]
    cable: Cable
    """With the fitted leak and axial resistance."""


class _Balance:
    """The terms of the current balance in pA: axial, then each conductance in each region."""

    def __init__(self, cable: Cable, region: np.ndarray, channels: list[Channel]) -> None:
        self.tree, self.channels = cable.tree, channels
        self.members = np.equal.outer(np.arange(region.max() + 1), region)

    def terms(self, t: int, v_mv: np.ndarray, origin_mv: float) -> np.ndarray:
        """Per unit of each parameter. The last rows, one per region, are the leak's battery."""
        tree = self.tree
        flow = AXIAL_NS * tree.link_um[1:] * (v_mv[tree.parent[1:]] - v_mv[1:])
        axial = np.append(0, flow) - np.bincount(tree.parent[1:], flow, len(tree))
        pulls = [origin_mv - v_mv]
        pulls += [np.asarray(c.open_fraction)[t] * (c.reversal_mv - v_mv) for c in self.channels]
        pulls.append(np.ones(len(tree)))
        rows = (PER_UM2 * tree.area_um2 * np.array(pulls))[:, None] * self.members
        return np.vstack([axial, rows.reshape(-1, len(tree))])


def fit_membrane(
    cable: Cable,
    v_mv: ArrayLike,
    currents_pa: ArrayLike | None = None,
    *,
    channels: Mapping[str, Channel] | None = None,
    regions: ArrayLike | None = None,
) -> Membrane:
    """Fit the axial resistance, resting level, leak and channel densities, given the capacitance.

    ``v_mv`` and the injected ``currents_pa`` are steps by compartments. ``regions`` labels the
    compartments that share densities; by default the soma and each type of dendrite. The
    cable's own conductances are only the first guess.
    """
    from scipy.optimize import nnls

    v = real_array("the voltage", v_mv, "steps by compartments", (2,)).astype(float)
    currents = np.zeros(v.shape) if currents_pa is None else currents_pa
    currents = real_array("the currents", currents, "steps by compartments", (2,))
    if v.shape[1] != len(cable) or currents.shape != v.shape or len(v) < 10:
        raise InputError(
            f"the voltage and the currents must both be 10 or more steps by the {len(cable):,} "
            f"compartments, not {v.shape} and {currents.shape}"
        )
    channels = dict(channels or {})
    for name, channel in channels.items():
        opening = real_array(name, channel.open_fraction, "an open fraction", (1, 2))
        if opening.shape not in (v.shape, v.shape[:1]):
            raise InputError(f"{name} must have shape {v.shape} or {v.shape[:1]}")
    if regions is None:
        regions = [REGION_NAMES.get(kind, f"type {kind}") for kind in cable.tree.type.tolist()]
    labels, region = np.unique(np.asarray(regions), return_inverse=True)
    if region.shape != (len(cable),):
        raise InputError(f"give a region for each of the {len(cable):,} compartments")
    balance, count, origin = _Balance(cable, region, list(channels.values())), len(labels), v.mean()
    rest_mv, pull = float(origin), np.zeros((len(channels), len(cable)))

    for _ in range(3):  # a better cable predicts better, which sharpens the instruments
        cross = own = target = 0.0
        for t in range(2, len(v)):
            guess = v[t - 2] - rest_mv
            for step in (t - 1, t):
                extra = sum(
                    density * np.asarray(c.open_fraction)[step] * (c.reversal_mv - guess - rest_mv)
                    for density, c in zip(pull, channels.values(), strict=True)
                )
                drive = (currents[step] + extra) * cable.state_per_pa
                guess = cable.step.solve(guess / cable.mv_per_state + drive) * cable.mv_per_state
            plain = balance.terms(t, guess + rest_mv, origin)
            instrument = plain / cable.tree.area_um2
            charging = cable.capacitance_pf * (v[t] - v[t - 1]) / cable.step_ms - currents[t]
            cross = cross + instrument @ balance.terms(t, v[t], origin).T
            own, target = own + instrument @ plain.T, target + instrument @ charging
        cross, own, target = np.asarray(cross), np.asarray(own), np.asarray(target)
        size = np.sqrt(np.diag(own))
        if not size.all() or np.linalg.cond(own / np.outer(size, size)) > 1e12:
            raise InputError(
                "the voltage does not vary enough, or two channels open alike, to tell the "
                "conductances apart; record while injecting a varying current"
            )
        whitener = np.linalg.inv(np.linalg.cholesky(own))
        design = whitener @ cross / size
        # The batteries may have either sign.
        found = nnls(np.hstack([design, -design[:, -count:]]), whitener @ target)[0]
        found[-2 * count : -count] -= found[-count:]
        found = found[:-count] / size
        leak, *densities, battery = found[1:].reshape(-1, count)
        if found[0] == 0 or not leak.any():
            raise InputError(
                "no passive cable fits this voltage; check its units, the step, and that its "
                "columns are this tree's compartments in order"
            )
        area = cable.tree.area_um2
        rest_mv = float(origin + area @ battery[region] / (area @ leak[region]))
        pull = np.array(densities).reshape(-1, count)[:, region] * PER_UM2 * area
        least = 1e-3 * leak.max()  # a cable needs some leak everywhere
        cable = replace(cable, axial_ohm_cm=1 / found[0], leak_ms_cm2=leak.clip(least)[region])

    def by_region(values: np.ndarray) -> dict[str, float]:
        return dict(zip(map(str, labels), values.tolist(), strict=True))

    fitted = dict(zip(channels, map(by_region, densities), strict=True))
    return Membrane(float(cable.axial_ohm_cm), rest_mv, by_region(leak), fitted, cable)
