"""Decisions grouped by author and stance, indexed so that asking about them stays linear."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from gizmo_evidence.audit.decisions import Author, Decision, Shape, has_arguments, projection, shape_of
from gizmo_evidence.graph.model import Node
from gizmo_evidence.graph.words import Stance


def _rank(decision: Decision) -> int:
    return decision.node.rank


class Group:
    def __init__(self) -> None:
        self.members: list[Decision] = []

    def up_to(self, rank: int) -> Iterator[Decision]:
        return _latest_first(self.members, rank)

    def not_ruled_out(self, call: Node, own: Decision, rank: int) -> Iterator[Decision]:
        """Those that `arguments` do not show to be about another call, where `own` is about this one."""
        if not has_arguments(call):
            yield from self.up_to(rank)
            return
        shapes, keyed, blank = self._by_arguments
        for shape in shapes:
            yield from _latest_first(keyed.get(projection(call, shape), []), rank)
        shape = shape_of(own.node)
        if not has_arguments(own.node) or projection(own.node, shape) != projection(call, shape):
            yield from _latest_first(blank, rank)

    def overlapping(self, start: float, end: float) -> Iterator[Decision]:
        clocked, starts, latest_ends = self._by_time
        for index in reversed(range(bisect_left(starts, end))):
            if latest_ends[index] < start:
                return
            yield clocked[index]

    @cached_property
    def _by_arguments(self) -> tuple[dict[Shape, None], dict[Hashable, list[Decision]], list[Decision]]:
        shapes: dict[Shape, None] = {}
        keyed: dict[Hashable, list[Decision]] = {}
        for decision in self.members:
            if has_arguments(decision.node):
                shapes[shape := shape_of(decision.node)] = None
                keyed.setdefault(projection(decision.node, shape), []).append(decision)
        return shapes, keyed, [decision for decision in self.members if not has_arguments(decision.node)]

    @cached_property
    def _by_time(self) -> tuple[list[Decision], list[float], list[float]]:
        clocked = [decision for decision in self.members if decision.node.timestamp is not None]
        clocked.sort(key=lambda decision: decision.node.timestamp or 0)
        ends = accumulate((decision.node.end or 0 for decision in clocked), max)
        return clocked, [decision.node.timestamp or 0 for decision in clocked], list(ends)


def _latest_first(decisions: list[Decision], rank: int) -> Iterator[Decision]:
    return (decisions[index] for index in reversed(range(bisect_right(decisions, rank, key=_rank))))


Groups = dict[tuple[Author, Stance], Group]


def grouped(decisions: Iterable[Decision]) -> Groups:
    groups: Groups = defaultdict(Group)
    for decision in sorted(decisions, key=_rank):
        groups[decision.author, decision.stance].members.append(decision)
    return dict(groups)
