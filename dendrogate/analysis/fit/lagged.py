"""The parameters from one lag, free of the bias that measurement noise gives a regression.

A sample is V plus noise. For both membranes, with d = exp(-lag / tau),

    E[V(t + lag) | V(t)]   = mean + d (V(t) - mean)
    Var[V(t + lag) | V(t)] = variance (1 - d^2) + sigma2 d (1 - d) (V(t) - mean)

where OU lacks the last term.
An earlier sample shares V's past but not the present one's noise, so it serves as the instrument
of both regressions. Nothing here needs the stationary law, which cutting out spikes distorts.

The amplifier's low-pass filter acts as noise of negative variance, in proportion to the diffusion.
So under CIR the noise is a line in V too. It is the same at every lag, and a second, short lag
tells its slope from the membrane's.
"""

from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.fit.estimate import BLOCKS
from dendrogate.analysis.fit.trace import Trace
from dendrogate.models.cir import Floats

_WINDOWS_PER_LAG = 16
_PAST_FILTER_MS = 2.0
_FEWEST_WINDOWS, _ENOUGH_WINDOWS = 8 * BLOCKS, 1_000_000


@dataclass(frozen=True, eq=False)
class Lagged:
    """Each parameter is an array of jackknife replicates, the first from all the data."""

    lag_ms: float
    gap: int
    lag: int
    stride: int
    avoided_mv: tuple[float, float] | None
    tau_ms: Floats
    mean_mv: Floats
    variance_mv2: Floats
    noise_mv2: Floats
    noise_slope_mv: Floats
    rise_mv: Floats
    """The slope of the squared residual against V: the evidence for CIR."""
    sigma2: Floats
    """CIR's, in mV: about 0 if the membrane is OU."""

    @property
    def floor_mv(self) -> Floats:
        return self.mean_mv - 2 * self.variance_mv2 / self.sigma2

    def windows(self, trace: Trace) -> list[Floats]:
        """The earlier, present and later samples that the parameters came from."""
        windows = trace.windows(self.gap, self.gap + self.lag, stride=self.stride)
        return _outside(windows, self.avoided_mv)


def fit_lag(
    trace: Trace, lag: int, gap: int, avoided_mv: tuple[float, float] | None = None
) -> Lagged | None:
    """Fit at ``lag`` samples (2 or more), with the instrument ``gap`` earlier; None with too little
    data. Windows that begin within ``avoided_mv`` are left out, which biases nothing.

    Where V does not relax, tau is negative or not a number.
    """
    stride = max(1, lag // _WINDOWS_PER_LAG, len(trace.kept) // _ENOUGH_WINDOWS)
    short = min(lag // 2, trace.samples(_PAST_FILTER_MS))
    windows = _outside(trace.windows(gap, gap + short, gap + lag, stride=stride), avoided_mv)
    if len(windows[0]) < _FEWEST_WINDOWS:
        return None
    centre = windows[1].mean()
    z, x, soon, y = (window - centre for window in windows)
    xx, xy, yy = x * x, x * y, y * y
    mz, mx, my, mxx, mxy, myy = map(_means, (z, x, y, xx, xy, yy))

    def with_instrument(values: Floats, means: Floats) -> Floats:
        return _means(z * values) - mz * means

    with np.errstate(all="ignore"):
        zx, zy = with_instrument(x, mx), with_instrument(y, my)
        decay = zy / zx
        offset = my - decay * mx
        mean = offset / (1 - decay)
        noise = mxx - mx**2 - (mxy - mx * my) / decay
        # The residual is y - decay x - offset; its square expands into the moments at hand.
        square = myy - 2 * decay * mxy + decay**2 * mxx - offset**2
        z_square = with_instrument(yy, myy) - 2 * decay * with_instrument(xy, mxy)
        slope = (z_square + decay**2 * with_instrument(xx, mxx)) / zx
        early = decay ** (short / lag)
        squares = (soon - early[0] * x) ** 2
        early_slope = with_instrument(squares, _means(squares)) / zx
        # At each lag, slope / (d (1 + d)) = sigma2 (1 - d) / (1 + d) + the noise's slope.
        far, near = slope / (decay * (1 + decay)), early_slope / (early * (1 + early))
        far_share, near_share = (1 - decay) / (1 + decay), (1 - early) / (1 + early)
        sigma2 = (far - near) / (far_share - near_share)
        at_mean = square - (1 + decay**2) * noise + sigma2 * decay * (1 - decay) * (mean - mx)
        return Lagged(
            lag_ms=lag * trace.step_ms,
            gap=gap,
            lag=lag,
            stride=stride,
            avoided_mv=avoided_mv,
            tau_ms=-lag * trace.step_ms / np.log(decay),
            mean_mv=centre + mean,
            variance_mv2=at_mean / (1 - decay**2),
            noise_mv2=noise,
            noise_slope_mv=far - sigma2 * far_share,
            rise_mv=slope,
            sigma2=sigma2,
        )


def _outside(windows: list[Floats], band_mv: tuple[float, float] | None) -> list[Floats]:
    if band_mv is None:
        return windows
    outside = (windows[0] < band_mv[0]) | (windows[0] > band_mv[1])
    return [window[outside] for window in windows]


def _means(values: Floats) -> Floats:
    """The mean of all values, then of all but each block."""
    edges = np.linspace(0, len(values), BLOCKS + 1).astype(int)
    sums = np.add.reduceat(values, edges[:-1])
    return (sums.sum() - np.r_[0, sums]) / (len(values) - np.r_[0, np.diff(edges)])


def time_scale_ms(trace: Trace) -> float | None:
    """Roughly tau: when the autocovariance has fallen to 1/e of what it is just past the noise.

    None if neighbouring samples are not correlated.
    """
    first = trace.samples(0.5)
    start = trace.autocovariance(first)
    if start <= 5 * trace.v_mv.var() / np.sqrt(min(len(trace.v_mv), 500_000)):
        return None
    lag = 1
    while first + lag < len(trace.kept) // 4 and trace.autocovariance(first + lag) > start / np.e:
        lag += 1 + lag // 6
    return lag * trace.step_ms
