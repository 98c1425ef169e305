"""A neuron's modification value, under BCM or Hebb."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from amaranth import Signal, signed, unsigned

from dendrogate.hdl.arithmetic import below, multiply, multiply_short, shifted
from dendrogate.hdl.logic import Term, absent, pick, require, select
from dendrogate.hdl.pipeline import Datapath, Pipeline, Settings, Timing
from dendrogate.mapping.learning import (
    ACTIVITY_BITS,
    RATE_BITS,
    THETA_BITS,
    THETA_RANDOM_BITS,
    LearningCodes,
)


class LearningStep(Datapath):
    """Filters a neuron's output into its activity and theta, and gives its modification value.

    With ``"streaming"`` it takes one neuron in every clock. `learning_settings` gives the settings.
    """

    DEFAULTS: ClassVar[Mapping[str, int]] = dict.fromkeys(
        (
            *("bcm", "unit_shift", "increment", "activity_decay", "activity_shift"),
            *("theta_decay", "theta_shift", "eta", "eta_shift"),
        ),
        0,
    )

    high: Signal
    activity: Signal
    theta: Signal
    random: Signal
    next_activity: Signal
    next_theta: Signal
    next_modification: Signal

    def __init__(
        self,
        *,
        weight_bits: int,
        settings: Settings,
        timing: Timing = "combinational",
        steady: Collection[str] = (),
    ) -> None:
        require("weight_bits", weight_bits, range(2, 17))
        super().__init__(
            {"high": 1, "activity": ACTIVITY_BITS, "theta": THETA_BITS, "random": 64},
            {
                "next_activity": ACTIVITY_BITS,
                "next_theta": THETA_BITS,
                "next_modification": signed(weight_bits + 1),
            },
            settings,
            timing,
            steady,
        )

    def build(self, p: Pipeline) -> Mapping[str, Term]:
        activity = self._activity(p)
        start = p.now
        rate = p.let("rate", activity[ACTIVITY_BITS - RATE_BITS :])
        p.step()
        p(self.theta)
        p.now = start + 3
        p(self.random)
        return {
            "next_activity": activity,
            "next_theta": self._theta(p, rate),
            "next_modification": self._modification(p, rate),
        }

    def _activity(self, p: Pipeline) -> Term:
        s = self.setting
        old, decay = p.let("old", p(self.activity)), p.let("decay", p(s("activity_decay")))
        product = multiply_short(p, "fine_loss", old, decay)
        p.step()
        at, amounts = self.shift("activity_shift")
        lost = p.let("lost", shifted(p(product), p(at), amounts), ACTIVITY_BITS)
        inexact = p.let("inexact", below(p(product), p(at), amounts).any())
        raised = p(old) + pick(p(self.high), p(s("increment")), 0)
        raised = p.let("raised", raised, ACTIVITY_BITS)
        p.step()
        return p.let("filtered", p(raised) + ~p(lost) + ~p(inexact), ACTIVITY_BITS)

    def _rounded(self, p: Pipeline, name: str, product: Term, shift: str, low_bit: int) -> Term:
        """``product >> shift``, rounded at random, with no bias."""
        p.after(product)
        at, amounts = self.shift(shift)
        dither = below(p(self.random)[low_bit:], p(at), amounts)
        dithered = p.let(f"dithered_{name}", p(product) + dither)
        p.step()
        return p.let(name, shifted(p(dithered), p(at), amounts))

    def _theta(self, p: Pipeline, rate: Term) -> Term:
        s = self.setting
        if absent(s("theta_decay")):
            return self.theta
        square = multiply(p, "square", rate, rate)
        p.step()
        gap = p.let("theta_gap", p(square) - p(self.theta))
        product = multiply_short(p, "fine_move", gap, p.let("theta_rate", p(s("theta_decay"))))
        move = self._rounded(p, "move", product, "theta_shift", 0)
        p.step()
        return p.let("moved", p(self.theta) + p(move), unsigned(THETA_BITS))

    def _modification(self, p: Pipeline, rate: Term) -> Term:
        s = self.setting
        if absent(s("eta")):
            return 0
        p.now = p.stage_of(rate)
        eta = p.let("learning_rate", p(s("eta")))
        p.step()
        at, amounts = self.shift("unit_shift")
        level = p.let("level", shifted(p(self.theta), p(at), amounts))
        one = p.let("one", select(p(at), [1 << amount for amount in amounts]))
        p.step()
        factor = p.let("factor", pick(p(s("bcm")), p(rate) - p(level), p(one)))
        gain = multiply_short(p, "gain", rate, eta)
        product = multiply(p, "fine_change", gain, factor)
        change = self._rounded(p, "change", product, "eta_shift", THETA_RANDOM_BITS)
        p.step()
        most = 1 << len(self.next_modification) - 1
        value = p(change)
        value = pick(value < -most, -most, pick(value >= most, most - 1, value))
        return p.let("limited", value, self.next_modification.shape())


def learning_settings(codes: LearningCodes) -> dict[str, int]:
    """The settings of `LearningStep` for a rule."""
    settings = {"bcm": int(codes.bcm), "unit_shift": codes.unit_bits, "increment": codes.increment}
    for name, shift in (
        ("activity_decay", "activity_shift"),
        ("theta_decay", "theta_shift"),
        ("eta", "eta_shift"),
    ):
        factor = getattr(codes, name)
        settings |= {name: int(factor.mantissa[0]), shift: int(factor.shift[0])}
    return settings
