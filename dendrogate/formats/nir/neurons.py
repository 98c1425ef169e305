"""NIR's neurons as somas that take the same forward-Euler step.

An Euler step keeps the fraction 1 - dt/tau of the voltage, and a soma keeps exp(-tick/tau_ms), so
``tau_ms`` is a little shorter than NIR's tau. One unit of NIR's voltage is one mV.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.formats.nir.graph import SPIKING
from dendrogate.formats.nir.layers import Layer
from dendrogate.formats.nir.linear import spread
from dendrogate.text import counted

Reset = Literal["value", "subtract"]
IfGain = Literal["step", "euler"]
Numbers = NDArray[np.float64]

_NO_MEMORY = 2.0**-70
"""Stands for a decay of 0, which no time constant gives."""


@dataclass(frozen=True)
class Neurons:
    soma: dict[str, Any]
    """Keywords for a `Soma`."""
    gain: Numbers
    """The mV that one unit of input gives each neuron."""


def strictness(threshold: Numbers, reset: Numbers) -> Numbers:
    """One step of a 32-bit float, which turns NIR's "above" into "at or above"."""
    return np.ldexp(1.0, np.frexp(np.maximum(np.abs(threshold), np.abs(reset)))[1] - 24)


def euler_fraction(tau_ms: Numbers, tick_ms: float) -> Numbers:
    """NIR's dt/tau for a soma's time constant."""
    return -np.expm1(-tick_ms / tau_ms)


def _tau_ms(fraction: Numbers, tick_ms: float) -> Numbers:
    return -tick_ms / np.log(np.maximum(1 - fraction, _NO_MEMORY))


def translate(
    name: str,
    layer: Layer,
    *,
    tick_ms: float,
    latency: int,
    reset: Reset | None,
    if_gain: IfGain | None,
    notes: list[str],
) -> Neurons:
    """The soma of a layer that runs ``latency`` ticks late."""
    node, kind, dt = layer.node, layer.node.kind, tick_ms / 1000

    def each(key: str, default: float | None = None) -> Numbers:
        return spread(key, node.numbers(key, default), layer.shape)

    def fraction(key: str) -> Numbers:
        shortest = each(key).min()
        if shortest < dt * (1 - 1e-6):
            raise InputError(
                f"{key} is {shortest * 1000:.6g} ms, less than the tick of {tick_ms:g} ms; give "
                "--tick-ms the time step that the network was trained with"
            )
        return np.where(each(key) < dt * (1 + 1e-6), 1.0, dt / each(key))

    soma: dict[str, Any] = {"firing": "none", "rest_mv": np.zeros(layer.size)}
    if kind == "Output":
        notes.append(
            f"The Output {name!r} is a weighted sum; read it as that population's voltage."
        )
        leak = gain = np.ones(layer.size)
    elif kind in ("I", "IF"):
        leak, gain = np.zeros(layer.size), _integrator_gain(name, each("r"), dt, if_gain, notes)
    else:
        leak = fraction("tau_mem" if kind.startswith("Cuba") else "tau")
        gain, soma["rest_mv"] = leak * each("r"), each("v_leak")
    soma["tau_ms"] = _tau_ms(leak, tick_ms) if leak.any() else np.inf
    if kind.startswith("Cuba"):
        gain = gain * fraction("tau_syn") * each("w_in", 1)
        soma["synapse_tau_ms"] = _tau_ms(fraction("tau_syn"), tick_ms)
    if (drive := gain * layer.received.bias).any():
        soma["drive_mv"] = drive

    threshold, start = np.full(layer.size, np.inf), soma["rest_mv"]
    if kind in SPIKING:
        threshold, reset_to = each("v_threshold"), each("v_reset", 0)
        margin = strictness(threshold, reset_to)
        soma |= {"firing": "reset", "threshold_mv": threshold + margin, "reset_mv": reset_to}
        if (reset or str(node.metadata.get("reset"))) == "subtract":
            soma |= {"reset": "subtract", "reset_mv": reset_to + margin}
        start = np.where(start > threshold, reset_to, start)
    if "v_initial" in node.metadata:
        start = spread("v_initial", np.asarray(node.metadata["v_initial"]), layer.shape)
    elif latency and (drive.any() or np.any(start != soma["rest_mv"])):
        earlier = _wound_back(start, soma, drive, 1 - leak, threshold, latency)
        if earlier is None:
            notes.append(
                f"The bias of {name!r} acts from tick 0, {counted(latency, 'tick')} before its "
                "first input can arrive, so its first spikes may differ."
            )
        start = start if earlier is None else earlier
    if np.any(start != soma["rest_mv"]):
        soma["initial_mv"] = start
    return Neurons({key: _one_if_alike(value) for key, value in soma.items()}, gain)


def _wound_back(
    v: Numbers, soma: dict[str, Any], drive: Numbers, decay: Numbers, threshold: Numbers, ticks: int
) -> Numbers | None:
    """The voltage that becomes ``v`` after ``ticks`` ticks without input or firing, if one does."""
    if (
        "synapse_tau_ms" not in soma
        and not decay.any()
        and np.all(drive + soma["rest_mv"] <= threshold)
    ):
        return v
    if "synapse_tau_ms" in soma or decay.min() ** ticks < 1 / 16:
        return None
    for _ in range(ticks):
        if np.any(v > threshold):
            return None
        v = soma["rest_mv"] + (v - drive - soma["rest_mv"]) / decay
    return v


def _integrator_gain(
    name: str, r: Numbers, dt: float, convention: IfGain | None, notes: list[str]
) -> Numbers:
    """Sinabs and snnTorch write r = 1 and add each input whole; others mean dv = r I dt."""
    if convention is None:
        convention = "step" if np.median(np.abs(r)) ** 2 * dt <= 1 else "euler"
        if np.any(r != 1):
            rule, other = ("r", "euler") if convention == "step" else ("r x dt", "step")
            notes.append(
                f"An input to {name!r} is taken to add {rule} times its weight; the other "
                f"reading is --if-gain {other}."
            )
    return r if convention == "step" else r * dt


def _one_if_alike(value: Any) -> Any:
    return float(value[0]) if isinstance(value, np.ndarray) and np.all(value == value[0]) else value
