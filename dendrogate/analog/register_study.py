"""Everything that is measured of one register design."""

from dataclasses import dataclass

from dendrogate.analog.characterise import Characteristics, characterise, over_conditions
from dendrogate.analog.circuits.register import RegisterSizes, register
from dendrogate.analog.mismatch import monte_carlo, yield_of
from dendrogate.analog.pdk import Conditions, Pdk
from dendrogate.analog.transfer import RegisterBench, Transfer
from dendrogate.analog.truth_tables import TruthTable, wells_tables
from dendrogate.executor import Executor


@dataclass(frozen=True)
class RegisterStudy:
    """``nominal``, ``samples`` and ``tables`` are at the chosen conditions."""

    pdk: Pdk
    sizes: RegisterSizes
    nominal: Characteristics
    corners: list[Characteristics]
    samples: Transfer | None
    tables: list[TruthTable]

    @property
    def gate_area_um2(self) -> float:
        return register(self.pdk, self.sizes).gate_area_um2

    @property
    def worst(self) -> Characteristics:
        """The conditions with the largest INL."""
        return max([self.nominal, *self.corners], key=lambda found: float(found.transfer.inl_lsb))

    def mismatch_summary(self, max_inl_lsb: float | None) -> dict[str, object] | None:
        if self.samples is None:
            return None
        good = yield_of(self.samples, max_inl_lsb)
        return {
            "samples": good.samples,
            "monotonic": yield_of(self.samples).good,
            "yield": good.share,
            "yield_interval": good.interval,
            "mean_inl_lsb": float(self.samples.inl_lsb.mean()),
            "worst_inl_lsb": float(self.samples.inl_lsb.max()),
            "worst_dnl_lsb": float(self.samples.dnl_lsb.max()),
            "gain_sd": float(self.samples.lsb_a.std() / self.nominal.transfer.lsb_a),
        }


def study_register(
    pdk: Pdk,
    sizes: RegisterSizes,
    conditions: Conditions,
    *,
    samples: int,
    seed: int,
    executor: Executor | None = None,
) -> RegisterStudy:
    nominal = characterise(RegisterBench(pdk, sizes, conditions))
    corners, tables = over_conditions(pdk, sizes, executor), wells_tables(pdk, sizes, conditions)
    if not samples:
        return RegisterStudy(pdk, sizes, nominal, corners, None, tables)
    sampled = monte_carlo(pdk, sizes, samples, conditions=conditions, seed=seed, executor=executor)
    return RegisterStudy(pdk, sizes, nominal, corners, sampled, tables)
