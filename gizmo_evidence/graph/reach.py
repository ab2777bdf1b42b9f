"""Whether one node leads to another, without searching the whole run for each question."""

import networkx as nx

from gizmo_evidence.graph.model import Node


class Reach:
    """Numbers the nodes along a spanning tree, so that most questions are two comparisons.

    A node leads to every number in its own subtree, and to none outside `_lowest` to `_highest`.
    All lists are indexed by rank.
    """

    def __init__(self, graph: "nx.DiGraph[Node]", order: list[Node]) -> None:
        self._next = [[after.rank for after in graph.successors(node)] for node in order]
        parents = [max((before.rank for before in graph.predecessors(node)), default=-1) for node in order]
        # The last entry, which -1 selects, is an imaginary root above all real ones.
        self._size = [1] * (len(order) + 1)
        for rank in reversed(range(len(order))):
            self._size[parents[rank]] += self._size[rank]
        self._number = [0] * len(order)
        free = [0] * (len(order) + 1)
        for rank, parent in enumerate(parents):
            self._number[rank] = free[parent]
            free[rank] = free[parent] + 1
            free[parent] += self._size[rank]
        self._lowest, self._highest = self._number.copy(), self._number.copy()
        for rank in reversed(range(len(order))):
            for after in self._next[rank]:
                self._lowest[rank] = min(self._lowest[rank], self._lowest[after])
                self._highest[rank] = max(self._highest[rank], self._highest[after])

    def leads_to(self, first: Node, second: Node) -> bool:
        goal = self._number[second.rank]
        pending, seen = [first.rank], {first.rank}
        while pending:
            rank = pending.pop()
            if 0 <= goal - self._number[rank] < self._size[rank]:
                return True
            if self._lowest[rank] <= goal <= self._highest[rank]:
                fresh = [after for after in self._next[rank] if after <= second.rank and after not in seen]
                seen.update(fresh)
                pending += fresh
        return False
