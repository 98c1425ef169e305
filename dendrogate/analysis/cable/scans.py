"""What the microscope looks at in each step, and what it reads there."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dendrogate.analysis.checks import positive, real_array
from dendrogate.errors import InputError, suggestion

Scheme = Literal["random", "fixed", "compressed"]
SCHEMES = ("random", "fixed", "compressed")


@dataclass(frozen=True)
class Scan:
    """Readings in mV, steps by channels, with NaN for none and white noise of ``noise_mv``.

    A reading is the voltage of the compartment in ``sites`` (steps by channels, or the same
    channels throughout), or a sum over all compartments weighted by ``mixing`` (steps by
    channels by compartments).
    """

    v_mv: np.ndarray
    noise_mv: float
    sites: np.ndarray | None = None
    mixing: np.ndarray | None = None

    def __post_init__(self) -> None:
        v_mv = real_array("the readings", self.v_mv, "steps by channels", (2,), gaps=True)
        object.__setattr__(self, "v_mv", v_mv)
        positive("noise_mv", self.noise_mv)
        if np.isnan(v_mv).all():
            raise InputError("every reading is missing")
        if (self.sites is None) == (self.mixing is None):
            raise InputError("give either the sites of the readings or their mixing")
        if self.mixing is not None:
            mixing = real_array("mixing", self.mixing, "steps by channels by compartments", (3,))
            if mixing.shape[:2] != v_mv.shape:
                raise InputError(f"mixing has shape {mixing.shape}, and the readings {v_mv.shape}")
            object.__setattr__(self, "mixing", mixing)
            return
        sites = real_array("sites", np.asarray(self.sites), "compartment numbers", (1, 2))
        if (sites % 1).any() or sites.shape not in (v_mv.shape, v_mv.shape[1:]):
            raise InputError("sites must be compartment numbers, one for each reading or channel")
        object.__setattr__(self, "sites", np.broadcast_to(sites.astype(np.int64), v_mv.shape))

    @property
    def steps(self) -> int:
        return len(self.v_mv)


class Viewer:
    """A scan's observation matrix H, acting on the scaled state of a cable."""

    def __init__(self, scan: Scan, mv_per_state: np.ndarray) -> None:
        self._sites, self._mixing, self._scale = scan.sites, scan.mixing, mv_per_state
        size = len(mv_per_state)
        if scan.sites is not None and (outside := (scan.sites < 0) | (scan.sites >= size)).any():
            raise InputError(
                f"there is no compartment {scan.sites[outside][0]}; the tree has 0 to {size - 1}"
            )
        if scan.mixing is not None and scan.mixing.shape[2] != size:
            raise InputError(f"mixing covers {scan.mixing.shape[2]} compartments, not {size}")

    def see(self, step: int, states: np.ndarray) -> np.ndarray:
        """H times each column."""
        if self._sites is None:
            return self._rows(step) @ states
        return states[self._sites[step]] * self._scale[self._sites[step], None]

    def add_back(self, step: int, readings: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Add H' times each column of ``readings`` to ``states``, and return them."""
        if self._sites is None:
            states += self._rows(step).T @ readings
        else:
            np.add.at(states, self._sites[step], readings * self._scale[self._sites[step], None])
        return states

    def _rows(self, step: int) -> np.ndarray:
        assert self._mixing is not None
        return self._mixing[step] * self._scale


def observe(
    v_mv: np.ndarray,
    channels: int | np.ndarray,
    scheme: Scheme = "random",
    *,
    noise_mv: float = 1.0,
    seed: int = 0,
) -> Scan:
    """Image a simulated voltage (steps by compartments) through so many channels, or these sites.

    ``"random"`` picks new sites in each step and ``"fixed"`` once. ``"compressed"`` sums all
    compartments with random signs, scaled to the same total weight (in squares) as one site.
    """
    if scheme not in SCHEMES:
        raise InputError(f"there is no scheme {scheme!r}; {suggestion(scheme, SCHEMES)}")
    rng, (steps, size) = np.random.default_rng([seed, 1]), v_mv.shape
    sites = mixing = None
    if isinstance(channels, np.ndarray):
        sites = np.tile(channels, (steps, 1))
    elif not 1 <= channels <= size:
        raise InputError(f"the number of sites must be from 1 to {size:,}, not {channels:,}")
    elif scheme == "compressed":
        signs = rng.integers(0, 2, (steps, channels, size), np.int8) * np.int8(2) - np.int8(1)
        mixing = signs * np.float32(size**-0.5)
    elif scheme == "fixed":
        sites = np.tile(rng.choice(size, channels, replace=False), (steps, 1))
    else:
        sites = np.array([rng.choice(size, channels, replace=False) for _ in range(steps)])
    if sites is None:
        clean = np.einsum("tcn,tn->tc", np.asarray(mixing), v_mv)
    else:
        clean = np.take_along_axis(v_mv, sites, axis=1)
    positive("noise_mv", noise_mv)
    return Scan(clean + rng.normal(0, noise_mv, clean.shape), noise_mv, sites, mixing)
