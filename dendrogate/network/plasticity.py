"""How weights change: long-term learning rules, and short-term facilitation and depression."""

from dataclasses import dataclass
from typing import Literal

from dendrogate.errors import InputError
from dendrogate.network import values

DEFAULT_ETA = 0.003
DEFAULT_THETA_TAU_MS = 4000.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Plasticity(values.Description):
    """A learning rule. All plastic weights of one population share it.

    A neuron's activity c is its output, low-pass filtered over ``activity_tau_ms``, in units of
    ``target_hz``; theta is c**2, low-pass filtered over ``theta_tau_ms``. Each arriving spike adds
    the neuron's modification value to its weight: ``eta * c * (c - theta)`` mV under ``"bcm"``,
    ``eta * c`` mV under ``"hebb"``. ``max_mv`` defaults to the threshold minus rest, and ``eta``
    to 0.003, divided by the synapses of a plastic compartment that any one of them activates.
    """

    rule: Literal["bcm", "hebb"]
    eta: float | None = None
    min_mv: float = 0.0
    max_mv: float | None = None
    target_hz: float = 20.0
    activity_tau_ms: float = 50.0
    theta_tau_ms: float | None = None

    def __post_init__(self) -> None:
        self._check("rule", values.choice, ("bcm", "hebb"))
        self._check("eta", values.number, least=0)
        self._check("min_mv", values.number)
        self._check("max_mv", values.number, above=self.min_mv)
        for key in ("target_hz", "activity_tau_ms", "theta_tau_ms"):
            self._check(key, values.number, above=0)
        if self.rule == "hebb":
            self._unused(["theta_tau_ms"], 'with rule = "hebb"')
        elif self.theta_tau_ms is None:
            self._store("theta_tau_ms", DEFAULT_THETA_TAU_MS)


@dataclass(frozen=True, kw_only=True, eq=False)
class ShortTerm(values.Description):
    """Tsodyks and Markram's synapse, scaled so that a rested one delivers its whole weight.

    In each tick the use u relaxes to ``use`` over ``facilitation_tau_ms`` and the resources x to 1
    over ``depression_tau_ms`` (at once, where one is not set). A spike then delivers
    ``weight * u * x / use``, takes ``u * x`` from x, and adds ``use * (1 - u)`` to u.
    """

    use: float = 0.5
    depression_tau_ms: float | None = None
    facilitation_tau_ms: float | None = None

    def __post_init__(self) -> None:
        self._check("use", values.number, least=0.01, most=1)
        for key in ("depression_tau_ms", "facilitation_tau_ms"):
            self._check(key, values.number, above=0)
        if self.depression_tau_ms is None and self.facilitation_tau_ms is None:
            raise InputError("give depression_tau_ms, facilitation_tau_ms or both")
