"""One tick of one soma: membrane and firing."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import numpy as np
from amaranth import Shape, Signal, signed

from dendrogate.hdl import noise
from dendrogate.hdl.arithmetic import Addend, add_up, away_from_zero, less, multiply
from dendrogate.hdl.generator import happens
from dendrogate.hdl.logic import (
    Term,
    absent,
    either,
    every,
    known,
    negate,
    pick,
    require,
    select,
    total,
)
from dendrogate.hdl.pipeline import Datapath, Pipeline, Settings, Timing
from dendrogate.mapping import MappedPopulation
from dendrogate.mapping.numbers import DECAY_SHIFTS, Codes, nearest
from dendrogate.mapping.waves import Wave


class SomaStep(Datapath):
    """Takes a neuron's state and summed weights, and gives its next state and its output.

    With ``"streaming"`` it takes one neuron in every clock. Settings are codes, as in
    `dendrogate.mapping.soma.SomaCodes`; `soma_settings` gives those of a population. The flags
    ``pulse``, ``resets`` and ``poisson`` choose the firing. A decay (``leak``, ``fall``,
    ``synapse``) is minus its mantissa, so that all of them fit a signed 16-bit multiplier.
    """

    DEFAULTS: ClassVar[Mapping[str, int]] = {
        **dict.fromkeys(("weight_shift", "drive", "level", "stimulus", "has_floor", "floor"), 0),
        **dict.fromkeys(("leak", "synapse", "fall"), 0),
        **dict.fromkeys(("leak_shift", "synapse_shift", "fall_shift"), DECAY_SHIFTS[0]),
        **dict.fromkeys(("threshold", "pulse", "rest", "release", "poisson", "chance"), 0),
        **dict.fromkeys(("resets", "subtract", "reset", "refractory"), 0),
        **dict.fromkeys(("cir", "gain", "jump_chance", "exponential", "jump_size"), 0),
        "gain_shift": 1,
        "jump_shift": 0,
    }

    total: Signal
    v: Signal
    current: Signal
    busy: Signal
    random: Signal
    jump_random: Signal
    next_v: Signal
    next_current: Signal
    next_busy: Signal
    high: Signal
    saturated: Signal

    def __init__(
        self,
        *,
        v_bits: int,
        total: Shape,
        settings: Settings,
        timing: Timing = "combinational",
        steady: Collection[str] = (),
    ) -> None:
        require("v_bits", v_bits, range(8, 33))
        self.shape = signed(v_bits)
        used = {name for name, value in settings.items() if value not in (0, range(1))}
        longest = settings.get("refractory", 0)
        longest = max(longest[-1] if isinstance(longest, range) else longest, "pulse" in used)
        self.state: dict[str, Shape] = {"v": self.shape}
        """The inputs that are state, each with an output ``next_<name>``."""
        if "synapse" in used:
            self.state["current"] = self.shape
        if longest:
            self.state["busy"] = Shape.cast(range(longest + 1))
        self.streams = ["random"] * bool(used & {"gain", "poisson"})
        """The inputs that take a random stream's state."""
        self.streams += ["jump_random"] * (used >= {"jump_chance", "jump_size"})
        super().__init__(
            {"total": total, **self.state, **dict.fromkeys(self.streams, 64)},
            {f"next_{name}": shape for name, shape in self.state.items()}
            | {"high": 1, "saturated": 1},
            settings,
            timing,
            steady,
        )

    def build(self, p: Pipeline) -> Mapping[str, Term]:
        s = self.setting
        p(self.v)
        idle = p.let("idle", ~p(self.busy).any()) if "busy" in self.state else 1
        pulsing = p.let("pulsing", every(p(s("pulse")), negate(idle))) if not known(idle) else 0
        target = total([p(s("level")), p(s("stimulus"))])
        if absent(pulsing) and absent(s("stimulus")):
            target = s("level")
        else:
            target = pick(pulsing, 0 if absent(pulsing) else p(s("rest")), target)
            target = p.let("target", target, self.shape)
            p.step()
        start = p.now
        leak = self._leak(p, target, idle, pulsing)
        p.now = start
        wander = noise.noise(
            p,
            v=self.v,
            random=getattr(self, "random", 0),
            cir=s("cir"),
            gain=s("gain"),
            shift=self.shift("gain_shift"),
            on=idle,
            shape=self.shape,
        )
        p.now = start
        jump = noise.jump(
            p,
            random=getattr(self, "jump_random", 0),
            chance=s("jump_chance"),
            exponential=s("exponential"),
            size=s("jump_size"),
            shift=self.shift("jump_shift"),
            on=idle,
            shape=self.shape,
        )
        lucky = 0
        if not absent(s("poisson")):
            p.now = start if absent(wander.value) else p.stage_of(self.random)
            draw = happens(p(self.random)[32:], p(s("chance")))
            lucky = p.let("lucky", every(p(s("poisson")), draw))
        p.now = start
        current = self._current(p)
        drive = current if known(idle) else p.let("taken", pick(p(idle), p(current), 0))
        addends = [Addend(self.v), Addend(drive), leak, wander, jump]
        moved = add_up(p, "moved", addends, signed(self.shape.width + 2))
        v, saturated = self._clamp(p, moved, idle)
        fired = self._fire(p, v, idle, pulsing, lucky)
        return {"next_current": current, "saturated": saturated, **fired}

    def _leak(self, p: Pipeline, target: Term, idle: Term, pulsing: Term) -> Addend:
        """The move toward ``target``: the leak, or the fall during a pulse."""
        s, falls = self.setting, p(pulsing)
        gap = p.let("gap", p(self.v) - p(target) if not absent(target) else p(self.v))
        if absent(falls):
            rate, shift = p.let("rate", p(s("leak"))), self.shift("leak_shift")
        else:
            rate = p.let("rate", pick(falls, p(s("fall")), p(s("leak"))), signed(16))
            shifts = [self.shift("leak_shift"), self.shift("fall_shift")]
            used = [amount for _, amounts in shifts for amount in amounts]
            amounts = range(min(used), max(used) + 1, DECAY_SHIFTS.step)
            leak_at, fall_at = (total([p(at), amounts.index(own[0])]) for at, own in shifts)
            shift = p.let("shift", pick(falls, fall_at, leak_at), range(len(amounts))), amounts
        moving = 1 if absent(s("refractory")) else p.let("moving", either(p(idle), falls))
        product = multiply(p, "fine_leak", gap, rate)
        return away_from_zero(p, "leaked", product, shift, signed(self.shape.width + 1), moving)

    def _current(self, p: Pipeline) -> Term:
        """The drive in steps of V, through the synaptic filter where there is one."""
        s, start, lost = self.setting, p.now, Addend(0)
        if "current" in self.state:
            old, rate = p.let("old_current", p(self.current)), p.let("loss", p(s("synapse")))
            product = multiply(p, "fine_loss", old, rate)
            lost = away_from_zero(p, "lost", product, self.shift("synapse_shift"), self.shape, 1)
        p.now = start + 1
        at, amounts = self.shift("weight_shift")
        weights, at = p(self.total), p(at)
        weights = select(at, [weights.shift_left(amount) for amount in amounts])
        drive = p.let("weights", weights, signed(min(len(weights) + 1, self.shape.width)))
        if not absent(s("drive")):
            p.step()
            drive = p.let("driven", p(drive) + p(s("drive")), self.shape)
        if "current" not in self.state:
            return drive
        return add_up(p, "filtered", [Addend(self.current), Addend(drive), lost], self.shape)

    def _clamp(self, p: Pipeline, moved: Term, idle: Term) -> tuple[Term, Term]:
        """The one place where V can saturate."""
        s, top = self.setting, self.shape.width - 1
        p.after(moved)
        value, has_floor = p(moved), p(s("has_floor"))
        too_high = p.let("too_high", ~value[-1] & value[top:-1].any())
        floor = -(1 << top) if absent(has_floor) else s("floor")
        if known(floor) and floor in (0, -(1 << top)):
            under = value[-1] if floor == 0 else value[-1] & ~value[top:-1].all()
        else:
            under = less(value, p(floor))
        too_low = p.let("too_low", every(under, p(idle)))
        saturated = p.let("clipped", either(too_high, every(too_low, negate(has_floor))))
        p.step()
        v = pick(p(too_low), p(floor), pick(p(too_high), (1 << top) - 1, p(moved)))
        return p.let("clamped", v, self.shape), saturated

    def _fire(
        self, p: Pipeline, v: Term, idle: Term, pulsing: Term, lucky: Term
    ) -> dict[str, Term]:
        s = self.setting
        bound = p(s("threshold"))
        if not absent(pulsing):
            bound = pick(p(pulsing), p(s("release")), bound)
        may = either(p(s("pulse")), every(p(s("resets")), p(idle)), p(lucky))
        high = p.let("fires", every(may, ~less(v, bound)))
        if absent(s("resets")):
            busy = p.let("still_busy", every(high, p(s("pulse"))))
            return {"next_v": v, "next_busy": busy, "high": high}
        p.step()
        resets = p.let("resetting", every(p(high), p(s("resets"))))
        reset = p(s("reset"))
        after = pick(p(s("subtract")), p(v) - reset, reset)
        results = {"next_v": p.let("settled", pick(resets, after, p(v)), self.shape), "high": high}
        if "busy" in self.state:
            left = pick(p(idle), 0, p(self.busy) - 1)
            busy = pick(p(s("pulse")), p(high), pick(resets, p(s("refractory")), left))
            results["next_busy"] = p.let("still_busy", busy, self.state["busy"])
        return results


def soma_settings(population: MappedPopulation) -> dict[str, Codes]:
    """The settings of `SomaStep` for a population, other than those that a wave supplies."""
    soma = population.soma
    settings = {
        "weight_shift": population.steps.weight_shift,
        "pulse": soma.firing == "pulse",
        "resets": soma.firing == "reset",
        "poisson": soma.firing == "poisson",
    }
    codes = "drive level has_floor floor threshold rest release subtract reset refractory chance"
    settings |= {name: getattr(soma, name) for name in codes.split()}
    for name in ("leak", "fall", "synapse"):
        if (decay := getattr(soma, name)) is not None:
            settings |= {name: -decay.mantissa, f"{name}_shift": decay.shift}
    if soma.noise is not None:
        gain = soma.noise.gain
        settings |= {"cir": soma.noise.cir, "gain": gain.mantissa, "gain_shift": gain.shift}
    if (jumps := soma.jumps) is not None:
        settings |= {"jump_size": jumps.size.mantissa, "jump_shift": jumps.size.shift}
        settings["exponential"] = jumps.exponential
        if not isinstance(jumps.chance, Wave):
            settings["jump_chance"] = jumps.chance
    return {name: nearest(np.asarray(value, np.int64)) for name, value in settings.items()}
