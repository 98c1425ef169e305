"""Refuses the noise and jumps whose law the hardware would miss, and names the tick that would do.

The tolerances are 0.5% on the mean, 2% on the variance, 0.01 in Kolmogorov distance and 3% on the
rate of Poisson firing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError
from dendrogate.mapping import noise, step_error
from dendrogate.network import Soma, Waveform

Floats = NDArray[np.float64]

LEAST_SHAPE = 0.75
_SHAPES = (LEAST_SHAPE, 1, 1.25, 1.5, 2, 3, 4, 12.5, 100)
_LEAST_TAU_TICKS = (85, 22, 9.2, 6.6, 5, 4.4, 4.1, 3.6, 3.4)
"""Where the Kolmogorov distance, the first tolerance to go, comes within 0.01 at each shape.
Below a shape of 1.5 a step can hit the floor, and the distance falls only as ticks**-shape."""
_RATE_ERROR = 0.028
_SILENT_HZ = 0.01
_JUMP_VARIANCE_ERROR = 0.017
_SLACK = 1 + 1e-9


def check_noise(soma: Soma, tick_ms: float, *, has_synapses: bool) -> None:
    """With synapses or jumps there is no one law to hold the firing rate to."""
    if soma.noise == "cir":
        _check_shape(soma, tick_ms)
    needs = []
    if soma.noise is not None:
        needs.append(_for_law(soma, tick_ms))
        if soma.firing == "poisson" and not has_synapses and soma.jump_rate_hz is None:
            needs.append(_for_rate(soma, tick_ms))
    if soma.jump_rate_hz is not None:
        needs.append(_for_jumps(soma, tick_ms))
    longest_ms, why = min(needs, default=(math.inf, ""))
    if tick_ms > longest_ms * _SLACK:
        unit = 10.0 ** (math.floor(math.log10(longest_ms)) - 1)
        advised = math.floor(longest_ms * _SLACK / unit) * unit
        raise InputError(f"{why}; use tick_ms = {advised:.2g} or less, or the float backend")


def _shapes(soma: Soma, tick_ms: float, stimulus_mv: float) -> Floats:
    """Infinite in a neuron without noise."""
    sigma2 = soma.value("sigma2")
    if soma.noise != "cir":
        return np.where(sigma2 > 0, step_error.OU_SHAPE, np.inf)
    height = noise.height_mv(soma, tick_ms, stimulus_mv)
    return np.where(sigma2 > 0, 2 * height / np.where(sigma2 > 0, sigma2, 1), np.inf)


def _check_shape(soma: Soma, tick_ms: float) -> None:
    shapes = _shapes(soma, tick_ms, soma.bounds("stimulus_mv")[0])
    if (shape := shapes.min()) * _SLACK < LEAST_SHAPE:
        sigma2 = np.broadcast_to(soma.value("sigma2"), shapes.shape)[shapes.argmin()]
        smaller = f"sigma2 = {sigma2 * shape / 2:.4g} (a shape of 2), " if shape else ""
        raise InputError(
            f"the Gamma shape is {shape:.3g}, so V keeps meeting its floor, and hardware CIR noise "
            f"needs {LEAST_SHAPE} or more; use {smaller}a lower floor_mv, or the float backend"
        )


def _for_law(soma: Soma, tick_ms: float) -> tuple[float, str]:
    """The longest tick that keeps the stationary law, and the reason."""
    shapes, tau_ms = np.broadcast_arrays(
        _shapes(soma, tick_ms, soma.bounds("stimulus_mv")[0]), soma.value("tau_ms")
    )
    ticks = np.exp(np.interp(shapes, _SHAPES, np.log(_LEAST_TAU_TICKS)))
    longest_ms = np.where(np.isfinite(shapes), tau_ms / ticks, np.inf)
    i = longest_ms.argmin()
    kind = f"CIR noise with a Gamma shape of {shapes[i]:.3g}" if soma.noise == "cir" else "noise"
    return float(longest_ms[i]), f"hardware {kind} needs tau_ms of at least {ticks[i]:.3g} ticks"


def _for_rate(soma: Soma, tick_ms: float) -> tuple[float, str]:
    """The longest tick that keeps the firing rate where the stimulus is highest, and the reason."""
    peak_mv = soma.bounds("stimulus_mv")[1]
    shapes, distance, spread, tau_ms, rate_hz = np.broadcast_arrays(
        _shapes(soma, tick_ms, peak_mv),
        soma.value("threshold_mv") - noise.level_mv(soma, tick_ms, peak_mv),
        noise.spread_mv(soma, tick_ms, peak_mv),
        soma.value("tau_ms"),
        soma.value("rate_hz"),
    )
    sds = distance / np.where(spread > 0, spread, np.nan)
    grade = np.rint(16 * np.log2(np.minimum(shapes, step_error.OU_SHAPE)))
    error = np.zeros(len(shapes))
    for value in np.unique(grade[spread > 0]):
        these = (grade == value) & (spread > 0)
        levels, above, excess = step_error.tails(2 ** (value / 16))
        audible = np.interp(sds[these], levels, above) * rate_hz[these] >= _SILENT_HZ
        error[these] = np.interp(sds[these], levels, excess / above) * audible
    # The next order in tick / tau costs as much as 1 tick of tau, or 3 in the far tail.
    ticks = np.abs(error) / _RATE_ERROR + np.clip(-error / 0.02, 1, 3) * (error != 0)
    # Far out, the rounding of the gain and of the square root needs its share of the 3%.
    ticks *= 1 + 0.15 * np.clip(-error / 2, 0, 1)
    longest_ms = tau_ms / np.maximum(ticks, 1e-9)
    i = longest_ms.argmin()
    return float(longest_ms[i]), (
        f"threshold_mv is {sds[i]:.2g} standard deviations above the mean, where hardware noise "
        f"gives the firing rate within 3% only with tau_ms of at least {ticks[i]:.3g} ticks"
    )


def _for_jumps(soma: Soma, tick_ms: float) -> tuple[float, str]:
    """One jump a tick at most, with chance p, takes p size**2 from each jump's square."""
    per_ms = soma.bounds("jump_rate_hz")[1] / 1000
    if not isinstance(soma.jump_rate_hz, Waveform):
        per_ms = soma.value("jump_rate_hz") / 1000
    size, tau_ms = soma.value("jump_mv"), np.minimum(soma.value("tau_ms"), 1e30)
    lift = per_ms * tau_ms * size
    variance = lift * size / 2 * (2 if soma.jump_sizes == "exponential" else 1)
    variance = variance + noise.spread_mv(soma, tick_ms, soma.bounds("stimulus_mv")[0]) ** 2
    if soma.noise == "cir":
        variance = variance + lift * soma.value("sigma2") / 2
    share = lift * size / 2 / np.maximum(variance, 1e-300)
    crowding = np.max(per_ms * np.maximum(1, share / _JUMP_VARIANCE_ERROR))
    return 1 / max(float(crowding), 1e-300), (
        f"jump_rate_hz reaches {1000 * np.max(per_ms):g}, too many for hardware that draws one "
        "jump a tick to give V its variance"
    )
