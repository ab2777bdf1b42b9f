"""Whether any of some nodes came before a call: it leads to the call, or ended before that started."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from gizmo_evidence.graph.dag import Dag
from gizmo_evidence.graph.model import Node


class Earlier:
    """Append to `nodes`, in the run's order, before the first `find`."""

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self.nodes: list[Node] = []
        self._misses = 0

    def find(self, call: Node) -> Node | None:
        ended = self._ended_before(call)
        first = next(ended, None)
        if first and not self._dag.leads_to(call, first):
            return first
        # Where clocks run against the edges, a path is found sooner than the next node that they put first.
        return self._leading_to(call) or next(
            (one for one in ended if not self._dag.leads_to(call, one)), None
        )

    def _ended_before(self, call: Node) -> Iterator[Node]:
        for node in self._by_end if call.timestamp is not None else ():
            if (node.end or 0) > (call.timestamp or 0):
                return
            # Calls stamped alike may have run side by side, unless the first is known to have taken no time.
            if node.timestamp == call.timestamp and (node.duration is None or node.position >= call.position):
                return
            yield node

    def _leading_to(self, call: Node) -> Node | None:
        for index in reversed(range(bisect_left(self.nodes, call.rank, key=lambda node: node.rank))):
            # A search of the whole run answers for every call, but pays only once asking has cost as much.
            if self._misses > len(self._dag.order):
                return self._descendants.get(call)
            if self._dag.leads_to(self.nodes[index], call):
                return self.nodes[index]
            self._misses += 1
        return None

    @cached_property
    def _by_end(self) -> list[Node]:
        """Of nodes that end together, those that can be shown to be over come first."""
        clocked = [node for node in self.nodes if node.timestamp is not None]
        return sorted(
            clocked, key=lambda node: (node.end, node.timestamp, node.duration is None, node.position)
        )

    @cached_property
    def _descendants(self) -> dict[Node, Node]:
        """Each node that one of ours leads to, with that one."""
        found: dict[Node, Node] = {}
        for source in self.nodes:
            pending = [source]
            while pending:
                fresh = [node for node in self._dag.graph.successors(pending.pop()) if node not in found]
                found.update(dict.fromkeys(fresh, source))
                pending += fresh
        return found
