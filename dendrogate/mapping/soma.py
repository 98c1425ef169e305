"""A soma's settings as integers."""

from dataclasses import dataclass

import numpy as np

from dendrogate.errors import located
from dendrogate.mapping.noise import JumpCodes, NoiseCodes, map_jumps, map_noise
from dendrogate.mapping.numbers import Codes, Factor, ceiling, chance, decay, nearest
from dendrogate.mapping.reach import origin_mv
from dendrogate.mapping.waves import Wave, tabulate
from dendrogate.network import Soma, values


@dataclass(frozen=True)
class SomaCodes:
    """Voltages are in steps from the population's origin; codes that do not apply are 0.

    ``level`` is rest plus bias. ``floor`` is the lowest code of the format where there is none.
    With ``subtract``, ``reset`` is the amount by which V falls.
    """

    firing: str
    subtract: bool
    has_floor: bool
    initial: Codes
    level: Codes
    rest: Codes
    drive: Codes
    floor: Codes
    threshold: Codes
    release: Codes
    reset: Codes
    refractory: Codes
    chance: Codes
    leak: Factor
    fall: Factor
    synapse: Factor | None
    stimulus: Wave | None
    noise: NoiseCodes | None
    jumps: JumpCodes | None


def map_soma(soma: Soma, tick_ms: float, step_mv: float, v_bits: int) -> SomaCodes:
    origin, zero = origin_mv(soma), nearest(0)

    def steps(key: str) -> np.ndarray:
        return (soma.value(key) - origin) / step_mv

    pulse, subtract = soma.firing == "pulse", soma.reset == "subtract"
    stimulus = None
    if soma.stimulus_mv is not None:
        with located("stimulus_mv"):
            stimulus = tabulate(soma.stimulus_mv, tick_ms, lambda mv: nearest(mv / step_mv))
    rest = nearest(steps("rest_mv"))
    return SomaCodes(
        firing=soma.firing,
        subtract=subtract,
        has_floor=soma.floor_mv is not None,
        initial=nearest(steps("initial_mv")),
        level=nearest(steps("rest_mv") + soma.value("bias_mv") / step_mv),
        rest=rest,
        drive=nearest(soma.value("drive_mv") / step_mv),
        floor=nearest(-(2 ** (v_bits - 1)) if soma.floor_mv is None else steps("floor_mv")),
        threshold=zero if soma.firing == "none" else ceiling(steps("threshold_mv")),
        release=np.maximum(ceiling(steps("release_mv")), rest + 1) if pulse else zero,
        reset=nearest(steps("threshold_mv") - steps("reset_mv") if subtract else steps("reset_mv")),
        refractory=nearest(values.ticks(soma.value("refractory_ms"), tick_ms)),
        chance=chance("rate_hz", soma.value("rate_hz"), tick_ms),
        leak=decay(soma.tau_ms, tick_ms),
        fall=decay(soma.value("fall_tau_ms") if pulse else np.inf, tick_ms),
        synapse=None if soma.synapse_tau_ms is None else decay(soma.synapse_tau_ms, tick_ms),
        stimulus=stimulus,
        noise=map_noise(soma, tick_ms, step_mv, v_bits),
        jumps=map_jumps(soma, tick_ms, step_mv),
    )
