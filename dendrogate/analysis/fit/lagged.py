"""The parameters from one lag, free of the bias that measurement noise gives a regression.

A sample is V plus noise. For both membranes, with d = exp(-lag / tau),

    E[V(t + lag) | V(t)]   = mean + d (V(t) - mean)
    Var[V(t + lag) | V(t)] = variance (1 - d^2) + sigma2 d (1 - d) (V(t) - mean)

where OU lacks the last term.
An earlier sample shares V's past but not the present one's noise, so it serves as the instrument
of both regressions. Nothing here needs the stationary law, which cutting out spikes distorts.
"""

from dataclasses import dataclass

import numpy as np

from dendrogate.analysis.fit.estimate import BLOCKS
from dendrogate.analysis.fit.trace import Trace
from dendrogate.models.cir import Floats

_WINDOWS_PER_LAG = 16
_FEWEST_WINDOWS, _ENOUGH_WINDOWS = 8 * BLOCKS, 1_000_000


@dataclass(frozen=True, eq=False)
class Lagged:
    """Each parameter is an array of jackknife replicates, the first from all the data."""

    lag_ms: float
    gap: int
    lag: int
    stride: int
    tau_ms: Floats
    mean_mv: Floats
    variance_mv2: Floats
    noise_mv2: Floats
    sigma2: Floats
    """CIR's, in mV: about 0 if the membrane is OU."""

    @property
    def floor_mv(self) -> Floats:
        return self.mean_mv - 2 * self.variance_mv2 / self.sigma2

    def windows(self, trace: Trace) -> list[Floats]:
        """The earlier, present and later samples that the parameters came from."""
        return trace.windows(self.gap, self.gap + self.lag, stride=self.stride)


def fit_lag(trace: Trace, lag: int, gap: int) -> Lagged | None:
    """Fit at ``lag`` samples, with the instrument ``gap`` earlier; None with too little data.

    Where V does not relax, tau is negative or not a number.
    """
    stride = max(1, lag // _WINDOWS_PER_LAG, len(trace.kept) // _ENOUGH_WINDOWS)
    windows = trace.windows(gap, gap + lag, stride=stride)
    if len(windows[0]) < _FEWEST_WINDOWS:
        return None
    centre = windows[1].mean()
    z, x, y = (window - centre for window in windows)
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
        at_mean = square - (1 + decay**2) * noise + slope * (mean - mx)
        return Lagged(
            lag_ms=lag * trace.step_ms,
            gap=gap,
            lag=lag,
            stride=stride,
            tau_ms=-lag * trace.step_ms / np.log(decay),
            mean_mv=centre + mean,
            variance_mv2=at_mean / (1 - decay**2),
            noise_mv2=noise,
            sigma2=slope / (decay * (1 - decay)),
        )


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
