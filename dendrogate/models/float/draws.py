"""Exact random variates. A ``stream`` points at one neuron's state of the SplitMix64 generator."""

import math

import numpy as np

from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Floats, Words

_TAIL, _AREA = 3.6541528853610088, 4.92867323399e-3


def _layers() -> Floats:
    """The widths of 256 layers of equal area under the bell (Marsaglia and Tsang's ziggurat)."""
    widths = [_AREA / math.exp(-0.5 * _TAIL**2), _TAIL]
    while len(widths) < 256:
        widths.append(
            math.sqrt(-2 * math.log(_AREA / widths[-1] + math.exp(-0.5 * widths[-1] ** 2)))
        )
    return np.array([*widths, 0.0])


_WIDTH = _layers()
_HEIGHT = np.exp(-0.5 * _WIDTH**2)


@kernel
def _next(stream: Words) -> np.int64:
    x = stream[0] = stream[0] + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))


@kernel
def uniform(stream: Words) -> float:
    """Above 0 and below 1."""
    return (float(_next(stream) & ((1 << 52) - 1)) + 0.5) * 2.0**-52


@kernel
def exponential(stream: Words) -> float:
    return -math.log(uniform(stream))


@kernel
def _normal_edge(stream: Words, layer: np.int64, x: float) -> float:
    """The rare case of a point that is not under the layer above; NaN if it is rejected."""
    if layer:
        height = _HEIGHT[layer] + uniform(stream) * (_HEIGHT[layer + 1] - _HEIGHT[layer])
        return x if height < math.exp(-0.5 * x * x) else math.nan
    while True:
        beyond = exponential(stream) / _TAIL
        if 2 * exponential(stream) > beyond * beyond:
            return math.copysign(_TAIL + beyond, x)


@kernel
def normal(stream: Words) -> float:
    while True:
        r = _next(stream)
        layer = r & 255
        x = float(r >> 11) * 2.0**-52 * _WIDTH[layer]
        if abs(x) < _WIDTH[layer + 1]:
            return x
        x = _normal_edge(stream, layer, x)
        if not math.isnan(x):
            return x


@kernel
def chi_square(stream: Words, freedom: float) -> float:
    """Twice a Gamma variate, by Marsaglia and Tsang's method."""
    shape, scale = freedom / 2, 2.0
    if shape < 1:
        scale *= uniform(stream) ** (1 / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        z, u = normal(stream), uniform(stream)
        w = 1 + c * z
        v, zz = w * w * w, z * z
        # The first test implies the second, and nearly always spares its logarithms.
        if zz * zz < 108 * d * min(w, 1.0) * (1 - u) or (
            w > 0 and math.log(u) < zz / 2 + d * (1 - v + math.log(v))
        ):
            return scale * d * v


@kernel
def noncentral_chi_square(stream: Words, freedom: float, centre: float) -> float:
    """For any ``freedom`` from 0 up.

    It is a chi-square with two more degrees for each event of a Poisson count of mean centre / 2.
    With under one degree, the first event is drawn by itself: if it comes, there are enough.
    """
    if freedom < 1:
        centre -= 2 * exponential(stream)
        if centre <= 0:
            return chi_square(stream, freedom)
        freedom += 2
    shifted = normal(stream) + math.sqrt(centre)
    return shifted * shifted + chi_square(stream, freedom - 1)
