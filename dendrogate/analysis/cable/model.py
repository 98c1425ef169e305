"""The passive cable equation on a tree, in implicit steps, with channel noise.

    C (V[t] - V[t-1]) / step = -leak (V[t] - rest) + axial currents + input[t] + noise[t]

The noise is white, with a variance in proportion to membrane area. Scaling each voltage by the
root of its area gives the state ``x[t] = M^-1 (x[t-1] + drive)`` with M symmetric and tree-shaped,
so that the resting covariance, a multiple of ``(M^2 - 1)^-1``, takes two tree solves to apply.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dendrogate.analysis.cable.compartments import Tree
from dendrogate.analysis.cable.tree import TreeMatrix
from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError

PER_UM2 = 0.01
"""pF in one um^2 at 1 uF/cm^2, and nS at 1 mS/cm^2."""
AXIAL_NS = 1e5
"""nS of a link whose cross-section over length is 1 um, at 1 ohm cm."""

MAX_VALUES = 2**27


@dataclass(frozen=True)
class Cable:
    """A tree with a passive membrane. The leak is one number, or one for each compartment.

    ``fluctuation_mv`` is the deviation of the resting voltage, as a mean over the membrane.
    """

    tree: Tree
    step_ms: float = 1.0
    leak_ms_cm2: ArrayLike = 0.05
    axial_ohm_cm: float = 150.0
    capacitance_uf_cm2: float = 1.0
    fluctuation_mv: float = 1.0

    def __post_init__(self) -> None:
        for name in ("step_ms", "axial_ohm_cm", "capacitance_uf_cm2", "fluctuation_mv"):
            positive(name, getattr(self, name))
        leak = real_array("leak_ms_cm2", self.leak_ms_cm2, "a number or a list", (0, 1))
        if leak.size not in (1, len(self.tree)) or leak.min() <= 0:
            raise InputError("leak_ms_cm2 must be above 0: one number, or one for each compartment")

    def __len__(self) -> int:
        return len(self.tree)

    @property
    def capacitance_pf(self) -> np.ndarray:
        return self.capacitance_uf_cm2 * PER_UM2 * self.tree.area_um2

    @property
    def leak_ns(self) -> np.ndarray:
        return np.multiply(self.leak_ms_cm2, PER_UM2 * self.tree.area_um2)

    @property
    def axial_ns(self) -> np.ndarray:
        """From each compartment to its parent."""
        return AXIAL_NS / self.axial_ohm_cm * self.tree.link_um

    @cached_property
    def mv_per_state(self) -> np.ndarray:
        return np.sqrt(self.tree.area_um2.sum() / self.tree.area_um2)

    @cached_property
    def state_per_pa(self) -> np.ndarray:
        """The drive of a current that flows for one step."""
        return self.step_ms / (self.capacitance_pf * self.mv_per_state)

    @cached_property
    def step(self) -> TreeMatrix:
        """M: solving with it advances the state by one step."""
        parent, axial, capacitance = self.tree.parent, self.axial_ns, self.capacitance_pf
        total = self.leak_ns + axial + np.bincount(parent[1:], axial[1:], len(self))
        coupling = self.step_ms * axial / np.sqrt(capacitance * capacitance[parent])
        return TreeMatrix(parent, 1 + self.step_ms * total / capacitance, coupling)

    @cached_property
    def _poles(self) -> tuple[TreeMatrix, TreeMatrix]:
        return self.step.plus(-1.0), self.step.plus(1.0)

    @cached_property
    def _unit_variance(self) -> np.ndarray:
        return (self._poles[0].inverse_diagonal() - self._poles[1].inverse_diagonal()) / 2

    @cached_property
    def drive_variance(self) -> float:
        """Of the noise that drives each element of the state in one step."""
        return self.fluctuation_mv**2 / float(self._unit_variance.sum())

    @property
    def resting_variance(self) -> np.ndarray:
        """Of each element of the state."""
        return self.drive_variance * self._unit_variance

    def resting_covariance_times(self, columns: np.ndarray) -> np.ndarray:
        product = self._poles[0].solve(columns)
        product -= self._poles[1].solve(columns)
        product *= self.drive_variance / 2
        return product

    def simulate(
        self, currents_pa: ArrayLike, *, rest_mv: float = -65.0, seed: int | None = 0
    ) -> np.ndarray:
        """The voltage, steps by compartments, under such currents; with no noise if no ``seed``."""
        currents = real_array("the currents", currents_pa, "steps by compartments", (2,))
        if currents.shape[1] != len(self):
            raise InputError(f"give a current for each of the {len(self):,} compartments")
        state, states = np.zeros(len(self)), currents * self.state_per_pa
        if seed is not None:
            rng, deviation = np.random.default_rng(seed), self.drive_variance**0.5
            slowest_ms = (self.capacitance_pf / self.leak_ns).max()
            for _ in range(int(4 * slowest_ms / self.step_ms) + 4):  # settle into rest
                state = self.step.solve(state + rng.normal(0, deviation, len(self)))
            states += rng.normal(0, deviation, states.shape)
        for row in states:
            row += state
            state = self.step.solve(row, in_place=True)
        return rest_mv + states * self.mv_per_state


def check_size(cable: Cable, steps: int, copies: int = 1) -> None:
    """Refuse a run whose arrays of steps by compartments would not fit in memory."""
    if not 1 <= steps <= (most := MAX_VALUES // len(cable) // copies):
        raise InputError(
            f"{len(cable):,} compartments allow 1 to {most:,} steps, not {steps:,}; use fewer "
            "compartments or longer steps, and count time from the start of the scan"
        )
