"""How NIR's instantaneous edges line up with spikes that take a tick to reach the next neuron.

In a NIR simulator a spike crosses a forward edge within its step, and an edge that closes a loop
in the next. A layer's *latency* is the number of ticks by which it runs behind that here.
"""

from collections import defaultdict
from collections.abc import Iterable

Edge = tuple[str, str]


def walk(
    inputs: Iterable[str], layers: Iterable[str], edges: Iterable[Edge]
) -> tuple[list[str], set[Edge]]:
    """All groups with sources before their targets, and the edges that close loops.

    The walk is depth-first from the inputs, in order of names, so import and export agree.
    """
    after: dict[str, list[str]] = defaultdict(list)
    for source, target in sorted(set(edges)):
        after[source].append(target)
    finished: list[str] = []
    feedback: set[Edge] = set()
    is_open: dict[str, bool] = {}
    stack = [("", iter([*sorted(inputs), *sorted(layers)]))]
    while stack:
        source, targets = stack[-1]
        target = next(targets, None)
        if target is None:
            is_open[source] = False
            finished.append(stack.pop()[0])
        elif target not in is_open:
            is_open[target] = True
            stack.append((target, iter(after[target])))
        elif is_open[target]:
            feedback.add((source, target))
    return finished[-2::-1], feedback


class Schedule:
    """Latencies, given the least delay on each edge, and the delays that keep paths in step."""

    def __init__(
        self, inputs: Iterable[str], layers: Iterable[str], delays: dict[Edge, int]
    ) -> None:
        self.latency = dict.fromkeys(inputs, -1)  # an input is seen in its own tick
        order, self.feedback = walk(self.latency, layers, delays)
        forward: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for (source, target), delay in delays.items():
            if (source, target) not in self.feedback:
                forward[target].append((source, delay))
        for layer in order:
            if layer not in self.latency:
                arrivals = [(self.latency[source] + 1, delay) for source, delay in forward[layer]]
                earliest = min((tick for tick, _ in arrivals), default=0)
                self.latency[layer] = max([earliest, *(tick - delay for tick, delay in arrivals)])

    def padding(self, source: str, target: str) -> int:
        """The ticks to add to an edge's delay in NIR to get its ``delay_ticks``."""
        lead = self.latency[target] - self.latency[source]
        return lead if (source, target) in self.feedback else lead - 1
