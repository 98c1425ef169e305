"""Rearing spiking BCM neurons on what one or two eyes see, and measuring their tuning."""

from dataclasses import replace

import numpy as np

from dendrogate.api.run import run
from dendrogate.errors import InputError
from dendrogate.mapping import map_network
from dendrogate.models import retina
from dendrogate.models.fixed import FixedModel
from dendrogate.models.float import FloatModel
from dendrogate.models.retina import Fixation, Floats
from dendrogate.network import Cell, Connection, Input, Network, Plasticity, Population, Soma

TICK_MS = 10.0
FIXATION = Fixation(ticks=16, blank=4)
VIEW_S = (FIXATION.ticks + FIXATION.blank) * TICK_MS / 1000
ANGLES_DEG = np.arange(0, 180, 15)

ONE_EYE_ETA = 2e-6
RULE = Plasticity(
    rule="bcm",
    min_mv=-1.0,
    max_mv=127 / 128,
    target_hz=1.6,
    activity_tau_ms=30,
    theta_tau_ms=60_000,
)
SOMA = Soma(rest_mv=0, floor_mv=0, tau_ms=40, threshold_mv=10, firing="reset", reset="subtract")
"""Its rate is close to the positive part of a weighted sum, as BCM theory assumes."""

_PHASES, _PERIOD_PX, _CONTRAST = 8, 9.0, 1.0
_VIEWS_AT_ONCE = 1000


def newborn(neurons: int, eyes: int, rng: np.random.Generator) -> Network:
    """Neurons with small random weights from every ON and OFF line of the eyes."""
    lines = eyes * retina.LINES
    weights_mv = rng.uniform(-0.1, 0.1, (lines, neurons)) + 0.12 / eyes
    return Network(
        tick_ms=TICK_MS,
        inputs={"eyes": Input(size=lines)},
        cells={"simple": Cell(soma=SOMA)},
        populations={"cortex": Population(cell="simple", size=neurons)},
        connections=[
            Connection(
                source="eyes",
                target="cortex",
                pattern="all",
                weight_mv=weights_mv,
                plasticity=replace(RULE, eta=ONE_EYE_ETA / eyes),
            )
        ],
    )


class Rearing:
    """A network from `newborn` that goes on learning, in the ``"float"`` or ``"fixed"`` model."""

    def __init__(self, network: Network, backend: str, seed: int = 0) -> None:
        if backend not in ("float", "fixed"):
            raise InputError(f'rearing runs on the "float" or "fixed" backend, not {backend!r}')
        self._start, self._backend, self._rng = network, backend, np.random.default_rng(seed)
        if backend == "float":
            self._model = FloatModel(network, seed=seed)
        else:
            self._model = FixedModel(map_network(network), seed=seed)

    def show(self, views: Floats) -> None:
        """Learn from views given as eyes x count x cells."""
        for first in range(0, views.shape[1], _VIEWS_AT_ONCE):
            chances = np.hstack(list(retina.on_off(views[:, first : first + _VIEWS_AT_ONCE])))
            spikes = FIXATION.spikes("eyes", chances, self._rng)
            spikes = replace(spikes, tick=spikes.tick + self._model.tick)
            self._model.step(len(chances) * (FIXATION.ticks + FIXATION.blank), spikes)

    @property
    def network(self) -> Network:
        """The network with the weights that it has now."""
        return self._start.with_weights(self._model.weights().connections_mv)

    @property
    def fields_mv(self) -> Floats:
        """Receptive fields, as eyes x neurons x rows x columns."""
        weights = self._model.weights().connections_mv[0]
        return retina.field(weights.reshape(-1, retina.LINES, self._start.neurons).swapaxes(1, 2))

    def tuning_hz(self) -> Floats:
        """Firing rates for gratings at their best phase, shown to each eye alone with learning
        frozen, as eyes x `ANGLES_DEG` x neurons."""
        eyes, neurons = self._start.sizes["eyes"] // retina.LINES, self._start.neurons
        shown = retina.on_off(retina.gratings(ANGLES_DEG, _PHASES, _PERIOD_PX, _CONTRAST))
        chances, look = np.kron(np.eye(eyes), shown.reshape(-1, retina.LINES)), Fixation(40, 10)
        ticks = len(chances) * (look.ticks + look.blank)
        result = run(
            self.network.frozen(),
            ticks,
            inputs=look.spikes("eyes", chances.astype(float), np.random.default_rng(0)),
            backend="float" if self._backend == "float" else "fixed",
        )
        fired = result.spikes.raster("cortex", ticks)
        looks = fired.reshape(eyes, len(ANGLES_DEG), _PHASES, -1, neurons)
        counts = looks[:, :, :, : look.ticks].sum(axis=3)
        return counts.max(axis=2) * 1000 / (look.ticks * TICK_MS)


def orientation_index(tuning_hz: Floats) -> Floats:
    """1 - circular variance of angles x neurons: 0 for a flat curve, 1 for one angle alone."""
    resultant = np.abs(np.exp(2j * np.radians(ANGLES_DEG)) @ tuning_hz)
    return resultant / np.maximum(tuning_hz.sum(axis=0), 1e-12)
