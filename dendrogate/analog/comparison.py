"""The levels of a comparison together, and the verdict on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dendrogate.analog.mismatch import yield_of
from dendrogate.analog.register_study import RegisterStudy
from dendrogate.analog.sizing import Sizing
from dendrogate.network import values

if TYPE_CHECKING:
    from dendrogate.analog.agreement import Agreement
    from dendrogate.analog.chips import ChipStudy

_INL_LSB = 0.5
_COUNT_ERROR = 0.05
_GAIN_ERROR = 0.1


@dataclass(frozen=True)
class Tolerances:
    """``None`` is the default: 0.5 LSB, 5% of the pulses, any chip error and 10% of the current."""

    max_inl_lsb: float | None = None
    min_yield: float = 0.99
    max_count_error: float | None = None
    max_chip_error: float | None = None
    max_gain_error: float | None = None

    def __post_init__(self) -> None:
        if self.max_inl_lsb is not None:
            values.number("--max-inl", self.max_inl_lsb, above=0)
        for key in ("min_yield", "max_count_error", "max_chip_error", "max_gain_error"):
            if (share := getattr(self, key)) is not None:
                values.number(f"--{key.replace('_', '-')}, a share,", share, least=0, most=1)

    @property
    def samples(self) -> int:
        """Enough mismatch samples for the yield to allow two bad ones: 200 for 99%."""
        return max(round(2 / ((1 - self.min_yield) or 0.01)), 50)


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str
    limit: str


@dataclass(frozen=True, repr=False)
class Comparison:
    """``unheld`` counts the weights at the most negative code, which are held a step weaker."""

    register: RegisterStudy
    tolerances: Tolerances
    unheld: int
    sizing: Sizing | None = None
    neuron: Agreement | None = None
    loop: Agreement | None = None
    chips: ChipStudy | None = None

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def checks(self) -> list[Check]:
        limits, checks = self.tolerances, self._register_checks()
        most = _COUNT_ERROR if limits.max_count_error is None else limits.max_count_error
        for name, run in (("neuron's pulses", self.neuron), ("closed loop's pulses", self.loop)):
            if run:
                found = f"{len(run.analog_onsets)} against {len(run.digital_onsets)} in the RTL"
                checks.append(Check(name, abs(run.count_error) <= most, found, f"{100 * most:g}%"))
        if self.chips and (most := limits.max_chip_error) is not None:
            worst = float(self.chips.uncalibrated.errors.max())
            checks.append(Check("worst chip's error", worst <= most, f"{worst:.2%}", f"{most:.2%}"))
        return checks

    def _register_checks(self) -> list[Check]:
        limits, study = self.tolerances, self.register
        inl, most = float(study.worst.transfer.inl_lsb), limits.max_inl_lsb or _INL_LSB
        rising, of = sum(bool(c.transfer.monotonic) for c in study.corners), len(study.corners)
        where = study.worst.conditions
        checks = [
            Check("worst INL", inl <= most, f"{inl:.3f} LSB at {where}", f"{most:g} LSB"),
            Check("monotonic", rising == of, f"in {rising} of {of} conditions", "all"),
        ]
        if study.sizes.style == "biased":  # INL is blind to a bias that has run out of headroom.
            most = _GAIN_ERROR if limits.max_gain_error is None else limits.max_gain_error
            gains = [
                c.transfer.lsb_a / c.conditions.supply for c in [study.nominal, *study.corners]
            ]
            off = max((float(gain) / study.sizes.lsb_a - 1 for gain in gains), key=abs)
            found = (
                f"{off:+.1%} from {study.sizes.lsb_a * 1e9:g} nA at worst, apart from the supply"
            )
            checks.append(Check("LSB current", abs(off) <= most, found, f"{100 * most:g}%"))
        if study.samples is not None:
            good, least = yield_of(study.samples, limits.max_inl_lsb), limits.min_yield
            name = "yield, monotonic" + (" and within the INL" if limits.max_inl_lsb else "")
            checks.append(Check(name, good.share >= least, str(good), f"{100 * least:g}%"))
        return checks
