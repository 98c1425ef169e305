"""The soma: membrane, noise and firing."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrogate.errors import InputError
from dendrogate.network import values
from dendrogate.network.waveform import Waveform

_NUMBERS: dict[str, dict[str, Any]] = {
    "rest_mv": {},
    "tau_ms": {"above": 0, "infinite": True},
    "threshold_mv": {},
    "initial_mv": {},
    "bias_mv": {},
    "drive_mv": {},
    "floor_mv": {},
    "synapse_tau_ms": {"above": 0},
    "release_mv": {},
    "fall_tau_ms": {"above": 0},
    "reset_mv": {},
    "refractory_ms": {"least": 0},
    "rate_hz": {"least": 0},
    "sigma2": {"least": 0},
    "jump_rate_hz": {"least": 0},
    "jump_mv": {"above": 0},
}
OVERRIDABLE = (*_NUMBERS, "stimulus_mv")
"""The keys that a population may set, with one value for each neuron."""

_FIRING_KEYS = {
    "pulse": ("release_mv", "fall_tau_ms"),
    "reset": ("reset_mv", "reset", "refractory_ms"),
    "poisson": ("rate_hz",),
    "none": (),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Soma(values.Description):
    """A soma as it is described. ``None`` is the default, which `value` works out."""

    rest_mv: ArrayLike = -65.0
    tau_ms: ArrayLike = 20.0
    threshold_mv: ArrayLike | None = None
    initial_mv: ArrayLike | None = None
    bias_mv: ArrayLike | None = None
    drive_mv: ArrayLike | None = None
    floor_mv: ArrayLike | None = None
    synapse_tau_ms: ArrayLike | None = None
    firing: Literal["pulse", "reset", "poisson", "none"] = "pulse"
    release_mv: ArrayLike | None = None
    fall_tau_ms: ArrayLike | None = None
    reset: Literal["value", "subtract"] | None = None
    reset_mv: ArrayLike | None = None
    refractory_ms: ArrayLike | None = None
    rate_hz: ArrayLike | None = None
    noise: Literal["cir", "ou"] | None = None
    sigma2: ArrayLike | None = None
    stimulus_mv: Waveform | None = None
    jump_rate_hz: ArrayLike | Waveform | None = None
    jump_mv: ArrayLike | None = None
    jump_sizes: Literal["fixed", "exponential"] | None = None

    def __post_init__(self) -> None:
        for key, bounds in _NUMBERS.items():
            if not (key == "jump_rate_hz" and isinstance(self.jump_rate_hz, Waveform)):
                self._check(key, values.array, **bounds)
        self._check("firing", values.choice, _FIRING_KEYS)
        self._check("reset", values.choice, ("value", "subtract"))
        self._check("noise", values.choice, ("cir", "ou"))
        self._check("jump_sizes", values.choice, ("fixed", "exponential"))
        self._check("stimulus_mv", values.instance, Waveform)
        for firing, keys in _FIRING_KEYS.items():
            if firing != self.firing:
                self._unused(keys, f'with firing = "{self.firing}", only with "{firing}"')

    def value(self, key: str) -> NDArray[np.float64]:
        """The number ``key`` with its default filled in: an array of one value, or one a neuron."""
        given = getattr(self, key)
        return np.array(self._default(key) if given is None else given, float, ndmin=1)

    def _default(self, key: str) -> ArrayLike:
        match key:
            case "initial_mv" | "reset_mv":
                return self.rest_mv
            case "release_mv":
                return (self.value("rest_mv") + self.value("threshold_mv")) / 2
            case "fall_tau_ms":
                return np.minimum(self.value("tau_ms") / 10, 2.0)
            case "threshold_mv":
                return np.inf
            case "floor_mv":
                return -np.inf
            case _:
                return 0.0

    def bounds(self, key: str) -> tuple[float, float]:
        """The least and greatest value of a number or waveform, over all neurons and times."""
        given = getattr(self, key)
        if isinstance(given, Waveform):
            return given.bounds
        return float(self.value(key).min()), float(self.value(key).max())

    def check_complete(self) -> None:
        """Check the keys against each other, once a population has added its own."""
        if self.firing != "none":
            self._require(["threshold_mv"], f'with firing = "{self.firing}"')
        if self.firing == "poisson":
            self._require(["rate_hz"], 'with firing = "poisson"')
        if self.noise is None:
            self._unused(["sigma2"], 'without noise = "cir" or "ou"')
        else:
            self._require(["sigma2"], "with noise")
        if self.jump_rate_hz is None:
            self._unused(["jump_mv", "jump_sizes"], "without jump_rate_hz")
        else:
            self._require(["jump_mv"], "with jump_rate_hz")
            if self.bounds("jump_rate_hz")[0] < 0:
                raise InputError("jump_rate_hz goes below 0; a rate cannot be negative")
        if np.isinf(self.value("tau_ms")).all():
            self._unused(["noise", "stimulus_mv"], "with tau_ms = inf")
            if self.value("bias_mv").any():
                raise InputError("bias_mv has no effect with tau_ms = inf; use drive_mv")
        if self.firing == "pulse":
            self._order("rest_mv", "threshold_mv")
            self._order("rest_mv", "release_mv")
            self._order("release_mv", "threshold_mv", or_equal=True)
        if self.firing == "reset":
            self._order("reset_mv", "threshold_mv")
        if self.firing in ("pulse", "reset"):
            self._order("floor_mv", "threshold_mv")
        self._order("floor_mv", "initial_mv", or_equal=True)
        if self.noise == "cir":
            self._require(["floor_mv"], 'with noise = "cir"')
            level = self.value("rest_mv") + self.value("bias_mv") + self.bounds("stimulus_mv")[0]
            if np.any(level < self.value("floor_mv")):
                raise InputError(
                    "rest_mv + bias_mv + stimulus_mv goes below floor_mv, where a CIR membrane "
                    "is not defined; lower floor_mv"
                )

    def _order(self, low: str, high: str, *, or_equal: bool = False) -> None:
        a, b = np.broadcast_arrays(self.value(low), self.value(high))
        bad = a > b if or_equal else a >= b
        if bad.any():
            i = int(bad.argmax())
            neuron = f" in neuron {i}" if len(bad) > 1 else ""
            relation = "at most" if or_equal else "below"
            defaults = [key for key in (low, high) if getattr(self, key) is None]
            hint = f"; {defaults[0]} is at its default" if defaults else ""
            raise InputError(f"{low} ({a[i]:g}) must be {relation} {high} ({b[i]:g}){neuron}{hint}")
