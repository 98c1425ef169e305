"""A network on a core: the `Design` that simulators, builds and boards take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dendrogate.errors import CheckFailed
from dendrogate.hdl.chip import Chip
from dendrogate.hdl.core import axons, needs
from dendrogate.hdl.core.cost import Fit
from dendrogate.hdl.core.engine import Core
from dendrogate.hdl.core.images import Images
from dendrogate.hdl.core.memories import Memories
from dendrogate.hdl.core.placement import Placement
from dendrogate.hdl.core.plan import plan
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.core.watch import Watched, watched
from dendrogate.hdl.link.interface import Program
from dendrogate.mapping import MappedNetwork


@dataclass(frozen=True)
class CoreDesign:
    """A network, placed in a core whose profile holds it."""

    profile: Profile
    placement: Placement
    arch: Literal["core"] = "core"

    @property
    def identity(self) -> tuple[int, ...]:
        return self.profile.identity

    def engine(self) -> Core:
        return Core(self.profile)

    def watched(self) -> tuple[int, list[Watched]]:
        """The rows that the engine's ``watch`` port gives in a tick, and what is where in them."""
        return watched(self.profile, self.placement)

    def program(self, seed: int) -> Program:
        return Images(self.placement, Memories(self.profile), seed).program()


def fit(mapped: MappedNetwork, chip: Chip | None) -> Fit:
    """What the network's core takes of ``chip``, and what overflows. It runs no tool."""
    return plan(mapped, chip)[1]


def design_for(mapped: MappedNetwork, chip: Chip | None = None) -> CoreDesign:
    """The network on a core made for it, and for ``chip`` where one is given."""
    placement, found = plan(mapped, chip)
    if not found.fits:
        where = f"a core on the {chip.name}" if chip else "a core"
        raise CheckFailed(
            f"the network does not fit {where}: it needs {'; and '.join(found.problems)}. Use "
            f"{'a larger board, ' if chip else ''}a smaller network, or less in [hardware]"
        )
    return CoreDesign(found.profile, placement)


def design_on(mapped: MappedNetwork, identity: Sequence[int]) -> CoreDesign:
    """The network on the core that a bitstream reports."""
    profile, misses = Profile.from_identity(identity), []
    for sparse_weights in (True, False):
        bundles = axons.bundles(mapped, sparse_weights=sparse_weights)
        placement = Placement(mapped, bundles, profile.lanes)
        common = needs.with_features(needs.common_needs(placement), profile.features)
        wanted = needs.sized(common, placement, profile.somas, profile.sparse_lanes)
        if not (problems := profile.lacks(wanted)):
            return CoreDesign(profile, placement)
        misses.append(problems)
    raise CheckFailed(
        "the bitstream's core cannot hold this network, which needs "
        f"{'; '.join(min(misses, key=len))}. Build one for it, with room for others in [hardware]"
    )
