"""Membrane parameters from the voltage of a whole tree (Huys, Ahrens and Paninski 2006).

Once the voltage is known, the current balance of each compartment is linear in the conductances,
which cannot be negative. Noise in the voltage would bias a plain regression, so each term is
paired with an instrument: the same term for the voltage predicted from two steps before.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.cable.compartments import Tree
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


@dataclass(frozen=True)
class _Guess:
    cable: Cable
    rest_mv: float
    densities: np.ndarray
    """The leak and then each channel, by regions."""


class _Balance:
    """The current balance of one recording, in pA."""

    def __init__(
        self, v_mv: np.ndarray, currents_pa: np.ndarray, region: np.ndarray, channels: list[Channel]
    ) -> None:
        self.v_mv, self.currents_pa, self.region, self.channels = (
            v_mv,
            currents_pa,
            region,
            channels,
        )
        self.members = np.equal.outer(np.arange(region.max() + 1), region)
        self.origin_mv = float(v_mv.mean())

    def _pulls(self, t: int, v_mv: np.ndarray) -> list[np.ndarray]:
        return [np.asarray(c.open_fraction)[t] * (c.reversal_mv - v_mv) for c in self.channels]

    def _terms(self, tree: Tree, t: int, v_mv: np.ndarray) -> np.ndarray:
        """Per unit of each unknown: axial, then by region the leak, each channel and a battery."""
        flow = AXIAL_NS * tree.link_um[1:] * (v_mv[tree.parent[1:]] - v_mv[1:])
        axial = np.append(0, flow) - np.bincount(tree.parent[1:], flow, len(tree))
        pulls = np.array([self.origin_mv - v_mv, *self._pulls(t, v_mv), np.ones(len(tree))])
        rows = (PER_UM2 * tree.area_um2 * pulls)[:, None] * self.members
        return np.vstack([axial, rows.reshape(-1, len(tree))])

    def _predicted(self, guess: _Guess, t: int) -> np.ndarray:
        cable, v_mv = guess.cable, self.v_mv[t - 2]
        channel_ns = guess.densities[1:, self.region] * PER_UM2 * cable.tree.area_um2
        for step in (t - 1, t):
            current = self.currents_pa[step] + sum(
                map(np.multiply, channel_ns, self._pulls(step, v_mv))
            )
            state = (v_mv - guess.rest_mv) / cable.mv_per_state + current * cable.state_per_pa
            v_mv = guess.rest_mv + cable.step.solve(state) * cable.mv_per_state
        return v_mv

    def _equations(self, guess: _Guess) -> tuple[np.ndarray, np.ndarray]:
        """The regression's design and target, projected on the instruments."""
        cable, v_mv, sums = guess.cable, self.v_mv, 0.0
        for t in range(2, len(v_mv)):
            expected = self._terms(cable.tree, t, self._predicted(guess, t))
            charging = cable.capacitance_pf * (v_mv[t] - v_mv[t - 1]) / cable.step_ms
            rows = [expected, self._terms(cable.tree, t, v_mv[t]), charging - self.currents_pa[t]]
            sums = sums + expected / cable.tree.area_um2 @ np.vstack(rows).T
        own, rest = np.hsplit(np.asarray(sums), [len(np.asarray(sums))])
        size = np.sqrt(np.diag(own))
        if not size.all() or np.linalg.cond(own / np.outer(size, size)) > 1e12:
            raise InputError(
                "the voltage does not vary enough, or two channels open alike, to tell the "
                "conductances apart; record while injecting a varying current"
            )
        projected = np.linalg.solve(np.linalg.cholesky(own), rest)
        return projected[:, :-1], projected[:, -1]

    def improve(self, guess: _Guess) -> _Guess:
        from scipy.optimize import lsq_linear

        design, target = self._equations(guess)
        size, least = np.linalg.norm(design, axis=0), np.zeros(len(target))
        least[-len(self.members) :] = -np.inf  # a battery may have either sign
        found = lsq_linear(design / size, target, (least, np.inf), method="bvls").x / size
        by_region = (
            found[1:].reshape(-1, len(self.members)).clip(least[1:].reshape(-1, len(self.members)))
        )
        leak, battery = by_region[0, self.region], by_region[-1, self.region]
        if found[0] <= 0 or not leak.any():
            raise InputError(
                "no passive cable fits this voltage; check its units, the step, and that its "
                "columns are this tree's compartments in order"
            )
        area = guess.cable.tree.area_um2
        # A cable needs some leak everywhere.
        cable = replace(
            guess.cable, axial_ohm_cm=1 / found[0], leak_ms_cm2=leak.clip(1e-3 * leak.max())
        )
        return _Guess(cable, float(self.origin_mv + area @ battery / (area @ leak)), by_region[:-1])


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
    balance = _Balance(v, currents, region, list(channels.values()))
    guess = _Guess(cable, balance.origin_mv, np.zeros((1 + len(channels), len(labels))))
    for _ in range(3):  # a better cable predicts better, which sharpens the instruments
        guess = balance.improve(guess)
    leak, *others = (
        dict(zip(map(str, labels), row, strict=True)) for row in guess.densities.tolist()
    )
    fitted = dict(zip(channels, others, strict=True))
    return Membrane(float(guess.cable.axial_ohm_cm), guess.rest_mv, leak, fitted, guess.cable)
