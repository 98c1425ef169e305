"""Simulated recordings, drawn with NumPy alone."""

import numpy as np
from scipy.signal import lfilter


def cir(rng, seconds=400, *, tau=40, sigma2=1.2, height=6, floor=-70, step=1.0):
    decay = np.exp(-step / tau)
    c, draw = sigma2 * (1 - decay) / 4, rng.noncentral_chisquare
    x, path = height, []
    for _ in range(round(seconds * 1000 / step)):
        x = c * draw(4 * height / sigma2, x * decay / c)
        path.append(x)
    return floor + np.array(path)


def resetting(rng, threshold, reset=-67.0):
    """The neuron of `cir`, with a one-sample spike and a reset whenever it passes the threshold."""
    decay = np.exp(-1 / 40)
    c, x, path = 1.2 * (1 - decay) / 4, 6.0, []
    for _ in range(400_000):
        x = c * rng.noncentral_chisquare(20, x * decay / c)
        path.append(10.0 if x - 70 > threshold else x - 70)
        x = reset + 70 if x - 70 > threshold else x
    return np.array(path)


def ou(rng, seconds=200, *, tau=20, sd=2, mean=-60, step=1.0):
    decay = np.exp(-step / tau)
    kicks = rng.normal(0, sd * np.sqrt(1 - decay**2), round(seconds * 1000 / step))
    return mean + lfilter([1], [1, -decay], kicks)


def measured(rng, v, noise=0.2):
    return v + rng.normal(0, noise, len(v))


def with_spikes(rng, v, threshold, rate_hz):
    """Poisson spikes above the threshold, drawn over a 1 kHz trace with an undershoot."""
    fired = np.flatnonzero((v[:-9] >= threshold) & (rng.random(len(v) - 9) < rate_hz / 1000))
    drawn = v.copy()
    for at in fired:
        drawn[at + 1 : at + 9] = v[at] + np.array([45, 70, 30, 5, -6, -4, -2, -1])
    return drawn, fired


def _euler(rng, n, drift, spread):
    x, path = 0.0, []
    for kick in rng.standard_normal(n).tolist():
        x += drift(x) + spread(x) * kick
        path.append(x)
    return -60 + np.array(path)


def _seconds(n=200_000):
    return np.arange(n) / 1000


NEITHER = {
    "white noise": lambda rng: rng.normal(-60, 1, 100_000),
    "random walk": lambda rng: -60 + np.cumsum(rng.normal(0, 0.02, 200_000)),
    "sine": lambda rng: -60 + 3 * np.sin(2 * np.pi * 7 * _seconds()),
    "theta rhythm": lambda rng: ou(rng) + 2 * np.sin(2 * np.pi * 7 * _seconds()),
    "slow rhythm": lambda rng: ou(rng) + 2.5 * np.sin(2 * np.pi * 0.5 * _seconds()),
    "ramp": lambda rng: ou(rng) + _seconds() / 40,
    "step": lambda rng: ou(rng) + 3 * (_seconds() > 100),
    "two time constants": lambda rng: ou(rng, tau=10) + ou(rng, tau=300, mean=0),
    "fast and slow": lambda rng: ou(rng, tau=3, sd=1.5) + ou(rng, tau=600, mean=0),
    "a faint slow process": lambda rng: ou(rng) + ou(rng, tau=1000, sd=0.9, mean=0),
    "smooth": lambda rng: -60 + lfilter([0.1], [1, -0.9], ou(rng, mean=0)),
    "telegraph": lambda rng: -70 + 10.0 * (np.cumsum(rng.random(200_000) < 0.005) % 2),
    "up and down states": lambda rng: ou(rng) + 10 * (np.cumsum(rng.random(200_000) < 0.002) % 2),
    "shot noise": lambda rng: -70 + lfilter([2], [1, -0.95], rng.random(200_000) < 0.02),
    "double well": lambda rng: _euler(rng, 200_000, lambda x: (x - x**3 / 4) / 30, lambda x: 0.2),
    "ceiling": lambda rng: -130 - cir(rng, 100),
    "growing noise": lambda rng: -60 + ou(rng, mean=0) * (0.5 + _seconds() / 200),
    "one burst": lambda rng: (
        ou(rng, 100, tau=200, sd=0.5) + lfilter([15], [1, -0.999], _seconds(100_000) == 30)
    ),
    "too short": lambda rng: cir(rng, 1),
}
