"""A neuron's modification value, under BCM or Hebb."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from amaranth import Signal, signed, unsigned

from dendrogate.hdl.arithmetic import below, multiply, multiply_short, shifted, shifted_into
from dendrogate.hdl.logic import Term, absent, known, pick, require, select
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
        p.now = start + 2
        p(self.theta)
        move, change = self._move(p, rate), self._change(p, rate)
        # Both roundings draw in one stage, so that no random bits wait in registers.
        p.now = max(start, p.stage_of(move), p.stage_of(change) - 1)
        p(self.random)
        return {
            "next_activity": activity,
            "next_theta": self._theta(p, move, p.now),
            "next_modification": self._modification(p, change),
        }

    def _activity(self, p: Pipeline) -> Term:
        s = self.setting
        old, decay = p.let("old", p(self.activity)), p.let("decay", p(s("activity_decay")))
        product = multiply_short(p, "fine_loss", old, decay)
        at, amounts = self.shift("activity_shift")
        if not known(at):
            p.step()
            product = p(product)
        lost = p.let("lost", shifted(product, p(at), amounts), ACTIVITY_BITS)
        # Inverted before the register, where that takes no cell.
        inverse = p.let("lost_inverted", ~lost)
        raised = pick(p(self.high), p(old) + p(s("increment")), p(old))
        raised = p.let("raised", raised, ACTIVITY_BITS)
        exact = p.let("exact", ~below(product, p(at), amounts).any())
        p.step()
        return p.let("filtered", p(raised) + p(inverse) + p(exact), ACTIVITY_BITS)

    def _move(self, p: Pipeline, rate: Term) -> Term:
        """The change of theta, before its shift."""
        decay = self.setting("theta_decay")
        if absent(decay):
            return 0
        square = multiply(p, "square", rate, rate)
        p.step()
        gap = p.let("theta_gap", p(square) - p(self.theta))
        return multiply_short(p, "fine_move", gap, p.let("theta_rate", p(decay)))

    def _change(self, p: Pipeline, rate: Term) -> Term:
        """The modification, before its shift."""
        s = self.setting
        if absent(s("eta")):
            return 0
        p.now = p.stage_of(rate) + 2
        at, amounts = self.shift("unit_shift")
        level = p.let("level", shifted(p(self.theta), p(at), amounts))
        if not known(at):
            p.step()
        one = select(p(at), [1 << amount for amount in amounts])
        factor = p.let("factor", pick(p(s("bcm")), p(rate) - p(level), one))
        p.now -= 1
        rate, eta = p.let("later_rate", p(rate)), p.let("learning_rate", p(s("eta")))
        gain = (multiply_short if known(eta) else multiply)(p, "gain", rate, eta)
        return multiply(p, "fine_change", gain, factor)

    def _dithered(self, p: Pipeline, name: str, product: Term, shift: str, low_bit: int) -> Term:
        """``product``, plus random bits below its shift, so that shifting rounds with no bias."""
        at, amounts = self.shift(shift)
        dither = p.let(f"{name}_dither", below(p(self.random)[low_bit:], p(at), amounts))
        p.after(product, dither)
        return p.let(f"dithered_{name}", p(product) + p(dither))

    def _theta(self, p: Pipeline, move: Term, drawn: int) -> Term:
        if absent(move):
            return self.theta
        move = self._dithered(p, "move", move, "theta_shift", 0)
        at, amounts = self.shift("theta_shift")
        if not known(at):
            p.step()
        move = p.let("move", shifted(p(move), p(at), amounts), THETA_BITS)
        p.step()
        moved = p.let("moved", p(self.theta) + p(move), unsigned(THETA_BITS))
        p.now = drawn
        return moved

    def _modification(self, p: Pipeline, change: Term) -> Term:
        if absent(change):
            return 0
        change = self._dithered(p, "change", change, "eta_shift", THETA_RANDOM_BITS)
        width = len(self.next_modification)
        return shifted_into(p, "change", change, self.shift("eta_shift"), width)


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
