"""Which turn each node belongs to."""

from bisect import bisect_right
from collections import defaultdict

from gizmo_evidence.graph.model import EDGE_TYPES, TURN, Node, Run


def find_turns(run: Run, by_id: dict[str, Node]) -> dict[Node, Node]:
    """The nearest turn above each node; failing that, the latest one that is no later than it."""
    turns = [node for node in run.nodes if node.type == TURN]
    if not turns:
        return {}
    below: defaultdict[Node, list[Node]] = defaultdict(list)
    for source, target, kind in run.edges:
        if kind in EDGE_TYPES and source in by_id and target in by_id:
            below[by_id[source]].append(by_id[target])

    found = {turn: turn for turn in turns}
    # Latest first, so that of two equally near turns the later one wins, whatever the edges' order.
    level = sorted(turns, key=lambda turn: -turn.rank)
    while level:
        reached = []
        for node in level:
            for child in below[node]:
                if child not in found:
                    found[child] = found[node]
                    reached.append(child)
        level = reached

    stamped = sorted((turn for turn in turns if turn.timestamp is not None), key=_start)
    for node in run.nodes:
        if node in found:
            continue
        if node.timestamp is not None and stamped:
            earlier, count = stamped, bisect_right(stamped, node.timestamp, key=_start)
        else:
            earlier, count = turns, bisect_right(turns, node.position, key=lambda turn: turn.position)
        if count:
            found[node] = earlier[count - 1]
    return found


def _start(turn: Node) -> float:
    return turn.timestamp or 0
