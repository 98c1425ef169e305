"""Threads that keep in step inside a block. Waking one from Python takes longer than most ticks."""

from typing import NamedTuple

import numpy as np

from dendrogate.models.machine.native import kernel
from dendrogate.models.machine.structs import Int64s, acquire, give_way, release, zeros

_SPACING = 16
"""Words between two threads' counts, so that each has cache lines of its own."""
_SPINS = 4096


class Member(NamedTuple):
    """Thread ``number`` of ``threads``. A spike takes ``lag`` ticks or more to reach a neuron."""

    done: Int64s
    disbanded: Int64s
    threads: int
    number: int
    lag: int


def team(threads: int, lag: int) -> list[Member]:
    done, disbanded = zeros(threads * _SPACING, np.int64), zeros(1, np.int64)
    return [Member(done, disbanded, threads, number, lag) for number in range(threads)]


def disband(members: list[Member]) -> None:
    """After a failure, let no thread wait for one that may never come."""
    members[0].disbanded[0] = 1


@kernel
def wait_for_spikes(member: Member, tick: int) -> None:
    """Until every thread has done the ticks whose spikes can be seen in ``tick``."""
    for other in range(member.threads):
        spins = 0
        while acquire(member.done, other * _SPACING) <= tick - member.lag:
            spins += 1
            if spins > _SPINS:
                if acquire(member.disbanded, 0):
                    return
                give_way()


@kernel
def finish(member: Member, tick: int) -> None:
    release(member.done, member.number * _SPACING, tick + 1)
