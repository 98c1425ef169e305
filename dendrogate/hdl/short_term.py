"""Short-term facilitation and depression of one source line (Tsodyks and Markram)."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from amaranth import Signal, signed

from dendrogate.hdl.arithmetic import away_from_zero, multiply
from dendrogate.hdl.logic import Term, pick, total
from dendrogate.hdl.pipeline import Datapath, Pipeline, Settings, Timing
from dendrogate.mapping.learning import TRACE_BITS, USE_BITS, ShortTermCodes
from dendrogate.mapping.numbers import DECAY_SHIFTS

_STATE_BITS = TRACE_BITS + 1
_DROPPED = TRACE_BITS - USE_BITS


class ShortTermStep(Datapath):
    """Gives the ``efficacy`` of a spike on ``line`` (256 at rest), and the line's next state.

    With ``"streaming"`` it takes one line in every clock. `short_term_settings` gives the settings.
    """

    DEFAULTS: ClassVar[Mapping[str, int]] = {
        **dict.fromkeys(("use", "inverse_use", "facilitation", "depression"), 0),
        **dict.fromkeys(("facilitation_shift", "depression_shift"), DECAY_SHIFTS[0]),
    }

    line: Signal
    extra: Signal
    spent: Signal
    efficacy: Signal
    next_extra: Signal
    next_spent: Signal

    def __init__(
        self,
        *,
        settings: Settings,
        timing: Timing = "combinational",
        steady: Collection[str] = (),
    ) -> None:
        super().__init__(
            {"line": 1, "extra": _STATE_BITS, "spent": _STATE_BITS},
            {"efficacy": USE_BITS, "next_extra": _STATE_BITS, "next_spent": _STATE_BITS},
            settings,
            timing,
            steady,
        )

    def build(self, p: Pipeline) -> Mapping[str, Term]:
        s = self.setting
        extra = self._relaxed(p, self.extra, "facilitation")
        spent = self._relaxed(p, self.spent, "depression")
        p.after(extra, spent)
        use = p.let("resting_use", p(s("use")))
        now = p.let("use_now", use + p(extra)[_DROPPED:], USE_BITS + 1)
        left = p.let("left", ((1 << TRACE_BITS) - p(spent)).shift_right(_DROPPED), USE_BITS + 1)
        p.step()
        unused = p.let("unused", (1 << USE_BITS) - p(now), USE_BITS + 1)
        low = USE_BITS - _DROPPED
        released = p.let("released", multiply(p, "fine_released", now, left)[low:], _STATE_BITS)
        coarse = p.let("coarse", released[_DROPPED:])
        scaled = multiply(p, "scaled", coarse, p.let("inverse", p(s("inverse_use"))))
        gained = multiply(p, "fine_gain", unused, use)
        p.after(scaled, gained)
        line = p(self.line)
        return {
            "efficacy": p.let("rounded", p(scaled)[USE_BITS:] + p(scaled)[USE_BITS - 1], USE_BITS),
            "next_extra": p.let("more_use", p(extra) + pick(line, p(gained)[low:], 0), _STATE_BITS),
            "next_spent": p.let("more_spent", p(spent) + pick(line, p(released), 0), _STATE_BITS),
        }

    def _relaxed(self, p: Pipeline, state: Signal, decay: str) -> Term:
        p.now = 0
        old, rate = (
            p.let(f"old_{state.name}", p(state)),
            p.let(f"{decay}_rate", p(self.setting(decay))),
        )
        product = multiply(p, f"fine_{decay}", old, rate)
        shift, shape = self.shift(f"{decay}_shift"), signed(_STATE_BITS + 1)
        lost = away_from_zero(p, f"lost_{state.name}", product, shift, shape, 1)
        p.after(old, lost.value)
        return p.let(f"relaxed_{state.name}", total([p(old), p(lost.value)]), _STATE_BITS)


def short_term_settings(codes: ShortTermCodes) -> dict[str, int]:
    """The settings of `ShortTermStep` for a connection; a decay is minus its mantissa."""
    settings = {"use": codes.use, "inverse_use": codes.inverse_use}
    for name in ("facilitation", "depression"):
        decay = getattr(codes, f"{name}_decay")
        settings |= {name: -int(decay.mantissa[0]), f"{name}_shift": int(decay.shift[0])}
    return settings
